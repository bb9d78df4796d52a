import { ed25519 } from '@noble/curves/ed25519.js';
import { z } from 'zod';
import { amountOf, ExactNumber, InputError, quoted } from '../../../core/operation/index.js';
import { type Did, hostPattern, keyFromDid, timestamp } from '../../../core/pure.js';
import { parseDuration, parseMoment } from './time.js';

/** What reading a mandate file needs from outside the pure core. */
export interface FileContext {
  readonly now: number;
  readonly mayHaveEnded?: boolean;
  /** The real, absolute form of a path in the file, which may be relative to the file or start with `~`. */
  realPath(path: string): string;
}

/** A value written as text or as a number. `read` throws an `InputError` that names the cause. */
export function scalar<Value>(read: (text: string) => Value, editorHints: z.core.GlobalMeta): z.ZodType<Value> {
  return z
    .unknown()
    .meta({ type: 'string', ...editorHints })
    .transform((value, context) => {
      try {
        if (value === undefined) throw new InputError('is required.');
        if (typeof value === 'string' || typeof value === 'number' || value instanceof ExactNumber) {
          return read(String(value));
        }
        throw new InputError(value === null ? 'has no value.' : 'takes a single word or number.');
      } catch (error) {
        if (!(error instanceof InputError)) throw error;
        context.addIssue({ code: 'custom', message: error.message });
        return z.NEVER;
      }
    });
}

/** One of a few words, in any letter case. */
export function word<const Word extends string>(...words: Word[]): z.ZodType<Word> {
  return scalar(
    (text) => words.find((known) => known === text.toLowerCase()) ?? refuse(text, `is not one of ${words.join(', ')}.`),
    { enum: words },
  );
}

/** The one word that may stand in place of a mapping, of which `example` is one. */
export function wordOr<const Word extends string>(only: Word, example: string): z.ZodType<Word> {
  const cause = `is not understood. Write ${only}, or a mapping such as ${example}.`;
  const written = scalar((text) => (text.toLowerCase() === only ? only : refuse(text, cause)), { enum: [only] });
  return only === 'required' ? z.union([written, z.literal(true).transform(() => only)]) : written;
}

function refuse(text: string, cause: string): never {
  throw new InputError(`${quoted(text)} ${cause}`);
}

function readAmount(text: string): string {
  const amount = amountOf(text);
  if (amount) return amount.toFixed();
  if (text.startsWith('-')) refuse(text, 'is negative, and an amount cannot be.');
  if (/\p{Sc}/u.test(text)) refuse(text, 'has a currency sign. Write the number alone, and the currency under asset.');
  if (text.includes(',')) refuse(text, 'has a comma, which could mark thousands or decimals. Write 1000 or 1.50.');
  return refuse(text, 'is not a plain decimal amount, such as 50 or 0.25.');
}

function readDid(text: string): Did {
  const key = keyFromDid(text);
  if (!key) refuse(text, 'is not an Ed25519 did:key. `mandate key show NAME` prints one.');
  // Anyone can make a signature that verifies under a point of small order.
  const usable = ed25519.utils.isValidPublicKey(key, false) && !ed25519.Point.fromBytes(key).isSmallOrder();
  return usable ? text : refuse(text, 'is not a usable Ed25519 key. Check it for a typing error.');
}

/** What a shell would fill in. Left as written, it names a folder that is not there, and a deny rule would miss. */
const unexpanded = /^~[^/]|(^|[\\/])(\$\{\w+\}|\$[A-Z][A-Z\d_]*|%\w+%)([\\/]|$)/;

function oneOrMany<Value>(one: z.ZodType<Value>): z.ZodType<Value[]> {
  return z.union([z.array(one).min(1), one.transform((value) => [value])]);
}

/** The schemas of the values that mandates are made of. Each yields the signed form. */
export function fieldsFor({ now, mayHaveEnded, realPath }: FileContext) {
  return {
    oneOrMany,
    amount: scalar(readAmount, { type: ['number', 'string'], examples: [50, '0.25'] }),
    did: scalar(readDid, { pattern: '^did:key:z6Mk' }),
    duration: scalar((text) => parseDuration(text) || refuse(text, 'must be longer than zero.'), {
      examples: ['5m', '24h', '30d'],
    }),
    expiry: scalar(
      (text) => {
        const moment = parseMoment(text, now);
        return moment > now || mayHaveEnded
          ? timestamp(moment)
          : refuse(text, `is in the past: it is now ${timestamp(now)}.`);
      },
      { examples: ['30d', '2030-01-31T17:00:00Z'] },
    ),
    host: scalar(
      (text) => hostPattern(text) ?? refuse(text, 'is not a host. Write example.com or "*.example.com", with no path.'),
      { examples: ['example.com', '*.example.com'] },
    ),
    path: scalar(
      (text) => {
        if (!text || text.includes('\0')) refuse(text, 'is not a path.');
        if (text.includes('*')) refuse(text, 'has a wildcard. Name the folder: all that is inside it is covered.');
        if (unexpanded.test(text)) refuse(text, 'would be taken letter for letter: only a leading ~/ is expanded.');
        return realPath(text);
      },
      { examples: ['./out', '~/notes'] },
    ),
  };
}

export type Fields = ReturnType<typeof fieldsFor>;
