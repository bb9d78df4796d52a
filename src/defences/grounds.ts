import type { Ground } from '../core/operation/index.js';
import { endpointOf } from '../core/pure.js';

/** The host of a web address as a grant names it, if the address spells that out. */
export function hostGrounds(url: string, onlyReads: boolean): Ground[] | undefined {
  const endpoint = /^(https?:\/\/)?[\w.:[\]-]+([/?#]|$)/i.test(url) ? endpointOf(url) : undefined;
  if (!endpoint) return undefined;
  const name = /^(80|443)$/.test(endpoint.port) ? endpoint.host : `${endpoint.host}:${endpoint.port}`;
  return [{ kind: 'host', name, effect: onlyReads ? 'look' : 'unknown' }];
}

/** The grounds of several questions that are asked as one: all of them, or none. */
export const allGrounds = (each: readonly (readonly Ground[] | undefined)[]): Ground[] | undefined =>
  each.every((grounds) => grounds !== undefined) ? each.flat() : undefined;
