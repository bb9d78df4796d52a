import fs from 'node:fs';
import { join } from 'node:path';
import type { SealedHead } from './head.js';

export interface Mark {
  readonly size: number;
  readonly root: string;
  /** `LogState.restored` at the time. A restore that was accepted later makes the mark void. */
  readonly restored: number;
}

const width = 128;
const scratch = Buffer.alloc(width + 1);

function markIn(text: string): Mark | undefined {
  const [, size, root, restored] = /^(\d+) ([0-9a-f]{64}) (\d+) *$/.exec(text) ?? [];
  return root ? { size: Number(size), root, restored: Number(restored) } : undefined;
}

/**
 * The latest head of one log that this machine committed, kept outside the store, so that a store which was put back
 * to an earlier day is noticed. It is a help against mishaps: whoever can roll back the store can delete it too.
 */
export class HighWater {
  readonly file: string;

  constructor(
    private readonly folder: string,
    log: string,
  ) {
    // A disk may ignore letter case, and mandate names do not.
    this.file = join(folder, Buffer.from(log).toString('hex'));
  }

  read(): Mark | undefined {
    return markIn(fs.existsSync(this.file) ? fs.readFileSync(this.file, 'latin1') : '');
  }

  /** Called for every commit, before its calls are released. */
  raise({ size, root, state: { restored = 0 } }: SealedHead): void {
    let file: number | undefined;
    try {
      if (!fs.existsSync(this.folder)) fs.mkdirSync(this.folder, { recursive: true, mode: 0o700 });
      file = fs.openSync(this.file, fs.constants.O_RDWR | fs.constants.O_CREAT, 0o600);
      const mark = markIn(scratch.toString('latin1', 0, fs.readSync(file, scratch)));
      // Another process may have got here first with a later head.
      if (mark?.restored === restored && mark.size >= size) return;
      // Overwriting in place is one small write. Truncating or renaming makes some file systems wait for the disk.
      if (!mark) fs.ftruncateSync(file);
      fs.writeSync(file, `${size} ${root} ${restored}`.padEnd(width), 0);
    } catch {
      // The commit is durable already, and a node's home may be read-only.
    } finally {
      if (file !== undefined) fs.closeSync(file);
    }
  }
}
