import { describe, expect, test } from 'vitest';
import { whyNotShowable } from '../../../src/core/approvals/parts.js';
import { limit } from '../../../src/core/operation/limits.js';
import { differenceBetween, viewOperation, viewRequest } from '../../../src/services/approvals/view.js';
import { hostsIn, spell, warningsAbout } from '../../../src/services/approvals/view-spelling.js';
import { operationText, requestText } from '../../../src/services/approvals/view-text.js';

const call = (args, context = {}, tool = 't') => ({ tool, args, context });
const drawn = (operation, width?) => operationText(viewOperation(operation), width);
const x = (count) => 'x'.repeat(count);

describe('the terminal text', () => {
  const request = {
    ...{ id: 'r2', name: 'bank', status: 'pending', digest: 'd', requester: 'agent', reason: 'Why.', expires: 'noon' },
    ...{ approvals: [{}], needed: 2, operation: call({ same: 1, to: 'b', added: 2 }, { cwd: '/b' }) },
  };
  const opening = [
    ...['Request r2: pending, under the mandate bank', '', 'Call "t"', 'Arguments:', '  added: 2', '  same: 1'],
    ...['  to: "b"', 'Working folder: "/b"', '', 'Asked because:', '  - Why.'],
    'The guard cannot undo it, and does not know whether you can.',
  ];
  const closing = ['', 'Requester: agent', 'Signatures: 1 of 2', 'Expires: noon', 'Digest: d'];

  test('of a request says what will happen, then why it asks, and then who asks', () => {
    expect(requestText(viewRequest(request))).toEqual([...opening, ...closing]);
  });

  test("lists what changed, and sets the agent's words apart, too few to push the request off the screen", () => {
    const previous = { id: 'r1', operation: call({ same: 1, to: 'a', removed: 3 }, { cwd: '/a' }) };
    expect(requestText(viewRequest({ ...request, note: `one\r\ntwo\n${x(96)}${'\nz'.repeat(50)}` }, previous))).toEqual(
      [
        ...opening,
        ...['', 'Changed since request r1:', '  + Arguments, added: 2', '  - Arguments, to: "a"'],
        ...['  + Arguments, to: "b"', '  - Working folder: "/a"', '  + Working folder: "/b"'],
        ...['  - Arguments, removed: 3', '', 'The agent says (unchecked, and not part of what you approve):'],
        ...[
          '  > one',
          '  > two',
          `  > ${x(95)}\\`,
          '  > x',
          '  > z',
          '  > z',
          '  (and 48 more lines, which --json shows)',
        ],
        ...closing,
      ],
    );
  });

  test('has a title for each part of an operation, known or not', () => {
    const context = {
      ...{ server: 's', paths: { a: ['/a'] }, files: { f: 'h' }, env: { E: 'e' }, input: 'i', facts: { n: null } },
      ...{ layers: { l: { m: { n: 1 } }, list: [[1]] }, definition: { d: { e: 1 } }, later: 1 },
    };
    expect(drawn({ ...call({}, context), extra: 2 })).toEqual([
      ...['Call "t"', 'Arguments: {}', 'Server: "s"', 'Real paths:', '  a: ["/a"]', 'Environment:', '  E: "e"'],
      ...['Input: "i"', 'Other context:', '  later: 1', 'Other fields:', '  extra: 2', 'Files (SHA-256):', '  f: "h"'],
      ...['Facts:', '  n: null', 'Resolved:', '  l.m: {"n":1}', '  list[0]: [1]', 'Tool definition:', '  d: {"e":1}'],
    ]);
  });

  test('labels each value by its path, and quotes a key that could pass for a path', () => {
    const args = { items: [{ 'to-1': 1 }, []], 'a.b': {}, '1a': 1, gone: undefined };
    expect(drawn(call(args)).slice(2)).toEqual(['  "1a": 1', '  "a.b": {}', '  items[0].to-1: 1', '  items[1]: []']);
  });

  test('breaks a value after each line break but a last one, behind a bar', () => {
    expect(drawn(call({ a: 'b\\n\nc\n' })).slice(2)).toEqual(['  a: "b\\\\n\\n', '    | c\\n"']);
    expect(drawn(call({}, { paths: { p: ['a\n', 'b'] } })).slice(-2)).toEqual(['  p: ["a\\n', '    | ","b"]']);
  });

  test('wraps within the width, with wide letters as two columns, and always moves on', () => {
    expect(drawn(call({ a: x(12) }), 12).slice(2)).toEqual(['  a: "xxxxx\\', '    | xxxxx\\', '    | xx"']);
    expect(drawn(call({ a: '日本 語' }), 12).slice(2)).toEqual(['  a: "日本 \\', '    | 語"']);
    expect(drawn(call({ a: '\nb' }), 1).slice(-3)).toEqual(['    | n', '    | b\\', '    | "']);
  });

  test('puts warnings under their value, and names each host once', () => {
    expect(drawn(call({ a: 'http://u@a.test', b: 'http://a.test http://b.test', c: 1 }), 30).slice(2)).toEqual([
      ...['  a: "http://u@a.test"', '    ! Leads to the host a.tes\\', '    ! t.'],
      ...['  b: "http://a.test http://b.\\', '    | test"', '  c: 1', 'Hosts named: a.test, b.test'],
    ]);
  });
});

test('a summary has 100 characters of arguments, counts the rest, and quotes an odd tool name', () => {
  const summary = (args, tool?) => viewOperation(call(args, {}, tool)).summary;
  expect(summary({ a: x(92) }, 'a.b/c')).toBe(`a.b/c {"a":"${x(92)}"}`);
  expect(summary({ a: x(95) })).toBe(`t {"a":"${x(94)}… (3 more characters)`);
  expect(summary({}, 'a b')).toBe('"a b" {}');
});

test('an operation can be shown up to the last character of the limit, labels included', () => {
  const most = limit('approval_characters');
  const sized = (size) => call({ a: x(size - '"t"a""'.length) });
  expect(whyNotShowable(sized(most))).toBeUndefined();
  expect(whyNotShowable(sized(most + 1))).toContain(`more than ${most} characters`);
});

describe('spelling', () => {
  const unseen = 'Holds control or invisible characters, shown as escapes.';
  const alike = 'Holds letters that can pass for others, shown as escapes.';

  test.each([
    ['p\u0430y me', 'p\\u{430}y me', [alike]],
    ['\u04301', '\\u{430}1', [alike]],
    ['é@b', '\\u{e9}@b', [alike]],
    ['é.b', '\\u{e9}.b', [alike]],
    ['\ufb01', '\\u{fb01}', [alike]],
    [`x${'\u0301'.repeat(4)}`, `x${'\\u{301}'.repeat(4)}`, [alike]],
    ['x\u0301 y', 'x\u0301 y', []],
    ['é... ...é', 'é... ...é', []],
    ['\0да', '\\u0000да', [unseen, 'Not plain ASCII. It is spelled "\\u0000\\u{434}\\u{430}".']],
    ['a\u200bb', 'a\\u{200b}b', [unseen]],
    ['a\r\nb\tc\nd', 'a\\r\\nb\\tc\\nd', []],
    ['a\rb', 'a\\rb', [unseen]],
    ['да', 'да', ['Not plain ASCII. It is spelled "\\u{434}\\u{430}".']],
    [`é${x(63)}`, `é${x(63)}`, [`Not plain ASCII. It is spelled "\\u{e9}${x(63)}".`]],
    [`é${x(64)}`, `é${x(64)}`, []],
    ['א ב', 'א ב', ['Holds right-to-left writing, so its parts may be drawn in another order.']],
    ['', '', []],
  ])('%j is spelled %s', (text, spelled, warnings) => {
    expect([spell(JSON.stringify(text)), warningsAbout(text)]).toEqual([`"${spelled}"`, warnings]);
  });

  test.each([
    ['https://xn--e1a.test', 'xn--e1a.test'],
    ['ws://0x7f.1 wss://0x7f.1', '127.0.0.1'],
    ['ws://u@a.test', 'a.test'],
    ['ftp://a.test@a.test', 'a.test'],
  ])('%s is said to lead to %s', (text, host) => expect(warningsAbout(text)).toEqual([`Leads to the host ${host}.`]));

  test('a plain URL needs no warning, and a broken one names no host', () => {
    const text = 'HTTP://A.test:81/x and http://[';
    expect([hostsIn(text), warningsAbout(text)]).toEqual([['a.test:81'], []]);
  });
});

test('a value of several lines that stays the same is no change', () =>
  expect(differenceBetween(call({ a: 'b\nc' }), call({ a: 'b\nc' }))).toEqual([]));
