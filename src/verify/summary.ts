// The one summariser of a log, or of any part of one: for `history`, `changes`, `report` and the console.
import { type Decimal, decimal, type JsonObject, zero } from '../core/operation/index.js';
import type { ChainedReceipt, Did, ReceiptBody } from '../core/pure.js';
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

/** What an auditor asks about beside the counts. */
export interface Oversight {
  /** By asset and then by UTC day, less what came back. A call counts on the day of its release. */
  readonly daily: Readonly<Record<string, Readonly<Record<string, string>>>> | null;
  /** What people signed. `action` is `approval`, `grant` or `rejection`, and `call` is known if it was asked here. */
  readonly answers: readonly {
    action: string;
    request: string;
    call?: string;
    mandate: string;
    time: string;
    receipt: number;
    by: string[];
    /** What the mandate calls each of them. */
    names: string[];
  }[];
  /** Past a thousand kinds, further calls are counted under their code alone, with no `call`. */
  readonly refusals: readonly { code: string; call?: string; first: number; times: number }[];
}

const mostRefusals = 1000;
const longestName = 200;

const dayOf = ({ time }: ReceiptBody): string => String(time).slice(0, 10);

const nameOfCall = ({ server, tool = 'a malformed call' }: ReceiptBody): string =>
  `${server === undefined ? '' : `${server}/`}${tool}`.slice(0, longestName).toWellFormed();

type Spent = readonly { readonly asset: string; readonly amount: string }[];

type Values = () => JsonObject | undefined;

const bump = (counts: Map<string, number>, key: unknown): unknown =>
  counts.set(String(key), (counts.get(String(key)) ?? 0) + 1);

function totalsOf(sums: Iterable<readonly [asset: string, amount: Decimal, day?: string]>): Record<string, string> {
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
  /** A credit can give any earlier payment back, so each is kept: as text, since there can be millions. */
  #payments: Map<unknown, string> | undefined = new Map();
  /** The day of each call that is not settled. */
  readonly #open = new Map<unknown, string>();
  readonly #asked = new Map<unknown, string>();
  readonly #answers: Oversight['answers'][number][] = [];
  readonly #refusals = new Map<string, Oversight['refusals'][number]>();
  #first: number | undefined;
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
  add({ body, disclosure, spending }: ChainedReceipt): void {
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
      spent: this.#payments ? totalsOf(this.#spent()) : null,
      claims: { opened, lost, dismissed, lapsed, awarded: totalsOf(this.#awards) },
      leases: this.#leases,
      stops: this.#stops,
      attestations: this.#attestations,
    };
  }

  oversight(): Oversight {
    const daily = new Map<string, Map<string, Decimal>>();
    for (const [asset, amount, day] of this.#spent()) {
      const days = daily.get(asset) ?? new Map<string, Decimal>();
      daily.set(asset, days.set(day, (days.get(day) ?? zero).plus(amount)));
    }
    return {
      daily: this.#payments ? Object.fromEntries([...daily].map(([asset, days]) => [asset, totalsOf(days)])) : null,
      answers: this.#answers,
      refusals: [...this.#refusals.values()],
    };
  }

  *#spent(): Generator<[asset: string, amount: Decimal, day: string]> {
    for (const payment of this.#payments?.values() ?? []) {
      const [day, ...amounts] = JSON.parse(payment) as [string, ...[string, string][]];
      for (const [asset, amount] of amounts) yield [asset, decimal(amount), day];
    }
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
    this.#first ??= index;
    this.#from ||= time;
    this.#to = time;
    if (kind === 'decision') this.#decided(body, values);
    else if (kind === 'outcome') {
      // A call that was settled to its reported usage spent that, and not what it reserved.
      // One that was released before these receipts is counted there.
      if (body.spending !== undefined && Number(body.call) >= this.#first)
        this.#paid(body.call, this.#open.get(body.call) ?? dayOf(body), values());
      this.#settled(body);
    } else if (kind === 'answer') bump(this.#outcomes, `seller_${body.answer}`);
    else if (kind === 'claim') this.#claimed(body);
    else if (kind === 'approval' || kind === 'grant' || kind === 'rejection') this.#answered(body);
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

  #answered({ kind: action, approval, mandate, time, index: receipt, by, names }: ReceiptBody): void {
    const [keys, called] = [by, names ?? by].map((list) => [list ?? []].flat().map(String)) as [string[], string[]];
    const call = this.#asked.get(approval);
    this.#answers.push({
      action,
      request: String(approval),
      ...(call && { call }),
      mandate,
      time,
      receipt,
      by: keys,
      names: called,
    });
  }

  #refused(body: ReceiptBody): void {
    const [code, call] = [String(body.code), nameOfCall(body)];
    const isNamed = this.#refusals.size < mostRefusals || this.#refusals.has(`${code} ${call}`);
    const key = isNamed ? `${code} ${call}` : code;
    const refusal = this.#refusals.get(key) ?? { code, ...(isNamed && { call }), first: body.index, times: 0 };
    refusal.times += 1;
    this.#refusals.set(key, refusal);
    this.#calls.denied += 1;
    bump(this.#denials, code);
  }

  #claimed({ stage, asset, award }: ReceiptBody): void {
    bump(this.#claims, stage);
    if (stage === 'awarded') this.#awards.push([String(asset), decimal(String(award))]);
  }

  #decided(body: ReceiptBody, values: Values): void {
    if (body.decision === 'ask') {
      this.#calls.asked += 1;
      this.#asked.set(body.approval, nameOfCall(body));
    } else if (body.decision !== 'allow') this.#refused(body);
    else {
      const day = dayOf(body);
      // One call that crosses two doors has two receipts.
      if (body.continues === undefined) this.#calls.allowed += 1;
      if (body.approval !== undefined) this.#calls.approved += 1;
      this.#open.set(body.index, day);
      this.#paid(body.index, day, values());
    }
  }

  #paid(call: unknown, day: string, shown: JsonObject | undefined): void {
    if (!shown) this.#payments = undefined;
    const { spent } = (shown ?? {}) as { spent?: Spent };
    const amounts = spent?.map(({ asset, amount }) => [asset, decimal(amount).toFixed()]);
    if (amounts) this.#payments?.set(call, JSON.stringify([day, ...amounts]));
  }

  #settled({ call, status }: ReceiptBody): void {
    this.#open.delete(call);
    bump(this.#outcomes, status);
    if (status === 'not_dispatched' || status === 'credited') this.#payments?.delete(call);
  }
}
