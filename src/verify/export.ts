import { messageOf, parseJsonLine } from '../core/operation/index.js';
import {
  appendLeaf,
  type ChainedReceipt,
  canonical,
  type Did,
  fromHex,
  leafHex,
  type ReceiptBody,
  rootOf,
  toHex,
  withDisclosed,
} from '../core/pure.js';
import { verifyCheckpoint } from './checkpoint.js';
import { parsePublicKey } from './public-key.js';
import { checkContents, isChained, type ReceiptChecks, verifyReceipt } from './receipt.js';

/** One at a time or, which is faster, many. */
export type Lines = AsyncIterable<string | readonly string[]> | Iterable<string>;

export interface ExportOptions {
  /** The notary's key, as a DID or in hexadecimal. */
  readonly key: Did;
  /** Accept an excerpt. Otherwise there must be one root, and every index below its size, in order. */
  readonly partial?: boolean;
  /** A checkpoint that was kept elsewhere. The export must be whole and must extend it. */
  readonly checkpoint?: string;
  /** The key that signed the checkpoint, when the notary's key has been rotated since. */
  readonly checkpointKey?: Did;
  /** Called with each receipt as it is read. A later line may vouch for it, so trust it only once the report is `ok`. */
  readonly onReceipt?: (receipt: ChainedReceipt) => void;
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
  /** The tree head that the first signed receipt is proved against. */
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

const bareStart = '{"body":';

/** A line that holds a body and nothing else. The quick parser will do if that text proves to be the notary's own. */
function readBare(text: string): { value: ChainedReceipt; leaf: string } | undefined {
  if (!text.startsWith(bareStart) || !text.endsWith('}}') || text.includes('values":')) return undefined;
  const body = text.slice(bareStart.length, -1);
  try {
    const value = { body: JSON.parse(body) };
    return isChained(value) ? { value, leaf: leafHex(body) } : undefined;
  } catch {
    return undefined;
  }
}

function parseLine(line: string): { value?: unknown; fault?: string } {
  try {
    return { value: parseJsonLine(line) };
  } catch (error) {
    return { fault: messageOf(error) };
  }
}

/** The leaf of a line whose spacing, escapes or order of keys may have been changed by another program. */
function canonicalLeaf(text: string): string | undefined {
  try {
    return leafHex(canonical((parseJsonLine(text) as unknown as ChainedReceipt).body));
  } catch {
    return undefined;
  }
}

interface Link {
  readonly line: number;
  readonly body: ReceiptBody;
  leaf: string | undefined;
  /** Only of a line that is not signed. */
  readonly text?: string;
}

/** Each body names the leaf before it, so one signed and proved receipt vouches for the unbroken run that leads to it. */
class Verifier {
  readonly #key: Did;
  readonly #whole: boolean;
  readonly #held: ReturnType<typeof verifyCheckpoint>;
  readonly #checks: Partial<Record<ExportCheck, boolean>> = { schema: true, leaf: true, proof: true, signature: true };
  #problems: ExportProblem[] = [];
  #heldSubtrees: Uint8Array[] = [];
  #line = 0;
  #receipts = 0;
  #isKeyRight = false;
  #head: ExportReport['head'];
  #previous: Link | undefined;
  #disclosed: string | undefined;

  constructor(private readonly options: ExportOptions) {
    this.#key = parsePublicKey(options.key);
    this.#whole = !options.partial || options.checkpoint !== undefined;
    if (this.#whole) this.#checks.whole = true;
    this.#held = verifyCheckpoint(options.checkpoint ?? '', parsePublicKey(options.checkpointKey ?? this.#key));
  }

  read(text: string): void {
    this.#line += 1;
    const bare = readBare(text);
    if (!bare && text.trim() === '') return;
    this.#receipts += 1;
    const { value, fault } = bare ? { value: bare.value, fault: undefined } : parseLine(text);
    if (bare) this.#readChained(bare.value, text, bare.leaf);
    else if (isChained(value)) this.#readChained(value, text, leafHex(JSON.stringify(value.body)));
    else this.#readSigned(value, fault);
  }

  #readChained(receipt: ChainedReceipt, text: string, leaf: string): void {
    const { leaf: opened, approval } = checkContents(receipt);
    if (!opened) this.#fail('leaf', reasons.leaf, this.#line);
    if (approval) this.#checks.approval ??= true;
    if (approval === false) this.#fail('approval', reasons.approval, this.#line);
    if (opened && approval !== false) this.options.onReceipt?.(receipt);
    this.#disclosed = withDisclosed(this.#disclosed, receipt);
    this.#link({ line: this.#line, body: receipt.body, leaf, text });
  }

  #readSigned(value: unknown, fault: string | undefined): void {
    const { ok, checks: own, receipt } = verifyReceipt(value, this.#key);
    this.#isKeyRight ||= own.signature;
    if (own.approval) this.#checks.approval ??= true;
    for (const check of Object.keys(own) as (keyof ReceiptChecks)[]) {
      if (own[check]) continue;
      if (receipt || check === 'schema') this.#fail(check, fault ?? reasons[check], this.#line);
      else this.#checks[check] = false;
    }
    if (!receipt) return;
    if (ok) this.options.onReceipt?.(receipt);
    const { body, leaf, proof, earlier } = receipt;
    if (this.#previous?.text !== undefined && earlier !== this.#disclosed)
      this.#fail('signature', 'The lines before it do not disclose the values that it signs for.', this.#line);
    this.#disclosed = undefined;
    this.#head ??= { log: body.log, size: proof.size, root: proof.root };
    const { log, size, root } = this.#head;
    this.#link({ line: this.#line, body, leaf }, body.log === log && proof.size === size && proof.root === root);
  }

  #link(next: Link, hasSameHead = true): void {
    const [previous, { body, line }] = [this.#previous, next];
    this.#previous = next;
    const expected = previous ? previous.body.index + 1 : 0;
    const isNext = body.index === expected;
    const isAlike = hasSameHead && (!previous || body.log === previous.body.log);
    if (previous?.text !== undefined) {
      if (body.prev !== previous.leaf) previous.leaf = canonicalLeaf(previous.text);
      if (!isNext || body.log !== previous.body.log) this.#unvouched(previous);
      else if (!previous.leaf || body.prev !== previous.leaf)
        this.#fail('leaf', 'Its contents do not hash to the leaf that the next receipt names.', previous.line);
    }
    if (!this.#whole) return;
    if (!isNext) this.#fail('whole', `Receipt ${body.index} stands where receipt ${expected} should.`, line);
    else if (!isAlike) this.#fail('whole', 'It belongs to another log, or to another export of this one.', line);
    else if (previous?.text === undefined && body.prev !== (previous?.leaf ?? null))
      this.#fail('whole', 'It does not follow the receipt before it.', line);
    this.#addToHeld(previous);
  }

  #addToHeld(link: Link | undefined): void {
    if (link?.leaf && this.#held && this.#checks.whole && link.body.index < this.#held.size)
      this.#heldSubtrees = appendLeaf(this.#heldSubtrees, link.body.index, fromHex(link.leaf)).subtrees;
  }

  #unvouched({ line, body }: Link): void {
    this.#fail(
      'signature',
      `It is not signed, and receipt ${body.index + 1}, which would vouch for it, does not follow.`,
      line,
    );
  }

  #fail(check: ExportCheck, reason: string, line?: number): void {
    this.#checks[check] = false;
    if (this.#problems.length < mostProblems) this.#problems.push({ line, check, reason });
  }

  #checkHeld(): void {
    const [held, head] = [this.#held, this.#head];
    const fail = (reason: string): void => this.#fail('checkpoint', reason);
    this.#checks.checkpoint = true;
    if (!held) fail('The checkpoint is malformed, or this key did not sign it.');
    else if (held.log !== head?.log) fail('The checkpoint is of another log.');
    else if (held.size > head.size)
      fail(`The log had ${held.size} receipts, and this export has ${head.size}: it is old or rolled back.`);
    else if (toHex(rootOf(this.#heldSubtrees)) !== toHex(held.root))
      fail('The export does not extend the checkpoint: history was changed.');
  }

  finish(): ExportReport {
    const [checks, receipts, head, last] = [this.#checks, this.#receipts, this.#head, this.#previous];
    this.#addToHeld(last);
    if (last?.text !== undefined) this.#unvouched(last);
    if (receipts > 1 && head && !this.#isKeyRight && checks.schema && checks.leaf && checks.proof) {
      const reason = `This key signed none of the ${receipts} receipts. Either it is not the key of this log's notary, or the log is forged.`;
      this.#problems = [{ check: 'signature', reason }, ...this.#problems.filter(({ check }) => check !== 'signature')];
    }
    if (receipts === 0) this.#fail('schema', 'There are no receipts in it.');
    if (this.#whole && !head) checks.whole = false;
    if (this.#whole && head && last && last.body.index + 1 < head.size)
      this.#fail('whole', `It ends at receipt ${last.body.index}, but the log holds ${head.size}.`);
    if (this.options.checkpoint !== undefined) this.#checkHeld();
    return { ok: this.#problems.length === 0, receipts, checks, problems: this.#problems, head };
  }
}

/** Checks an export line by line, in constant memory. */
export async function verifyExport(lines: Lines, options: ExportOptions): Promise<ExportReport> {
  const verifier = new Verifier(options);
  for await (const some of lines) for (const line of typeof some === 'string' ? [some] : some) verifier.read(line);
  return verifier.finish();
}
