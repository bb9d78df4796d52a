import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { InputError } from '../../../src/core/operation/errors.js';
import { frozenJson, parseJson, stringifyJson } from '../../../src/core/operation/json.js';
import { setLimits } from '../../../src/core/operation/limits.js';
import { digestOperation } from '../../../src/core/operation/operation.js';

const digest = (args: string) => digestOperation({ tool: 't', args: parseJson(args) as any, context: {} });

test('numbers that a double would change pass through as written', () => {
  const text = '{"id":9007199254740993,"price":1.10,"big":1e400,"zero":-0}';
  expect(stringifyJson(parseJson(text))).toBe(text);
});

test('a digest tells apart numbers beyond 2^53, and a number from a string, but not the order of keys', () => {
  expect(digest('{"n":9007199254740993}')).not.toBe(digest('{"n":9007199254740992}'));
  expect(digest('{"n":1}')).not.toBe(digest('{"n":"1"}'));
  expect(digest('{"a":1,"b":2}')).toBe(digest('{"b":2,"a":1}'));
});

test.each(['{"a":1,"a":1}', '{"a":1,"\\u0061":2}', '{"x":[{"a":1,"a":2}]}'])(
  'the duplicate key in %s is refused',
  (text) => {
    expect(() => parseJson(text)).toThrow('appears twice');
  },
);

test('128 levels are read and 129 are refused', () => {
  const nested = (depth: number) => '['.repeat(depth) + ']'.repeat(depth);
  expect(stringifyJson(parseJson(nested(128)))).toBe(nested(128));
  expect(() => parseJson(nested(129))).toThrow('deeper than 128');
  expect(() => frozenJson(JSON.parse(nested(129)))).toThrow('deeper than 128');
});

test('__proto__ stays an ordinary key', () => {
  expect(Object.keys(frozenJson(parseJson('{"__proto__":{"to":"eve"}}')) as object)).toEqual(['__proto__']);
});

test('whatever the text, it is read as JSON.parse reads it or refused with a cause', () => {
  const damaged = fc.tuple(
    fc.json(),
    fc.nat(),
    fc.constantFrom('', ',', '"', '\\', '/*', '\n', '\0', '0', '-', '.', '\u00a0', '}'),
  );
  fc.assert(
    fc.property(damaged, ([json, at, inserted]) => {
      const text = json.slice(0, at % json.length) + inserted + json.slice(at % json.length);
      let ours: unknown;
      try {
        ours = parseJson(text);
      } catch (error) {
        expect(error).toBeInstanceOf(InputError);
        if (!/twice/.test(String(error))) expect(() => JSON.parse(text)).toThrow();
        return;
      }
      expect(JSON.parse(stringifyJson(ours))).toEqual(JSON.parse(text));
    }),
    { numRuns: 2000 },
  );
});

test('JSON is read up to its limit on values, of which keys are none, and what we stored is read whole', () => {
  setLimits({ json_values: 6 });
  onTestFinished(() => setLimits({}));
  const text = (more = '') => `{"a":[true,"1,2:3",1.0${more}],"b":{}}`;

  expect(stringifyJson(parseJson(text()))).toBe(text());
  expect(() => parseJson(text(',null'))).toThrow('more than 6 values (json_values)');
  expect(stringifyJson(parseJson(text(',null'), Infinity))).toBe(text(',null'));
});

test('a long string beside an exact number is kept whole, and a fault in it is found', () => {
  const long = 'é\\n\\"'.repeat(20_000);
  const text = `{"${long}":["${long}",1.0]}`;

  expect(stringifyJson(parseJson(text))).toBe(text);
  for (const broken of [`"${long}`, `["${long}\\x"]`, `{"${long}\n":1}`])
    expect(() => parseJson(broken)).toThrow('Not valid JSON');
});
