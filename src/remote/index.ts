// For a process that must hold no key and no store. Nothing here loads a database or a native module.
export type { CallOptions, Dispatch, Guard, Outcome, Release, Session, SessionStart } from '../guard/api.js';
export { openRemoteGuard as openGuard, type RemoteGuardOptions } from '../guard/remote/index.js';
export { Failure, InputError, NotDispatched, Paused, Refusal } from '../operation/errors.js';
export { ExactNumber, type Json, type JsonObject } from '../operation/json.js';
export type { CallRequest, Operation } from '../operation/operation.js';
export type { Code, Decision, Verdict } from '../operation/verdict.js';
