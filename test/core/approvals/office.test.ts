import { expect, test, vi } from 'vitest';
import { findApproval } from '../../../src/core/index.js';
import { castVote } from '../../../src/core/standing/votes.js';
import { inbox } from '../../../src/doors/server/console/approvals.js';
import { listGiven, listWaiting, viewOf } from '../../../src/services/approvals/inbox.js';
import { approve, grant, reject } from '../../../src/services/approvals/sign.js';
import { stateOf } from '../../../src/services/approvals/state.js';
import { jsonLines, refusal } from '../../support/home.js';
import { clientOf, serve } from '../../support/server.js';
import { bank, codeOf, minute, toAlice } from './support.js';

const hour = 60 * minute;
const two = { rule: { approval: { approvers: 2 } } };

test('two approvers finish one request across a weekend and a reissue', async () => {
  const { home, carol, dave, ask, call, ran, clock, issue, mandate } = await bank(two);
  const id = await ask();
  await approve(home, id, carol);
  clock.advance(64 * hour);
  await issue({ ...mandate, constitution: 'Pay invoices on time.' });
  expect([await ask(), (await listWaiting(home))[0].signed]).toEqual([id, ['carol']]);
  await approve(home, id, dave);
  clock.advance(8 * hour);
  await Promise.allSettled([call(), call()]);
  expect(ran).toEqual([toAlice]);
});

test('a reissue for another agent ends what was asked and approved', async () => {
  const { home, guard, dispatch, carol, issue, mandate, ran } = await bank();
  const call = () => guard.session({ requester: 'app' }).call({ tool: 'transfer', args: toAlice }, dispatch);
  await approve(home, (await refusal(call())).approval, carol);
  await issue({ ...mandate, agent: (await home.keys.ensure('other')).did });
  expect([await codeOf(call()), ran]).toEqual(['approval_required', []]);
});

test('a rule can demand a reason, which is signed, and the log names who gave it', async () => {
  const { home, cli, ask, call, ran, pending, issue, mandate, carol } = await bank({
    rule: { approval: { reason: 'required' } },
  });
  await issue({ ...mandate, names: { 'Carol Díaz': carol.did } });
  const id = await ask();
  const approving = ['approve', id, '--as', 'carol', '--digest', (await pending())[0].digest];
  expect(await cli([...approving, '--reason', ' '])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('reason'),
  });
  await expect(grant(home, id, carol)).rejects.toThrow('reason');
  expect([await codeOf(call()), ran]).toEqual(['approval_required', []]);
  expect((await cli([...approving, '--reason', 'Matches order 12'])).stdout).toContain('Signed by Carol Díaz');
  await call();
  const bodies = jsonLines((await cli(['export', 'bank'])).stdout).flatMap(({ body }) => body ?? []);
  expect(bodies.find(({ kind }) => kind === 'approval').names).toEqual(['Carol Díaz']);
  expect(bodies.find(({ release }) => release).release.statements[0].subject.reason).toBe('Matches order 12');
});

test('an approval without a reason does not count once the mandate demands one', async () => {
  const { approved, issue, mandate, call, ran } = await bank();
  await approved();
  await issue({
    ...mandate,
    scope: { ...mandate.scope, allow_calls: [{ tool: 'transfer', approval: { reason: 'required' } }] },
  });
  expect([await codeOf(call()), ran]).toEqual(['approval_required', []]);
});

test('a refusal names the nearest rule', async () => {
  const allow_calls = ['acme', 'initech', 'globex'].map((vendor) => ({
    tool: 'transfer',
    args: { vendor: { equals: vendor }, account: { equals: `${vendor}-1` } },
  }));
  const { call } = await bank({ scope: { allow_calls } });
  for (const account of ['elsewhere', 'acme-1'])
    expect(await refusal(call({ vendor: 'initech', account }))).toMatchObject({
      rule: 'allow_calls[1]',
      reason: `The argument "account" is "${account}", but must be "initech-1".`,
    });
});

test.each(['to', 'memo'])('three held calls that differ in %s all run once when one is granted', async (name) => {
  const { home, cli, carol, call, ran, pending } = await bank();
  const calls = ['a', 'b', 'c'].map((text) => ({ ...toAlice, memo: 'May', [name]: text }));
  const held = Promise.all(calls.map((args) => call(args, { wait: 120_000 })));
  await vi.waitUntil(async () => (await pending()).length === 3, { timeout: 60_000 });
  const [first, ...others] = await pending();
  expect((await cli(['grant', first.id, '--vary', name, '--digest', first.digest])).code).toBe(0);
  await held;
  expect(await pending()).toEqual([]);
  for (const { id } of others)
    for (const decide of [approve, reject])
      await expect(decide(home, id, carol)).rejects.toMatchObject({ code: 'approval_used' });
  expect(await codeOf(call({ ...calls[0], to: 'mallory' }))).toBe('approval_required');
  expect(ran.toSorted((a, b) => a[name].localeCompare(b[name]))).toEqual(calls);
});

test('a call that a grant covered waits again when that is withdrawn first', async () => {
  const { home, carol, ask, pending, call, ran } = await bank();
  const smaller = { ...toAlice, amount: 5 };
  const [id, other] = [await ask(), await ask(smaller)];
  await grant(home, id, carol, { vary: ['amount'] });
  expect(await pending()).toEqual([]);
  await reject(home, id, carol);
  expect([await ask(smaller), (await pending()).length]).toEqual([other, 1]);
  await approve(home, other, carol);
  await call(smaller);
  expect(ran).toEqual([smaller]);
});

test('what is said of an approval or a grant is its real state', async () => {
  const { home, carol, dave, principal, ask, call, issue, mandate, cli, pending } = await bank();
  const says = async (id) => (await stateOf(home, await findApproval(home, id))).says;
  const used = await ask();
  await grant(home, used, carol);
  await call();
  await reject(home, used, dave);
  expect(await says(used)).toBe('Withdrawn. It released 1 call before that. Signed by dave.');

  const orphaned = await ask({ to: 'bob' });
  await approve(home, orphaned, carol, { uses: 20 });
  expect(await listGiven(home)).toMatchObject([{ uses: 20, by: ['carol'] }]);
  await issue({ ...mandate, approvers: [principal.did, dave.did] });
  expect([await listGiven(home), await says(orphaned)]).toEqual([[], expect.stringContaining('cannot be used')]);
  expect(await codeOf(call({ to: 'bob' }))).toBe('approval_required');

  await castVote(home, 'bank', 'freeze', principal);
  const [{ id, digest }] = await pending();
  expect((await cli(['approve', id, '--digest', digest])).stdout).toContain('Nothing runs while the mandate is frozen');
  expect(await codeOf(call({ to: 'bob' }))).toBe('frozen');
});

test('a signature that has expired is not counted, and can be given again', async () => {
  const { home, carol, dave, ask, clock, call, ran, pending } = await bank(two);
  const id = await ask();
  await approve(home, id, carol, { lasts: minute });
  clock.advance(minute);
  expect([(await viewOf(home, (await pending())[0])).signed, (await listWaiting(home))[0].signed]).toEqual([0, []]);
  expect((await approve(home, id, dave)).status).toBe('pending');
  await approve(home, id, carol);
  await call();
  expect(ran).toEqual([toAlice]);
});

test('the HTTP API lists grants, and says what each released', async () => {
  const scratch = await bank();
  const { home, carol, ask, call } = scratch;
  const id = await ask();
  await grant(home, id, carol, { vary: ['amount'] });
  await call({ ...toAlice, amount: 3 });
  const { send } = await clientOf(scratch, (await serve(scratch)).url, 'bank', 'approver');
  expect((await send('/grants')).answer.given).toMatchObject([
    { id, uses: 19, by: ['carol'], words: expect.stringContaining('from 0 to 20') },
  ]);
  expect((await send(`/approvals/${id}`)).answer.state.released).toMatchObject([
    { summary: expect.stringContaining('3') },
  ]);
});

test('an inbox of large requests reads none of them, and a list prints a line for each', async () => {
  const { home, ask, cli } = await bank();
  const ids = [];
  for (let at = 0; at < 20; at += 1) ids.push(await ask({ at, text: 'A line of text.\n'.repeat(27_000) }));
  const parse = vi.spyOn(JSON, 'parse');
  const { pending } = await inbox(home, { logs: ['bank'] } as any);
  const largest = Math.max(...parse.mock.calls.map(([text]) => text.length));
  parse.mockRestore();
  expect([pending.map(({ id }) => id), largest < 50_000]).toEqual([ids, true]);
  const { stdout } = await cli(['approvals']);
  expect([stdout.length < 10_000, stdout.includes(`mandate approvals ${ids[19]}`)]).toEqual([true, true]);
});
