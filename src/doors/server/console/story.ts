// The receipts that explain one receipt, and what came of it.

import { mandateById } from '../../../core/index.js';
import { folded, InputError, isJsonObject } from '../../../core/operation/index.js';
import type { ReceiptBody } from '../../../core/pure.js';
import { type Excerpt, refusedValues } from '../../../defences/provenance/excerpts.js';
import { loadSources, sessionOf } from '../../../defences/provenance/state/sessions.js';
import { type LoggedReceipt, readReceipts } from '../../../services/export.js';
import type { Home } from '../../../services/home/open.js';
import type { Story } from './answers.js';
import { receiptAt } from './latest.js';
import { signedEntries } from './timeline.js';

const nearby = 512;
const longest = 24;

/** What is kept of a nearby receipt. Its values can be large, and few of them matter here. */
interface Neighbour {
  readonly body: ReceiptBody;
  readonly paid: boolean;
  /** Content that an application logged. */
  readonly text?: string;
}

const causesOf = ({ cites, call, continues }: ReceiptBody): number[] =>
  [cites, call, continues].flat().filter((index): index is number => Number.isSafeInteger(index));

const wasStopped = ({ decision }: ReceiptBody): boolean => decision === 'deny' || decision === 'ask';

async function existing(home: Home, name: string, index: number): Promise<LoggedReceipt> {
  const receipt = await receiptAt(home, name, index);
  if (!receipt) throw new InputError(`The log of ${name} has no receipt ${index}.`);
  return receipt;
}

async function neighboursOf(home: Home, name: string, index: number): Promise<Neighbour[]> {
  const neighbours: Neighbour[] = [];
  for await (const { body, detail } of readReceipts(home, name, { from: index - nearby, to: index + nearby })) {
    const text = body.kind === 'content' && typeof detail?.text === 'string' ? folded(detail.text) : undefined;
    neighbours.push({ body, paid: detail?.spent !== undefined, text });
  }
  return neighbours;
}

function valuesIn({ detail }: LoggedReceipt): string[] {
  const reason = String(detail?.reason ?? '');
  // A chain's refusal names an address that the operation holds only in encoded form.
  const addresses = reason.match(/\b0x[0-9a-f]{40}\b/gi) ?? [];
  const args = isJsonObject(detail?.operation) ? detail.operation.args : undefined;
  return [...new Set([...refusedValues(args, reason), ...addresses])];
}

/** A receipt's own excerpts outlast its session. Without them, the session's sketches still tell where a value stood. */
async function firstSeen(
  home: Home,
  name: string,
  refused: LoggedReceipt,
  neighbours: readonly Neighbour[],
): Promise<Story['firstSeen']> {
  const { body, detail } = refused;
  if (!wasStopped(body) || !detail) return [];
  const excerpts = (detail.excerpts ?? []) as unknown as Excerpt[];
  const quoted = excerpts.flatMap(({ value, receipt }) =>
    receipt === undefined ? [] : { value, refused: body.index, receipt },
  );
  if (quoted.length > 0) return quoted;
  const { sources } = await home.journal(name).read(async (view) => {
    const mandate = await mandateById(view, body.mandate);
    return loadSources(view, await sessionOf(view, mandate.name, String(detail.session)));
  });
  return valuesIn(refused).flatMap((value) => {
    const receipt =
      neighbours.find((one) => one.body.index < body.index && one.text?.includes(folded(value)))?.body.index ??
      sources.find((one) => one.receipt !== undefined && one.receipt < body.index && one.mentions(value))?.receipt;
    return receipt === undefined ? [] : [{ value, refused: body.index, receipt }];
  });
}

export async function storyOf(home: Home, name: string, index: number): Promise<Story> {
  const subject = await existing(home, name, index);
  const neighbours = await neighboursOf(home, name, index);
  const { approval } = subject.body;
  const effects = neighbours.filter(
    ({ body }) => causesOf(body).includes(index) || (approval !== undefined && body.approval === approval),
  );
  const told = new Set([index, ...effects.slice(0, longest / 4).map(({ body }) => body.index)]);
  const seen: Story['firstSeen'][number][] = [];
  let incident = false;
  // A set is iterated as it grows, so this follows the causes of causes.
  for (const at of told) {
    const receipt = at === index ? subject : await existing(home, name, at);
    const origins = await firstSeen(home, name, receipt, neighbours);
    seen.push(...origins);
    incident ||= receipt.body.decision === 'deny';
    for (const cause of [...origins.map((origin) => origin.receipt), ...causesOf(receipt.body)]) {
      if (told.size < longest) told.add(cause);
    }
  }
  // The last payment before an incident shows how things stood.
  const start = Math.min(...told);
  const payment = neighbours.findLast(({ body, paid }) => paid && body.index < start);
  if (incident && payment) told.add(payment.body.index);
  return { ...(await signedEntries(home, name, [...told], index)), firstSeen: seen };
}
