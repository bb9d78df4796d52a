import fc from 'fast-check';
import { expect, test } from 'vitest';
import { whyNotShowable } from '../../../src/core/approvals/parts.js';
import { ExactNumber, exactEncoding } from '../../../src/core/operation/json.js';
import { digestOperation } from '../../../src/core/operation/operation.js';
import { differenceBetween, viewOperation, viewRequest } from '../../../src/services/approvals/view.js';
import { operationText, requestText } from '../../../src/services/approvals/view-text.js';

const operation = (args, context = {}) => ({ tool: 'pay', args, context });
const shown = (args, context = {}, width = 100) =>
  operationText(viewOperation(operation(args, context)), width).join('\n');

// Pieces of the view's own syntax, and characters that look alike, so that random operations nearly collide.
const pieces = [
  'a',
  '\u0430',
  '\u00e9',
  'e\u0301',
  ' ',
  '\n',
  '\\n',
  '\\',
  '"',
  '.',
  ': ',
  '[0]',
  '0',
  '{}',
  '\u202e',
  '\\u{202e}',
  '\ud800',
  '    | ',
  '\u00a0',
];
const text = fc.array(fc.constantFrom(...pieces), { maxLength: 3 }).map((parts) => parts.join(''));
const numbers = [0, 1, 9007199254740992, new ExactNumber('9007199254740993'), new ExactNumber('1.0')];
const { value } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 2 },
    fc.oneof(text, fc.constantFrom(null, true, 'true', '1', ...numbers)),
    fc.array(tie('value'), { maxLength: 2 }),
    fc.dictionary(text, tie('value'), { maxKeys: 2 }),
  ),
}));
const object = fc.dictionary(text, value, { maxKeys: 2 });
const fields = {
  server: text,
  cwd: text,
  input: text,
  env: object,
  files: object,
  paths: object,
  facts: object,
  layers: object,
  definition: object,
  future: value,
};
const operations = fc.record({ tool: text, args: object, context: fc.record(fields, { requiredKeys: [] }) });

/** A terminal shows neither trailing spaces nor the difference between two normal forms. */
const asDrawn = (lines) => lines.map((line) => line.trimEnd().normalize('NFC')).join('\n');

test('whenever two operations differ, so do their digests, their views and their terminal text', () => {
  const part = fc.constantFrom('tool', 'args', ...Object.keys(fields));
  fc.assert(
    fc.property(operations, operations, part, fc.integer({ min: 20, max: 60 }), (one: any, donor: any, key, width) => {
      const other =
        key in one ? { ...one, [key]: donor[key] } : { ...one, context: { ...one.context, [key]: donor.context[key] } };
      fc.pre(exactEncoding(one) !== exactEncoding(other));
      expect(digestOperation(one)).not.toBe(digestOperation(other));
      expect(viewOperation(one).sections).not.toEqual(viewOperation(other).sections);
      expect(asDrawn(operationText(viewOperation(one), width))).not.toBe(
        asDrawn(operationText(viewOperation(other), width)),
      );
      expect(differenceBetween(one, other)).not.toEqual([]);
    }),
    { numRuns: 1000 },
  );
});

test('no two of thousands of small arguments are drawn alike', () => {
  const seen = new Map();
  for (const args of fc.sample(object, 10_000)) {
    const drawn = asDrawn(operationText(viewOperation(operation(args)), 20));
    expect(seen.get(drawn) ?? exactEncoding(args)).toBe(exactEncoding(args));
    seen.set(drawn, exactEncoding(args));
  }
  expect(seen.size).toBeGreaterThan(3000);
});

test('no control, bidirectional or invisible character reaches the screen, and no line is wider than it', () => {
  fc.assert(
    fc.property(fc.string({ unit: 'binary', maxLength: 200, size: 'max' }), (any) => {
      const request: any = {
        id: 'a',
        name: 'm',
        status: 'pending',
        digest: 'd',
        requester: any,
        reason: any,
        note: any,
        expires: '',
        approvals: [],
        needed: 1,
        operation: { tool: any, args: { [any]: any }, context: { input: any } },
      };
      for (const line of requestText(viewRequest(request), 80)) {
        expect(line).not.toMatch(/[\p{C}\p{Default_Ignorable_Code_Point}\u2028\u2029]/u);
        expect([...line].length).toBeLessThanOrEqual(80);
      }
    }),
  );
});

test('every part of an operation is shown', () => {
  const context = {
    server: 'bank',
    cwd: '/srv',
    env: { MODE: 'live' },
    input: 'one\ntwo\n',
    files: { '/srv/a.sh': 'ab12' },
    definition: { description: 'Pays' },
  };
  expect(shown({ to: ['alice', 'bob'], amount: 20, memo: '20' }, context)).toBe(
    String.raw`Call "pay"
Arguments:
  amount: 20
  memo: "20"
  to[0]: "alice"
  to[1]: "bob"
Server: "bank"
Working folder: "/srv"
Environment:
  MODE: "live"
Input: "one\n
    | two\n"
Files (SHA-256):
  "/srv/a.sh": "ab12"
Tool definition:
  description: "Pays"`,
  );
});

test.each([
  ['https://p\u0430ypal.example/x', ['p\\u{430}ypal.example', 'Leads to the host xn--pypal-4ve.example']],
  ['https://bank.example@evil.example/', ['Leads to the host evil.example']],
  ['http://2130706433/', ['Leads to the host 127.0.0.1']],
  ['bob@\u0430\u0440\u0440.example', ['bob@\\u{430}\\u{440}\\u{440}.example']],
  ['\u0430lice', ['"\\u{430}lice"', 'pass for others']],
  ['\u0430\u0441\u0435', ['It is spelled "\\u{430}\\u{441}\\u{435}"']],
  ['a\u202etxt.exe', ['a\\u{202e}txt.exe', 'invisible']],
])('the deception in %j is made visible', (to, expected) => {
  for (const part of expected) expect(shown({ to })).toContain(part);
});

test.each(['Grüße aus Köln', 'Привет,\nмир', 'https://example.com/a?b=c'])('%j is shown without a warning', (memo) => {
  expect(shown({ memo })).not.toMatch(/! |\\u/);
});

test('padding cannot make a value start a line of its own', () => {
  const lines = shown({ memo: `${' '.repeat(71)}  to: "alice"`, to: 'mallory' }, {}, 80).split('\n');
  expect(lines.filter((line) => line.startsWith('  to:'))).toEqual(['  to: "mallory"']);
});

test('a long value is shown whole, and an operation past the limit cannot be approved', () => {
  const long = operation({ body: `${'x'.repeat(500_000)}END` });
  expect(whyNotShowable(long)).toBeUndefined();
  expect(viewOperation(long).sections[1].rows[0].lines.join('')).toBe(JSON.stringify(long.args.body));
  expect(whyNotShowable(operation({ body: 'x'.repeat(1_100_000) }))).toMatch(/not shown in full/);
  expect(whyNotShowable(operation({ ['k'.repeat(10_000)]: Array(1000).fill(0) }))).toMatch(/not shown in full/);
});

test('a difference names what was changed, added and removed, and nothing else', () => {
  expect(
    differenceBetween(operation({ to: 'a', amount: 20, memo: 'x' }), operation({ to: 'a', amount: 2000, bcc: 'm' })),
  ).toEqual([
    { section: 'Arguments', label: 'amount', before: ['20'], after: ['2000'] },
    { section: 'Arguments', label: 'bcc', after: ['"m"'] },
    { section: 'Arguments', label: 'memo', before: ['"x"'] },
  ]);
});
