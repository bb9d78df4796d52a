import { execFileSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { askQuestion, houseNamed } from '../../src/services/gate/index.js';
import { openHome } from '../../src/services/home/open.js';
import { formatTime, onRealDisk, type Row, type Suite } from '../measure.js';

const questions = 100;
const command = resolve(import.meta.dirname, '../../dist/mandate.js');
const reportPeak = 'data:text/javascript,process.on("exit",()=>console.log(process.resourceUsage().maxRSS))';

/** One RSS file in which every item is different and matches a question: the most work that the gate can be given. */
function feedOf(items: number): string {
  let seed = 1;
  const word = (): string => {
    seed = (seed * 48271) % 2147483647;
    return (seed % 50_000).toString(36);
  };
  const words = (count: number): string => Array.from({ length: count }, word).join(' ');
  const entries = Array.from({ length: items }, (_, at) => {
    const title = `<title>ERC-${at % questions} ${words(4)}</title>`;
    return `<item>${title}<link>https://feed.test/${at}</link><description>é ${words(16)}</description></item>`;
  });
  return `<rss version="2.0"><channel><title>Feed</title>${entries.join('\n')}</channel></rss>`;
}

/** Runs the real command in a process of its own, so that the peak is the gate's alone. */
async function ingest(folder: string, items: number): Promise<{ milliseconds: number; megabytes: number }> {
  mkdirSync(folder);
  const home = await openHome({ path: join(folder, 'home') });
  for (let at = 0; at < questions; at += 1) {
    const terms = [`ERC-${at}`, `topic${at} release`, `lib${at}++`];
    await askQuestion(houseNamed(home, 'bench'), { decision: `Decision ${at}`, terms, signal: 'A change' });
  }
  await home.close();
  const feed = join(folder, 'feed.xml');
  writeFileSync(feed, feedOf(items));
  const args = ['--import', reportPeak, command, 'gate', 'ingest', '--house', 'bench', '--json', feed];
  const start = performance.now();
  const output = execFileSync(process.execPath, args, {
    env: { ...process.env, MANDATE_HOME: home.path },
    encoding: 'utf8',
  });
  const milliseconds = performance.now() - start;
  const [report = '', peak] = output.split('\n');
  if (JSON.parse(report).cards !== items) throw new Error(`Expected ${items} cards: ${report}`);
  return { milliseconds, megabytes: (Number(peak) * 1024) / 1e6 };
}

const suite: Suite = ({ quick }) =>
  onRealDisk(async (folder): Promise<Row[]> => {
    const items = quick ? 4000 : 100_000;
    const quarter = await ingest(join(folder, 'quarter'), items / 4);
    const whole = await ingest(join(folder, 'whole'), items);
    const ratio = whole.milliseconds / quarter.milliseconds;
    const measure = `Gate: ${items.toLocaleString('en')} items into cards, ${questions} questions`;
    const beside = 'a quarter of the items';
    return [
      {
        measure: `${measure}, peak memory`,
        ours: `${whole.megabytes.toFixed(0)} MB`,
        beside,
        theirs: `${quarter.megabytes.toFixed(0)} MB`,
        result: `${whole.megabytes.toFixed(0)} MB`,
        target: 'under 300 MB',
        met: whole.megabytes < 300,
      },
      {
        measure: `${measure}, time`,
        ours: formatTime(whole.milliseconds),
        beside,
        theirs: formatTime(quarter.milliseconds),
        result: `${ratio.toFixed(2)}×`,
        target: 'linear: 4×, and at most 4.4×',
        met: ratio <= 4.4,
      },
    ];
  });

export default suite;
