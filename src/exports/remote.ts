// For a process that must hold no key and no store. Nothing here loads a database or a native module.
export type { CallOptions, Dispatch, Guard, Outcome, Release, Session, SessionStart } from '../core/call/api.js';
export { Failure, InputError, NotDispatched, Paused, Refusal } from '../core/operation/errors.js';
export { ExactNumber, type Json, type JsonObject } from '../core/operation/json.js';
export type { CallRequest, Operation } from '../core/operation/operation.js';
export type { Code, Decision, Verdict } from '../core/operation/verdict.js';
export { openRemoteGuard as openGuard, type RemoteGuardOptions } from '../doors/remote/index.js';
