import { InputError } from '../core/operation/index.js';
import { type ChainedReceipt, canonical, type Did, sha256Hex, timestamp } from '../core/pure.js';
import { parseCheckpoint } from './checkpoint.js';
import { cosignedAt } from './cosignature.js';
import { type ExportOptions, type ExportReport, type Lines, verifyExport } from './export.js';
import { parsePublicKey } from './public-key.js';
import { type Counts, Summary } from './summary.js';

export interface HistoryOptions extends Pick<ExportOptions, 'key' | 'partial' | 'checkpoint' | 'checkpointKey'> {
  /** Each of these must have cosigned the checkpoint. */
  readonly witnesses?: readonly Did[];
}

/** It depends on the receipts alone, so whoever holds the same export gets the same summary. */
export interface History extends Counts {
  readonly log: string;
  readonly receipts: number;
  readonly root: string;
  /** When only a part of the log is summed up: its first receipt, and one past its last. */
  readonly excerpt?: { readonly from: number; readonly to: number };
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

export interface Run {
  readonly head?: ExportReport['head'];
  readonly first?: ChainedReceipt;
  readonly last?: ChainedReceipt;
  readonly problems: readonly string[];
}

/** Verifies an export as one unbroken run of receipts, which with `partial` need not be the whole log. */
export async function verifyRun(lines: Lines, options: ExportOptions): Promise<Run> {
  let first: ChainedReceipt | undefined;
  let last: (ChainedReceipt & { readonly leaf?: string }) | undefined;
  let gap: string | undefined;
  const { head, problems } = await verifyExport(lines, {
    ...options,
    onReceipt(receipt) {
      // A line that is not signed verifies only if the next follows it.
      if (last?.leaf && (receipt.body.prev !== last.leaf || receipt.body.index !== last.body.index + 1))
        gap ??= `Receipt ${receipt.body.index} does not follow receipt ${last.body.index}.`;
      first ??= receipt;
      last = receipt;
      options.onReceipt?.(receipt);
    },
  });
  const reasons = problems.map(({ line, reason }) => (line ? `Line ${line}: ${reason}` : reason));
  return { head, first, last, problems: gap && reasons.length === 0 ? [gap] : reasons };
}

/** Verifies an export and sums it up. One with a gap has no summary, and an excerpt has one only with `partial`. */
export async function summarizeHistory(
  lines: Lines,
  { witnesses = [], ...options }: HistoryOptions,
): Promise<HistoryReport> {
  const { checkpoint = '' } = options;
  if (witnesses.length > 0 && !checkpoint) throw new InputError('Give the checkpoint that the witnesses cosigned.');
  const cosigners = witnesses.map(parsePublicKey).map((by) => ({ by, time: cosignedAt(checkpoint, by) }));
  const summary = new Summary();
  const report = await verifyRun(lines, { ...options, onReceipt: (receipt) => summary.add(receipt) });
  const problems = [
    ...report.problems,
    ...summary.problems,
    ...cosigners.flatMap(({ by, time }) => (time === undefined ? [`${by} did not cosign the checkpoint.`] : [])),
  ];
  if (problems.length > 0 || !report.head) return { ok: false, problems };
  const { log, size, root } = report.head;
  const [from, to] = [report.first?.body.index ?? 0, (report.last?.body.index ?? 0) + 1];
  const history = {
    log,
    receipts: size,
    root,
    ...(to - from < size && { excerpt: { from, to } }),
    ...summary.counts(),
  };
  const receipts = parseCheckpoint(checkpoint)?.size ?? 0;
  const witnessed = cosigners.map(({ by, time = 0 }) => ({ by, receipts, at: timestamp(time) }));
  return { ok: true, history, digest: sha256Hex(canonical(history)), witnessed };
}
