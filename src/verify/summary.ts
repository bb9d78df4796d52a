// The one summariser of a log, or of any part of one: for `history`, `changes` and the console.
import { type Decimal, decimal, type JsonObject, zero } from '../core/operation/index.js';
import type { Did, Receipt, ReceiptBody } from '../core/pure.js';
import { type Activity, Itemizer } from './activity.js';
import { type Attestation, readAttestation } from './attestation.js';

export interface Counts {
  readonly from: string;
  readonly to: string;
  /** Whole days from the first receipt to the last. */
  readonly age_days: number;
  /** Every issue, of the root mandate and of its delegations. */
  readonly mandates: readonly { id: string; name: string; agent: Did; principal: Did; issued: string }[];
  readonly calls: { allowed: number; approved: number; asked: number; denied: number };
  readonly denials: Readonly<Record<string, number>>;
  /** `unsettled` calls were released and have no recorded outcome. */
  readonly outcomes: Readonly<Record<string, number>>;
  /** By asset, less what came back. Null unless the export discloses what every allowed call spent. */
  readonly spent: Readonly<Record<string, string>> | null;
  /** Those on the bond that the log has recorded. `lost` ones got an award, and `awarded` sums those by asset. */
  readonly claims: Readonly<Record<'opened' | 'lost' | 'dismissed' | 'lapsed', number>> & {
    readonly awarded: Readonly<Record<string, string>>;
  };
  readonly leases: number;
  /** `by` lists the guardians, or "breaker". */
  readonly stops: readonly { action: string; mandate: string; time: string; receipt: number; by: string[] }[];
  readonly attestations: readonly Attestation[];
}

type Spent = readonly { readonly asset: string; readonly amount: string }[];

type Values = () => JsonObject | undefined;

const bump = (counts: Map<string, number>, key: unknown): unknown =>
  counts.set(String(key), (counts.get(String(key)) ?? 0) + 1);

function totalsOf(sums: Iterable<readonly [asset: string, amount: Decimal]>): Record<string, string> {
  const totals = new Map<string, Decimal>();
  for (const [asset, amount] of sums) totals.set(asset, (totals.get(asset) ?? zero).plus(amount));
  return Object.fromEntries([...totals].map(([asset, total]) => [asset, total.toFixed()]));
}

/** Takes receipts in their order. They need not begin at the log's start, nor have their values. */
export class Summary {
  readonly problems: string[] = [];
  readonly #mandates: Counts['mandates'][number][] = [];
  readonly #stops: Counts['stops'][number][] = [];
  readonly #attestations: Attestation[] = [];
  readonly #calls = { allowed: 0, approved: 0, asked: 0, denied: 0 };
  readonly #denials = new Map<string, number>();
  readonly #outcomes = new Map<string, number>();
  readonly #open = new Set<unknown>();
  /** A credit can give any earlier payment back, so each is kept. */
  #payments: Map<unknown, [string, Decimal][]> | undefined = new Map();
  readonly #claims = new Map<string, number>();
  readonly #awards: [string, Decimal][] = [];
  #leases = 0;
  #from = '';
  #to = '';
  readonly #itemizer: Itemizer | undefined;

  /** Listing the calls takes memory for each, so it is asked for. */
  constructor({ itemize = false } = {}) {
    this.#itemizer = itemize ? new Itemizer() : undefined;
  }

  /** A receipt of an export. */
  add({ body, disclosure, spending }: Receipt): void {
    const shown = disclosure ?? spending;
    this.#take(body, () => shown && JSON.parse(shown.values));
  }

  /** A receipt as the log holds it. */
  addLogged(body: ReceiptBody, values: JsonObject | undefined): void {
    this.#take(body, () => values);
  }

  activity(): Activity {
    return (this.#itemizer ?? new Itemizer()).activity();
  }

  counts(): Counts {
    const { open: opened = 0, awarded: lost = 0, dismissed = 0, lapsed = 0 } = Object.fromEntries(this.#claims);
    return {
      from: this.#from,
      to: this.#to,
      age_days: Math.floor((Date.parse(this.#to) - Date.parse(this.#from)) / 86_400_000) || 0,
      mandates: this.#mandates,
      calls: this.#calls,
      denials: Object.fromEntries(this.#denials),
      outcomes: { ...Object.fromEntries(this.#outcomes), unsettled: this.#open.size },
      spent: this.#payments ? totalsOf([...this.#payments.values()].flat()) : null,
      claims: { opened, lost, dismissed, lapsed, awarded: totalsOf(this.#awards) },
      leases: this.#leases,
      stops: this.#stops,
      attestations: this.#attestations,
    };
  }

  #take(body: ReceiptBody, values: Values): void {
    try {
      this.#count(body, values);
      this.#itemizer?.add(body, values());
    } catch {
      // The notary signed it, but the notary is the party whose record is being judged.
      if (this.problems.length === 0) this.problems.push(`Receipt ${body.index} has malformed contents.`);
    }
  }

  #count(body: ReceiptBody, values: Values): void {
    const { kind, time, mandate, index } = body;
    this.#from ||= time;
    this.#to = time;
    if (kind === 'decision') this.#decided(body, values);
    else if (kind === 'outcome') {
      // A call that was settled to its reported usage spent that, and not what it reserved.
      if (body.spending !== undefined) this.#paid(body.call, values());
      this.#settled(body);
    } else if (kind === 'answer') bump(this.#outcomes, `seller_${body.answer}`);
    else if (kind === 'claim') this.#claimed(body);
    else if (kind === 'lease') this.#leases += 1;
    else if (kind === 'attestation') this.#attestations.push(...readAttestation(body.statement));
    else if (kind === 'credit') {
      for (const call of body.cites as number[]) this.#settled({ ...body, call, status: 'credited' });
    } else if (kind === 'mandate') {
      const [name, agent, principal] = [String(body.name), String(body.agent), String(body.principal)];
      this.#mandates.push({ id: mandate, name, agent, principal, issued: time });
    } else if (kind === 'freeze' || kind === 'unfreeze' || kind === 'revoke') {
      this.#stops.push({ action: kind, mandate, time, receipt: index, by: (body.by as unknown[]).map(String) });
    }
  }

  #claimed({ stage, asset, award }: ReceiptBody): void {
    bump(this.#claims, stage);
    if (stage === 'awarded') this.#awards.push([String(asset), decimal(String(award))]);
  }

  #decided(body: ReceiptBody, values: Values): void {
    if (body.decision === 'ask') this.#calls.asked += 1;
    else if (body.decision !== 'allow') {
      this.#calls.denied += 1;
      bump(this.#denials, body.code);
    } else {
      // One call that crosses two doors has two receipts.
      if (body.continues === undefined) this.#calls.allowed += 1;
      if (body.approval !== undefined) this.#calls.approved += 1;
      this.#open.add(body.index);
      this.#paid(body.index, values());
    }
  }

  #paid(call: unknown, shown: JsonObject | undefined): void {
    if (!shown) this.#payments = undefined;
    const { spent } = (shown ?? {}) as { spent?: Spent };
    if (spent)
      this.#payments?.set(
        call,
        spent.map(({ asset, amount }) => [asset, decimal(amount)]),
      );
  }

  #settled({ call, status }: ReceiptBody): void {
    this.#open.delete(call);
    bump(this.#outcomes, status);
    if (status === 'not_dispatched' || status === 'credited') this.#payments?.delete(call);
  }
}
