import ipaddr from 'ipaddr.js';

export interface Endpoint {
  /** In lower case and Punycode, without a final dot. */
  readonly host: string;
  readonly port: string;
}

const defaultPorts: Readonly<Record<string, string>> = { 'http:': '80', 'https:': '443', 'ws:': '80', 'wss:': '443' };

/**
 * Where a URL, or a host with or without a path, leads. Undefined for forms on which URL parsers disagree:
 * backslashes, spaces, a user name, a percent-encoded host, or slashes missing or to spare.
 */
export function endpointOf(text: string): Endpoint | undefined {
  const [, scheme = 'https://', authority = '', rest = ''] = /^([a-z]+:\/\/)?([^/?#]*)(.*)$/is.exec(text) ?? [];
  if (!authority || authority.endsWith(':') || /[\\@%\s\p{C}]/u.test(authority) || /\p{Cc}/u.test(rest))
    return undefined;
  if (!URL.canParse(scheme + authority)) return undefined;
  const { protocol, hostname, port } = new URL(scheme + authority);
  const defaultPort = defaultPorts[protocol];
  return defaultPort ? { host: hostname.replace(/\.$/, ''), port: port || defaultPort } : undefined;
}

/** The signed form of `example.com`, `*.example.com`, `example.com:8443` or `*`; undefined for anything else. */
export function hostPattern(text: string): string | undefined {
  if (text === '*') return text;
  const wildcard = text.startsWith('*.') ? '*.' : '';
  const name = text.slice(wildcard.length);
  const endpoint = /[/?#*]/.test(name) ? undefined : endpointOf(name);
  return endpoint && wildcard + endpoint.host + (/:\d+$/.test(name) ? `:${endpoint.port}` : '');
}

/** A pattern without a port covers every port. `*.example.com` covers subdomains and not the domain itself. */
export function hostMatches(pattern: string, { host, port }: Endpoint): boolean {
  const subject = /:\d+$/.test(pattern) ? `${host}:${port}` : host;
  return pattern.startsWith('*') ? subject.endsWith(pattern.slice(1)) : subject === pattern;
}

/** IPv6 ranges that carry an IPv4 address, and the byte at which it starts. */
const carriers = { '::ffff:0:0/96': 12, '::ffff:0:0:0/96': 12, '64:ff9b::/32': 12, '::/96': 12, '2002::/16': 2 };

/** One name for all the spellings of a host: IPv4 inside IPv6 is that address, and this machine is `localhost`. */
export function machineOf(host: string): string {
  const name = host.replace(/^\[|\]$|(?<!\.)\.+$/g, '');
  if (!ipaddr.isValid(name)) return /(^|\.)localhost$/.test(name) ? 'localhost' : name;
  const address = ipaddr.parse(name);
  if (['loopback', 'unspecified'].includes(address.range())) return 'localhost';
  if (address.kind() === 'ipv4') return `${address}`;
  const [, start] = Object.entries(carriers).find(([range]) => address.match(ipaddr.parseCIDR(range))) ?? [];
  return start === undefined
    ? `[${address}]`
    : machineOf(
        address
          .toByteArray()
          .slice(start, start + 4)
          .join('.'),
      );
}

/** Whether the host is certain to be this machine and no other. A name under `localhost` may be looked up elsewhere. */
export function isLoopback(host: string): boolean {
  const name = host.replace(/^\[|\]$/g, '');
  return ipaddr.isValid(name) ? ipaddr.process(name).range() === 'loopback' : name.toLowerCase() === 'localhost';
}

/** For a rule that forbids: whether the endpoint is the pattern's under any spelling of either. */
export function hostMightMatch(pattern: string, endpoint: Endpoint): boolean {
  const [, name = '', port = ''] = /^(.*?)(:\d+)?$/.exec(pattern) ?? [];
  const machine = name.startsWith('*') ? name : machineOf(name);
  const plain = { ...endpoint, host: machineOf(endpoint.host) };
  return hostMatches(pattern, endpoint) || ['', 'www.'].some((www) => hostMatches(www + machine + port, plain));
}

/** The domain of one address, bare or as `Name <address>`. Lists, quoting and `%` or `!` routes yield undefined. */
export function emailDomainOf(text: string): Endpoint | undefined {
  const address = /^[^<>@,;:\p{C}]*<([^<>]*)>$/u.exec(text)?.[1] ?? text;
  const domain = /^[\p{L}\p{N}._+'=-]+@([\p{L}\p{N}.-]+)$/u.exec(address)?.[1];
  return domain === undefined ? undefined : endpointOf(domain);
}
