import { canonical, type Did, utf8 } from '../../core/pure.js';
import type { Documents, Figures, ReportPeriod } from './figures.js';

/** A report is checked by making its figures and its page again, so a change to either needs a new version here. */
export const reportType = 'proof-of-mandate/report/v1';

export interface LogSection extends Documents {
  /** The root mandate's name. Its receipts are in `receipts/NAME.jsonl`. */
  readonly name: string;
  readonly figures: Figures;
}

export interface UnsignedReport extends ReportPeriod {
  readonly type: typeof reportType;
  readonly made: string;
  readonly notary: Did;
  /** Whether it was made for every mandate of the store, or for some that were named. */
  readonly covers: 'all' | 'named';
  readonly logs: readonly LogSection[];
}

export interface AuditReport extends UnsignedReport {
  readonly signature: string;
}

export const reportBytes = (report: UnsignedReport): Uint8Array => utf8(canonical(report));

export const reportFiles = {
  json: 'report.json',
  page: 'report.html',
  receipts: (name: string): string => `receipts/${encodeURIComponent(name)}.jsonl`,
};
