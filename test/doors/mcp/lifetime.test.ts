import { spawnSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { scratchHome } from '../../support/home.js';
import { proxied, textOf } from '../../support/mcp.js';
import { hasProgram } from '../../support/outside.js';
import { awkwardServer, gatewayCommand, homeWith, start, until } from './support.js';

/** A process that was killed but not yet collected is listed with the state Z. */
const isRunning = (pid) => /^\s*[^Z\s]/.test(spawnSync('ps', ['-o', 'stat=', '-p', pid], { encoding: 'utf8' }).stdout);

const stubborn = `process.on('SIGTERM', () => {}); setTimeout(() => {}, 120000); console.error('pids', process.pid, process.ppid)`;

test.skipIf(!hasProgram('ps')).each([
  ['the client closes', (child) => child.stdin.end()],
  ['the gateway is told to stop', (child) => child.kill('SIGTERM')],
  ['the gateway is killed', (child) => child.kill('SIGKILL')],
])('a shell wrapper and its child that ignores end of input are both gone when %s', async (_, end) => {
  const { env } = await homeWith();
  const gateway = start(proxied('m', ['sh', '-c', '"$0" -e "$1"; true', process.execPath, stubborn]), env);
  await until(() => expect(gateway.stderr()).toMatch(/pids \d+ \d+\n/));
  const pids = /pids (\d+) (\d+)/.exec(gateway.stderr())!.slice(1);
  expect(pids.map(isRunning)).toEqual([true, true]);

  end(gateway.child);

  await until(() => expect(pids.map(isRunning)).toEqual([false, false]));
  await gateway.exited;
});

test('when the server dies, calls in flight are told and the gateway exits with a failure', async () => {
  const { env, unsettled } = await homeWith();
  const gateway = start(proxied('m', awkwardServer().command), env);

  const { error } = await gateway.call('die');

  expect(error.message).toMatch(/exited with code 3.*may have run.*counts as made/);
  expect(await unsettled()).toBe(1);
  expect(await gateway.exited).toBe(1);
  expect(gateway.stderr()).toContain('exited with code 3');
});

test('a call that is under way when the input ends still gets its answer', async () => {
  const { env } = await homeWith();
  const gateway = start(proxied('m', awkwardServer().command), env);
  await gateway.request('ping');

  const answer = gateway.call('pay');
  gateway.child.stdin.end();

  expect(textOf((await answer).result)).toBe('paid');
  expect(await gateway.exited).toBe(0);
});

test.each([
  [gatewayCommand('--', 'no-such-program'), 1, 'could not be started'],
  [proxied('other', ['cat']), 2, 'other'],
  [gatewayCommand(), 2, "Give the server's command"],
  [gatewayCommand('--url', 'localhost:1'), 2, 'must start with https://'],
  [gatewayCommand('--url', 'http://127.0.0.1:1', '--header', 'Authorization: Bearer ${NOT_SET}'), 2, 'NOT_SET'],
  [gatewayCommand('--listen', '99999', '--', 'cat'), 2, 'Cannot listen'],
])('a gateway that cannot start says why (%#)', async (command, code, reason) => {
  const gateway = start(command, (await homeWith()).env);

  expect(await gateway.exited).toBe(code);
  expect(gateway.stderr()).toContain(reason);
});

test('a server that cannot start is reported even to a client that has left', async () => {
  const { cli, issue } = await scratchHome();
  await issue({ name: 'empty', scope: { valid_until: '1d' } });
  const ends = await Promise.all(
    ['no-such-program', 'cat'].map((server) => cli(['proxy', 'empty', '--', server], { input: '' })),
  );
  expect(ends).toMatchObject([{ code: 1, stderr: expect.stringContaining('could not be started') }, { code: 0 }]);
});

test('a call that its client gave up on is logged and listed as one that may have run, and an answered one is not', async () => {
  const [{ env, cli }, server] = [await homeWith(), awkwardServer()];
  const gateway = start(proxied('m', server.command), env);
  gateway.send({ id: 1, method: 'tools/call', params: { name: 'hang' } });
  await until(() => expect(server.called()).toEqual(['hang']));

  gateway.send({ method: 'notifications/cancelled', params: { requestId: 1 } });
  await gateway.call('pay');

  const [log, status] = await Promise.all([cli(['log', 'm']), cli(['status', 'm'])]);
  expect(log.stdout).toContain('Call 1 got no answer. It may have run.');
  expect(log.stdout).not.toContain('failed');
  expect(status.stdout.match(/receipt \d+: .*/g)).toEqual([expect.stringMatching(/^receipt 1: hang, .*may have run/)]);
});
