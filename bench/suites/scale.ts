import { spawn } from 'node:child_process';
import { cpSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { pathToFileURL } from 'node:url';
import { openGuard } from '../../src/doors/sdk.js';
import { type Home, openHome } from '../../src/services/home/open.js';
import { bigLog } from '../big-log.js';
import { formatTime, onRealDisk, type Row, type Suite, timeTogether, within } from '../measure.js';
import { pay } from '../payments.js';

const dist = resolve(import.meta.dirname, '../../dist');
const mostMegabytes = 150;
const reportPeak = `data:text/javascript,import fs from 'node:fs';
  process.on('exit', () => fs.writeSync(3, String(process.resourceUsage().maxRSS)));`;

/** Starts the built product in a process of its own, so that its peak memory is its own. */
function start(home: string, args: readonly string[], input?: Readable): { out: Readable; megabytes: Promise<number> } {
  const child = spawn(process.execPath, ['--import', reportPeak, ...args], {
    env: { MANDATE_HOME: home },
    stdio: [input ?? 'ignore', 'pipe', 'inherit', 'pipe'],
  });
  const peak = text(child.stdio[3] as Readable);
  const megabytes = new Promise<number>((done, fail) => {
    child.on('exit', (code) =>
      code === 0 ? peak.then((kb) => done(Number(kb) / 1024)) : fail(new Error(`${args[1]} failed.`)),
    );
  });
  return { out: child.stdout as Readable, megabytes };
}

const caller = `
const guard = await (await import(${JSON.stringify(pathToFileURL(join(dist, 'index.js')))})).openGuard({ mandate: 'payouts' });
const session = guard.session();
for (let call = 0; call < 5000; call += 1) await session.call({ tool: 'pay', args: { to: 'bob', amount: 1 } }, () => 'sent');
await guard.close();`;

async function exportAndVerify(path: string): Promise<{ time: number; megabytes: number }> {
  const home = await openHome({ path, databaseUrl: '' });
  const { did } = await home.keys.signer('notary');
  await home.close();
  const [command, began] = [join(dist, 'mandate.js'), performance.now()];
  const exporting = start(path, [command, 'export', 'payouts']);
  const verifying = start(path, [command, 'verify', '-', '--key', did], exporting.out);
  const peaks = await Promise.all([exporting.megabytes, verifying.megabytes]);
  return { time: performance.now() - began, megabytes: Math.max(...peaks) };
}

function withMemory(row: Row, megabytes: number): Row {
  return {
    ...row,
    result: `${row.result}, ${megabytes.toFixed(0)} MB`,
    target: `${row.target}, under ${mostMegabytes} MB`,
    met: row.met && megabytes < mostMegabytes,
  };
}

/** Proves receipts from all over the log, against the head that it had at first. */
async function prover(home: Home): Promise<() => Promise<unknown>> {
  const journal = home.journal('payouts');
  const { size } = await journal.head();
  return () => journal.inclusionProof(Math.floor(Math.random() * size), size);
}

const suite: Suite = ({ quick }) =>
  onRealDisk(async (folder) => {
    const [few, many] = [1000, quick ? 20_000 : 1_000_000];
    const count = (receipts: number): string => receipts.toLocaleString('en');
    const copyOf = async (receipts: number): Promise<Home> => {
      const path = join(folder, String(receipts));
      cpSync(await bigLog(receipts), path, { recursive: true });
      return openHome({ path, databaseUrl: '' });
    };
    const [small, large] = [await copyOf(few), await copyOf(many)];
    const payer = async (home: Home): Promise<() => Promise<unknown>> => {
      const session = (await openGuard({ mandate: 'payouts', home })).session();
      return () => pay(session);
    };
    const proofs = await timeTogether({ small: await prover(small), large: await prover(large) }, 2000);
    const calls = await timeTogether({ small: await payer(small), large: await payer(large) }, 400);
    await Promise.all([small.close(), large.close()]);
    const callerPeak = await start(large.path, ['--input-type=module', '-e', caller]).megabytes;
    const tenth = await exportAndVerify(await bigLog(many / 10));
    const whole = await exportAndVerify(await bigLog(many));
    const once = (time: number): { p50: number; p99: number } => ({ p50: time, p99: time });
    const audit = within(
      12,
      `Export and verify of ${count(many)} receipts`,
      once(whole.time),
      count(many / 10),
      once(tenth.time),
    );
    return [
      withMemory(
        within(1.2, `A call at ${count(many)} receipts`, calls.large, `at ${count(few)}`, calls.small),
        callerPeak,
      ),
      within(2.5, `One proof at ${count(many)} receipts`, proofs.large, `at ${count(few)}`, proofs.small),
      withMemory({ ...audit, ours: formatTime(whole.time), theirs: formatTime(tenth.time) }, whole.megabytes),
    ];
  });

export default suite;
