import type { Home } from '../../services/home/open.js';

/** Asks the store and the notary's key. Probes that overlap share one question, so a hung store piles up nothing. */
export function readiness(home: Home): () => Promise<boolean> {
  let asking: Promise<boolean> | undefined;
  async function ask(): Promise<boolean> {
    try {
      // No mandate has this name. Reading one row costs the same however many there are.
      await home.store.reader('-').head();
      await home.keys.signer('notary');
      return true;
    } catch {
      return false;
    }
  }
  return () => {
    asking ??= ask().finally(() => {
      asking = undefined;
    });
    return asking;
  };
}
