import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { canonical } from '../../../src/core/keys/bytes.js';
import { signerFromSeed } from '../../../src/core/keys/signer.js';
import { localWard } from '../../../src/doors/remote/wards.js';
import { exportReceipts } from '../../../src/exports/index.js';
import { follow } from '../../../src/services/guardians/follow.js';
import { observe } from '../../../src/services/guardians/observe.js';
import { cosignedAt, verifyFork } from '../../../src/verify/index.js';
import { collect, scratchHome } from '../../support/home.js';
import { hasProgram } from '../../support/outside.js';
import { buyerHome, twinOf } from './support.js';

test('a witness on another machine cosigns a log that grew, and reports a fork with evidence', async () => {
  const [buyer, witness] = [await buyerHome(), await scratchHome()];
  const { did } = await witness.home.keys.create('watch');
  const twin = await twinOf(buyer);
  const show = async (log, since) => {
    const { stdout: input } = await log.cli(['checkpoint', 'buyer', '--since', String(since)]);
    const args = ['witness', 'buyer', '--as', 'watch', '--principal', buyer.principal.did, '--file', '-', '--json'];
    return witness.cli(args, { input });
  };
  await buyer.spend(1);
  expect(JSON.parse((await show(buyer, 0)).stdout).size).toBe(3);
  await buyer.spend(2);
  expect(await show(buyer, 1)).toMatchObject({ code: 1, stdout: '', stderr: expect.stringContaining('from size 3') });
  const { checkpoint } = JSON.parse((await show(buyer, 3)).stdout);
  expect(cosignedAt(checkpoint, did)).toBeGreaterThan(0);
  expect(cosignedAt(checkpoint.replace('\n5\n', '\n6\n'), did)).toBeUndefined();

  for (const amount of [7, 8, 9]) await twin.spend(amount);
  const { code, stdout } = await show(twin, 5);
  const { fork } = JSON.parse(stdout);
  expect(code).toBe(1);
  expect(verifyFork(fork, buyer.notary.did)).toBe(true);
  expect(verifyFork(fork, did)).toBe(false);
  expect(verifyFork({ ...fork, earlier: undefined }, buyer.notary.did)).toBe(false);
});

test('an honest log cannot be framed with a bad proof', async () => {
  const { home, spend, notary } = await buyerHome();
  const ward = await localWard(home, 'buyer');
  const key = signerFromSeed().did;
  await spend();
  const { evidence } = await follow(home, key, ward)();
  await spend();
  const honest = await observe(home, 'buyer', 3);
  const earlier = { ...honest.earlier!, root: '0'.repeat(64) };
  await expect(follow(home, key, { ...ward, observe: async () => ({ ...honest, earlier }) })()).rejects.toThrow(
    'no valid proof',
  );
  expect(verifyFork({ seen: evidence.head, shown: honest.head, earlier } as any, notary.did)).toBe(false);
  expect(verifyFork({ seen: evidence.head, shown: honest.head, earlier: honest.earlier } as any, notary.did)).toBe(
    false,
  );
  expect((await follow(home, key, ward)()).head.size).toBe(5);
});

test('two runs of one witness, shown two histories at once, vouch for at most one', async () => {
  const buyer = await buyerHome();
  const twin = await twinOf(buyer);
  const key = signerFromSeed().did;
  const looks = await Promise.all(
    [buyer, twin].map(async ({ home }) => follow(buyer.home, key, await localWard(home, 'buyer'))),
  );
  for (const look of looks) await look();
  await Promise.all([buyer.spend(1), twin.spend(2)]);
  const outcomes = await Promise.allSettled(looks.map((look) => look()));
  expect(outcomes.map(({ status }) => status).sort()).toEqual(['fulfilled', 'rejected']);
});

test.skipIf(!hasProgram('go'))(
  "Go's note and tlog packages accept our checkpoints and proofs",
  async () => {
    const { home, cli, guard } = await buyerHome();
    const session = (await guard('buyer')).session();
    const notes = [(await observe(home, 'buyer')).head];
    const good: any[] = [];
    for (let size = 2; size <= 20; size += 1) {
      await session.call({ tool: 'wire' }, () => undefined).catch(() => undefined);
      const { head: checkpoint } = await observe(home, 'buyer');
      for (const [at, older] of notes.entries()) {
        good.push({ checkpoint, older, path: (await observe(home, 'buyer', at + 1)).earlier!.path });
      }
      for (const { body, proof } of await collect(exportReceipts(home, 'buyer'))) {
        good.push({ checkpoint, record: canonical(body), index: body.index, path: proof.path });
      }
      notes.push(checkpoint);
    }
    const key = (await cli(['checkpoint', 'buyer', '--verifier-key'])).stdout.trim();
    const { stdout: checkpoint } = await cli(['checkpoint', 'buyer']);
    await home.keys.create('watch');
    const cosigned = JSON.parse((await cli(['witness', 'buyer', '--as', 'watch', '--json'])).stdout);
    good.push({ checkpoint }, { checkpoint: cosigned.checkpoint, witness: cosigned.verifier_key });
    const bad = [
      { checkpoint: checkpoint.replace('\n20\n', '\n21\n') },
      { checkpoint, witness: cosigned.verifier_key },
      { ...good.findLast(({ record }) => record), record: '{}' },
      { ...good.findLast(({ older }) => older), older: notes[17] },
    ];
    const input = JSON.stringify([...good, ...bad].map((one) => ({ key, ...one })));
    const answers = execFileSync('go', ['run', '.'], { cwd: join(import.meta.dirname, 'go'), input, encoding: 'utf8' });
    expect(good).toHaveLength(401);
    expect(
      answers
        .trim()
        .split('\n')
        .map((answer) => answer === 'ok'),
    ).toEqual([...good.map(() => true), ...bad.map(() => false)]);
  },
  400_000,
);
