// The start of an answer, as text that provenance can read.
import { Fields } from './wire.js';

/** More than provenance reads of any result, so it knows of a longer answer that it has not seen it all. */
const mostKept = 1 << 20;

function lineOf(type: string, body: Buffer): string | undefined {
  if (type === 'D') {
    const fields = new Fields(body);
    return fields.list(fields.value).join('\t');
  }
  return 'dENA'.includes(type) ? body.toString().replaceAll('\0', '\n') : undefined;
}

export class Kept {
  readonly #pieces: Buffer[] = [];
  #bytes = 0;

  /** Takes the server's messages, in any pieces. */
  add(piece: Buffer): Buffer {
    if (this.#bytes <= mostKept) this.#pieces.push(piece);
    this.#bytes += piece.length;
    return piece;
  }

  result(): unknown {
    const bytes = Buffer.concat(this.#pieces);
    if (this.#bytes > mostKept) return { bytes: this.#bytes, start: bytes.toString() };
    const lines: (string | undefined)[] = [];
    for (let at = 0; at + 5 <= bytes.length; ) {
      const end = at + 1 + bytes.readUInt32BE(at + 1);
      if (end <= bytes.length)
        lines.push(lineOf(String.fromCharCode(bytes[at] as number), bytes.subarray(at + 5, end)));
      at = end;
    }
    return lines.filter((line) => line !== undefined).join('\n');
  }
}
