import { lookup } from 'node:dns/promises';
import { isIP, type LookupFunction } from 'node:net';
import ipaddr from 'ipaddr.js';
import { type Endpoint, hostMatches } from '../../core/pure.js';

export type Resolver = (host: string) => Promise<readonly string[]>;

const systemResolver: Resolver = async (host) => (await lookup(host, { all: true })).map(({ address }) => address);

export function unbracketed(host: string): string {
  return host.replace(/^\[|\]$/g, '');
}

export async function addressesOf(host: string, resolve: Resolver = systemResolver): Promise<readonly string[]> {
  return isIP(unbracketed(host)) ? [unbracketed(host)] : resolve(host);
}

/** IPv4 carried inside IPv6, by mapping or by NAT64, is judged as the IPv4 address that it reaches. */
function reached(text: string): ipaddr.IPv4 | ipaddr.IPv6 {
  const address = ipaddr.process(text);
  return address.range() === 'rfc6052' ? ipaddr.fromByteArray(address.toByteArray().slice(12)) : address;
}

function inRange(address: ipaddr.IPv4 | ipaddr.IPv6, cidr: string): boolean {
  const [base, bits] = ipaddr.parseCIDR(cidr);
  return base.kind() === address.kind() && address.match(base, bits);
}

export function isPublic(text: string): boolean {
  const address = reached(text);
  return address.range() === 'unicast' && (address.kind() === 'ipv4' || inRange(address, '2000::/3'));
}

/** Whether `endpoint`, which resolved to `text`, may be connected to under these grants. */
export function mayConnect(text: string, endpoint: Endpoint, grants: readonly string[] = []): boolean {
  const address = reached(text);
  const literal = { host: address.kind() === 'ipv6' ? `[${address}]` : `${address}`, port: endpoint.port };
  const covers = (grant: string): boolean =>
    grant.includes('/') ? inRange(address, grant) : hostMatches(grant, literal) || hostMatches(grant, endpoint);
  return isPublic(text) || grants.some(covers);
}

/** Answers a socket's own look-up with what was checked, so that a name cannot change its answer in between. */
export function pinnedLookup(addresses: readonly string[]): LookupFunction {
  const all = addresses.map((address) => ({ address, family: isIP(address) }));
  return (_host, options, answer) => {
    setImmediate(() => (options.all ? answer(null, all) : answer(null, all[0]?.address ?? '', all[0]?.family)));
  };
}
