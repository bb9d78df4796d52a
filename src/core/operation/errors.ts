import type { Code, Verdict } from './verdict.js';

/** Bad usage or input. The message says what to change. The command line exits with 2. */
export class InputError extends Error {
  override readonly name = 'InputError';
}

/** A check that failed, or a part of ours that is broken. The command line exits with 1; a call is denied. */
export class Failure extends Error {
  override readonly name = 'Failure';

  constructor(
    readonly code: Code,
    message: string,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}

/** The guard did not release the operation. `verdict` says why, and names the approval when one is pending. */
export class Refusal extends Error {
  override readonly name = 'Refusal';

  constructor(readonly verdict: Verdict) {
    super(verdict.reason);
  }
}

/** Thrown by a dispatch function that can prove the operation never left. Only this gives the money back. */
export class NotDispatched extends Error {
  override readonly name = 'NotDispatched';
}

/** Thrown by a dispatch function whose tool has stopped to wait, and will be entered again with the same `callId`. */
export class Paused extends Error {
  override readonly name = 'Paused';
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
