import { expect, test } from 'vitest';
import { sha256Hex } from '../../src/core/keys/bytes.js';
import { signedBytes } from '../../src/core/keys/statement.js';
import { memoryReplays, redisReplays } from '../../src/verify/replays.js';
import { useOnce } from '../../src/verify/use-once.js';
import { agent, minute, now, second, statement } from './support.js';

test('a store in memory refuses what is older than itself, and remembers a use for as long as it is told to', async () => {
  let time = 100;
  const store = memoryReplays(() => time);
  const claim = (id, issued = 100) => store.claim({ id, issued, keepFor: 10 });

  expect([await claim('a', 99), await claim('a'), await claim('b'), await claim('a')]).toEqual([
    false,
    true,
    true,
    false,
  ]);
  time = 109;
  expect(await claim('a')).toBe(false);
  time = 110;
  expect(await claim('a')).toBe(true);
});

test('a store on Redis claims with one atomic command, and believes only OK', async () => {
  const [sent, answers] = [[], ['OK', null]];
  const store = redisReplays(async (command) => answers[sent.push(command) - 1]);
  const use = { id: 'ab', issued: 0, keepFor: 10.5 };

  expect([await store.claim(use), await store.claim(use)]).toEqual([true, false]);
  expect(sent[0]).toEqual(['SET', 'proof-of-mandate:used:ab', '1', 'NX', 'PX', '11']);
});

test('a use is known by what was signed, and kept until a slow clock would refuse it too', async () => {
  const [permit, uses] = [await statement('permit', { mandate: 'm' }, agent), []];

  await useOnce(permit, { claim: async (use) => uses.push(use) > 0 }, now + minute);

  expect(uses).toEqual([{ id: sha256Hex(signedBytes(permit)), issued: now, keepFor: 4 * minute + 30 * second }]);
});

test("a store's failure accepts nothing, and is kept as the cause", async () => {
  const cause = new Error('Down.');
  const permit = await statement('permit', { mandate: 'm' }, agent);

  await expect(useOnce(permit, { claim: () => Promise.reject(cause) }, now)).rejects.toMatchObject({
    message: 'The replay store cannot be reached, so nothing is accepted.',
    cause,
  });
});
