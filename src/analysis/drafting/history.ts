import { mandateById, mandateOf } from '../../core/index.js';
import { type CallRequest, isJsonObject, type Json } from '../../core/operation/index.js';
import { type LoggedReceipt, readReceipts } from '../../services/export.js';
import type { Home } from '../../services/home/open.js';
import { requestFrom } from '../request.js';
import { type Observation, observe } from './recording.js';

/** A decision on record. */
export interface PastCall extends LoggedReceipt {
  /** The name of the mandate that it was made under. */
  readonly name: string;
  /** Absent when its values were erased, or never kept. */
  readonly request?: CallRequest;
}

export async function pastCallOf(home: Home, log: string, { body, detail }: LoggedReceipt): Promise<PastCall> {
  const { name } = await home.journal(log).read((view) => mandateById(view, body.mandate));
  const operation = detail?.operation;
  // A call that failed before it was judged is on record without its arguments.
  const isWhole = isJsonObject(operation) && operation.args !== undefined && body.code !== 'invalid_operation';
  return { body, detail, name, request: isWhole ? requestFrom(operation as Json) : undefined };
}

/** The calls under a mandate and its delegations, newest first. One that left several receipts comes once. */
export async function* pastCalls(home: Home, name: string): AsyncGenerator<PastCall> {
  const answered = new Set<unknown>();
  for await (const receipt of readReceipts(home, name, { reverse: true })) {
    const { kind, decision, approval, continues } = receipt.body;
    if (kind !== 'decision' || continues !== undefined || (decision === 'ask' && answered.has(approval))) continue;
    if (approval !== undefined) answered.add(approval);
    const call = await pastCallOf(home, name, receipt);
    if (call.name === name || call.name.startsWith(`${name}/`)) yield call;
  }
}

/** The calls that were released, as `learn` would have watched them. */
export async function* observationsInLog(home: Home, name: string): AsyncGenerator<Observation> {
  await mandateOf(home, name);
  for await (const { body, request } of pastCalls(home, name)) {
    if (!request || body.decision !== 'allow' || body.prompted) continue;
    yield { ...observe(request, Date.parse(body.time)), isRouted: String(body.rule).startsWith('services.') };
  }
}
