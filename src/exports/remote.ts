// For a process that must hold no key and no store. Nothing here loads a database or a native module.

export {
  type CallRequest,
  type Code,
  type Decision,
  ExactNumber,
  Failure,
  InputError,
  type Json,
  type JsonObject,
  NotDispatched,
  type Operation,
  Paused,
  Refusal,
  type Verdict,
} from '../core/operation/index.js';
export type { CallOptions, Dispatch, Guard, Outcome, Release, Session, SessionStart } from '../core/pure.js';
export { openRemoteGuard as openGuard, type RemoteGuardOptions } from '../doors/remote/index.js';
