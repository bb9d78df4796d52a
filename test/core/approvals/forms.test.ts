import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { exactEncoding } from '../../../src/core/operation/json.js';
import { toolCall } from '../../../src/doors/hooks/tools.js';
import { viewOperation } from '../../../src/services/approvals/view.js';
import { spellLine } from '../../../src/services/approvals/view-spelling.js';
import { reasonsIn } from '../../../src/services/approvals/view-stakes.js';
import { operationText } from '../../../src/services/approvals/view-text.js';

const call = (tool, args, context = {}) => ({ tool, args, context });
const hosted = (name, input) => {
  const { tool, args } = toolCall(name, input, '/p').request;
  return call(tool, args);
};
const front = (operation, spends?) =>
  operationText({ ...viewOperation(operation, spends), details: [] }).filter((line) => !line.startsWith('Tool: '));
const patch = (body) => `*** Begin Patch\n${body}\n*** End Patch\n`;
const push = (ref, change) => ({ repository: '/team/app.git', ref, change });

test.each([
  [
    'a command, as it was typed',
    hosted('Bash', { command: 'grep "a\\.b" x \\\n\t| wc ', run_in_background: true }),
    [
      'Run a command of 2 lines',
      '  $ grep "a\\.b" x \\',
      '  > ⇥ | wc␣',
      'Other arguments:',
      '  run_in_background: true',
    ],
  ],
  [
    "Codex's list of words",
    hosted('shell', { command: ['sh', '-c', "it's"] }),
    ['Run a program', "  $ sh -c 'it'\\''s'"],
  ],
  ...['Edit', 'replace'].map((name) => [
    `${name}, with the old text before the new`,
    hosted(name, { file_path: '/p/a.ts', new_string: 'a\nc', old_string: 'a\nb', replace_all: true }),
    ['Edit a file (+1 -1)', '  = /p/a.ts', '  * Wherever this text occurs:', '  | a', '  - b', '  + c'],
  ]),
  [
    'several edits of one file',
    call('edit_file', { path: 'a', edits: ['1', '2'].map((oldText) => ({ oldText, newText: 'n' })) }),
    ['Edit a file (+2 -2)', '  = a', '  - 1', '  + n', '  = Then, in the same file', '  - 2', '  + n'],
  ],
  ...['Write', 'write_file'].map((name) => [
    name,
    hosted(name, { content: 'x\r\ny\n', file_path: '/p/a' }),
    ['Write 2 lines, in place of whatever the file holds', '  = /p/a', '  + x␍', '  + y'],
  ]),
  [
    "Codex's patch, file by file",
    hosted('apply_patch', { command: patch('*** Update File: a\n@@ f\n k\n-o\n+n\n*** Delete File: b') }),
    [
      'Apply a patch: delete 1 file, update 1 file (+1 -1)',
      '  = Update a',
      '  * @@ f',
      '  | k',
      '  - o',
      '  + n',
      '  = Delete b',
    ],
  ],
  [
    'a request',
    call('POST /v1/refunds', { body: { charge: 'ch_1' } }, { server: 'pay', facts: { host: 'api.test' } }),
    ['Send a request to api.test', '  | POST /v1/refunds', 'Arguments:', '  body.charge: "ch_1"', 'Server: "pay"'],
  ],
  [
    'a push',
    call('git push', push(['refs/heads/main', 'refs/tags/v1'], ['rewrite', 'create']), {
      facts: { host: 'forge.test' },
    }),
    [
      'Push to forge.test',
      '  = /team/app.git',
      '  - Overwrite the history of refs/heads/main',
      '  + Create refs/tags/v1',
    ],
  ],
  [
    'SQL with its parameters',
    call('sql', { text: 'DELETE FROM "t"\nWHERE id = $1', parameters: ['7'] }),
    [
      'Run SQL',

      '  | DELETE FROM "t"',
      '  | WHERE id = $1',
      'Other arguments:',
      '  parameters[0]: "7"',
    ],
  ],
  [
    "SQL in any tool's argument",
    call('q', { a: { b: 'drop table t' } }),
    ['Call "q"', '  = SQL in a.b', '  | drop table t'],
  ],
  [
    'any other call, with its short values first',
    call('mail', { body: 'a\nb', to: 'x' }),
    ['Call "mail"', 'Arguments:', '  to: "x"', '  body: "a\\n', '    | b"'],
  ],
] as [string, any, string[]][])('%s is drawn in its own form', (_, operation, lines) =>
  expect(front(operation)).toEqual(lines),
);

test('a payment says who gets how much, and names no payee where a decoy could be taken for one', () => {
  const spends = [{ asset: 'USD', amount: '25' }];
  expect(front(call('pay', { to: 'alice', cents: 2500 }), spends)).toEqual([
    ...['Pay 25 USD to "alice"', 'Arguments:', '  cents: 2500', '  to: "alice"'],
  ]);
  expect(front(call('pay', { to: 'alice', iban: 'XX1', cents: 2500 }), spends)[0]).toBe('Spend 25 USD');
});

test('what two readers could take differently is not put forward', () => {
  expect(front(call('Bash', { command: 'ls', cmd: 'rm x' }))[0]).toBe('Call "Bash"');
  expect(front(call('Write', { file_path: 'a', path: 'b', content: '' }))[0]).toBe('Call "Write"');
  expect(front(call('Edit', { patch: patch('*** Update File: a\n *** Delete File: b') }))[0]).toBe('Apply this patch');
});

test('a path that leads elsewhere is not folded away', () => {
  const written = (real) => front(call('Write', { file_path: 'a', content: '' }, { cwd: '/p', paths: { a: [real] } }));
  expect(written('/etc/a')).toContain('  a: ["/etc/a"]');
  expect(written('/p/a')).not.toContain('Real paths:');
});

test.each([
  ['no', call('pay', {}), [{ asset: 'USD', amount: '1' }]],
  ['no', call('git push', push(['a'], ['delete']), { effect: 'change' })],
  ['no', call('Bash', { command: 'npm publish' }, { effect: 'publish' })],
  ['unknown', call('Bash', { command: 'kubectl scale; rm x' }, { effect: 'change' })],
  ['unknown', call('POST /x', {}, { effect: 'unknown' })],
  ['unknown', call('mail', {})],
  ['yes', call('PATCH /x', {}, { effect: 'change' })],
])('whether it can be undone is %s for %j', (answer, operation, spends?) =>
  expect(viewOperation(operation, spends).undoing.answer).toBe(answer),
);

test('each reason stands alone, and a quoted value cannot start one', () => {
  expect(reasonsIn('One "a. B\\". C" is odd. It was seen. "t" destroys. Three.')).toEqual([
    ...['One "a. B\\". C" is odd. It was seen.', '"t" destroys.', 'Three.'],
  ]);
});

describe('with hostile text', () => {
  // The marks and escapes of the view itself, and characters that look alike, so that operations nearly collide.
  const pieces = [
    'a',
    '\u0430',
    'é',
    'e\u0301',
    '=',
    '\u0338',
    '≠',
    ' ',
    '\n',
    '\r',
    '\t',
    '⇥',
    '␍',
    '␣',
    '\\',
    'u{5c}',
  ];
  pieces.push('\u202e', '\\u{202e}', "'", '  + ', '  : ', '\ud800', '\u00a0', 'No line break at the end.', '@@', '-');
  const text = fc.array(fc.constantFrom(...pieces), { maxLength: 3 }).map((parts) => parts.join(''));
  const few = <T>(each: fc.Arbitrary<T>) => fc.array(each, { minLength: 1, maxLength: 2 });
  const some = (required: object, optional: object = {}) =>
    fc.record({ ...required, ...optional, extra: text }, { requiredKeys: Object.keys(required) } as any);
  const change = { old_string: text, new_string: text };
  const patchLine = fc.tuple(fc.constantFrom('+', '-', ' ', '@@', '', '*** Add File: ', '*** Move to: '), text);
  const forms: Record<string, [string, fc.Arbitrary<any>]> = {
    'Run a command': ['Bash', some({ command: text })],
    'Run a program': ['Bash', some({ command: few(text) })],
    Write: ['Write', some({ file_path: text, content: text })],
    Edit: ['Edit', some({ file_path: text, ...change }, { replace_all: fc.boolean() })],
    'Edit a file': ['Edit', some({ file_path: text, edits: few(fc.record(change)) })],
    'Apply a patch': [
      'Edit',
      some({
        patch: few(patchLine).map((all) => patch(`*** Update File: a\n${all.map((one) => one.join('')).join('\n')}`)),
      }),
    ],
    Send: ['POST /x', some({ body: fc.dictionary(text, text, { maxKeys: 2 }) })],
    Fetch: ['WebFetch', some({ url: text })],
    Push: [
      'git push',
      some({ repository: text, ref: few(text), change: few(fc.constantFrom('create', 'update', 'rewrite', 'delete')) }),
    ],
    'Run SQL': ['sql', some({ text }, { parameters: few(text) })],
    Pay: ['pay', some({ to: text, amount: fc.constantFrom(1, '1') })],
  };

  test.each(Object.keys(forms))(
    'no two operations of the form "%s" look alike, even with the details folded',
    (title) => {
      const [tool, args] = forms[title];
      const seen = new Map();
      let inForm = 0;
      for (const one of fc.sample(args, { numRuns: 2000, seed: 21 })) {
        const view = viewOperation(call(tool, one), tool === 'pay' ? [{ asset: 'USD', amount: '1' }] : undefined);
        const lines = operationText({ ...view, details: [] }, 24);
        // A screen shows neither trailing spaces nor the difference between two normal forms.
        const drawn = lines.map((line) => line.trimEnd().normalize('NFC')).join('\n');
        if (/[\p{C}\p{Default_Ignorable_Code_Point}]/u.test(lines.join(''))) expect.fail(`Unseen text in ${drawn}`);
        if (seen.has(drawn)) expect(exactEncoding(one)).toBe(seen.get(drawn));
        seen.set(drawn, exactEncoding(one));
        inForm += Number(view.title.startsWith(title));
      }
      expect(Math.min(inForm, seen.size)).toBeGreaterThan(500);
    },
  );

  test('a line can be read back from its spelling', () => {
    const signs = { '⇥ ': '\t', '␍': '\r', '␣': ' ' };
    const read = (spelled) =>
      spelled.replace(/\\u\{(\w+)\}|⇥ |[␍␣]/g, (sign, hex) =>
        hex ? String.fromCodePoint(Number(`0x${hex}`)) : signs[sign],
      );
    fc.assert(
      fc.property(text, text, (a, b) => read(spellLine(a + b)) === a + b),
      { numRuns: 3000, seed: 21 },
    );
  });
});
