import { chainOf, type GuardState, LocalSession } from '../core/index.js';
import { Failure } from '../core/operation/index.js';
import { compile, type Guard, type SessionStart } from '../core/pure.js';
import { defencesOf } from '../defences/index.js';
import { type Home, openHome } from './home/open.js';
import { misspelledRestrictions } from './issuing/gaps/meant.js';
import { notify, watcher } from './notices/notify.js';
import { observation } from './observation/defence.js';
import { isDue } from './retention/schedule.js';
import { lostWork } from './snapshots/defence.js';

export interface LocalGuardOptions {
  /** The name of an issued mandate. */
  readonly mandate: string;
  /** A folder, or a home that is open already and stays open. Default: `MANDATE_HOME`. */
  readonly home?: string | Home;
}

export interface LocalGuard extends Guard {
  session(start?: SessionStart): LocalSession;
}

const sweepInterval = 3_600_000;

/** Hands the core its defences, and the work that follows a decision. */
export function guardState(home: Home, name: string, defences = defencesOf()): GuardState {
  let swept = -Infinity;
  const watch = watcher(home, name);
  const decided: GuardState['decided'] = ([root], notices) => {
    for (const notice of notices) home.background(notify(home, notice));
    watch();
    const interval = Math.min(sweepInterval, root.retain ?? Infinity);
    if (Math.abs(home.clock() - swept) < interval) return;
    if (root.retain === undefined && home.clock() - Date.parse(root.issued_at) < interval) return;
    swept = home.clock();
    // Each hook is a new process, so the store says whether it is time.
    const due = home.journal(name).read((view) => isDue(view, 'swept', interval));
    home.background(due.then(async (is) => is && (await import('./retention/sweep.js')).sweep(home, root, interval)));
  };
  const judging = [...defences, misspelledRestrictions];
  return { home, name, defences: [...judging, lostWork, observation(judging)], decided };
}

/** Rejects when there is no such mandate. With any other fault it opens, and denies each call with the cause. */
export async function openLocalGuard(options: LocalGuardOptions, defences = defencesOf()): Promise<LocalGuard> {
  const { mandate: name, home: given } = options;
  const home = typeof given === 'object' ? given : await openHome({ path: given });
  const close = (): Promise<void> => (home === given ? home.journal(name).idle() : home.close());
  const readChain = (): ReturnType<typeof chainOf> => home.journal(name).read((view) => chainOf(view, name));
  const state = guardState(home, name, defences);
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
