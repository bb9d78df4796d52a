import { InputError } from '../core/operation/index.js';
import { canonical, type Did, parseCheckpoint, sha256Hex, timestamp } from '../core/pure.js';
import { cosignedAt } from './cosignature.js';
import { type ExportOptions, verifyExport } from './export.js';
import { parsePublicKey } from './public-key.js';
import { type Counts, Summary } from './summary.js';

export interface HistoryOptions extends Pick<ExportOptions, 'key' | 'checkpoint' | 'checkpointKey'> {
  /** Each of these must have cosigned the checkpoint. */
  readonly witnesses?: readonly Did[];
}

/** It depends on the receipts alone, so whoever holds the same export gets the same summary. */
export interface History extends Counts {
  readonly log: string;
  readonly receipts: number;
  readonly root: string;
}

export type HistoryReport =
  | { readonly ok: false; readonly problems: readonly string[] }
  | {
      readonly ok: true;
      readonly history: History;
      /** The SHA-256 of the history in canonical JSON, for two parties to compare. */
      readonly digest: string;
      /** How many receipts each witness vouches for, and when it did. */
      readonly witnessed: readonly { readonly by: Did; readonly receipts: number; readonly at: string }[];
    };

/** Verifies an export whole, and sums it up. An export with anything missing has no summary. */
export async function summarizeHistory(
  lines: AsyncIterable<string> | Iterable<string>,
  { witnesses = [], ...options }: HistoryOptions,
): Promise<HistoryReport> {
  const { checkpoint = '' } = options;
  if (witnesses.length > 0 && !checkpoint) throw new InputError('Give the checkpoint that the witnesses cosigned.');
  const cosigners = witnesses.map(parsePublicKey).map((by) => ({ by, time: cosignedAt(checkpoint, by) }));
  const summary = new Summary();
  const report = await verifyExport(lines, {
    ...options,
    partial: false,
    onReceipt: (receipt) => summary.add(receipt),
  });
  const problems = [
    ...report.problems.map(({ line, reason }) => (line ? `Line ${line}: ${reason}` : reason)),
    ...summary.problems,
    ...cosigners.flatMap(({ by, time }) => (time === undefined ? [`${by} did not cosign the checkpoint.`] : [])),
  ];
  if (problems.length > 0 || !report.head) return { ok: false, problems };
  const history = { log: report.head.log, receipts: report.head.size, root: report.head.root, ...summary.counts() };
  const receipts = parseCheckpoint(checkpoint)?.size ?? 0;
  const witnessed = cosigners.map(({ by, time = 0 }) => ({ by, receipts, at: timestamp(time) }));
  return { ok: true, history, digest: sha256Hex(canonical(history)), witnessed };
}
