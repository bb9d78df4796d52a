import { base64nopad, base64urlnopad } from '@scure/base';
import type { Defence } from '../../core/index.js';
import { deny, ExactNumber, textsIn } from '../../core/operation/index.js';
import { toHex, utf8 } from '../../core/pure.js';

export const secretMark = '[secret withheld by mandate]';

const shortestSecret = 8;
const stockPassword = /^(password|postgres|changeme|minioadmin|rabbitmq|disabled|required|optional)$/i;

/** Whether a value is unlikely to turn up in ordinary text, and so can be withheld wherever it stands. */
export function isDistinct(value: string): boolean {
  if (value.length >= shortestSecret) return !stockPassword.test(value);
  return value.length >= 6 && /[a-z]/i.test(value) && /[^a-z]/i.test(value);
}

/** A secret as it is, and as tools commonly write it: in JSON, in a URL, in hexadecimal and inside base64. */
export function formsOfSecret(secret: string): string[] {
  if (!isDistinct(secret)) return [];
  if (secret.length < shortestSecret) return [secret];
  const bytes = utf8(secret);
  // Inside longer base64 the secret starts at one of three alignments; only its whole groups are the same.
  const groups = [0, 1, 2].map((skip) => bytes.subarray(skip, bytes.length - ((bytes.length - skip) % 3)));
  const encoded = [bytes, ...groups].flatMap((part) => [base64nopad.encode(part), base64urlnopad.encode(part)]);
  const hex = toHex(bytes);
  return [secret, JSON.stringify(secret).slice(1, -1), encodeURIComponent(secret), hex, hex.toUpperCase(), ...encoded];
}

/** A JSON value without these forms, in strings or keys. It is the same object when it held none. */
export function redact<Value>(value: Value, forms: readonly string[]): Value {
  if (typeof value === 'string')
    return forms.reduce<string>((text, form) => text.replaceAll(form, secretMark), value) as Value;
  if (typeof value !== 'object' || value === null || value instanceof ExactNumber || ArrayBuffer.isView(value))
    return value;
  const before = Object.entries(value);
  const after = before.map(([key, member]): [string, unknown] => {
    if (Array.isArray(value)) return [key, redact(member, forms)];
    // A value that is not distinct is held with its name.
    const isNamed = typeof member === 'string' && member.length < 16 && forms.includes(`${key}=${member}`);
    return [redact(key, forms), isNamed ? secretMark : redact(member, forms)];
  });
  if (after.every(([key, member], at) => key === before[at]?.[0] && Object.is(member, before[at]?.[1]))) return value;
  return (Array.isArray(value) ? after.map(([, member]) => member) : Object.fromEntries(after)) as Value;
}

export type Redactor = <Value>(value: Value) => Value;

/** Takes these secrets out of a value. The set may grow later. */
export function redactorOf(secrets: ReadonlySet<string>): Redactor {
  let [count, forms] = [0, [] as string[]];
  return (value) => {
    if (count !== secrets.size) {
      count = secrets.size;
      // Longest first, so that a secret which contains another goes whole.
      forms = [...new Set([...secrets].flatMap(formsOfSecret))].sort((a, b) => b.length - a.length);
    }
    return count === 0 ? value : redact(value, forms);
  };
}

/** Calls cannot carry these secrets, and their results lose them. A secret is never written to the store. */
export function secretsDefence(secrets: ReadonlySet<string>): Defence {
  const withhold = redactorOf(secrets);
  const reason = 'The arguments hold a secret of the gateway, or the mark that stands for one. Leave it out.';
  return {
    name: 'secrets',
    atEveryDoor: true,
    appliesTo: () => secrets.size > 0,
    // The secret is taken out before the call is refused, so that the refusal's receipt does not keep it.
    prepare(request) {
      const args = withhold(request.args);
      return args === request.args ? request : { ...request, args };
    },
    withhold,
    call: {
      judge: ({ args }) =>
        [...textsIn(args, true)].some((text) => text.includes(secretMark))
          ? deny('secret_in_arguments', reason)
          : undefined,
    },
  };
}
