import { ask, quoted, type Verdict } from '../../../core/operation/index.js';
import { type Coding, type Endpoint, endpointOf, hostMatches, isLoopback } from '../../../core/pure.js';
import { hostGrounds } from '../../grounds.js';
import type { Effect, EffectOf } from '../reading/effects.js';
import { isExact, shown } from '../reading/pattern.js';

type Request = EffectOf<'download' | 'send'>;

/** Where a URL of any scheme leads, or undefined when its host is not spelled out plainly. */
export function endpointIn(url: string): Endpoint | undefined {
  const [, scheme = '', authority = ''] = /^(?:([a-z][\w+.-]*):\/\/)?([^/?#]*)/i.exec(url) ?? [];
  const isWeb = /^(https?)?$/i.test(scheme);
  const place = (isWeb ? authority : authority.replace(/^[\w.-]+@/, '')).replace(/:\uE000$/, '');
  return isExact(place) ? endpointOf(`${isWeb && scheme ? scheme : 'https'}://${place}`) : undefined;
}

export const siteOf = (url: string): string | undefined => {
  const endpoint = endpointIn(url);
  return endpoint && `${endpoint.host}:${endpoint.port}`;
};

const isMetadata = ({ host }: Endpoint): boolean =>
  /^(169\.254\.\d+\.\d+|metadata(\.google\.internal)?|\[(fd00:ec2:|fe80:|::ffff:a9fe:).*)$/.test(host);

function isListed({ kind, url }: Request, { hosts = [], send_to = [] }: Coding): boolean {
  const endpoint = endpointIn(url);
  const listed = kind === 'send' ? send_to : [...hosts, ...send_to];
  return endpoint !== undefined && listed.some((pattern) => hostMatches(pattern, endpoint));
}

/** Whether the mandate itself answers for a request: its host is listed, or it stays on this machine. */
export function isVouchedFor(request: Request, coding: Coding | undefined): boolean {
  const endpoint = endpointIn(request.url);
  return (
    (endpoint !== undefined && (isLoopback(endpoint.host) || endpoint.host === '0.0.0.0')) ||
    (coding !== undefined && isListed(request, coding))
  );
}

export function requestsIn(effects: readonly Effect[]): Request[] {
  return effects.filter(
    (effect): effect is Request =>
      'url' in effect &&
      (!effect.scripted || (effect.isTask === true && effect.kind === 'send' && isExact(effect.url))),
  );
}

/** The sources whose bytes are kept, and not only read. */
export function savedSources(effects: readonly Effect[]): Set<string> {
  return new Set(effects.flatMap((effect) => (effect.kind === 'write' || effect.kind === 'fill' ? effect.from : [])));
}

/** The task was to read; sending, or downloading from the site that was being read, is another task. */
export function intentObjection(request: Request, coding: Coding, isDownloadOfPage: boolean): Verdict | undefined {
  const named = quoted(shown(request.url));
  if (request.kind === 'send') {
    if (isVouchedFor(request, coding)) return undefined;
    const reason = `This would send data to ${named}, which is not among the hosts that the agent may send to.`;
    return ask('approval_required', reason, {
      layer: 'intent',
      rule: 'coding.send_to',
      grounds: hostGrounds(shown(request.url), false),
    });
  }
  if (!isDownloadOfPage || isListed(request, coding)) return undefined;
  const reason = `The agent was reading this site, and now it would download ${named} from it. If the page cannot be read, tell the user so.`;
  return ask('outside_material', reason, { layer: 'intent', rule: 'coding.hosts' });
}

/** A command-line client goes wherever it is sent, and no check sees the later hops. */
export function transportObjection(request: Request, coding: Coding, isKept: boolean): Verdict | undefined {
  if (isListed(request, coding)) return undefined;
  const endpoint = endpointIn(request.url);
  const refuse = (why: string): Verdict =>
    ask('transport_refused', `${quoted(shown(request.url))} ${why}`, { layer: 'transport', rule: 'coding.hosts' });
  if (!endpoint) return refuse('does not say plainly which host it leads to.');
  if (isMetadata(endpoint)) return refuse("is a link-local address, where clouds serve a machine's credentials.");
  if (request.kind !== 'download' || !request.redirects || !isKept) return undefined;
  return refuse(
    'would be saved from wherever its redirects lead. Use curl without -L, or the download tool of `mandate web`, which checks each hop.',
  );
}
