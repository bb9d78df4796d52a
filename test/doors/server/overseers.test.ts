import { expect, test } from 'vitest';
import { fromHex } from '../../../src/core/keys/bytes.js';
import { signerFromSeed } from '../../../src/core/keys/signer.js';
import { signStatement } from '../../../src/core/keys/statement.js';
import { verifyConsistency, verifyInclusion } from '../../../src/core/receipts/merkle.js';
import { newVote } from '../../../src/core/standing/votes.js';
import { fetchApprovals, remoteDesk } from '../../../src/doors/remote/oversee.js';
import { newApproval, newGrant } from '../../../src/services/approvals/statements.js';
import { act } from '../../../src/services/guardians/act.js';
import { verifyCheckpoint } from '../../../src/verify/checkpoint.js';
import { verifyExport } from '../../../src/verify/export.js';
import { refusal, scratchHome } from '../../support/home.js';
import { pay, served } from './payouts.js';

/** Alice and Bob keep their keys in a home of their own, which the server never sees. */
async function overseen() {
  const laptop = await scratchHome();
  const [alice, bob] = [await laptop.home.keys.create('alice'), await laptop.home.keys.create('bob')];
  const people = { approvers: [alice.did], guardians: { quorum: 2, members: [alice.did, bob.did] }, heartbeat: '1h' };
  const setUp = await served(people);
  const { server, scratch } = setUp;
  const [approver, guardian] = [await server.as('payouts', 'approver'), await server.as('payouts', 'guardian')];
  const remote = ({ token }, ...args: string[]) =>
    laptop.cli(['remote', ...args], { env: { MANDATE_URL: server.url, MANDATE_TOKEN: token } });
  return { ...setUp, alice, approver, guardian, remote, session: (await scratch.guard('payouts')).session() };
}

test('an approver reads, approves and rejects from another machine', async () => {
  const { approver, remote, session, tool, calls } = await overseen();
  const id = (await refusal(session.call(pay(30, 'ali\u202ece'), tool))).approval!;
  const { stdout } = await remote(approver, 'approvals', 'payouts');
  expect(stdout).toMatch(/ali\\u\W?202e/i);
  const wrong = await remote(approver, 'approve', 'payouts', id, '--digest', '0'.repeat(64), '--as', 'alice');
  expect(wrong).toMatchObject({ code: 1, stderr: expect.stringContaining('another operation') });
  const offered = /mandate remote (.*)/.exec(stdout)![1]!.split(' ');
  expect((await remote(approver, ...offered, '--as', 'alice')).stdout).toContain('is approved');
  await session.resume(id, tool);

  const unwanted = (await refusal(session.call(pay(31), tool))).approval!;
  await remote(approver, 'reject', 'payouts', unwanted, '--reason', 'Wrong invoice', '--as', 'alice');
  expect((await refusal(session.call(pay(31), tool))).reason).toContain('Wrong invoice');
  expect(calls.map(({ amount }) => amount)).toEqual([30]);
});

test('guardians renew, and freeze by quorum, from another machine', async () => {
  const { guardian, remote, session } = await overseen();
  expect((await remote(guardian, 'renew', 'payouts', '--as', 'bob')).stdout).toContain('is leased until');
  expect((await remote(guardian, 'freeze', 'payouts', '--as', 'alice')).stdout).toContain('1 of 2');
  expect((await session.check(pay(1))).code).toBe('allowed');
  await remote(guardian, 'freeze', 'payouts', '--as', 'bob');
  expect((await session.check(pay(1))).code).toBe('frozen');
  expect((await remote(guardian, 'status', 'payouts')).stdout).toContain('frozen');
});

test('a stolen token decides nothing without the key', async () => {
  const { alice, approver, guardian, session, tool, calls } = await overseen();
  const thief = signerFromSeed();
  const id = (await refusal(session.call(pay(30), tool))).approval!;
  const [request] = (await approver.send('/approvals')).answer.requests;
  const vote = newVote((await guardian.send('/status')).answer, { action: 'freeze' }, Date.now());
  const forged = await signStatement(newApproval(request, Date.now()), thief);
  expect((await approver.send(`/approvals/${id}/approve`, forged)).code).toBe('approval_invalid');
  expect((await guardian.send('/votes', await signStatement(vote, thief))).code).toBe('invalid_statement');
  await refusal(session.call(pay(30), tool));
  expect(calls).toEqual([]);

  await approver.send(`/approvals/${id}/grant`, await signStatement(newGrant(request, Date.now()), alice));
  await session.call(pay(30), tool);
  await session.call(pay(30), tool);
  expect(calls).toHaveLength(2);
});

test('a lying server gets no signature for another operation or another mandate', async () => {
  const { alice, approver, guardian, session, tool } = await overseen();
  await refusal(session.call(pay(30), tool));
  const posted: object[] = [];
  const relay = (client, edit = (_answer: any) => {}): any => ({
    get: (path) => client.send(path).then(({ answer }) => edit(answer) ?? answer),
    post: (_path, body) => posted.push(body),
  });
  const understate = ({ requests }) => {
    requests[0].operation.args.amount = 3;
  };
  await expect(fetchApprovals(relay(approver, understate))).rejects.toMatchObject({ code: 'approval_mismatch' });
  const revoke = (name) => act({} as any, remoteDesk(relay(guardian), name, Date.now), { action: 'revoke' }, alice);
  await expect(revoke('sandbox')).rejects.toThrow('sandbox');
  expect(posted).toEqual([]);
  expect(await fetchApprovals(relay(approver))).toHaveLength(1);
  await revoke('payouts');
  expect(posted).toHaveLength(1);
});

test('an auditor verifies receipts, checkpoints and proofs, and sees no values', async () => {
  const { scratch, server, tool } = await served();
  const { send } = await server.as('payouts', 'auditor');
  const { notary } = (await send('/status')).answer;
  const head = async () => verifyCheckpoint((await send('/checkpoint')).answer.checkpoint, notary)!;
  const path = async (query: string) => (await send(query)).answer.path.map(fromHex);
  const older = await head();
  const session = (await scratch.guard('payouts')).session();
  for (const amount of [1, 2, 3]) await session.call(pay(amount, 'private-payee'), tool);
  const newer = await head();
  expect(verifyConsistency(older, newer, await path(`/consistency?from=${older.size}&to=${newer.size}`))).toBe(true);

  const { earlier } = (await send(`/head?since=${older.size}`)).answer;
  expect(verifyConsistency(older, newer, earlier.path.map(fromHex))).toBe(true);

  const pages = [(await send('/receipts?limit=3')).answer, (await send('/receipts?from=3')).answer];
  const lines = pages.flatMap(({ receipts }) => receipts.map((receipt) => JSON.stringify(receipt)));
  expect(await verifyExport(lines, { key: notary })).toMatchObject({ ok: true });
  expect(lines.join()).not.toContain('private-payee');
  const leaf = fromHex(pages[0].receipts[1].leaf);
  expect(verifyInclusion({ ...newer, index: 1, leaf, path: await path(`/inclusion?index=1&size=${newer.size}`) })).toBe(
    true,
  );

  expect((await send('/receipts?from=1000')).answer).toEqual({ receipts: [], size: newer.size });
  const bad = [
    '/consistency?from=3&to=2',
    '/consistency?from=1&to=999',
    '/inclusion?index=2&size=2',
    '/receipts?from=-1',
  ];
  for (const query of bad) expect((await send(query)).status).toBe(400);
});
