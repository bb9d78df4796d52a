import type { Operation } from '../operation/operation.js';
import { masked, maskMark, secretsIn } from '../operation/secret-values.js';
import { visible } from '../operation/text.js';

interface Values {
  readonly operation?: Partial<Operation>;
  readonly reason?: unknown;
  readonly note?: unknown;
}

/** What an agent or a person supplied. The rest is signed, or is the guard's own and is read back. */
const supplied = [
  'operation',
  'reason',
  'note',
  'command',
  'url',
  'to',
  'archive',
  'prompt',
  'trusted',
  'text',
  'source',
];

/** Anything shorter turns up in ordinary words. */
const shortestEcho = 3;
const mostEchoes = 100;

/** A text that ends with this much of a secret is searched only once, which keeps the time linear. */
const longEcho = 16;

function withoutStartOf(secret: string, cut: string): string {
  const first = secret.length > longEcho ? cut.indexOf(secret.slice(0, longEcho)) : -1;
  if (first >= 0) return cut.slice(0, first) + maskMark;
  for (let length = Math.min(longEcho, cut.length); length >= shortestEcho; length--)
    if (secret.startsWith(cut.slice(-length))) return cut.slice(0, -length) + maskMark;
  return cut;
}

/** A sentence may quote a secret without its name, and may cut it short. */
function withoutEchoes(sentence: string, secrets: readonly string[]): string {
  if (secrets.length > mostEchoes) return maskMark;
  const forms = secrets.flatMap((secret) => [secret, visible(JSON.stringify(secret).slice(1, -1))]);
  let text = sentence;
  for (const form of forms.filter(({ length }) => length >= shortestEcho).sort((a, b) => b.length - a.length)) {
    const pieces = text.replaceAll(form, maskMark).split('…');
    text = pieces.map((piece, at) => (at < pieces.length - 1 ? withoutStartOf(form, piece) : piece)).join('…');
  }
  return text;
}

/**
 * The values of a receipt or a request as they may be kept. It is the same object when they hold no secret. In the
 * operation a secret is masked only where it stands: otherwise an agent could hide a payee by also giving it as a password.
 */
export function maskValues<Given extends object>(values: Given): Given {
  const { operation, reason, note } = values as Values;
  // A tool's definition only describes its arguments, and is read back to be pinned.
  const definition = operation?.context?.definition;
  const open: Values = Object.fromEntries(Object.entries(values).filter(([field]) => supplied.includes(field)));
  const judged = definition
    ? { ...open, operation: { ...operation, context: { ...operation.context, definition: undefined } } }
    : open;
  const hidden = masked(judged);
  if (hidden === judged) return values;
  const secrets = secretsIn(judged);
  const sentences = Object.entries({ reason, note }).flatMap(([field, text]) =>
    typeof text === 'string' ? [[field, masked(withoutEchoes(text, secrets))]] : [],
  );
  const whole = definition && {
    operation: { ...hidden.operation, context: { ...hidden.operation?.context, definition } },
  };
  // With the salt of an approval, a weak password could be guessed from the digest that was signed.
  return { ...values, ...hidden, ...whole, ...Object.fromEntries(sentences), approval_salt: undefined, masked: true };
}
