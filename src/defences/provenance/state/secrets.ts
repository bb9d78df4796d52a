import type { Layer } from '../../../core/call/defence.js';
import type { Home } from '../../../core/journal/home.js';
import { textsIn } from '../../../core/operation/texts.js';
import { deny } from '../../../core/operation/verdict.js';
import { formsOfSecret, redact, secretMark } from '../secrets.js';

interface Holding {
  readonly secrets: ReadonlySet<string>;
  /** How many secrets `forms` was made from. */
  count: number;
  forms: string[];
}

/** In this process only: a secret is never written to the store. */
const held = new WeakMap<Home, Holding>();

/** Calls through this home cannot carry these secrets, and their results lose them. The set may grow later. */
export function holdSecrets(home: Home, secrets: ReadonlySet<string>): void {
  held.set(home, { secrets, count: 0, forms: [] });
}

export function withoutSecrets<Value>(home: Home, value: Value): Value {
  const holding = held.get(home);
  if (!holding?.secrets.size) return value;
  if (holding.count !== holding.secrets.size) {
    holding.count = holding.secrets.size;
    // Longest first, so that a secret which contains another goes whole.
    holding.forms = [...new Set([...holding.secrets].flatMap(formsOfSecret))].sort((a, b) => b.length - a.length);
  }
  return redact(value, holding.forms);
}

export const secretsLayer: Layer = {
  name: 'secrets',
  atEveryDoor: true,
  appliesTo: (_, home) => Boolean(held.get(home)?.secrets.size),
  // The secret is taken out before the call is refused, so that the refusal's receipt does not keep it.
  async prepare(request, { home }) {
    const args = withoutSecrets(home, request.args);
    return args === request.args ? request : { ...request, args };
  },
  async review({ args }) {
    for (const text of textsIn(args, true)) {
      if (!text.includes(secretMark)) continue;
      return deny(
        'secret_in_arguments',
        'The arguments hold a secret of the gateway, or the mark that stands for one. Leave it out.',
      );
    }
    return undefined;
  },
  async settled({ outcome }, { home }) {
    const result = withoutSecrets(home, outcome.result);
    return Object.is(result, outcome.result) ? undefined : { result };
  },
};
