import { expect, test } from 'vitest';
import { approve, castVote, openPermitFetch, statusOf } from '../../../src/exports/index.js';
import { memoryReplays, requirePermit } from '../../../src/verify/index.js';
import { refusal, scratchHome } from '../../support/home.js';
import { serve } from '../../support/server.js';
import { buyerHome, pay, payments } from './support.js';

test('a guardian and a witness on another machine need only their key, a token and the principal', async () => {
  const remote = await scratchHome();
  const { did } = await remote.home.keys.create('alice');
  const buyer = await buyerHome({ heartbeat: '1h', guardians: { quorum: 1, members: [did] } });
  const server = await serve(buyer);
  const run = async (role, principal, ...args) => {
    const env = {
      MANDATE_TOKEN: (await server.as('buyer', role, { label: `${role}-${args[0]}-${Date.now()}` })).token,
    };
    return remote.cli([...args, '--as', 'alice', '--url', server.url, '--principal', principal, '--json'], { env });
  };
  const renewed = await run('guardian', buyer.principal.did, 'guardian', 'buyer', '--once');
  expect(JSON.parse(renewed.stdout)).toMatchObject({
    event: 'renewed',
    until: (await statusOf(buyer.home, 'buyer')).lease_until,
  });
  await buyer.spend();
  expect(JSON.parse((await run('auditor', buyer.principal.did, 'witness', 'buyer')).stdout).size).toBe(
    (await statusOf(buyer.home, 'buyer')).receipts,
  );
  expect(await run('guardian', did, 'guardian', 'buyer', '--once')).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('trusted'),
  });
  expect((await buyer.receipts('buyer')).filter(({ body }) => body.kind === 'lease')).toHaveLength(2);
});

async function remoteAgent() {
  const machine = await scratchHome();
  const buyer = await buyerHome();
  await buyer.issue({ name: 'buyer', agent: (await machine.home.keys.create('agent')).did, scope: payments });
  const server = await serve(buyer);
  const client = await server.as('buyer', 'agent');
  const served: unknown[] = [];
  const terms = { audience: 'https://pay.example', routes: { 'POST /payments': 'pay' } };
  const seller = requirePermit(
    { ...terms, principals: [buyer.principal.did], replays: memoryReplays() },
    (_, permit) => {
      served.push(permit.operation);
      return new Response();
    },
  );
  const buy = async ({ args }, more = {}) => {
    const options = {
      ...terms,
      mandate: 'buyer',
      home: machine.home,
      url: server.url,
      token: client.token,
      fetch: seller,
    };
    return (await openPermitFetch({ ...options, ...more })).fetch('/payments', {
      method: 'POST',
      body: JSON.stringify(args),
    });
  };
  return { ...buyer, client, served, buy };
}

test('an agent whose machine holds only its own key pays with permits, waits for approval and can be frozen', async () => {
  const { buy, served, home, principal } = await remoteAgent();
  await buy(pay());
  expect(await refusal(buy(pay('mallory')))).toMatchObject({ code: 'argument_refused' });
  expect(await refusal(buy(pay('bob', 45)))).toMatchObject({ code: 'approval_required' });
  await buy(pay('bob', 45), { wait: 100_000, onPending: ({ approval }) => void approve(home, approval, principal) });
  await castVote(home, 'buyer', 'freeze', principal);
  expect(await refusal(buy(pay()))).toMatchObject({ code: 'frozen' });
  expect(served).toEqual([pay(), pay('bob', 45)]);
});

test('an application cannot keep a permit and get its money back by settling it first', async () => {
  const buyer = await buyerHome();
  const { send } = await (await serve(buyer)).as('buyer', 'application');
  const session = { id: 'one' };
  const refund = (receipt) => send(`/calls/${receipt}/settle`, { session, status: 'not_dispatched' });
  const { answer } = await send('/calls', { session, ...pay() });
  expect((await refund(answer.verdict.receipt)).status).toBe(200);

  // The claim arrives between the release and the signing of the permit.
  const journal = buyer.home.journal('buyer');
  const head = journal.head.bind(journal);
  let claim;
  journal.head = async () => {
    journal.head = head;
    claim = await refund((await head()).size - 1);
    return head();
  };
  const request = { method: 'POST', url: 'https://pay.example/payments', digest: 'sha-256=::' };
  expect((await send('/permits', { session, ...pay(), request })).answer.permit).toMatch(/^:/);
  expect(claim.code).toBe('invalid_operation');
  expect((await statusOf(buyer.home, 'buyer')).budgets).toMatchObject([{ used: '20' }]);
});
