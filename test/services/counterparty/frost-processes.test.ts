import { createPublicKey, verify } from 'node:crypto';
import { cpSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { keyFromDid } from '../../../src/core/keys/did.js';
import { signedBytes } from '../../../src/core/keys/statement.js';
import { newLease, submitLease } from '../../../src/core/standing/lease.js';
import { GroupMember } from '../../../src/services/guardians/group-keys.js';
import { refusal, scratchHome } from '../../support/home.js';
import { buyerHome, minute } from './support.js';

async function succeed(running) {
  const { code, stdout, stderr } = await running;
  expect(code, stderr).toBe(0);
  return stdout.trim();
}

test('three processes make a key, and any two sign as one plain Ed25519 guardian', async () => {
  const homes = [await scratchHome(), await scratchHome(), await scratchHome()];
  const [alice, bob, carol] = homes;
  const dir = join(alice.folder, 'exchange');
  const members = await Promise.all(homes.map(async ({ home }) => (await home.keys.create('me')).did));
  const each = (who, ...args) => Promise.all(who.map(({ cli }) => succeed(cli(['frost', ...args, '--dir', dir]))));
  await each(homes, 'start', 'board', '--as', 'me', '--threshold', '2', '--members', members.join(', '));
  await each(homes, 'deal', 'board');
  const [group, ...others] = await each(homes, 'finish', 'board');
  expect(others).toEqual([group, group]);
  for (const { path } of homes) expect(readdirSync(join(path, 'frost/board'))).toEqual(['key.json']);

  const buyer = await buyerHome({ heartbeat: '1h', guardians: { quorum: 1, members: [group] } });
  buyer.clock.advance(1);
  const lease = newLease(buyer.mandate, buyer.clock.now());
  const signers = [bob, carol].map(({ home }) => new GroupMember(home, 'board'));
  const commits = await Promise.all(signers.map((member) => member.commit(lease)));
  const parts = await Promise.all(signers.map((member) => member.sign(lease, commits)));
  await submitLease(buyer.home, 'buyer', await signers[0].combine(lease, [...commits, ...parts]));
  buyer.clock.advance(minute);
  expect(await buyer.spend()).toBe('paid');

  const ballot = buyer.write('ballot.json', await succeed(buyer.cli(['freeze', 'buyer', '--ballot'])));
  await each([alice, carol], 'commit', 'board', ballot);
  // Each copy of the folder is what a coordinator would offer after a crash, or to fish for a second share.
  const racing = await Promise.all(
    [1, 2, 3].map(async (copy) => {
      cpSync(dir, `${dir}${copy}`, { recursive: true });
      return { copy, ...(await alice.cli(['frost', 'sign', 'board', ballot, '--dir', `${dir}${copy}`])) };
    }),
  );
  expect(racing.filter(({ stderr }) => stderr.includes('never used twice'))).toHaveLength(2);
  expect(readdirSync(join(alice.path, 'frost-nonces'))).toEqual([]);
  cpSync(`${dir}${racing.find(({ code }) => code === 0)!.copy}`, dir, { recursive: true });
  const alone = await alice.cli(['frost', 'combine', 'board', ballot, '--dir', dir]);
  expect(alone).toMatchObject({ code: 1, stderr: expect.stringContaining(members[2]) });

  await each([carol], 'sign', 'board', ballot);
  const [input] = await each([bob], 'combine', 'board', ballot);
  const vote = JSON.parse(input);
  const x = Buffer.from(keyFromDid(group)!).toString('base64url');
  const key = createPublicKey({ key: { kty: 'OKP', crv: 'Ed25519', x }, format: 'jwk' });
  expect(vote.signatures).toMatchObject([{ signer: group, algorithm: 'ed25519' }]);
  expect(verify(null, signedBytes(vote), key, Buffer.from(vote.signatures[0].value, 'hex'))).toBe(true);
  await succeed(buyer.cli(['submit', 'buyer', '-'], { input }));
  expect(await refusal(buyer.spend())).toMatchObject({ code: 'frozen' });

  const exchanged = readdirSync(dir)
    .map((file) => readFileSync(join(dir, file), 'utf8'))
    .join();
  for (const { home } of homes) expect(exchanged).not.toContain((await new GroupMember(home, 'board').key()).share);
});
