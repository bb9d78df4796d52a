// How far a reader of the logs has come, kept in a file.
import { existsSync } from 'node:fs';
import { type FileHandle, open, readFile } from 'node:fs/promises';
import { z } from 'zod';
import { InputError, messageOf, quoted } from '../../core/operation/index.js';
import { replaceFile } from '../files/replace.js';
import type { Followed, Position } from './follow.js';

const cursorType = 'proof-of-mandate/cursor/v1';
const position = z.object({ index: z.int().nonnegative(), leaf: z.string() });
const written = position.extend({ log_name: z.string() });
const saved = z.object({
  type: z.literal(cursorType),
  /** Where logs begin that have no position yet. It is kept, since `--since 1h` means another time at each start. */
  since: z.number().optional(),
  logs: z.record(z.string(), position),
  /** How many bytes of the output the positions account for. */
  output_bytes: z.int().nonnegative().optional(),
});

function parsed<Value>(schema: z.ZodType<Value>, text: string): Value | undefined {
  try {
    return schema.parse(JSON.parse(text.trim()));
  } catch {
    return undefined;
  }
}

async function named<Result>(file: string, work: () => Promise<Result>): Promise<Result> {
  return work().catch((error) => {
    throw error instanceof InputError
      ? error
      : new InputError(`${quoted(file, 4096)} cannot be used: ${messageOf(error)}`);
  });
}

export class Cursor {
  private constructor(
    private readonly file: string,
    readonly since: number | undefined,
    readonly positions: Map<string, Position>,
    private bytes: number,
  ) {}

  /** Reads the file, or makes it. With `output`, what was appended there after the last save counts as read. */
  static async open(file: string, since: number | undefined, output?: string): Promise<Cursor> {
    const kept = existsSync(file)
      ? parsed(saved, await named(file, () => readFile(file, 'utf8')))
      : { since, logs: {}, output_bytes: 0 };
    if (!kept)
      throw new InputError(
        `${quoted(file, 4096)} is not a cursor in UTF-8. Name a file that \`mandate log\` made, or a new one.`,
      );
    const cursor = new Cursor(file, kept.since, new Map(Object.entries(kept.logs)), kept.output_bytes ?? 0);
    if (output !== undefined) await named(output, () => withFile(output, (handle) => cursor.#catchUp(handle, output)));
    await cursor.advance([]);
    return cursor;
  }

  /** Appends to the output and syncs it. It is opened each time, so that it can be rotated. */
  async append(output: string, text: string): Promise<void> {
    const write = async (handle: FileHandle): Promise<void> => {
      const { size } = await handle.stat();
      // After a rotation the cursor must first learn of the new file, or a crash would hide the lines written to it.
      if (size !== this.bytes) {
        this.bytes = size;
        await this.advance([]);
      }
      await handle.appendFile(text);
      await handle.datasync();
      this.bytes += Buffer.byteLength(text);
    };
    await named(output, () => withFile(output, write));
  }

  /** To be called once these receipts are out. */
  async advance(receipts: readonly Followed[]): Promise<void> {
    for (const { name, body, leaf } of receipts) this.positions.set(name, { index: body.index, leaf });
    const state = {
      type: cursorType,
      since: this.since,
      logs: Object.fromEntries(this.positions),
      output_bytes: this.bytes,
    };
    await named(this.file, async () => replaceFile(this.file, `${JSON.stringify(state)}\n`));
  }

  async #catchUp(handle: FileHandle, output: string): Promise<void> {
    const { size } = await handle.stat();
    const start = size < this.bytes ? 0 : this.bytes;
    let end = start;
    for await (const line of handle.readLines({ start, autoClose: false })) {
      const next = end + Buffer.byteLength(line) + 1;
      const receipt = parsed(written, line);
      if (next > size && (line.startsWith(lineStart) || lineStart.startsWith(line))) break;
      if (!receipt || next > size)
        throw new InputError(
          `${quoted(output, 4096)} holds lines that \`mandate log\` did not write. Name a new file.`,
        );
      if (receipt.index > (this.positions.get(receipt.log_name)?.index ?? -1))
        this.positions.set(receipt.log_name, { index: receipt.index, leaf: receipt.leaf });
      end = next;
    }
    // A line that a crash cut short is written again, whole.
    if (end < size) await handle.truncate(end);
    this.bytes = end;
  }
}

/** Only what begins so is ever cut from the output. */
const lineStart = '{"log_name":';

async function withFile(file: string, task: (handle: FileHandle) => Promise<void>): Promise<void> {
  const handle = await open(file, 'a+', 0o600);
  await task(handle).finally(() => handle.close());
}
