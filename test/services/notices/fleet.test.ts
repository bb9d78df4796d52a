import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { LocalSession } from '../../../src/core/index.js';
import { guardState } from '../../../src/services/guard.js';
import { announce } from '../../../src/services/notices/outbox.js';
import { mandateCommand, scratchHome } from '../../support/home.js';
import { hasPostgres, startPostgres } from '../../support/postgres.js';
import { webhook } from '../../support/webhook.js';

const bank = `name: bank
scope:
  valid_until: 30d
  spend: [{ asset: USD, rate_limit: { amount: 100, per: 24h } }]
  allow_calls: [{ tool: close, approval: required }, { tool: pay, spend: { asset: USD, arg: amount } }]`;

const ask = (session, account: number) =>
  session.begin({ tool: 'close', args: { account } }).catch(({ verdict }) => verdict.approval);

test.skipIf(!hasPostgres)('with three nodes and one killed, every request is announced, and once', async () => {
  const postgres = await startPostgres();
  onTestFinished(() => postgres.dispose());
  const databaseUrl = await postgres.database();
  // Until the first node is dead, no notice is answered.
  let isUp = false;
  const taken: string[] = [];
  const { url, bodies } = await webhook((response) => isUp && taken.push(bodies.at(-1).approval) && response.end());
  const first = await scratchHome({ databaseUrl });
  writeFileSync(join(first.path, 'notify.yaml'), `webhook: ${url}`);
  await first.issue(bank);
  const start = async () => {
    const { path, env } = await scratchHome();
    cpSync(join(first.path, 'keys/notary.key'), join(path, 'keys/notary.key'));
    const node = spawn(process.execPath, [mandateCommand, 'serve', '--port', '0', '--no-console'], {
      env: { ...env, MANDATE_DATABASE_URL: databaseUrl },
      stdio: ['ignore', 'pipe', 'ignore'],
    });
    onTestFinished(() => void node.kill('SIGKILL'));
    await once(node.stdout, 'data');
    return node;
  };
  // Like a node that dies between filing a request and telling of it.
  const silent = new LocalSession({ ...guardState(first.home, 'bank'), decided() {} }, {});
  const ids = [await ask(silent, 1), await ask(silent, 2)];
  const doomed = await start();
  await vi.waitFor(() => expect(bodies.length).toBeGreaterThan(0), { timeout: 60_000, interval: 5 });
  doomed.kill('SIGKILL');
  await once(doomed, 'exit');
  isUp = true;
  await Promise.all([start(), start()]);
  for (const account of [3, 4, 5]) ids.push(await ask(silent, account));
  await vi.waitFor(() => expect(new Set(taken)).toEqual(new Set(ids)), 90_000);
  await announce(first.home, 'bank', { leftOver: true });
  expect(taken).toHaveLength(ids.length);
});

test('a failed notice is tried again, only where it failed and only while the request waits', async () => {
  vi.spyOn(process.stderr, 'write').mockReturnValue(true);
  onTestFinished(() => void vi.restoreAllMocks());
  let status = 500;
  const [good, flaky] = [await webhook(), await webhook((response) => response.writeHead(status).end())];
  const { home, path, issue, clock } = await scratchHome();
  clock.stop();
  writeFileSync(join(path, 'notify.yaml'), `webhook: [${good.url}, ${flaky.url}]`);
  await issue(bank);
  await ask(new LocalSession({ ...guardState(home, 'bank'), decided() {} }, {}), 1);
  const counts: number[][] = [];
  for (const [wait, answer] of [
    [0, 500],
    [0, 500],
    [1000, 200],
    [60_000, 200],
  ] as const) {
    clock.advance(wait);
    status = answer;
    await announce(home, 'bank', { leftOver: true });
    counts.push([good.bodies.length, flaky.bodies.length]);
  }
  expect(counts).toEqual([
    [1, 1],
    [1, 1],
    [1, 2],
    [1, 2],
  ]);
});

test('a budget that is nearly used and a mandate near its end are each announced once', async () => {
  const { url, bodies } = await webhook();
  const { home, path, issue, clock, guard } = await scratchHome();
  writeFileSync(join(path, 'notify.yaml'), `webhook: ${url}`);
  await issue(bank);
  const session = (await guard('bank')).session();
  const pay = (amount: number) => session.call({ tool: 'pay', args: { amount } }, () => {});
  await pay(70);
  await announce(home, 'bank', { warnings: true });
  expect(bodies).toEqual([]);
  await pay(15);
  await vi.waitFor(() => expect(bodies).toMatchObject([{ event: 'budget', left: '15' }]), 30_000);
  await pay(1);
  for (const days of [23, 2, 1]) {
    clock.advance(days * 86_400_000);
    await announce(home, 'bank', { warnings: true });
  }
  expect(bodies.map(({ event }) => event)).toEqual(['budget', 'expiring']);
});

test('a backup holds the channels but does not show them, and removing the file ends them', async () => {
  const { url, bodies } = await webhook();
  const [old, next] = [await scratchHome(), await scratchHome()];
  writeFileSync(join(old.path, 'notify.yaml'), `webhook: ${url}`);
  await old.issue(bank);
  await old.cli(['backup', 'store.jsonl']);
  const backup = join(old.folder, 'store.jsonl');
  expect(readFileSync(backup, 'utf8')).not.toContain('FAKE-HOOK-TOKEN');
  cpSync(join(old.path, 'keys'), join(next.path, 'keys'), { recursive: true });
  await next.cli(['restore', backup]);
  expect((await next.cli(['notify'])).stdout).toContain('sent');
  rmSync(join(old.path, 'notify.yaml'));
  expect((await old.cli(['notify'])).code).toBe(2);
  expect(bodies).toHaveLength(1);
});
