// What an agent did beyond the project's files, call by call.
import {
  type Decimal,
  decimal,
  type EffectKind,
  isRequest,
  type JsonObject,
  type Operation,
  zero,
} from '../core/operation/index.js';
import type { ReceiptBody } from '../core/pure.js';
import { effectOfName } from '../defences/shell/reading/verbs/verbs.js';
import { sentenceFor } from './sentence.js';

/** A released call that changed something elsewhere, or may have. */
export interface Sent {
  readonly receipt: number;
  readonly call: string;
  readonly effect: EffectKind;
  /** Its outcome, or `unsettled`. */
  status: string;
}

export interface Refused {
  /** The first, of so many `times`. */
  readonly receipt: number;
  readonly call: string;
  readonly code: string;
  readonly reason?: string;
  /** The request that a person was asked, and did not approve in time for the call. */
  readonly approval?: string;
  times: number;
}

export interface ModelUse {
  readonly service: string;
  readonly model: string;
  readonly calls: number;
  readonly tokens: string;
  /** Only where the mandate gives prices. */
  readonly dollars?: string;
}

export interface Activity {
  readonly sent: readonly Sent[];
  readonly refused: readonly Refused[];
  readonly models: readonly ModelUse[];
}

type Amounts<Amount> = { readonly tokens?: Amount; readonly dollars?: Amount };

interface Values {
  readonly operation?: Partial<
    Operation<{ command?: unknown; url?: unknown; model?: unknown; usage?: Amounts<unknown> }>
  >;
  readonly reason?: string;
  readonly usage?: Amounts<{ readonly used: string }>;
}

const longestCall = 300;

/** A call to a service that nobody classified is judged by its method or its name. */
function effectOf({ effect, server, tool }: ReceiptBody): EffectKind | undefined {
  if (effect !== undefined || server === undefined) return effect as EffectKind | undefined;
  if (isRequest(String(tool)) || /^[A-Z]+ \*$/.test(String(tool)))
    return /^(GET|HEAD|OPTIONS) /.test(String(tool)) ? 'look' : 'unknown';
  return tool === 'WebFetch' ? 'look' : (effectOfName(String(tool)) ?? 'unknown');
}

function callIn(body: ReceiptBody, values: Values): string {
  if (body.kind === 'exit')
    return sentenceFor(body, { ...(values as object), reason: '' }).replace(/^Stopped at | \(\w+\)\.$/g, '');
  const { tool = String(body.tool ?? 'a malformed call'), args = {} } = values.operation ?? {};
  const { command, url, file_path, ref } = args as JsonObject;
  const words = [body.server, command === undefined ? tool : undefined, command ?? url ?? file_path ?? ref];
  const text = words
    .flat()
    .filter((word) => typeof word === 'string')
    .join(' ');
  return text.length > longestCall ? `${text.slice(0, longestCall)}…` : text;
}

/** Takes receipts in their order. One without its values is listed by what its body says. */
export class Itemizer {
  readonly #sent = new Map<unknown, Sent>();
  readonly #refused = new Map<string, Refused>();
  readonly #models = new Map<unknown, { service: string; model: string } & Amounts<unknown>>();

  add(body: ReceiptBody, values: Values = {}): void {
    if (body.kind === 'outcome') this.#settled(body, values);
    else if (body.kind !== 'decision' && body.kind !== 'exit') return;
    else if (body.decision !== 'allow') this.#stopped(body, values);
    else if (body.kind === 'decision') this.#released(body, values);
  }

  activity(): Activity {
    const totals = new Map<
      string,
      { service: string; model: string; calls: number; tokens: Decimal; dollars?: Decimal }
    >();
    for (const { service, model, tokens = 0, dollars } of this.#models.values()) {
      const total = totals.get(`${service} ${model}`) ?? { service, model, calls: 0, tokens: zero };
      total.calls += 1;
      total.tokens = total.tokens.plus(decimal(String(tokens)));
      if (dollars !== undefined) total.dollars = (total.dollars ?? zero).plus(decimal(String(dollars)));
      totals.set(`${service} ${model}`, total);
    }
    const models = [...totals.values()].map((use) => ({
      ...use,
      tokens: use.tokens.toFixed(),
      dollars: use.dollars?.toFixed(),
    }));
    return { sent: [...this.#sent.values()], refused: [...this.#refused.values()], models };
  }

  #stopped(body: ReceiptBody, values: Values): void {
    const [call, code] = [callIn(body, values), String(body.code)];
    const approval = body.decision === 'ask' && typeof body.approval === 'string' ? body.approval : undefined;
    const key = approval ?? `${code} ${call}`;
    const refused = this.#refused.get(key) ?? {
      receipt: body.index,
      call,
      code,
      reason: values.reason,
      approval,
      times: 0,
    };
    refused.times += 1;
    this.#refused.set(key, refused);
  }

  #released(body: ReceiptBody, values: Values): void {
    this.#refused.delete(String(body.approval));
    const { usage, model } = values.operation?.args ?? {};
    const effect = effectOf(body);
    if (usage?.tokens !== undefined && isRequest(values.operation?.tool ?? ''))
      this.#models.set(body.index, { service: String(body.server), model: String(model ?? ''), ...usage });
    // One call that crosses two doors has two receipts.
    else if (effect && effect !== 'look' && !this.#sent.has(body.continues))
      this.#sent.set(body.index, { receipt: body.index, call: callIn(body, values), effect, status: 'unsettled' });
  }

  #settled({ call, status }: ReceiptBody, { usage }: Values): void {
    const [sent, reserved] = [this.#sent.get(call), this.#models.get(call)];
    if (sent) sent.status = String(status);
    if (reserved && usage)
      this.#models.set(call, { ...reserved, tokens: usage.tokens?.used, dollars: usage.dollars?.used });
    if (status === 'not_dispatched') for (const calls of [this.#sent, this.#models]) calls.delete(call);
  }
}
