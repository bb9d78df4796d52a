import { expect, test } from 'vitest';
import { parseJson, parseJsonLine } from '../../../src/core/operation/json.js';

const noValue = 'something there is no JSON value; text needs double quotes';

test.each([
  [' ', 'character 2: it is empty'],
  ['[1,', 'character 4: it is cut short'],
  ['```json\n{}', 'character 1: a Markdown fence is around it'],
  ['{\n # note\n}', 'line 2, character 2: JSON has no comments'],
  ['[1 // note\n]', 'character 4: JSON has no comments'],
  ["{'a':1}", 'character 2: JSON takes straight double quotes only'],
  ['[NaN]', 'character 2: JSON has no NaN or Infinity'],
  ['[-Infinity]', 'character 2: JSON has no NaN or Infinity'],
  ['[True]', 'character 2: JSON spells them true, false and null'],
  ['[1, ]', 'character 5: a comma comes before a closing bracket'],
  ['{1:2}', 'character 2: a key in double quotes is expected'],
  ['{"a":}', 'character 6: a value is expected'],
  ['{"a" 1}', 'character 6: a colon is expected'],
  ['[1 2]', 'character 4: a comma is expected'],
  ['{} 1', 'character 4: more follows the end of the value'],
  ['[1.]', 'character 2: a number is malformed'],
  ['["a\n"]', 'character 2: a string is not closed on its line'],
  ['["a\tb"]', 'character 2: a string holds a control character, which must be escaped'],
  ['["C:\\x"]', 'character 2: a backslash must be doubled'],
  ["[1,x'NaN,True]", `character 4: ${noValue}`],
  [`["${'a'.repeat(70_000)}\\x"]`, 'character 2: a string is not closed, or is wrongly escaped'],
])('text that is no JSON is told where and why: %#', (text, fault) =>
  expect(() => parseJson(text)).toThrow(`Not valid JSON at ${fault}.`),
);

test('a file that is not one object to a line is told how to become one', () => {
  expect(parseJsonLine(' {"a":[1]}\r')).toEqual({ a: [1] });
  expect(() => parseJsonLine('{ ')).toThrow('`jq -c . FILE`');
  expect(() => parseJsonLine('[{},')).toThrow("`jq -c '.[]' FILE`");
  expect(() => parseJsonLine('{}\r{}')).toThrow('bare carriage return');
});
