import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, open, rename, rm, writeFile } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { mandateById, signedMandates, standingOf, tampered, type View } from '../../core/index.js';
import { InputError, messageOf, quoted } from '../../core/operation/index.js';
import { rootName, type SignedMandate, timestamp, toHex } from '../../core/pure.js';
import {
  type AuditReport,
  type LogSection,
  reportBytes,
  reportFiles,
  reportType,
  type UnsignedReport,
} from '../../verify/audit/document.js';
import { countPeriod, type Documents, figuresOf, type ReportPeriod } from '../../verify/audit/figures.js';
import { pageOf } from '../../verify/audit/page.js';
import { exportLines } from '../export.js';
import type { Home } from '../home/open.js';
import { type Period, rangeOf, refuseEmpty } from './period.js';

export interface ReportTerms extends Period {
  readonly since: number;
  /** Default: every mandate of the store. */
  readonly names?: readonly string[];
  /** It must not exist yet. */
  readonly folder: string;
  /** Adds every value to the receipts. They always show what was spent. */
  readonly disclose?: boolean;
  readonly onProgress?: (receipts: number) => void;
}

const mandatesPerRead = 256;

/** `from` is the period's first receipt. */
async function documentsOf(
  view: View,
  named: ReadonlySet<string>,
  { since, until }: ReportPeriod,
  from: number,
): Promise<Documents> {
  const overlapping: SignedMandate[] = [];
  const replacedBefore = new Set<string | null>();
  for (let after: string | undefined = ''; after !== undefined; ) {
    const rows: { key: string; value: unknown }[] = await view.list(signedMandates, { after, limit: mandatesPerRead });
    for (const signed of rows.map(({ value }) => value as SignedMandate)) {
      const { issued_at, predecessor, scope, name } = signed.subject;
      const { id, status, stoppedBy = from } = view.state.mandates[name] ?? {};
      const wasRevoked = id === signed.mandate && status === 'revoked' && stoppedBy < from;
      if (issued_at < since) replacedBefore.add(predecessor);
      if (issued_at < until && scope.valid_until > since && !wasRevoked) overlapping.push(signed);
    }
    after = rows.at(-1)?.key;
  }
  const inForce = overlapping
    .filter(({ mandate }) => !replacedBefore.has(mandate))
    .sort((a, b) => Date.parse(a.subject.issued_at) - Date.parse(b.subject.issued_at));
  const wanted = new Set(named);
  for (const { subject } of inForce)
    if (subject.predecessor && subject.issued_at >= since) wanted.add(subject.predecessor);
  for (const { mandate } of inForce) wanted.delete(mandate);
  const others: SignedMandate[] = [];
  for (const id of wanted) others.push((await mandateById(view, id)).signed);
  return { in_force: inForce, others };
}

/** Counts the receipts as a verifier will, while it writes them. Undefined for a log that began after the period. */
async function sectionOf(
  home: Home,
  name: string,
  terms: ReportTerms,
  period: ReportPeriod,
): Promise<LogSection | undefined> {
  const { from, to, size } = await rangeOf(home, name, terms);
  if (to === 0 && !terms.names) return undefined;
  const file = await open(join(terms.folder, reportFiles.receipts(name)), 'wx', 0o600);
  async function* written(): AsyncGenerator<string[]> {
    // One receipt on either side shows where the period begins and ends.
    for await (const lines of exportLines(home, name, {
      from: from - 1,
      to: to < size ? to + 1 : undefined,
      spending: true,
      disclose: terms.disclose,
      mayShow: ({ time }) => time >= period.since && time < period.until,
    })) {
      await file.appendFile(`${lines.join('\n')}\n`);
      terms.onProgress?.(lines.length);
      yield lines;
    }
  }
  const { did } = await home.keys.signer('notary');
  const counted = await countPeriod(written(), period, did).finally(() => file.close());
  if ('problems' in counted) throw tampered(name, `the period's receipts do not verify (${counted.problems[0]})`);
  const documents = await home.journal(name).read((view) => documentsOf(view, counted.named, period, from));
  return { name, figures: figuresOf(counted.tally, documents, period), ...documents };
}

/** Writes a folder with the page, the signed figures and the period's receipts. After an error there is no folder. */
export async function writeReport(home: Home, given: ReportTerms): Promise<AuditReport> {
  const made = home.clock();
  // A period cannot be shown to be complete before it has passed.
  const until = Math.min(given.until ?? made, made);
  refuseEmpty({ since: given.since, until });
  const period = { since: timestamp(given.since), until: timestamp(until) };
  for (const name of given.names ?? []) await home.journal(name).read((view) => standingOf(view, name));
  const names = [...new Set(given.names?.map(rootName) ?? (await home.store.logs()))];
  if (names.length === 0) throw new InputError('There are no mandates here yet. `mandate issue FILE` makes one.');
  const target = resolve(given.folder);
  if (existsSync(target))
    throw new InputError(`${quoted(given.folder, 4096)} exists already. Name a new folder with --out.`);
  const folder = await mkdtemp(`${target}.partial-`).catch((error) => {
    throw new InputError(`The report cannot be written there: ${messageOf(error)}`);
  });
  try {
    await mkdir(join(folder, dirname(reportFiles.receipts('any'))));
    const logs: LogSection[] = [];
    for (const name of names) {
      const section = await sectionOf(home, name, { ...given, until, folder }, period);
      if (section) logs.push(section);
    }
    const notary = await home.keys.signer('notary');
    const covers = given.names ? 'named' : 'all';
    const unsigned: UnsignedReport = {
      type: reportType,
      ...period,
      made: timestamp(made),
      notary: notary.did,
      covers,
      logs,
    };
    const report = { ...unsigned, signature: toHex(await notary.sign(reportBytes(unsigned))) };
    await writeFile(join(folder, reportFiles.json), `${JSON.stringify(report, null, 2)}\n`);
    await writeFile(join(folder, reportFiles.page), pageOf(report));
    await rename(folder, target);
    return report;
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}
