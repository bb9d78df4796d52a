import { decimal, visible } from '../core/operation/index.js';
import { assetKey, type Mandate, timestamp } from '../core/pure.js';
import type { ChainRecord } from './chain-reader.js';
import type { Demands } from './demands.js';
import { type Check, pass, unmet } from './report.js';

type Sum = NonNullable<Demands['bond']>;

const sumText = ({ amount, asset }: Sum): string => visible(`${amount} ${asset}`);

/** Whether this counterparty could really be paid from the bond. */
export function checkBond(
  { bond: claimed }: Mandate,
  demands: Demands,
  onChain: ChainRecord | Error | undefined,
  unclaimable?: string,
): Check {
  const lacking = (reason: string): Check => unmet(demands.bond, reason);
  if (!claimed) return lacking('The mandate has no bond.');
  if (!demands.chain) return lacking(`A bond of ${sumText(claimed)} is only claimed: no chain was read.`);
  if (onChain instanceof Error) return lacking(onChain.message);
  const free = onChain?.bond;
  if (!free)
    return lacking(onChain?.withheld ?? `A bond of ${sumText(claimed)} is only claimed: the chain holds none.`);

  const locks = free.locked ? ` besides ${free.locked} that claims lock` : '';
  const holds = `At ${timestamp(onChain.time)} the chain held ${sumText(free)}${locks}`;
  const covers = ({ asset, amount }: Sum, more = '0'): boolean =>
    assetKey(asset) === assetKey(free.asset) && decimal(free.amount).plus(more).gte(String(amount));
  // Or one tiny claim would shut the agent out of every shop for two weeks.
  if (!covers(claimed, free.locked)) return lacking(`${holds}, not the ${sumText(claimed)} claimed.`);
  const least = demands.bond ?? claimed;
  if (!covers(least)) return lacking(`${holds}, not the ${sumText(least)} required.`);

  const { members } = free.arbiters;
  const unknown = members.filter((member) => !demands.arbiters?.includes(member));
  if (unknown.length > 0 || members.length === 0) {
    return lacking(`${holds}, but it is paid out by ${unknown.join(', ')}, not accepted here as an arbiter.`);
  }
  if (!free.claims) return pass(`${holds}. It takes no claims: its guardians, who are accepted here, pay at will.`);
  return unclaimable ? lacking(`${holds}. ${unclaimable}`) : pass(`${holds}.`);
}
