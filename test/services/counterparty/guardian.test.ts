import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { signerFromSeed } from '../../../src/core/keys/signer.js';
import { localWard } from '../../../src/doors/remote/wards.js';
import { castVote } from '../../../src/exports/index.js';
import { openGuardian } from '../../../src/services/guardians/guardian.js';
import { jsonLines, mandateCommand, refusal } from '../../support/home.js';
import { background, buyerHome, eventually, minute, pay, twinOf } from './support.js';

async function guarded(terms = {}) {
  const buyer = await buyerHome({ heartbeat: '1m', ...terms });
  buyer.clock.stop();
  const ward = await localWard(buyer.home, 'buyer');
  const beat = (change = {}, signer = buyer.principal) => {
    buyer.clock.advance(1);
    return openGuardian(buyer.home, signer, { ...ward, ...change }).beat();
  };
  const leases = async () => (await buyer.receipts('buyer')).filter(({ body }) => body.kind === 'lease').length;
  return { ...buyer, ward, beat, leases };
}

const withheld = (reason) => ({ event: 'withheld', reason: expect.stringContaining(reason) });

test('stopping the guardian service suspends a busy agent within one heartbeat, counted at the tool', async () => {
  const heartbeat = 1000;
  const scope = { valid_until: '1d', allow_calls: [{ tool: 'work' }] };
  const { env, guard, receipts } = await buyerHome({ heartbeat: '1s', scope });
  const service = background(process.execPath, [mandateCommand, 'guardian', 'buyer', '--json'], { env });
  const session = (await guard('buyer')).session();
  const startedAt: number[] = [];
  const work = () => {
    // Taken before the decision, so that a stall of this machine between decision and tool is not counted.
    const asked = Date.now();
    return session.call({ tool: 'work' }, () => void startedAt.push(asked)).catch((error) => error.verdict.code);
  };
  const firstLeaseEnd = Date.parse((await receipts('buyer'))[1].body.until as string);
  while (!(startedAt.at(-1)! > firstLeaseEnd + heartbeat)) await work().then(() => sleep(5));

  await service.stop('SIGKILL');
  const stopped = Date.now();
  while (Date.now() < stopped + heartbeat * 1.3) await work();
  expect(await work()).toBe('suspended');
  expect(startedAt.filter((time) => time >= stopped + heartbeat)).toEqual([]);
  expect(jsonLines(service.lines.join('\n'))).toContainEqual(expect.objectContaining({ event: 'renewed' }));
});

test('a laptop that wakes up just renews and goes on', async () => {
  const { beat, clock, spend } = await guarded({ breaker: { denials: 1, within: '1m' } });
  clock.advance(600 * minute);
  expect(await refusal(spend())).toMatchObject({ code: 'suspended' });
  expect(await beat()).toMatchObject({ event: 'renewed' });
  expect(await spend()).toBe('paid');
});

test('it signs no lease while the breaker is tripped, and goes on after a thaw', async () => {
  const { beat, guard, home, principal, ward } = await guarded({ breaker: { denials: 1, within: '1m' } });
  await refusal((await guard('buyer')).session().call(pay('mallory'), () => 'paid'));
  const signed: unknown[] = [];
  const submit = (lease) => signed.push(lease) && ward.submit(lease);
  expect(await beat({ submit })).toEqual(withheld('frozen'));
  expect(signed).toEqual([]);
  await castVote(home, 'buyer', 'unfreeze', principal);
  expect(await beat({ submit })).toMatchObject({ event: 'renewed' });
  expect(signed).toHaveLength(1);
});

test('it stops for good at a forked log, also after a restart and when the first history comes back', async () => {
  const buyer = await guarded();
  const twin = await twinOf(buyer);
  await buyer.spend(1);
  expect(await buyer.beat()).toMatchObject({ event: 'renewed' });
  const other = await localWard(twin.home, 'buyer');
  expect(await buyer.beat(other)).toEqual(withheld('rolled back'));
  expect(await buyer.beat()).toMatchObject({ event: 'renewed' });
  for (const amount of [2, 3, 4]) await twin.spend(amount);
  const before = await buyer.leases();
  expect(await buyer.beat(other)).toEqual({ ...withheld('forked'), final: true });
  expect(await buyer.beat()).toEqual({ ...withheld('forked'), final: true });
  expect(await buyer.leases()).toBe(before);
});

test('an old answer, played again, keeps no agent alive', async () => {
  const { beat, ward, clock } = await guarded();
  const old = await ward.observe(0);
  const replayed = { observe: async () => old };
  expect(await beat(replayed)).toMatchObject({ event: 'renewed' });
  clock.advance(minute);
  expect(await beat(replayed)).toEqual(withheld('expired'));
});

test("it renews no other principal's mandate of the same name, and outlasts a log that cannot be reached", async () => {
  const [{ beat }, stranger] = [await guarded(), await guarded()];
  expect(await beat({ observe: stranger.ward.observe })).toEqual(withheld('not one that is trusted'));
  expect(await beat({ observe: () => Promise.reject(new Error('No route.')) })).toEqual(withheld('No route.'));
  expect(await beat()).toMatchObject({ event: 'renewed' });
});

test("neither the agent's key nor a stranger's can run it", async () => {
  const { beat, agent } = await guarded();
  for (const key of [agent, signerFromSeed()]) await expect(beat({}, key)).rejects.toThrow('not a guardian');
});

test('the service follows a reissue, and ends by itself at a revocation', async () => {
  const scope = { valid_until: '1d', allow_calls: [{ tool: 'work' }] };
  const { env, home, issue, principal, receipts } = await buyerHome({ heartbeat: '1s', scope });
  const service = background(process.execPath, [mandateCommand, 'guardian', 'buyer'], { env });
  await service.printed(/Renewed buyer/);
  const { id } = await issue({ name: 'buyer', heartbeat: '2s', scope });
  await eventually(async () =>
    expect(
      (await receipts('buyer')).filter(({ body }) => body.kind === 'lease' && body.mandate === id).length,
    ).toBeGreaterThan(1),
  );
  await castVote(home, 'buyer', 'revoke', principal);
  expect(await service.exited).toEqual([1, null]);
  expect(service.lines.at(-1)).toContain('revoked');
});
