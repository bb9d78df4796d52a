// A report's figures. Whoever makes a report and whoever checks it get them from here, out of the same receipts.
import type { Did, SignedMandate } from '../../core/pure.js';
import type { Lines } from '../export.js';
import { verifyRun } from '../history.js';
import { type Counts, type Oversight, Summary } from '../summary.js';
import { changesBetween, type Term } from './terms.js';

/** Timestamps. `until` is the first moment outside it. */
export interface ReportPeriod {
  readonly since: string;
  readonly until: string;
}

export interface Tally extends Pick<Counts, 'calls' | 'denials' | 'outcomes' | 'spent' | 'stops'>, Oversight {
  readonly log: string;
  readonly size: number;
  readonly root: string;
  /** How many receipts lie in the period. */
  readonly receipts: number;
}

export interface Issue {
  readonly id: string;
  readonly name: string;
  readonly issued: string;
  readonly valid_until: string;
  readonly replaced?: string;
  /** Of a reissue in the period. */
  readonly changes?: { readonly removed: readonly Term[]; readonly added: readonly Term[] };
}

export interface Figures extends Tally {
  readonly mandates: readonly Issue[];
}

export interface Documents {
  readonly in_force: readonly SignedMandate[];
  /** Those that were replaced by one of them, or that a receipt names. */
  readonly others: readonly SignedMandate[];
}

export interface Counted {
  readonly tally: Tally;
  /** The ids of the mandates that the period's receipts name. */
  readonly named: ReadonlySet<string>;
}

/** The receipts are unbroken, and begin and end outside the period or with the log, so none of the period is missing. */
export async function countPeriod(
  lines: Lines,
  { since, until }: ReportPeriod,
  key: Did,
): Promise<Counted | { readonly problems: readonly string[] }> {
  const [summary, named] = [new Summary(), new Set<string>()];
  // A history leaves these out, since the mandate stays live. An auditor must see them.
  const ofUsers: Tally['stops'][number][] = [];
  let [read, receipts, opensWithReset] = [0, 0, false];
  const { head, first, last, problems } = await verifyRun(lines, {
    key,
    partial: true,
    onReceipt(receipt) {
      const { time, kind, mandate, index, by } = receipt.body;
      if (++read === 2) opensWithReset = kind === 'clock_reset';
      if (time < since || time >= until) return;
      receipts += 1;
      named.add(mandate);
      summary.add(receipt);
      if (kind === 'user_freeze' || kind === 'user_unfreeze')
        ofUsers.push({ action: kind, mandate, time, receipt: index, by: [by].flat().map(String) });
    },
  });
  const faults = [...problems, ...summary.problems];
  if (faults.length > 0 || !head || !first || !last) return { problems: faults };
  // Beyond a reset of the clock lie receipts that are dated on the other side of the period.
  if (first.body.index > 0 && first.body.time >= since && !(opensWithReset && first.body.time >= until))
    faults.push(`It begins at receipt ${first.body.index}, so earlier receipts of the period may be missing.`);
  if (
    last.body.index + 1 < head.size &&
    last.body.time < until &&
    !(last.body.kind === 'clock_reset' && last.body.time < since)
  )
    faults.push(`It ends at receipt ${last.body.index}, so later receipts of the period may be missing.`);
  if (faults.length > 0) return { problems: faults };
  const { calls, denials, outcomes, spent, stops: ofMandates } = summary.counts();
  const stops = [...ofMandates, ...ofUsers].sort((a, b) => a.receipt - b.receipt);
  return { named, tally: { ...head, receipts, calls, denials, outcomes, spent, stops, ...summary.oversight() } };
}

export function figuresOf(tally: Tally, { in_force, others }: Documents, { since }: ReportPeriod): Figures {
  const byId = new Map([...in_force, ...others].map(({ mandate, subject }) => [mandate, subject]));
  const replaced = new Map(in_force.map(({ subject }) => [subject.predecessor, subject.issued_at]));
  const mandates = in_force.map(({ mandate: id, subject }) => {
    const before = subject.issued_at >= since ? byId.get(subject.predecessor ?? '') : undefined;
    return {
      id,
      name: subject.name,
      issued: subject.issued_at,
      valid_until: subject.scope.valid_until,
      replaced: replaced.get(id),
      changes: before && changesBetween(before, subject),
    };
  });
  return { ...tally, mandates };
}
