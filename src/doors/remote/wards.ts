import { mandateOf, submitLease } from '../../core/index.js';
import { type Did, rootName } from '../../core/pure.js';
import type { Ward } from '../../services/guardians/guardian.js';
import { observe } from '../../services/guardians/observe.js';
import type { Home } from '../../services/home/open.js';
import { connect, type RemoteOptions } from './connection.js';

/** A mandate in this home's own store. */
export async function localWard(home: Home, name: string, principals?: readonly Did[]): Promise<Ward> {
  await mandateOf(home, name);
  return {
    name,
    principals: principals ?? [(await mandateOf(home, rootName(name))).principal],
    observe: (since) => observe(home, name, since),
    submit: (lease) => submitLease(home, name, lease),
  };
}

/** A mandate behind `mandate serve`. Nothing that the server says counts unless it leads back to these principals. */
export function remoteWard(options: RemoteOptions, principals: readonly Did[]): Ward {
  const server = connect(options);
  return {
    name: options.mandate,
    principals,
    observe: (since) => server.get('/head', { since }),
    submit: (lease) => server.post('/leases', lease),
  };
}
