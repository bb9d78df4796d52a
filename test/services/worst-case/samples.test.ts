import { expect, test } from 'vitest';
import { stringifyJson } from '../../../src/core/operation/json.js';
import { fileIn, outsideValues, samplesOf, textsMatching } from '../../../src/services/worst-case/samples.js';
import { listOf, placesText, toolsText } from '../../../src/services/worst-case/words.js';
import { ruleOf } from './support.js';

const termsOf = (x) => ruleOf({ args: { x } }).args.x;

test.each([
  ['git (status|diff)', ['git diff', 'git status']],
  ['[a-z][A-Z]\\d', ['xX0']],
  ['[a-cy-z][x-z][u-x]', ['axx']],
  ['[0-9x-z]', ['x']],
  ['x??', ['x', '']],
  ['x?', ['x', '']],
  ['b+', ['b', 'bb', 'bbb', 'bbbb', 'bbbbb', 'bbbbbb', 'bbbbbbb', 'bbbbbbbb']],
  ['a\\bb|c', ['c']],
  ['[^\\s\\S]', []],
])('the texts found for %s are %j', (source, texts) => expect(textsMatching(source)).toEqual(texts));

test.each([
  ['any', '[]', 'the numbers'],
  [{ in: ['a', 1, null] }, '["a",1,null]', '"a", 1, null'],
  [{ min: 1 }, '[1,0.99,1.01]', 'the numbers from 1'],
  [{ max: 5 }, '[5,4.99,5.01]', 'the numbers up to 5'],
  [{ under: '/a' }, '["/a/example.txt","/a"]', 'all that is inside /a'],
  [{ host: ['a.test', '*.b.test'] }, '["https://a.test/","https://any.b.test/"]', 'a.test, *.b.test'],
  [{ host: '*' }, '["https://elsewhere.example/"]', 'any host'],
  [{ email_domain: 'a.test' }, '["someone@a.test"]', 'any address at a.test'],
  [{ email_domain: '*' }, '["someone@elsewhere.example"]', 'any address'],
  [{ matches: 'ab' }, '["ab"]', 'whatever matches "ab"'],
])('%j is sampled as %s, and described as %s', (x, samples, text) =>
  expect([stringifyJson(samplesOf(termsOf(x))), placesText(termsOf(x))]).toEqual([samples, text]),
);

test("a file in a folder has that folder's kind of separator, once", () =>
  expect(['/', '/a/b', 'C:\\', 'C:\\a'].map(fileIn)).toEqual([
    '/example.txt',
    '/a/b/example.txt',
    'C:\\example.txt',
    'C:\\a\\example.txt',
  ]));

test("an outsider's first value fits the argument's name, and one of each kind follows", () => {
  const [url, file, address] = ['https://elsewhere.example/', '/elsewhere/example.txt', 'someone@elsewhere.example'];

  expect(['URL', 'folder', 'bcc', 'account'].map((name) => outsideValues(name)[0])).toEqual([
    url,
    file,
    address,
    'anything',
  ]);
  expect(outsideValues('x')).toEqual(['anything', 1, url, address, file, 1e9, false]);
});

test('a list names eight, and counts the rest', () =>
  expect([listOf([...'abcdefgh']), listOf([...'abcdefghij'])]).toEqual([
    'a, b, c, d, e, f, g, h',
    'a, b, c, d, e, f, g, h and 2 more',
  ]));

test('tools are named with their pattern and server', () =>
  expect([{ tool: '*' }, { tool: 'a*' }, { tool: 'a', server: 's' }].map(toolsText)).toEqual([
    'Any tool',
    'Any tool named "a*"',
    '"a" of "s"',
  ]));
