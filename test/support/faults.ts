import { Failure } from '../../src/core/operation/errors.js';
import type { Store } from '../../src/core/store/store.js';

export type Fault = 'lost' | 'landed but reported failed' | 'killed before it lands' | 'killed after it lands';

export const faults: Fault[] = [
  'lost',
  'landed but reported failed',
  'killed before it lands',
  'killed after it lands',
];

/** Breaks the store's nth write from now on, counting from 0. `writes` says how many were seen. */
export function breakWrite(store: Store, nth: number, fault: Fault) {
  const seen = { writes: 0 };
  const fail = () => {
    if (fault.startsWith('killed')) process.kill(process.pid, 'SIGKILL');
    throw new Failure('store_unavailable', 'The write was broken on purpose.');
  };
  const before = fault === 'lost' || fault === 'killed before it lands';
  for (const method of ['commit', 'replace'] as const) {
    const real: any = store[method].bind(store);
    store[method] = async (log: string, prepare: any, brief?: boolean) => {
      let broken = false;
      await real(
        log,
        async (reader) => {
          const changes = await prepare(reader);
          broken = changes !== undefined && seen.writes++ === nth;
          if (!broken || !before) return changes;
          if (method === 'commit') fail();
          return (async function* () {
            yield* changes;
            fail();
          })();
        },
        brief,
      );
      if (broken) fail();
    };
  }
  return seen;
}
