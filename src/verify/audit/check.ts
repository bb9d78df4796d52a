import { InputError, isJsonObject, quoted } from '../../core/operation/index.js';
import { canonical, type Did, fromHex, isHex, verifySignature, verifySignedMandate } from '../../core/pure.js';
import type { Lines } from '../export.js';
import { parsePublicKey } from '../public-key.js';
import { type AuditReport, type LogSection, reportBytes, reportFiles, reportType } from './document.js';
import { countPeriod, figuresOf } from './figures.js';
import { pageOf } from './page.js';

export interface ReportParts {
  /** What `report.json` holds. */
  readonly report: unknown;
  readonly page: string;
  receipts(file: string): Lines;
}

export interface ReportCheck {
  readonly ok: boolean;
  readonly problems: readonly string[];
  /** Only when `ok`. */
  readonly period?: Pick<AuditReport, 'since' | 'until' | 'covers'>;
  readonly logs?: readonly { readonly name: string; readonly receipts: number }[];
}

const failed = (...problems: string[]): ReportCheck => ({ ok: false, problems });

/** Browsers and editors change the ends of lines, and add a byte-order mark. */
const linesIn = (page: string): string =>
  page
    .split(/[\r\n]/)
    .map((line) => line.trim())
    .filter(Boolean)
    .join('\n');

async function checkSection(section: LogSection, report: AuditReport, parts: ReportParts): Promise<string[]> {
  const file = reportFiles.receipts(section.name);
  const counted = await countPeriod(parts.receipts(file), report, report.notary);
  if ('problems' in counted) return counted.problems.map((problem) => `${file}: ${problem}`);
  const documents = [...section.in_force, ...section.others];
  const ids = new Set(documents.map(({ mandate }) => mandate));
  const isOwn = documents.every(
    (signed) =>
      verifySignedMandate(signed).ok &&
      signed.subject.log === counted.tally.log &&
      signed.subject.name.split('/')[0] === section.name,
  );
  if (!isOwn) return [`A mandate of ${section.name} is not as its principal signed it, or is of another log.`];
  if (![...counted.named].every((id) => ids.has(id))) return [`A mandate that ${file} names is left out.`];
  const [claimed, found] = [section.figures, figuresOf(counted.tally, section, report)].map(
    (figures) => new Map(Object.entries(figures).map(([name, value]) => [name, canonical([value]).slice(1, -1)])),
  ) as [Map<string, string>, Map<string, string>];
  return [...new Set([...claimed.keys(), ...found.keys()])]
    .filter((name) => claimed.get(name) !== found.get(name))
    .map(
      (name) =>
        `The figure ${quoted(name)} of ${section.name} is not what its receipts give, which is ${found.get(name)?.slice(0, 200) ?? 'none'}.`,
    );
}

/** Recomputes a report's figures from its receipts, and its page from its figures. Only a malformed key throws. */
export async function verifyReport(parts: ReportParts, key: Did): Promise<ReportCheck> {
  const notary = parsePublicKey(key);
  if (!isJsonObject(parts.report) || parts.report.type !== reportType)
    return failed(`${reportFiles.json} is not a report of the type ${reportType}.`);
  const report = parts.report as unknown as AuditReport;
  const { signature, ...unsigned } = report;
  if (report.notary !== notary) return failed('This key is not that of the notary that the report names.');
  try {
    const problems: string[] = [];
    for (const section of report.logs) problems.push(...(await checkSection(section, report, parts)));
    if (!isHex(signature, 64) || !verifySignature(notary, reportBytes(unsigned), fromHex(signature)))
      problems.push(`This key did not sign ${reportFiles.json} as it stands.`);
    if (problems.length > 0) return failed(...problems);
    if (linesIn(parts.page) !== linesIn(pageOf(report)))
      return failed(`${reportFiles.page} is not the page that the figures give.`);
    const { since, until, covers } = report;
    const logs = report.logs.map(({ name, figures }) => ({ name, receipts: figures.receipts }));
    return { ok: true, problems, period: { since, until, covers }, logs };
  } catch (error) {
    return failed(error instanceof InputError ? error.message : `${reportFiles.json} is malformed.`);
  }
}
