import { decideExit, type Exit } from '../../core/index.js';
import {
  deny,
  InputError,
  type JsonObject,
  limit,
  messageOf,
  quoted,
  Refusal,
  visible,
} from '../../core/operation/index.js';
import { type CallOptions, endpointOf, type Release } from '../../core/pure.js';
import { archiveFormat } from '../../defences/shell/archive/format.js';
import { addressesOf, mayConnect } from './addresses.js';
import { defenceIsOn, type Fetcher, passExit } from './exits.js';
import { get, type Reply, type RequestOptions, Unanswered } from './http.js';

export type FetchOptions = Pick<CallOptions, 'wait' | 'signal'>;

export interface Arrival<Value> {
  readonly value: Value;
  /** What the agent will read of it. It passes through the guard, which may fence it. */
  readonly text?: string;
}

export interface Journey<Value> extends FetchOptions, Omit<RequestOptions, 'signal'> {
  /** Each hop is a call of this tool, with `args` and the hop's own `url`. */
  readonly tool: string;
  readonly args?: JsonObject;
  readonly url: string;
  readonly mayBeArchive?: boolean;
  /** A redirect is then the answer, for headers that no other address may see. */
  readonly stay?: boolean;
  /** A file may take as long as it keeps coming. Anything else has a deadline. */
  readonly patient?: boolean;
  /** Runs once the guard has released the first hop, and before anything is sent. */
  depart?(): Promise<void>;
  arrive(reply: Reply, release: Release): Promise<Arrival<Value>>;
}

/** The server could not be reached, or its answer could not be used. */
export class FetchError extends Error {
  override readonly name = 'FetchError';
}

const mostRedirects = 10;
const redirects = new Set([301, 302, 303, 307, 308]);

export const isWebAddress = (text: string): boolean => /^https?:\/\//i.test(text);

function whyNotFollow(from: URL, location: string, hops: number): string | undefined {
  if (hops >= mostRedirects) return `it is past the limit of ${mostRedirects} redirects`;
  const to = URL.canParse(location, from) ? new URL(location, from) : undefined;
  if (!to || !isWebAddress(to.href) || !endpointOf(to.href)) return 'it is not a plain http or https address';
  return from.protocol === 'https:' && to.protocol === 'http:' ? 'it gives up encryption' : undefined;
}

async function refuse(fetcher: Fetcher, exit: Exit, url: URL, reason: string): Promise<never> {
  throw new Refusal(await decideExit(fetcher, exit, { url: url.href }, () => deny('transport_refused', reason)));
}

/** The name is looked up only after the release, because a look-up can itself carry data out. */
async function checkedAddresses(fetcher: Fetcher, url: URL, exit: Exit): Promise<readonly string[]> {
  const endpoint = endpointOf(url.href) ?? { host: '', port: '' };
  const found = await addressesOf(endpoint.host, fetcher.resolve);
  let usable = found;
  await passExit(fetcher, exit, { url: url.href, addresses: found }, (chain) => {
    usable = found.filter((address) => chain.every((terms) => mayConnect(address, endpoint, terms.private_addresses)));
    const reason = `${url.host} is at the private address ${found[0]}, which needs a grant under private_addresses.`;
    return usable.length > 0 ? undefined : deny('transport_refused', reason);
  });
  return usable;
}

async function* withoutArchives(fetcher: Fetcher, { body, url }: Reply, after: number): AsyncGenerator<Buffer> {
  let first = true;
  for await (const chunk of body) {
    const format = first && archiveFormat(chunk);
    first = false;
    if (format && (await defenceIsOn(fetcher, 'transport'))) {
      const reason = `${quoted(url.href)} delivers a ${format} archive, which is not what was asked for. Nothing was kept. Tell the user.`;
      await refuse(fetcher, { layer: 'transport', event: 'body', after }, url, reason);
    }
    yield chunk;
  }
}

async function releaseHop<Value>(
  fetcher: Fetcher,
  journey: Journey<Value>,
  url: URL,
  after?: number,
): Promise<Release> {
  const request = { tool: journey.tool, server: fetcher.server, args: { ...journey.args, url: url.href } };
  try {
    return await fetcher.session.begin(request, { wait: journey.wait, signal: journey.signal });
  } catch (error) {
    if (!(error instanceof Refusal) || after === undefined) throw error;
    const retry = error.verdict.decision === 'ask' ? ' Once it is approved, ask for that address itself.' : '';
    const reason = `The server redirects to ${quoted(url.href, 2000)}. ${error.verdict.reason}${retry}`;
    const exit: Exit = { layer: 'transport', event: 'hop', after };
    throw new Refusal(await decideExit(fetcher, exit, { url: url.href }, () => ({ ...error.verdict, reason })));
  }
}

async function hop<Value>(
  fetcher: Fetcher,
  journey: Journey<Value>,
  url: URL,
  trail: number[],
): Promise<Arrival<Value>> {
  const release = await releaseHop(fetcher, journey, url, trail.at(-1));
  const { receipt } = release.verdict;
  const exit: Exit = { layer: 'transport', event: 'hop', after: receipt };
  const connection = new AbortController();
  const giveUp = (): void => connection.abort(new Error(`it took longer than ${limit('fetch_ms') / 1000} s`));
  const deadline = journey.patient ? undefined : setTimeout(giveUp, limit('fetch_ms'));
  const signal = AbortSignal.any([connection.signal, ...(journey.signal ? [journey.signal] : [])]);
  const hangUp = (): void => {
    clearTimeout(deadline);
    connection.abort();
  };
  let arrival: Arrival<Value>;
  let location: string | undefined;
  try {
    if (trail.length === 0) await journey.depart?.();
    const reply = await get(url, await checkedAddresses(fetcher, url, exit), { ...journey, signal });
    location = redirects.has(reply.status) && !journey.stay ? reply.headers.location : undefined;
    if (location === undefined) {
      const body = journey.mayBeArchive ? reply.body : withoutArchives(fetcher, reply, receipt);
      arrival = await journey.arrive({ ...reply, body }, release);
    } else {
      hangUp();
      const cause = whyNotFollow(url, location, trail.length);
      if (cause) await refuse(fetcher, exit, url, `The redirect to ${quoted(location)} is refused: ${cause}.`);
      arrival = await hop(fetcher, journey, new URL(location, url), [...trail, receipt]);
    }
  } catch (error) {
    const passOn = location !== undefined || error instanceof Refusal || error instanceof InputError;
    const cause = visible(messageOf(signal.reason ?? error));
    const [status, doubt] =
      error instanceof Unanswered
        ? (['unknown', ' The server may have had the request.'] as const)
        : (['failed', ''] as const);
    const failure = passOn
      ? error
      : new FetchError(`Cannot fetch ${quoted(url.href)}: ${cause}.${doubt}`, { cause: error });
    await fetcher.session.settle(receipt, { status, result: messageOf(failure) });
    throw failure;
  } finally {
    hangUp();
  }
  const result = location === undefined ? arrival.text : undefined;
  const read = await fetcher.session.settle(receipt, { status: 'done', result });
  return typeof read === 'string' ? { ...arrival, text: read } : arrival;
}

/** Follows a URL to its answer. The guard decides each hop as a call of its own. */
export async function travel<Value>(fetcher: Fetcher, journey: Journey<Value>): Promise<Arrival<Value>> {
  if (!isWebAddress(journey.url) || !endpointOf(journey.url)) {
    throw new InputError(`${quoted(journey.url)} is not an http or https address without a user name or password.`);
  }
  return hop(fetcher, journey, new URL(journey.url), []);
}
