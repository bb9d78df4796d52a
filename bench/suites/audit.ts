// npm run bench -- audit --receipts 1000000
import { hash } from 'node:crypto';
import { join } from 'node:path';
import { openHome } from '../../src/services/home/open.js';
import { repeatedLog } from '../big-log.js';
import { formatTime, onRealDisk, type Row, type Suite, summarize } from '../measure.js';
import { dist, start, type Usage, withMemory } from '../peak.js';

const command = join(dist, 'mandate.js');
const bodiesAtOnce = 10_000;

interface Run extends Usage {
  readonly time: number;
}

/** Runs the commands as a pipeline. The time includes starting them. */
async function timed(home: string, ...commands: string[][]): Promise<Run> {
  const began = performance.now();
  const running: ReturnType<typeof start>[] = [];
  for (const args of commands) running.push(start(home, [command, ...args], running.at(-1)?.out));
  const usages = await Promise.all(running.map(({ usage }) => usage));
  return {
    time: performance.now() - began,
    busy: usages.reduce((sum, { busy }) => sum + busy, 0),
    megabytes: Math.max(...usages.map(({ megabytes }) => megabytes)),
  };
}

/** The floor counts the hashing alone, of bodies that are in memory already. */
async function floorOf(path: string): Promise<{ key: string; time: number; busy: number }> {
  const home = await openHome({ path, databaseUrl: '' });
  const { size } = await home.journal('payouts').head();
  let [time, busy] = [0, 0];
  for (let from = 0; from < size; from += bodiesAtOnce) {
    const bodies = (await home.store.reader('payouts').bodies(from, from + bodiesAtOnce)).split('\n');
    const [began, used] = [performance.now(), process.cpuUsage()];
    for (const body of bodies) hash('sha256', body, 'hex');
    const { user, system } = process.cpuUsage(used);
    time += performance.now() - began;
    busy += (user + system) / 1000;
  }
  const { did: key } = await home.keys.signer('notary');
  await home.close();
  return { key, time, busy };
}

function row(measure: string, ours: number, beside: string, theirs: number, times?: number): Row {
  const ratio = ours / theirs;
  const target = times ? { target: `within ${times}×`, met: ratio <= times } : { target: 'reported' };
  return {
    measure,
    ours: formatTime(ours),
    beside,
    theirs: formatTime(theirs),
    result: `${ratio.toFixed(2)}×`,
    ...target,
  };
}

const suite: Suite = ({ quick, receipts = quick ? '12000' : '100000' }) =>
  onRealDisk(async (folder) => {
    const many = Number(receipts);
    const count = (figure: number): string => Math.round(figure).toLocaleString('en');
    const [year, month] = [
      await repeatedLog(many, many / 365),
      await repeatedLog(Math.ceil((many * 31) / 365), many / 365),
    ];
    const floor = await floorOf(year);
    const whole = await timed(year, ['export', 'payouts'], ['verify', '-', '--key', floor.key]);
    let reports = 0;
    const report = async (home: string, since: string, until: string): Promise<Run> => {
      const runs: Run[] = [];
      while (runs.length < (quick ? 1 : 3))
        runs.push(
          await timed(home, ['report', '--since', since, '--until', until, '--out', join(folder, String(++reports))]),
        );
      const { p50 } = summarize(runs.map(({ time }) => time));
      return {
        ...(runs.find(({ time }) => time === p50) as Run),
        megabytes: Math.max(...runs.map(({ megabytes }) => megabytes)),
      };
    };
    const alone = await report(month, '2025-01-01', '2025-02-01');
    const july = await report(year, '2025-07-01', '2025-08-01');
    const checked = await timed(year, ['verify', join(folder, String(reports)), '--key', floor.key]);
    const hashing = 'hashing their bodies once';
    return [
      withMemory(
        row(`Export and verify of ${count(many)} receipts`, whole.time, hashing, floor.time, 5),
        whole.megabytes,
      ),
      row('The same, in processor time of both', whole.busy, hashing, floor.busy),
      withMemory(
        row(
          `A report of one month of those, ${count((many * 31) / 365)} receipts`,
          july.time,
          'in a log of that month alone',
          alone.time,
          1.2,
        ),
        july.megabytes,
      ),
      withMemory(row('Verifying that report', checked.time, 'making it', july.time, 1.2), checked.megabytes),
    ];
  });

export default suite;
