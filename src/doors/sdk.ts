import type { Guard } from '../core/pure.js';
import { type LocalGuardOptions, openLocalGuard } from '../services/guard.js';

export interface GuardOptions extends LocalGuardOptions {
  /** The address of a `mandate serve` and a credential for it, to use in place of a home. */
  readonly url?: string;
  readonly token?: string;
}

/** Rejects when there is no such mandate. With any other fault it opens, and denies each call with the cause. */
export async function openGuard(options: GuardOptions): Promise<Guard> {
  // An address read from an unset variable must not quietly select a local store.
  if ('url' in options || 'token' in options) return (await import('./remote/index.js')).openRemoteGuard(options);
  return openLocalGuard(options);
}
