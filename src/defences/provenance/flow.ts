import type { Trait } from '../../core/pure.js';

/**
 * What a defence has worked out about one call, such as a parsed shell command. Its `observe` returns it as
 * `context: { flow }`. It adds to the mandate's label for the tool and takes nothing away.
 */
export type Flow = {
  readonly traits?: readonly Trait[];
  /** URLs, hosts and remotes that the call reaches, but for those that the mandate itself vouches for. */
  readonly destinations?: readonly string[];
  /** Set when the call sends nothing but those addresses. `alone` when its result is their answer and nothing else. */
  readonly fetches?: 'alone' | 'among-others';
  /** Real, absolute paths of files or folders. */
  readonly reads?: readonly string[];
  readonly writes?: readonly string[];
};
