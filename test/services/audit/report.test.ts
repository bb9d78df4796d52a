import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { toHex } from '../../../src/core/pure.js';
import { writeReport } from '../../../src/services/audit/report.js';
import { exportLines } from '../../../src/services/export.js';
import { openHome } from '../../../src/services/home/open.js';
import { issueMandate } from '../../../src/services/issuing/issue.js';
import { verifyReport } from '../../../src/verify/audit/check.js';
import { reportBytes } from '../../../src/verify/audit/document.js';
import { pageOf } from '../../../src/verify/audit/page.js';
import { bank, payouts } from '../../support/bank.js';
import { collect, scratchHome } from '../../support/home.js';
import { day, threeMonths } from './support.js';

let world: Awaited<ReturnType<typeof threeMonths>>;
let made = 0;
const february = { since: Date.parse('2020-02-01'), until: Date.parse('2020-03-01') };

function partsIn(folder: string) {
  const read = (file: string) => readFileSync(join(folder, file), 'utf8');
  return {
    report: JSON.parse(read('report.json')),
    page: read('report.html'),
    receipts: (file) => read(file).trim().split('\n'),
  };
}

async function reportOf(terms: object = february, home = world.home) {
  const folder = join(world.folder, `report-${made++}`);
  await writeReport(home, { ...terms, folder } as any);
  return partsIn(folder);
}

let parts: ReturnType<typeof partsIn>;
const problemsOf = async (changes: object) =>
  (await verifyReport({ ...parts, ...changes }, world.key)).problems.join('\n');

beforeAll(async () => {
  world = await threeMonths();
  parts = await reportOf();
});
afterAll(() => world.dispose());

test("a report gives a month's mandates, changes, spending, approvals, refusals and freezes, and verifies", async () => {
  expect(parts.report.logs.map(({ name }) => name)).toEqual(['notes', 'payouts']);
  const principal = (await world.home.keys.signer('principal')).did;
  expect(parts.report.logs[1].figures).toMatchObject({
    calls: { allowed: 6, approved: 1, asked: 1, denied: 3 },
    spent: { USD: '140.5' },
    daily: { USD: { '2020-02-01': '10', '2020-02-03': '90.5', '2020-02-13': '15', '2020-02-29': '25' } },
    answers: [{ action: 'approval', call: 'pay', by: [principal] }],
    refusals: [{ code: 'argument_refused', call: 'pay', times: 2 }, { times: 1 }],
    stops: [{ action: 'freeze', by: [principal] }, { action: 'unfreeze' }],
    mandates: [
      { issued: '2020-01-30T10:00:00.000Z', replaced: '2020-02-10T12:00:00.000Z' },
      {
        changes: {
          removed: [{ field: 'spend', value: expect.stringContaining('cap: 50') }],
          added: [{ field: 'spend', value: expect.stringContaining('cap: 60') }],
        },
      },
    ],
  });
  expect(await verifyReport(parts, world.key)).toMatchObject({ ok: true });
  expect(await verifyReport(parts, principal)).toMatchObject({ ok: false });
});

test("an agent's text stays text, and no argument, nor any amount from outside the period, leaves", () => {
  expect(parts.page).toContain('&lt;img src=x');
  expect(parts.page).not.toMatch(/<img|<script|[\u202e\u2028\u009b]/);
  const lines = parts.receipts('receipts/payouts.jsonl');
  expect(lines.join()).not.toContain('mallory');
  expect(JSON.parse(lines.at(-1)!)).toMatchObject({ body: { decision: 'allow', time: '2020-03-01T00:00:00.000Z' } });
  expect(JSON.parse(lines.at(-1)!).spending).toBeUndefined();
});

test('a changed figure fails, in the page or in the JSON, and also when the notary signs it', async () => {
  expect(await problemsOf({ page: parts.page.replace('140.5', '14.5') })).toContain('report.html is not');
  const signedAgain = async (change: (report: any) => unknown) => {
    const { signature: _, ...report } = structuredClone(parts.report);
    change(report);
    report.signature = toHex(await (await world.home.keys.signer('notary')).sign(reportBytes(report)));
    return problemsOf({ report, page: pageOf(report) });
  };
  expect(await signedAgain(() => {})).toBe('');
  for (const name of ['calls', 'denials', 'outcomes', 'spent', 'daily', 'answers', 'refusals', 'stops', 'mandates']) {
    const emptied = (report) => Object.assign(report.logs[1].figures, { [name]: report.logs[0].figures[name] });
    expect(await signedAgain(emptied)).toContain(`The figure "${name}" of payouts`);
  }
  expect(await signedAgain((report) => report.logs[1].in_force.shift())).toContain('is left out');
  expect(await signedAgain((report) => report.logs[1].in_force[0].subject.scope.spend.pop())).toContain(
    'its principal signed',
  );
  expect(await signedAgain((report) => Object.assign(report, { since: '2020-01-01T00:00:00.000Z' }))).toContain(
    'may be missing',
  );
  const fewer = { ...parts.report, logs: parts.report.logs.slice(1) };
  expect(await problemsOf({ report: fewer, page: pageOf(fewer) })).toContain('did not sign');
  expect(await problemsOf({ report: { ...parts.report, logs: [null] } })).toContain('malformed');
});

test('removing any one receipt fails, and so does a sound export that begins late or ends early', async () => {
  const file = 'receipts/payouts.jsonl';
  const lines = parts.receipts(file);
  const instead = (given: string[]) =>
    problemsOf({ receipts: (name) => (name === file ? given : parts.receipts(name)) });
  for (const at of lines.keys()) expect(await instead(lines.toSpliced(at, 1))).toContain(file);
  const [from, last] = [lines[0], lines.at(-1)].map((line) => JSON.parse(line!).body.index);
  for (const range of [
    { from: from + 3, to: last + 1 },
    { from, to: last - 2 },
  ]) {
    const excerpt = await collect(exportLines(world.home, 'payouts', { ...range, spending: true }));
    expect(await instead(excerpt.flat())).toContain('may be missing');
  }
});

test('every period verifies, also an empty one, and periods side by side count each receipt once', async () => {
  const edges = [
    '2019-01-01',
    '2019-06-01',
    '2020-02-01',
    '2020-02-04',
    '2020-02-05',
    '2020-03-01T12:00Z',
    '2030-01-01',
  ].map(Date.parse);
  const counts: number[] = [];
  for (const [at, until] of edges.slice(1).entries()) {
    const one = await reportOf({ since: edges[at], until, names: ['payouts'] });
    expect(await verifyReport(one, world.key)).toMatchObject({ ok: true });
    expect(Date.parse(one.report.until)).toBeLessThanOrEqual(world.clock.now());
    counts.push(one.report.logs[0].figures.receipts);
  }
  expect(counts.map(Boolean)).toEqual([false, true, true, false, true, false]);
  expect(counts.reduce((sum, count) => sum + count)).toBe((await world.receipts('payouts')).length);
});

test('a report reads little more of a log than its period, and finds that on both sides of a reset clock', async () => {
  const { home, issue, guard, clock, path } = await scratchHome();
  const terms = payouts(
    {},
    { valid_until: '900d', spend: [{ asset: 'USD', cap: 50, rate_limit: { amount: 9000, per: '1d' } }] },
  );
  await issue(terms);
  const agent = await guard('payouts');
  const pay = async (times: number) => {
    await Promise.all(Array.from({ length: times }, () => bank().pay(agent, 1)));
    await home.journal('payouts').caughtUp();
  };
  await pay(400);
  clock.advance(day);
  const since = clock.now();
  await pay(1);
  clock.advance(400 * day);
  await pay(20);
  clock.advance(-400 * day);
  await issueMandate(home, { text: JSON.stringify(terms) }, { resetClock: true });
  const after = clock.now();
  await pay(2);
  clock.advance(day);
  let read = 0;
  const reader = (log: string) => {
    const real = home.store.reader(log);
    const counting = (method) => (from, to) => {
      read += to - from;
      return real[method](from, to);
    };
    return { ...real, entries: counting('entries'), bodies: counting('bodies') };
  };
  const watched = await openHome({ path, clock: clock.now, store: { reader } as any });
  const both = await reportOf({ since, names: ['payouts'] }, watched);
  expect(both.report.logs[0].figures.spent).toEqual({ USD: '3' });
  expect(read).toBeLessThan(200);
  const { did } = await home.keys.signer('notary');
  for (const one of [both, await reportOf({ since: after - 1, names: ['payouts'] }, home)])
    expect(await verifyReport(one, did)).toMatchObject({ ok: true });
});

test('a report that the first release made still verifies, page and all', async () => {
  const held = partsIn(join(import.meta.dirname, 'fixtures/report-1'));
  expect(await verifyReport(held, held.report.notary)).toMatchObject({ ok: true, problems: [] });
});

test('the commands read dates as a mandate does, and overwrite nothing', async () => {
  const { cli, key, folder } = world;
  const [written, backwards, unclear] = await Promise.all([
    cli(['report', '--since', '1 Feb 2020', '--until', '2020/03/01', '--out', 'february']),
    cli(['report', '--since', '2020-03-01', '--until', '2020-02-01']),
    cli(['export', 'payouts', '--since', '02/03/2020']),
  ]);
  expect([written.code, backwards, unclear]).toMatchObject([
    0,
    { code: 2, stderr: expect.stringContaining('The period is empty') },
    { code: 2, stderr: expect.stringContaining('day or its month first') },
  ]);
  expect(existsSync(join(folder, 'report-2020-03-01'))).toBe(false);
  expect(await cli(['verify', 'february', '--key', key])).toMatchObject({ code: 0 });
  await expect(writeReport(world.home, { ...february, folder: join(folder, 'february') })).rejects.toThrow(
    'exists already',
  );
  world.write('february/receipts/notes.jsonl', '');
  expect(await cli(['verify', 'february/report.html', '--key', key])).toMatchObject({ code: 1 });
});
