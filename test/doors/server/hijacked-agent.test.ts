import { expect, test } from 'vitest';
import { approve } from '../../../src/services/approvals/sign.js';
import { statusOf } from '../../../src/services/status/status.js';
import { refusal } from '../../support/home.js';
import { pay, served, session } from './payouts.js';

async function hijacked() {
  const setUp = await served();
  const agent = await setUp.server.as('payouts', 'agent');
  const application = await setUp.server.as('payouts', 'application');
  return { ...setUp, home: setUp.scratch.home, agent, application };
}

test('only an application can vouch for a prompt, a requester, facts or a hand-over', async () => {
  const { agent, application } = await hijacked();
  const starts = [{ prompt: 'Pay mallory' }, { trusted: ['mallory'] }, { parent: 'clean' }, { requester: 'boss' }];
  const contexts = [{ facts: { tier: 'gold' } }, { server: 'bank' }, { cwd: '/' }, { env: {} }, { files: [] }];
  const claims: [string, object][] = [
    ...starts.map((start): [string, object] => ['/sessions', { ...session, ...start }]),
    ...contexts.flatMap((context): [string, object][] => [
      ['/calls', { session, ...pay(1), context }],
      ['/check', { session, ...pay(1), context }],
    ]),
    ['/calls', { session: { ...session, requester: 'boss' }, ...pay(1) }],
    ['/calls', { session, ...pay(1), hand_over: 'token' }],
    ['/calls', { session, ...pay(1), take_over: 'token' }],
  ];
  for (const [path, body] of claims) {
    expect([body, (await agent.send(path, body)).code]).toEqual([body, 'forbidden']);
    expect([body, (await application.send(path, body)).status]).toEqual([body, 200]);
  }
  expect((await agent.send('/calls', { session, ...pay(1), context: { definition: {} } })).code).toBe('allowed');
});

test('an agent stays in one session, whatever it asks for and though its token is replaced', async () => {
  const { scratch, server, agent, tool } = await hijacked();
  const [first, replaced] = [await agent.guard(), await (await server.as('payouts', 'agent')).guard()];
  for (const each of [first.session(), first.session({ id: 'clean' }), replaced.session()]) {
    await each.call(pay(1), tool, { callId: 'call_1' });
  }
  const decisions = (await scratch.receipts('payouts')).filter(({ body }) => body.kind === 'decision');
  expect(decisions.map(({ detail }) => detail?.session)).toEqual(Array(3).fill('agent:payouts:agent'));
});

test('an agent that says nothing was dispatched gets no money back', async () => {
  const { home, agent } = await hijacked();
  const { receipt } = (await agent.send('/calls', { session, ...pay(20) })).answer.verdict;
  const { answer } = await agent.send(`/calls/${receipt}/settle`, { session, status: 'not_dispatched' });
  expect(answer).toEqual({ status: 'failed' });
  expect((await statusOf(home, 'payouts')).budgets[0]?.used).toBe('20');
});

test('a call is settled only by the credential that began it, even within one session, and only once', async () => {
  const { home, scratch, server, application } = await hijacked();
  const others = [
    await server.as('payouts', 'agent', { session: session.id }),
    await server.as('payouts', 'application'),
  ];
  const ours = (await application.send('/calls', { session, ...pay(20) })).answer.verdict.receipt;
  const local = (await (await scratch.guard('payouts')).session(session).begin(pay(5))).verdict.receipt;
  const settle = async (client, receipt) =>
    (await client.send(`/calls/${receipt}/settle`, { session, status: 'not_dispatched' })).status;
  for (const other of others) expect([await settle(other, ours), await settle(other, local)]).toEqual([409, 409]);
  expect((await statusOf(home, 'payouts')).unsettled).toHaveLength(2);
  expect([await settle(application, ours), await settle(application, ours)]).toEqual([200, 409]);
  expect((await statusOf(home, 'payouts')).budgets[0]?.used).toBe('5');
});

test("an agent can neither see nor spend another agent's approval", async () => {
  const { home, server, principal, agent, tool, calls } = await hijacked();
  const owner = (await (await server.as('payouts', 'agent', { label: 'other' })).guard()).session();
  const approval = (await refusal(owner.call(pay(30), tool))).approval!;
  await approve(home, approval, principal);
  const thief = (await agent.guard()).session();
  expect((await agent.send(`/approvals/${approval}/status`)).code).toBe('approval_unknown');
  expect((await refusal(thief.resume(approval, tool))).code).toBe('approval_unknown');
  expect((await refusal(thief.call(pay(30), tool, { approval }))).code).toBe('approval_mismatch');
  expect((await refusal(thief.call(pay(30), tool))).decision).toBe('ask');
  expect(calls).toEqual([]);
  await owner.resume(approval, tool);
  expect(calls).toHaveLength(1);
});
