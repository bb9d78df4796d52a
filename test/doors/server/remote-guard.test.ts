import { once } from 'node:events';
import { createServer } from 'node:http';
import { pipeline } from 'node:stream';
import { build } from 'esbuild';
import { expect, onTestFinished, test } from 'vitest';
import { findApproval } from '../../../src/core/approvals/records.js';
import { NotDispatched } from '../../../src/core/operation/errors.js';
import { ExactNumber, parseJson, stringifyJson } from '../../../src/core/operation/json.js';
import { castVote } from '../../../src/core/standing/votes.js';
import { openGuard } from '../../../src/doors/sdk.js';
import { approve, reject } from '../../../src/services/approvals/sign.js';
import { statusOf } from '../../../src/services/status/status.js';
import { refusal } from '../../support/home.js';
import { pay, recorder, served } from './payouts.js';

async function remote() {
  const setUp = await served();
  const guard = await (await setUp.server.as('payouts', 'application')).guard();
  return { ...setUp, home: setUp.scratch.home, guard, session: guard.session({ prompt: 'Pay alice' }) };
}

test('a remote guard releases what the mandate allows, refuses the rest, and leaves a log that verifies', async () => {
  const { scratch, guard, session, tool, calls } = await remote();
  expect(await session.call(pay(5), tool)).toBe('paid');
  expect(await refusal(session.call(pay(51), tool))).toMatchObject({ code: 'over_cap', receipt: expect.any(Number) });
  expect((await session.check(pay(6))).decision).toBe('allow');
  expect(await guard.toolsInScope(['pay', 'wire'])).toEqual(['pay']);
  expect(calls).toEqual([{ to: 'alice', amount: 5 }]);
  expect((await statusOf(scratch.home, 'payouts')).unsettled).toEqual([]);
  expect(await scratch.verify('payouts')).toMatchObject({ ok: true });
});

test('exact numbers and a key named __proto__ cross the wire unchanged, and are judged as sent', async () => {
  const { session, tool, calls } = await remote();
  const text = '{"id":9007199254740993,"price":1.10,"huge":1e400,"__proto__":{"a":1}}';
  await session.call({ tool: 'echo', args: parseJson(text) as object }, tool);
  expect(stringifyJson(calls)).toBe(`[${text}]`);
  expect(Object.isFrozen(calls[0])).toBe(true);
  expect((await session.check(pay(new ExactNumber('50.00000000000000001')))).code).toBe('over_cap');
  const hidden = parseJson('{"to":"alice","amount":1,"__proto__":{"bcc":"mallory"}}') as object;
  expect((await session.check({ tool: 'pay', args: hidden })).code).toBe('argument_refused');
});

test('a result that is not JSON comes back as the very object', async () => {
  const { session } = await remote();
  for (const result of [new Map([[1, 2]]), Uint8Array.of(255), undefined, null]) {
    expect(await session.call({ tool: 'echo' }, () => result)).toBe(result);
  }
});

test('a held call runs as it was approved, though the caller changes its arguments meanwhile', async () => {
  const { home, principal, session, tool, calls } = await remote();
  const call = pay(30);
  const onPending = ({ approval }: any) => {
    call.args.to = 'mallory';
    home.background(approve(home, approval, principal));
  };
  await session.call(call, tool, { wait: 100_000, onPending });
  expect(calls).toEqual([{ to: 'alice', amount: 30 }]);
});

test('a context that changes during the wait needs a new decision', async () => {
  const { home, principal, session, tool, calls } = await remote();
  const { approval } = await session.check({ ...pay(30), env: { BANK: 'ours' } }, { ask: true });
  await approve(home, approval!, principal);
  const refresh = (request) => ({ ...request, env: { BANK: 'theirs' } });
  expect((await refusal(session.resume(approval!, tool, { refresh }))).code).toBe('approval_mismatch');
  expect(calls).toEqual([]);
  await session.resume(approval!, tool, { refresh: (request) => request });
  expect((await refusal(session.resume(approval!, tool))).code).toBe('approval_used');
  expect(calls).toHaveLength(1);
});

test('a rejection or a freeze ends the wait, with its reason', async () => {
  const { home, principal, session, tool, calls } = await remote();
  const held = (amount, act) =>
    refusal(session.call(pay(amount), tool, { wait: 100_000, onPending: ({ approval }) => void act(approval) }));
  expect((await held(30, (id) => reject(home, id, principal, { reason: 'Paid last week' }))).reason).toContain(
    'last week',
  );
  expect((await held(31, () => castVote(home, 'payouts', 'freeze', principal))).code).toBe('frozen');
  expect(calls).toEqual([]);
});

test('a cancelled wait never runs and leaves its approval unused; one that times out stays pending', async () => {
  const { home, principal, session, tool, calls } = await remote();
  const { approval, code } = await refusal(session.call(pay(30), tool, { wait: 30 }));
  expect(code).toBe('approval_required');
  const cancel = new AbortController();
  const options = { wait: 100_000, signal: cancel.signal, onPending: () => void setImmediate(() => cancel.abort()) };
  expect((await refusal(session.call(pay(30), tool, options))).code).toBe('cancelled');
  await approve(home, approval!, principal);
  expect([calls, (await findApproval(home, approval!)).status]).toEqual([[], 'approved']);
});

test('an application gets money back only for a call that never left', async () => {
  const { home, session } = await remote();
  await expect(session.call(pay(10), () => Promise.reject(new NotDispatched('No route')))).rejects.toThrow('No route');
  await expect(session.call(pay(7), () => Promise.reject(new Error('Timed out')))).rejects.toThrow('Timed out');
  expect((await statusOf(home, 'payouts')).budgets[0]?.used).toBe('7');
});

test('a server that is gone means refused, and a result that it could not see is withheld', async () => {
  const { server, session, tool, calls } = await remote();
  const outcome = await refusal(session.call(pay(1), () => server.close()));
  expect(outcome).toMatchObject({ code: 'outcome_unrecorded', reason: expect.stringContaining('do not repeat') });
  expect((await refusal(session.call(pay(2), tool))).code).toBe('server_unreachable');
  expect((await session.check(pay(2))).decision).toBe('deny');
  expect(calls).toEqual([]);
});

test.each([
  ['a page', (response) => response.end('<html>')],
  ['an empty object', (response) => response.end('{}')],
  ['an allow with no operation', (response) => response.end('{"verdict":{"decision":"allow","receipt":1}}')],
  ['a redirect', (response) => response.writeHead(307, { location: '/elsewhere' }).end()],
  ['silence', () => undefined],
  [
    'a drip',
    (response) => {
      const drip = setInterval(() => response.write(' '), 20);
      response.on('close', () => clearInterval(drip));
    },
  ],
])('another program on the port, answering with %s, releases nothing', async (_, answer) => {
  const other = createServer((_request, response) => answer(response)).listen(0, '127.0.0.1');
  onTestFinished(() => other.close().closeAllConnections());
  await once(other, 'listening');
  const url = `http://127.0.0.1:${(other.address() as any).port}`;
  const { calls, tool } = recorder();
  const { openGuard } = await import('../../../src/exports/remote.js');
  const guard = await openGuard({ mandate: 'payouts', url, token: 'fake', timeout: 200 });
  expect((await refusal(guard.session().call(pay(1), tool))).code).toBe('server_unreachable');
  expect(calls).toEqual([]);
});

test('an answer of 300 MB is refused long before its end', async () => {
  let sent = 0;
  function* megabytes() {
    for (sent = 0; sent < 300; sent += 1) yield Buffer.alloc(2 ** 20, ' ');
  }
  const other = createServer((_request, response) => pipeline(megabytes, response, () => {})).listen(0, '127.0.0.1');
  onTestFinished(() => other.close().closeAllConnections());
  await once(other, 'listening');
  const url = `http://127.0.0.1:${(other.address() as any).port}`;
  const guard = await openGuard({ mandate: 'payouts', url, token: 'fake' });
  expect((await guard.session().check(pay(1))).reason).toContain('larger than');
  expect(sent).toBeLessThan(100);
});

test('bad settings are named when the guard opens, and never fall back to a local store', async () => {
  const { server } = await served();
  const open = (url?: string, token?: string) => openGuard({ mandate: 'payouts', url, token });
  await expect(open(server.url, 'fake')).rejects.toMatchObject({ code: 'unauthorized' });
  await expect(open('http://guard.invalid', 'fake')).rejects.toThrow('Use https');
  await expect(open(undefined, 'fake')).rejects.toThrow('mandate serve');
  await expect(open(server.url, '')).rejects.toThrow('credential issue');
});

test('the remote export loads no store, key file or native module', async () => {
  const loadedBy = async (entry: string) => {
    const options = { bundle: true, write: false, metafile: true, packages: 'external', platform: 'node' } as const;
    return JSON.stringify((await build({ ...options, entryPoints: [entry], format: 'esm' })).metafile.inputs);
  };
  const heavy = /src\/store\/|sqlite|node:fs/;
  expect(await loadedBy('src/exports/remote.ts')).not.toMatch(heavy);
  expect(await loadedBy('src/exports/index.ts')).toMatch(heavy);
});
