import type { IncomingMessage } from 'node:http';
import { InputError, namesSecret } from '../../../core/operation/index.js';

const anyOf = (names: string): RegExp => new RegExp(`^(?:${names.trim().split(/\s+/).join('|')})$`);

/** They belong to one connection, and end with it in either direction. */
export const ofConnection = anyOf('connection keep-alive proxy-.* te trailer transfer-encoding upgrade http2-settings');

/** The broker writes these itself, or they tell the service about the client and nothing else. */
const ofClient = anyOf(`
  host content-length accept-encoding expect date dnt origin referer priority via forwarded x-forwarded-.* x-real-ip
  sec-.* traceparent tracestate baggage x-stainless-.* x-stripe-client-.* x-goog-api-client
  npm-(command|session|scope|in-ci|auth-type) pacote-.* cargo-protocol x-gh-cache-ttl
`);

/** They choose the form of the answer or narrow when a request takes effect, and are sent without being judged. */
const ofTransport = anyOf(`
  accept accept-language user-agent cache-control pragma range if-(range|match|none-match|modified-since|unmodified-since)
  idempotency-key (stripe|anthropic|notion|x-github-api|x-api|api)-version
`);

const overriding = anyOf('x-(http-)?method(-override)? x-(original|rewrite)-(url|uri|method)');

/** The headers that a dialect may look at. `ours` names the one that the service's credential goes in. */
export function headersOf({ headersDistinct }: IncomingMessage, ours: string | undefined): Record<string, string> {
  const headers: Record<string, string> = Object.create(null);
  for (const [name, values = []] of Object.entries(headersDistinct)) {
    // Servers that hand headers on as variables take an underscore for a dash.
    const plain = name.replaceAll('_', '-');
    if (overriding.test(plain))
      throw new InputError(`The header ${name} would change the method or the path. Leave it out.`);
    if (values.length > 1 && /^(host|content-(type|encoding))$/.test(name))
      throw new InputError(`The header ${name} is given more than once.`);
    const isLeftOut = ofConnection.test(plain) || ofClient.test(plain) || name === ours || namesSecret(name);
    if (!isLeftOut) headers[name] = values.join(', ');
  }
  return headers;
}

/** Those that are sent as they are, and those that a rule must name. The body's own are in neither. */
export function sortHeaders(
  headers: Readonly<Record<string, string>>,
  more: readonly string[] = [],
): Record<'passed' | 'judged', Record<string, string>> {
  const entries = Object.entries(headers).filter(([name]) => !/^content-(type|encoding)$/.test(name));
  const isPassed = (name: string): boolean => ofTransport.test(name) || more.includes(name);
  return {
    passed: Object.fromEntries(entries.filter(([name]) => isPassed(name))),
    judged: Object.fromEntries(entries.filter(([name]) => !isPassed(name))),
  };
}
