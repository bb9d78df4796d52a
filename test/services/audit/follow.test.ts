import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, existsSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { openGuard } from '../../../src/doors/sdk.js';
import { issueCredential } from '../../../src/doors/server/credentials.js';
import { followLogs } from '../../../src/services/audit/follow.js';
import { bank, payouts } from '../../support/bank.js';
import { collect, jsonLines, mandateCommand, type Scratch, scratchHome } from '../../support/home.js';
import { hasPostgres, startPostgres } from '../../support/postgres.js';
import { spawnServer } from '../../support/server.js';
import { hostile, threeMonths } from './support.js';

let world: Awaited<ReturnType<typeof threeMonths>>;
beforeAll(async () => {
  world = await threeMonths();
});
afterAll(() => world.dispose());

const idsIn = (text: string) => jsonLines(text).map(({ log_name, index }) => `${log_name} ${index}`);
const until = (holds: () => unknown) => expect.poll(holds, { timeout: 90_000, interval: 20 }).toBeTruthy();

async function everyId({ home, receipts }: Scratch) {
  const ids: string[] = [];
  for (const name of await home.store.logs())
    for (const { body } of await receipts(name)) ids.push(`${name} ${body.index}`);
  return ids.sort();
}

async function read(terms: object) {
  const failures: string[] = [];
  const batches = await collect(
    followLogs(world.home, { onFailure: ({ message }) => failures.push(message), ...terms }),
  );
  return { failures, seen: batches.flat().map(({ name, body }) => `${body.time.slice(5, 13)} ${name}`) };
}

test('the logs of all mandates come in the order of time, within a period or from the end', async () => {
  const { seen } = await read({ since: Date.parse('2020-02-01'), until: Date.parse('2020-02-10T12:00Z') });
  expect([...new Set(seen)]).toEqual(['02-01T00 payouts', '02-03T08 notes', '02-03T09 payouts']);
  expect((await read({ last: 3 })).seen).toEqual(['02-29T23 payouts', '03-01T00 payouts', '03-01T00 payouts']);
});

test.each([3, 9999])(
  'a cursor at a receipt %i that the log does not hold is refused, and the other logs go on',
  async (index) => {
    expect(await read({ positions: new Map([['payouts', { index, leaf: '0'.repeat(64) }]]) })).toEqual({
      failures: [expect.stringContaining('no longer holds')],
      seen: ['02-03T08 notes'],
    });
  },
);

test("a cursor goes on with no gap whatever --since then says, and an agent's text stays text", async () => {
  const log = async (...flags) => (await world.cli(['log', '--json', '--cursor', 'place', ...flags])).stdout;
  const text = (await log('--until', '2020-02-05')) + (await log('--since', '1h', '--no-values'));
  expect(idsIn(text).sort()).toEqual(await everyId(world));
  expect(text).not.toMatch(/[\u202e\u2028\u009b]|mallory/);
  expect(jsonLines(text).map(({ tool }) => tool)).toContain(hostile);
});

test('an output that a crash left ahead of its cursor and cut short, or that was rotated, gets each receipt once', async () => {
  const [out, cursor] = [join(world.folder, 'out.jsonl'), join(world.folder, 'out.cursor')];
  const log = (...flags) => world.cli(['log', '--cursor', cursor, '--out', out, ...flags]);
  await log('--until', '2020-02-02');
  const stale = readFileSync(cursor);
  await log('--until', '2020-02-11');
  writeFileSync(cursor, stale);
  writeFileSync(out, readFileSync(out).subarray(0, -40));
  await log('--until', '2020-02-20');
  renameSync(out, `${out}.1`);
  await log();
  expect(idsIn(readFileSync(`${out}.1`, 'utf8') + readFileSync(out, 'utf8')).sort()).toEqual(await everyId(world));

  appendFileSync(out, 'my own notes');
  expect(await log()).toMatchObject({ code: 2, stderr: expect.stringContaining('did not write') });
  expect(readFileSync(out, 'utf8')).toContain('my own notes');
});

test.skipIf(!hasPostgres)(
  'with three nodes and one killed, a follower that is stopped and killed sees each receipt once',
  { timeout: 180_000 },
  async () => {
    const postgres = await startPostgres();
    onTestFinished(() => postgres.dispose());
    const url = await postgres.database();
    const scratch = await scratchHome({ databaseUrl: url });
    scratch.env.MANDATE_DATABASE_URL = url;
    const nodes = await Promise.all([0, 1, 2].map(() => spawnServer(scratch)));
    let isBusy = true;
    const agents: Promise<void>[] = [];
    const employ = async (mandate: string) => {
      await scratch.issue(payouts({ name: mandate }));
      const { token } = await issueCredential(scratch.home, { mandate, label: 'agent', role: 'agent' });
      for (const node of nodes.filter(({ child }) => !child.killed)) {
        const guard = await openGuard({ mandate, url: node.url, token });
        const work = async () => {
          while (isBusy && !node.child.killed)
            await Promise.all([
              bank()
                .pay(guard, 0.01)
                .catch(() => {}),
              sleep(50),
            ]);
        };
        agents.push(work());
      }
    };
    const out = join(scratch.folder, 'siem.jsonl');
    const written = () => (existsSync(out) ? readFileSync(out, 'utf8') : '');
    const follow = async () => {
      const flags = ['log', '--follow', '--cursor', `${out}.cursor`, '--out', out];
      const child = spawn(process.execPath, [mandateCommand, ...flags], { env: scratch.env, stdio: 'inherit' });
      onTestFinished(() => void child.kill('SIGKILL'));
      for (let growths = 0; growths < 2; growths += 1) {
        const { length } = written();
        await until(() => written().length > length);
      }
      return (signal: NodeJS.Signals) => Promise.all([once(child, 'exit'), child.kill(signal)]);
    };

    await employ('first');
    let stop = await follow();
    nodes[0]!.child.kill('SIGKILL');
    await stop('SIGKILL');
    stop = await follow();
    expect(await stop('SIGTERM')).toEqual([[0, null], true]);
    stop = await follow();
    await employ('later');
    await until(() => written().includes('{"log_name":"later","call"'));
    isBusy = false;
    await Promise.all(agents);
    const all = await everyId(scratch);
    await until(() => written().split('\n').length > all.length);
    await stop('SIGTERM');
    expect(idsIn(written()).sort()).toEqual(all);
  },
);
