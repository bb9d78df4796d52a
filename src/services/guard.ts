import type { Guard } from '../core/call/api.js';
import { type GuardState, LocalSession } from '../core/call/session.js';
import { type Home, openHome } from '../core/journal/home.js';
import { Failure } from '../core/operation/errors.js';
import { compile } from '../core/policy/decide.js';
import { chainOf } from '../core/standing/chain.js';

export interface GuardOptions {
  /** The name of an issued mandate. */
  readonly mandate: string;
  /** A folder, or a home that is open already and stays open. Default: `MANDATE_HOME`. */
  readonly home?: string | Home;
  /** The address of a `mandate serve` and a credential for it, to use in place of a home. */
  readonly url?: string;
  readonly token?: string;
}

/** Rejects when there is no such mandate. With any other fault it opens, and denies each call with the cause. */
export async function openGuard(options: GuardOptions): Promise<Guard> {
  // An address read from an unset variable must not quietly select a local store.
  if ('url' in options || 'token' in options)
    return (await import('../doors/remote/index.js')).openRemoteGuard(options);
  const { mandate: name, home: given } = options;
  const home = typeof given === 'object' ? given : await openHome({ path: given });
  const close = (): Promise<void> => (home === given ? home.journal(name).idle() : home.close());
  const readChain = (): ReturnType<typeof chainOf> => home.journal(name).read((view) => chainOf(view, name));
  const state: GuardState = { home, name };
  try {
    state.chain = await readChain();
  } catch (error) {
    if (!(error instanceof Failure) || error.code === 'no_mandate') {
      await close();
      throw error;
    }
  }
  return {
    mandate: name,
    session: (start = {}) => new LocalSession(state, start),
    async toolsInScope(tools, server) {
      const chain = await readChain();
      return tools.filter((tool) => chain.every((mandate) => compile(mandate).inScope(tool, server)));
    },
    close,
  };
}
