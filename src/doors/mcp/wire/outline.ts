import { parseJson } from '../../../core/operation/index.js';
import { type Id, isId } from './message.js';

const [quote, backslash, comma, colon] = Buffer.from('"\\,:');
const opening = new Set(Buffer.from('{['));
const closing = new Set(Buffer.from('}]'));
const longestMember = 1024;

/**
 * Finds the id of a message that is too large or too broken to parse, in constant memory, so that whoever waits
 * for it can be told. The id may come last, after the large part.
 */
export class Outline {
  id: Id | undefined;
  hasMethod = false;
  private depth = 0;
  private inString = false;
  private escaped = false;
  private key = '';
  private kept: number[] = [];

  feed(bytes: Uint8Array): this {
    for (let at = 0; at < bytes.length; at++) {
      const byte = bytes[at] as number;
      if (this.inString) {
        if (this.escaped) this.escaped = false;
        else if (byte === backslash) this.escaped = true;
        else if (byte === quote) this.inString = false;
      } else if (byte === quote) this.inString = true;
      else if (this.punctuation(byte)) continue;
      if (this.depth === 1 && this.kept.length < longestMember) this.kept.push(byte);
    }
    return this;
  }

  private punctuation(byte: number): boolean {
    if (opening.has(byte)) this.depth++;
    else if (closing.has(byte)) {
      if (this.depth-- === 1) this.endMember();
    } else if (this.depth === 1 && byte === colon) this.key = this.take();
    else if (this.depth === 1 && byte === comma) this.endMember();
    else return false;
    return true;
  }

  private take(): string {
    return Buffer.from(this.kept.splice(0)).toString().trim();
  }

  private endMember(): void {
    const value = this.take();
    if (this.key === '"method"') this.hasMethod = true;
    if (this.key !== '"id"') return;
    try {
      const id = parseJson(value);
      if (isId(id)) this.id = id;
    } catch {
      // The id itself is the broken part, so the error goes out without one.
    }
  }
}
