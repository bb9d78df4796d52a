import { formsOfSecret } from '../../defences/provenance/secrets.js';

/** Takes the chunks of one answer in turn. What might be the start of a credential waits for the next. */
export interface Sieve {
  pass(chunk: Buffer): Buffer;
  rest(): Buffer;
}

const gram = 4;
const asterisk = 0x2a;
const nothing = Buffer.alloc(0);
const slotOf = (word: number): number => Math.imul(word, 0x9e3779b1) >>> 16;

const signs = /[^a-z\d\x7f-\uffff]/gi;
const hexOf = (sign: string): string => sign.charCodeAt(0).toString(16).padStart(2, '0');
const escapes = ['%', '\\u00'].flatMap((start) => [
  (sign: string) => start + hexOf(sign),
  (sign: string) => start + hexOf(sign).toUpperCase(),
]);
/** No alphabet of keys has more kinds of sign, and each kind doubles the forms. */
const signsToldApart = 3;

/** Encoders of URLs and JSON differ in which signs they escape, and each treats all of one kind alike. */
function escapedForms(secret: string): string[] {
  const kinds = [...new Set(secret.match(signs))];
  const choices = kinds
    .slice(0, signsToldApart)
    .reduce<string[][]>((sofar, kind) => sofar.flatMap((some) => [some, [...some, kind]]), [[]]);
  return [...choices, kinds].flatMap((chosen) =>
    escapes.map((escaped) => secret.replace(signs, (sign) => (chosen.includes(sign) ? escaped(sign) : sign))),
  );
}

function spellingsOf(secret: string): string[] {
  const forms = formsOfSecret(secret);
  // Whichever way its signs are escaped, its longest run of letters and digits stays as it is.
  const [run = ''] = secret.split(/[^a-z\d]/i).sort((a, b) => b.length - a.length);
  const others = [secret.toLowerCase(), secret.toUpperCase(), secret.replaceAll('/', '\\/'), ...escapedForms(secret)];
  return forms.length === 0 ? [] : [...forms, ...others, ...(run.length >= 16 ? [run] : [])];
}

/** Overwrites credentials with asterisks, so that the lengths which frame an answer stay true. */
export class Withholder {
  #forms: Buffer[] = [];
  #shortest = Infinity;
  #longest = 0;
  /** Every run of four bytes in any form, and a table that rules out nearly all others at one look. */
  readonly #grams = new Set<number>();
  readonly #slots = new Uint8Array(1 << 16);

  /** `secrets` is shared with the guard, which refuses a call that carries one. */
  constructor(private readonly secrets: Set<string>) {}

  add(secret: string): void {
    this.secrets.add(secret);
    for (const text of spellingsOf(secret)) {
      const form = Buffer.from(text);
      if (this.#forms.some((known) => known.equals(form))) continue;
      this.#forms.push(form);
      this.#shortest = Math.min(this.#shortest, form.length);
      this.#longest = Math.max(this.#longest, form.length);
      for (let at = 0; at + gram <= form.length; at += 1) {
        this.#grams.add(form.readInt32LE(at));
        this.#slots[slotOf(form.readInt32LE(at))] = 1;
      }
    }
    this.#forms.sort((a, b) => b.length - a.length);
  }

  reveals(text: string): boolean {
    return this.#overwrite(Buffer.from(text));
  }

  /** For a header, whose bytes are read as Latin-1, or for a message. */
  text(text: string, encoding: BufferEncoding = 'utf8'): string {
    const bytes = Buffer.from(text, encoding);
    return this.#overwrite(bytes) ? bytes.toString(encoding) : text;
  }

  /** It changes the chunks that it is given. */
  sieve(): Sieve {
    // What waits is kept as it came, to be searched again, and as it is to be shown.
    let [held, shown]: [Buffer, Buffer] = [nothing, nothing];
    return {
      pass: (chunk) => {
        const bytes = held.length > 0 ? Buffer.concat([held, chunk]) : chunk;
        const cut = this.#unfinishedFrom(bytes);
        held = Buffer.from(bytes.subarray(cut));
        this.#overwrite(bytes);
        for (const [at, byte] of shown.entries()) if (byte === asterisk) bytes[at] = asterisk;
        shown = bytes.subarray(cut);
        return bytes.subarray(0, cut);
      },
      rest: () => shown,
    };
  }

  /**
   * For a host that is given no credential. It holds nothing back, since a stranger who sent guesses slowly would
   * learn a credential letter by letter from which of them wait.
   */
  hastySieve(): Sieve {
    return {
      pass: (chunk) => {
        this.#overwrite(chunk);
        return chunk;
      },
      rest: () => nothing,
    };
  }

  /** Each form covers one of the places that are looked at, so most bytes of a download are never read. */
  #overwrite(bytes: Buffer): boolean {
    const step = this.#shortest - gram + 1;
    const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    let found = false;
    for (let at = step - 1; at + gram <= bytes.length; at += step) {
      const word = view.getInt32(at, true);
      if (!this.#slots[slotOf(word)] || !this.#grams.has(word)) continue;
      const near = bytes.subarray(Math.max(0, at - this.#longest), at + this.#longest);
      for (const form of this.#forms) {
        // Only a form that lies over this place: a longer one that holds the next may not be wholly in sight yet.
        const from = Math.max(0, Math.min(at, this.#longest) + gram - form.length);
        const start = near.indexOf(form, from);
        if (start < 0 || start > Math.min(at, this.#longest)) continue;
        near.fill(asterisk, start, start + form.length);
        found = true;
      }
    }
    return found;
  }

  #unfinishedFrom(bytes: Buffer): number {
    for (let at = Math.max(0, bytes.length - this.#longest + 1); at < bytes.length; at += 1) {
      const left = bytes.length - at;
      if (left >= gram && !this.#slots[slotOf(bytes.readInt32LE(at))]) continue;
      const begins = (form: Buffer): boolean =>
        form[0] === bytes[at] && form.length > left && form.compare(bytes, at, bytes.length, 0, left) === 0;
      if (this.#forms.some(begins)) return at;
    }
    return bytes.length;
  }
}
