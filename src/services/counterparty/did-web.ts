import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { parseJson } from '../../core/operation/index.js';
import type { DomainLookup } from '../../verify/domain.js';
import type { Resolver } from '../fetch/addresses.js';

export interface DidWebOptions {
  /** Hosts or ranges that may be reached though they are private, as in a mandate's `private_addresses`. */
  readonly privateAddresses?: readonly string[];
  /** Default: the system's. */
  readonly resolve?: Resolver;
}

// A stranger chooses the host, and a request waits for the answer.
const patience = 3000;
const mostBytes = 65_536;
const mostAtOnce = 16;
const mostKept = 256;
const keptFor = 5 * 60_000;

async function download(domain: string, options: DidWebOptions, signal: AbortSignal): Promise<unknown> {
  const [{ addressesOf, mayConnect }, { get }] = await Promise.all([
    import('../fetch/addresses.js'),
    import('../fetch/http.js'),
  ]);
  const url = new URL(`https://${domain}/.well-known/did.json`);
  const endpoint = { host: url.hostname, port: url.port || '443' };
  const addresses = await addressesOf(url.hostname, options.resolve);
  if (addresses.length === 0 || !addresses.every((one) => mayConnect(one, endpoint, options.privateAddresses))) {
    throw new Error(`${domain} is not at a public address.`);
  }
  signal.throwIfAborted();
  const { status, body } = await get(url, addresses, { signal, most: mostBytes });
  if (status !== 200) throw new Error(`${domain} answered with HTTP ${status}.`);
  return parseJson((await text(body)).trim());
}

/** The `domains` demand: one GET over TLS, to a public address, with no redirect. Failures are remembered too. */
export function didWeb(options: DidWebOptions = {}): DomainLookup {
  const kept = new Map<string, { readonly until: number; readonly document: Promise<unknown> }>();
  let running = 0;

  async function lookUp(domain: string): Promise<unknown> {
    const stop = new AbortController();
    const timer = setTimeout(() => stop.abort(), patience);
    const tooLate = once(stop.signal, 'abort').then(() => Promise.reject(new Error(`${domain} took too long.`)));
    running += 1;
    // A resolver cannot be stopped, so it keeps its place until it has answered.
    const downloading = download(domain, options, stop.signal).finally(() => (running -= 1));
    try {
      return await Promise.race([downloading, tooLate]);
    } finally {
      clearTimeout(timer);
      stop.abort();
    }
  }

  return async (domain) => {
    const known = kept.get(domain);
    if (known && Date.now() < known.until) return known.document;
    if (running >= mostAtOnce) throw new Error('Too many domains are being looked up.');
    if (kept.size >= mostKept) kept.clear();
    const document = lookUp(domain);
    kept.set(domain, { until: Date.now() + keptFor, document });
    return document;
  };
}
