import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { DatabaseSync } from '@photostructure/sqlite';
import { expect, test } from 'vitest';
import { sha256Hex } from '../../../src/core/keys/bytes.js';
import { roles } from '../../../src/doors/server/roles.js';
import { apiRoutes } from '../../../src/doors/server/routes/index.js';
import { approve } from '../../../src/services/approvals/sign.js';
import { delegate } from '../../../src/services/issuing/delegate.js';
import { jsonLines, refusal } from '../../support/home.js';
import { request, spawnServer } from '../../support/server.js';
import { pay, payouts, served, session } from './payouts.js';

test('each role reaches its own routes and no others, and no route is open to strangers', async () => {
  const { server } = await served();
  const reach = async (token: string) => {
    const reached: string[] = [];
    for (const { id, path, method } of apiRoutes) {
      const { status } = await request(server.url, 'payouts', token, path.replace(/{\w+}/, '0'), { post: {} }[method]);
      if (status !== 401 && status !== 403 && status !== 429) reached.push(id);
    }
    return reached;
  };
  const reached = {};
  for (const role of roles) reached[role] = await reach((await server.as('payouts', role)).token);
  const state = ['getStatus', 'getChain'];
  const log = ['listReceipts', 'getCheckpoint', 'observe', 'proveConsistency', 'proveInclusion'];
  const calls = ['openSession', 'beginCall', 'settleCall', 'checkCall', 'toolsInScope', 'awaitApproval', 'resumeCall'];
  expect(reached).toEqual({
    agent: [...calls, ...state, 'present', 'issuePermit', 'recordAnswer', 'recordRefund'],
    application: [...calls, ...state, 'present', 'issuePermit', 'recordAnswer', 'recordRefund'],
    approver: ['listApprovals', 'getApproval', 'listGiven', 'approve', 'grant', 'reject', ...state, ...log],
    guardian: [...state, 'submitLease', 'submitVote', ...log],
    auditor: [...state, ...log],
  });
  expect(await reach('')).toEqual([]);
});

test('a token is good for its own mandate only, and a stranger cannot tell which mandates exist', async () => {
  const { scratch, server } = await served();
  await scratch.issue({ ...payouts, name: 'other' });
  const { token } = await server.as('payouts', 'agent');
  const status = (name: string, sent: string) => request(server.url, name, sent, '/status');
  expect((await status('payouts', token)).status).toBe(200);
  const wrong = await status(
    'payouts',
    token.replace(/.$/, (last) => (last === '0' ? '1' : '0')),
  );
  expect(wrong.status).toBe(401);
  for (const name of ['other', 'missing', 'payouts/x', '\0']) expect(await status(name, token)).toEqual(wrong);
  expect(await status('payouts', token.replace('agent', 'guardian'))).toEqual(wrong);
});

test("overseers reach down to delegations; a delegation's credentials never reach up", async () => {
  const { scratch, server, tool } = await served();
  await delegate(scratch.home, 'payouts', {
    text: JSON.stringify({ ...payouts, name: 'tips', scope: { ...payouts.scope, valid_until: '1d' } }),
    folder: scratch.folder,
  });
  const { approval } = await refusal((await scratch.guard('payouts')).session().call(pay(30), tool));
  const [above, below] = [await server.as('payouts', 'approver'), await server.as('payouts/tips', 'approver')];
  expect((await request(server.url, 'payouts/tips', above.token, '/status')).answer.name).toBe('payouts/tips');
  expect((await request(server.url, 'payouts', below.token, '/status')).status).toBe(401);
  expect((await above.send(`/approvals/${approval}`)).status).toBe(200);
  expect((await below.send(`/approvals/${approval}`)).code).toBe('approval_unknown');
  expect(await (await (await server.as('payouts/tips', 'agent')).guard()).session().call(pay(1), tool)).toBe('paid');
});

test("a credential ends at its expiry, and an agent's ends when the mandate names another agent", async () => {
  const { scratch, server } = await served();
  const brief = await server.as('payouts', 'auditor', { lifetime: 3_600_000 });
  const clients = [brief, await server.as('payouts', 'agent'), await server.as('payouts', 'guardian')];
  const statuses = () => Promise.all(clients.map(async ({ send }) => (await send('/status')).status));
  await scratch.issue(payouts);
  expect(await statuses()).toEqual([200, 200, 200]);
  scratch.clock.advance(3_600_000);
  expect(await statuses()).toEqual([401, 200, 200]);
  await scratch.issue({ ...payouts, agent: (await scratch.home.keys.create('successor')).did });
  expect(await statuses()).toEqual([401, 401, 200]);
});

test('the store holds only a hash, and editing it makes no credential', async () => {
  const { scratch, server } = await served();
  const { token, id, send } = await server.as('payouts', 'agent');
  const files = readdirSync(scratch.path).filter((file) => file.startsWith('mandate.db'));
  const stored = files.map((file) => readFileSync(join(scratch.path, file), 'latin1')).join('');
  expect([stored.includes(sha256Hex(token)), stored.includes(token.slice(-64))]).toEqual([true, false]);
  expect((await send('/approvals')).status).toBe(403);
  const database = new DatabaseSync(join(scratch.path, 'mandate.db'));
  const edit = `UPDATE records SET value = replace(value, '"role":"agent"', '"role":"approver"') WHERE key = ?`;
  expect(database.prepare(edit).run(id).changes).toBe(1);
  database.close();
  expect((await send('/approvals')).code).toBe('store_tampered');
});

test('nodes on one store share credentials, open calls, approvals and revocations', async () => {
  const { scratch, server, principal } = await served();
  const urls = [server.url, ...(await Promise.all([spawnServer(scratch), spawnServer(scratch)])).map(({ url }) => url)];
  const token = (await scratch.cli(['credential', 'issue', 'payouts', 'worker', '--role', 'agent'])).stdout.trim();
  const send = (node: number, path: string, body?: object) => request(urls[node % 3]!, 'payouts', token, path, body);

  await approve(scratch.home, (await send(1, '/calls', { session, ...pay(30) })).answer.verdict.approval, principal);
  const race = await Promise.all(Array.from({ length: 9 }, (_, node) => send(node, '/calls', { session, ...pay(30) })));
  expect(race.filter(({ answer }) => answer.operation)).toHaveLength(1);
  const winner = race.findIndex(({ answer }) => answer.operation);
  const settle = `/calls/${race[winner]!.answer.verdict.receipt}/settle`;
  expect((await send(winner + 1, settle, { session, status: 'done' })).status).toBe(200);

  expect((await scratch.cli(['credential', 'revoke', 'payouts', 'worker'])).code).toBe(0);
  for (const node of [0, 1, 2]) expect((await send(node, '/status')).answer.error.message).toContain('revoked');
  const listed = (await scratch.cli(['credential', 'list', 'payouts', '--json'])).stdout;
  expect(jsonLines(listed)).toMatchObject([{ label: 'worker', role: 'agent', revoked: expect.any(String) }]);
  expect(listed).not.toMatch(/[0-9a-f]{64}/);
  expect(await scratch.verify('payouts')).toMatchObject({ ok: true });
});

test.each([
  [['issue', 'missing', 'worker', '--role', 'agent'], 'missing'],
  [['issue', 'payouts', 'two words', '--role', 'agent'], 'cannot be a label'],
  [['issue', 'payouts', 'worker', '--role', 'guardian', '--session', 'task'], 'Only an agent'],
  [['revoke', 'payouts', 'nobody'], 'credential list'],
])('mandate credential %j says what is wrong', async (args, advice) => {
  const { scratch } = await served();
  expect(await scratch.cli(['credential', ...args])).toEqual({
    code: 2,
    stdout: '',
    stderr: expect.stringContaining(advice),
  });
});
