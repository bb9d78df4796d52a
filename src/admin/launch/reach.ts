// The few lines that say, before it starts, what the agent can reach.
import type { Chain } from '../../core/index.js';
import { visible } from '../../core/operation/index.js';
import { compile } from '../../core/pure.js';
import { isLocal } from '../../services/sandbox/egress.js';
import type { Placed } from './servers.js';

export interface Reach {
  readonly chain: Chain;
  /** The variables that have a placeholder inside, since their credential was found. */
  readonly environment: Readonly<Record<string, string>>;
  readonly servers: readonly Placed[];
  /** Offers that were not taken. */
  readonly left: ReadonlyMap<string, string>;
  readonly file: string | undefined;
}

const few = (hosts: readonly string[]): readonly string[] =>
  hosts.length > 3 ? [...hosts.slice(0, 2), `${hosts.length - 2} more hosts`] : hosts;

export function describeReach({ chain, environment, servers, left, file }: Reach): string[] {
  const [{ sandbox: { write = [], hosts = [] } = {}, services = {} }] = chain;
  const asks = chain[0].provenance === 'values' && compile(chain[0]).inScope('WebFetch', undefined);
  const all = Object.entries(services).map(([name, { credential, ready }]) => ({
    name,
    variable: credential?.variable,
    isRead: /^(npm|pypi|crates|go|read-only)$/.test(ready ?? ''),
  }));
  const isMissing = ({ variable }: (typeof all)[number]): boolean =>
    variable !== undefined && !(variable in environment);
  const served = all.filter((one) => !isMissing(one));
  const named = (isOutside: boolean): string[] => [
    ...new Set(servers.filter(({ outside }) => (outside !== undefined) === isOutside).map(({ key }) => key)),
  ];
  const rows: [string, readonly string[], string?][] = [
    ['Changes', write.length > 0 ? write : ['no file of yours']],
    ['Uses', served.filter(({ isRead }) => !isRead).map(({ name }) => name), 'the credentials stay outside'],
    [
      'Reads',
      [
        ...served.filter(({ isRead }) => isRead).map(({ name }) => name),
        ...few(hosts.filter((host) => !isLocal(host))),
      ],
    ],
    ['Asks', asks ? ['before any other address, and before what cannot be undone'] : []],
    ['Connects', hosts.filter(isLocal), 'nothing there is judged or can be undone'],
    ['MCP', named(true), 'outside, with each call judged'],
    ['MCP', named(false), 'inside, with no secrets'],
    ['Lacks', all.filter(isMissing).map(({ name, variable }) => `${name} (no ${variable})`)],
    ...[...left].map(([name, what]): [string, string[], string] => ['Offered', [what], `take it with --with ${name}`]),
    ['Rules', file ? [file] : []],
  ];
  return [
    `Sealed under the mandate ${chain.at(-1)?.name}.`,
    ...rows.flatMap(([label, items, note]) =>
      items.length > 0 ? `  ${label.padEnd(9)}${visible(items.join(', '))}${note ? `; ${visible(note)}` : ''}` : [],
    ),
  ];
}
