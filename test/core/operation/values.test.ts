import { describe, expect, onTestFinished, test } from 'vitest';
import { sha256Hex } from '../../../src/core/keys/bytes.js';
import { amountOf, numberOf, one, zero } from '../../../src/core/operation/decimal.js';
import { Failure, InputError, messageOf, NotDispatched, Paused, Refusal } from '../../../src/core/operation/errors.js';
import {
  ExactNumber,
  frozenJson,
  isJsonList,
  isJsonObject,
  parseJson,
  stringifyJson,
} from '../../../src/core/operation/json.js';
import { surveyJson, withoutLongStrings } from '../../../src/core/operation/json-survey.js';
import { limit, limitNames, setLimits } from '../../../src/core/operation/limits.js';
import { digestOperation } from '../../../src/core/operation/operation.js';
import { folded, quoted, visible } from '../../../src/core/operation/text.js';
import { textsIn } from '../../../src/core/operation/texts.js';
import { ask, deny, stricter } from '../../../src/core/operation/verdict.js';

const exact = (text: string) => new ExactNumber(text);

describe('numbers', () => {
  test('are exact up to 100 digits, and anything else is none', () => {
    const numbers = [0.1, -2, exact('1e100'), exact('1e-100'), exact('9'.repeat(100))];
    expect(numbers.map((value) => numberOf(value)?.toString())).toEqual([
      '0.1',
      '-2',
      '1e+100',
      '1e-100',
      `9.${'9'.repeat(99)}e+99`,
    ]);
    const others = [exact('1e101'), exact('1e-101'), exact('9'.repeat(101)), Number.NaN, '1', { text: '1' }];
    expect(others.filter(numberOf)).toEqual([]);
  });

  test('are money only when plain and not negative', () => {
    expect(['0', '120.50', 3, exact('-0')].map((value) => amountOf(value)?.valueOf())).toEqual([
      '0',
      '120.5',
      '3',
      '0',
    ]);
    expect(['010', '-1', '1e3', '1.', '.5', ' 1', '1 ', -1, null].filter(amountOf)).toEqual([]);
    expect([zero.toFixed(), one.toFixed()]).toEqual(['0', '1']);
  });

  test('keep their text only if it is a JSON number', () => {
    for (const text of ['0', '-120.50', '1e10', '1E+2']) expect(`${exact(text)}`).toBe(text);
    for (const text of ['01', '1,"a":2', 'x1', '1.']) expect(() => exact(text)).toThrow('is not a JSON number');
  });
});

describe("a copy of a caller's value", () => {
  test('is plain, deep and frozen', () => {
    const given = { a: [null, true, 's', -0, 1.5, 5n, 2n ** 64n, exact('1.0')], b: undefined, c: new Date(0) };
    const copy: any = frozenJson({ ...given, d: new URL('https://a.example') });
    expect(copy).toStrictEqual({
      a: [null, true, 's', 0, 1.5, 5, exact('18446744073709551616'), exact('1.0')],
      c: '1970-01-01T00:00:00.000Z',
      d: 'https://a.example/',
    });
    expect([copy, copy.a, copy.a[7]].every(Object.isFrozen)).toBe(true);
  });

  test('is refused for what JSON cannot hold', () => {
    for (const [value, kind] of [
      [Infinity, 'Infinity'],
      [new Map(), 'Map'],
      [[undefined], 'Undefined'],
    ])
      expect(() => frozenJson(value)).toThrow(`Only JSON values can be checked, and ${kind} is not one.`);
  });

  test('has a limit on its depth, as parsed text has', () => {
    setLimits({ json_depth: 2 });
    onTestFinished(() => setLimits({}));
    expect([frozenJson([{ a: 1 }]), parseJson('[{"a":1},[],{}]')]).toEqual([[{ a: 1 }], [{ a: 1 }, [], {}]]);
    for (const value of [[[[]]], { a: { b: {} } }]) {
      expect(() => frozenJson(value)).toThrow('deeper than 2 levels');
      expect(() => parseJson(JSON.stringify(value))).toThrow('deeper than 2 levels');
    }
  });
});

test('lists and objects are told from each other, and from numbers', () => {
  const values = [{}, [], null, exact('1.0'), 'a'];
  expect([values.filter(isJsonObject), values.filter(isJsonList)]).toEqual([[{}], [[]]]);
});

test('JSON is written in the order given, and digested in sorted order', () => {
  const args = { b: [undefined, { d: 1, c: null }], gone: undefined, a: exact('1.0') };
  expect(stringifyJson(args)).toBe('{"b":[null,{"d":1,"c":null}],"a":1.0}');
  expect(digestOperation({ tool: 't', args, context: {} } as any)).toBe(
    sha256Hex('proof-of-mandate/operation/v1\n{"args":{"a":1.0,"b":[null,{"c":null,"d":1}]},"context":{},"tool":"t"}'),
  );
});

test('beside an exact number, every kind of value is still read, and a repeated key is named in short', () => {
  expect(parseJson('{"a":[1.0,{"b":"\\n"},[true]],"c":null}')).toEqual({
    a: [exact('1.0'), { b: '\n' }, [true]],
    c: null,
  });
  const key = 'k'.repeat(81);
  expect(() => parseJson(`{"${key}":1,"${key}":2}`)).toThrow(`The JSON key "${key.slice(1)}" appears twice.`);
});

test('a survey passes over what strings hold, and blanks only the long ones', () => {
  const survey = (text: string) => surveyJson(text, 9, 9);
  expect(survey('{"a\\\\":"\\":1.0","":[true,false,null,-1.5]}')).toEqual({
    keys: 2,
    fitsDoubles: true,
    longStrings: [],
  });
  expect(['[1.0,1]', '[1e5]', '[-0]'].filter((text) => survey(text).fitsDoubles)).toEqual([]);
  const [short, long] = ['a'.repeat(65_534), 'b'.repeat(65_535)];
  const text = `["${short}","${long}",1]`;
  expect(withoutLongStrings(text, survey(text)) === text.replaceAll('b', ' ')).toBe(true);
});

test('outside text is shown with nothing hidden, and cut where it is long', () => {
  expect(visible('a b\n\u202e\u00a0\u2800\u2028é')).toBe('a b\\u{a}\\u{202e}\\u{a0}\\u{2800}\\u{2028}é');
  expect([quoted('abc', 3), quoted('abcd', 3), folded('ſK')]).toEqual(['"abc"', '"abc…"', 'sk']);
});

test('every text in a value is found once, even in a cycle, and none in bytes', () => {
  const value: any = { a: ['x', 1, exact('1.0'), null, true], bytes: Uint8Array.of(7), last: 'y' };
  value.self = value;
  expect([...textsIn(value)]).toEqual(['x', '1', '1.0', 'y']);
  expect([...textsIn(value, true)]).toEqual(['a', 'x', '1', '1.0', 'bytes', 'last', 'y', 'self']);
});

test('a second verdict can only tighten the first, and two asks are both told', () => {
  const allow = (reason) => ({ decision: 'allow', code: 'allowed', reason }) as const;
  const [asked, denied] = [ask('from_card', 'Why?', { rule: 'r' }), deny('frozen', 'No.', { rule: 'r' })];
  expect([asked, denied]).toEqual([
    { decision: 'ask', code: 'from_card', reason: 'Why?', rule: 'r' },
    { decision: 'deny', code: 'frozen', reason: 'No.', rule: 'r' },
  ]);
  for (const [first, second, reason] of [
    [allow('1'), undefined, '1'],
    [allow('1'), allow('2'), '1'],
    [allow('1'), asked, 'Why?'],
    [asked, allow('2'), 'Why?'],
    [asked, denied, 'No.'],
    [denied, asked, 'No.'],
    [denied, deny('revoked', 'Never.'), 'No.'],
    [asked, asked, 'Why?'],
    [asked, ask('off_plan', 'How?'), 'Why? How?'],
  ] as const)
    expect(stricter(first, second).reason).toBe(reason);
});

test('errors can be told apart by name', () => {
  const errors = [new InputError('m'), new Failure('frozen', 'm'), new Refusal(deny('frozen', 'm'))];
  expect([...errors, new NotDispatched('m'), new Paused('m')].join()).toBe(
    'InputError: m,Failure: m,Refusal: m,NotDispatched: m,Paused: m',
  );
  expect([errors[0], 5].map(messageOf)).toEqual(['m', '5']);
});

test('every limit is a whole number, and a limit on bytes is whole kibibytes', () => {
  expect(limitNames.filter((name) => limit(name) % (name.endsWith('_bytes') ? 1024 : 1) !== 0)).toEqual([]);
});
