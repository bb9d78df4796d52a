import { messageOf, parseJsonLine } from '../core/operation/index.js';
import { appendLeaf, type Did, fromHex, type Receipt, rootOf, toHex, verifyCheckpoint } from '../core/pure.js';
import { parsePublicKey } from './public-key.js';
import { type ReceiptChecks, verifyReceipt } from './receipt.js';

export interface ExportOptions {
  /** The notary's key, as a DID or in hexadecimal. */
  readonly key: Did;
  /** Accept an excerpt. Otherwise there must be one root, and every index below its size, in order. */
  readonly partial?: boolean;
  /** A checkpoint that was kept elsewhere. The export must be whole and must extend it. */
  readonly checkpoint?: string;
  /** The key that signed the checkpoint, when the notary's key has been rotated since. */
  readonly checkpointKey?: Did;
  /** Called with each receipt that passes its own checks. */
  readonly onReceipt?: (receipt: Receipt) => void;
}

export type ExportCheck = keyof ReceiptChecks | 'whole' | 'checkpoint';

export interface ExportProblem {
  /** Absent when the fault is in the export as a whole. */
  readonly line?: number;
  readonly check: ExportCheck;
  readonly reason: string;
}

export interface ExportReport {
  readonly ok: boolean;
  readonly receipts: number;
  /** Whether each check that was made held for every receipt. */
  readonly checks: Readonly<Partial<Record<ExportCheck, boolean>>>;
  /** The first few. */
  readonly problems: readonly ExportProblem[];
  /** The tree head that the first receipt is proved against. */
  readonly head?: { readonly log: string; readonly size: number; readonly root: string };
}

const mostProblems = 20;

const reasons: Readonly<Record<keyof ReceiptChecks, string>> = {
  schema: 'It is not a receipt, or it is cut short.',
  leaf: 'Its contents do not hash to its leaf.',
  proof: 'Its Merkle path does not lead to its root.',
  signature: 'This key did not sign it as it stands.',
  approval: 'What was released is not what was approved.',
};

function parseLine(line: string): { value?: unknown; fault?: string } {
  try {
    return { value: parseJsonLine(line) };
  } catch (error) {
    return { fault: messageOf(error) };
  }
}

function breakInOrder({ body, proof }: Receipt, previous: Receipt | undefined): string | undefined {
  const expected = previous ? previous.body.index + 1 : 0;
  if (body.index !== expected) return `Receipt ${body.index} stands where receipt ${expected} should.`;
  if (!previous) return undefined;
  const sameHead =
    body.log === previous.body.log && proof.root === previous.proof.root && proof.size === previous.proof.size;
  if (!sameHead) return 'It belongs to another log, or to another export of this one.';
  return body.prev === previous.leaf ? undefined : 'It does not follow the receipt before it.';
}

/** Checks an export line by line, in constant memory. */
export async function verifyExport(
  lines: AsyncIterable<string> | Iterable<string>,
  options: ExportOptions,
): Promise<ExportReport> {
  const key = parsePublicKey(options.key);
  const whole = !options.partial || options.checkpoint !== undefined;
  const checks: Partial<Record<ExportCheck, boolean>> = { schema: true, leaf: true, proof: true, signature: true };
  if (whole) checks.whole = true;
  let problems: ExportProblem[] = [];
  const fail = (check: ExportCheck, reason: string, line?: number): void => {
    checks[check] = false;
    if (problems.length < mostProblems) problems.push({ line, check, reason });
  };
  const held = verifyCheckpoint(options.checkpoint ?? '', parsePublicKey(options.checkpointKey ?? key));
  let heldSubtrees: Uint8Array[] = [];
  let [line, receipts, signed] = [0, 0, 0];
  let first: Receipt | undefined;
  let previous: Receipt | undefined;

  for await (const text of lines) {
    line += 1;
    if (text.trim() === '') continue;
    const { value, fault } = parseLine(text);
    const { ok, checks: own, receipt } = verifyReceipt(value, key);
    receipts += 1;
    if (own.signature) signed += 1;
    if (own.approval) checks.approval ??= true;
    for (const check of Object.keys(own) as (keyof ReceiptChecks)[]) {
      if (own[check]) continue;
      if (receipt || check === 'schema') fail(check, fault ?? reasons[check], line);
      else checks[check] = false;
    }
    if (!receipt) continue;
    if (ok) options.onReceipt?.(receipt);
    const broken = whole && breakInOrder(receipt, previous);
    if (broken) fail('whole', broken, line);
    if (held && checks.whole && receipt.body.index < held.size) {
      heldSubtrees = appendLeaf(heldSubtrees, receipt.body.index, fromHex(receipt.leaf)).subtrees;
    }
    first ??= receipt;
    previous = receipt;
  }

  const head = first && { log: first.body.log, size: first.proof.size, root: first.proof.root };
  if (receipts > 1 && signed === 0 && checks.schema && checks.leaf && checks.proof) {
    const reason = `This key signed none of the ${receipts} receipts. Either it is not the key of this log's notary, or the log is forged.`;
    problems = [{ check: 'signature', reason }, ...problems.filter(({ check }) => check !== 'signature')];
  }
  if (receipts === 0) fail('schema', 'There are no receipts in it.');
  if (whole && !first) checks.whole = false;
  if (whole && previous && previous.body.index + 1 < previous.proof.size) {
    fail('whole', `It ends at receipt ${previous.body.index}, but the log holds ${previous.proof.size}.`);
  }
  if (options.checkpoint !== undefined) {
    checks.checkpoint = true;
    if (!held) fail('checkpoint', 'The checkpoint is malformed, or this key did not sign it.');
    else if (held.log !== head?.log) fail('checkpoint', 'The checkpoint is of another log.');
    else if (held.size > head.size)
      fail(
        'checkpoint',
        `The log had ${held.size} receipts, and this export has ${head.size}: it is old or rolled back.`,
      );
    else if (toHex(rootOf(heldSubtrees)) !== toHex(held.root))
      fail('checkpoint', 'The export does not extend the checkpoint: history was changed.');
  }
  return { ok: problems.length === 0, receipts, checks, problems, head };
}
