import { expect, test } from 'vitest';
import { maskValues } from '../../../src/core/journal/masking.js';

const secret = 'Fake9marker7-of-some-length';
const operationWith = (args: object, context = {}) => ({ tool: 't', args, context });
const reasonWith = (password: unknown, reason: string) =>
  maskValues({ operation: operationWith({ password }), reason }).reason;

test('values with no secret are kept as they are, as is what the guard itself wrote', () => {
  const operation = operationWith({}, { definition: { password: 'a description' } });
  for (const values of [{ operation, statement: { token: secret } }, { operation: { tool: 't' } }, {}])
    expect(maskValues(values)).toBe(values);
});

test('all that an agent or a person supplied is masked, and the salt of the approval goes', () => {
  for (const field of 'operation reason note command url to archive prompt trusted text source'.split(' '))
    expect(maskValues({ [field]: `pw=${secret}`, approval_salt: 'salt', kept: 1 })).toEqual({
      [field]: 'pw=[masked]',
      kept: 1,
      masked: true,
    });
  const context = { definition: { password: 'a description' }, cwd: '/' };
  expect(maskValues({ operation: operationWith({ password: secret }, context), note: secret })).toEqual({
    operation: operationWith({ password: '[masked]' }, context),
    note: '[masked]',
    masked: true,
  });
});

test.each([
  [secret, `Not ${secret}, nor ${secret}.`, 'Not [masked], nor [masked].'],
  [secret, `Not ${secret.slice(0, 20)}… or Fak… or Fa… or Fake`, 'Not [masked]… or [masked]… or Fa… or Fake'],
  [secret, `${secret.slice(0, 20)}…`, '[masked]…'],
  ['abcd', 'Not abc…', 'Not [masked]…'],
  ['a"b\u202e', 'Not "a\\"b\\u{202e}".', 'Not "[masked]".'],
  [['abc', 'abcdef', 'ab'], 'Not abcdef, abc or ab.', 'Not [masked], [masked] or ab.'],
])('a sentence that quotes %j loses it: %s', (password, reason, kept) =>
  expect(reasonWith(password, reason)).toBe(kept),
);

test('beside more than 100 secrets, a sentence is masked whole', () => {
  const many = (length: number) => Array.from({ length }, (_, at) => `secret${at}`);
  expect([reasonWith(many(100), 'No.'), reasonWith(many(101), 'No.')]).toEqual(['No.', '[masked]']);
});
