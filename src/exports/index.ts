export { findApproval } from '../core/index.js';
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
export type { CallOptions, Dispatch, Guard, Outcome, Release, Session, SessionStart, Signer } from '../core/pure.js';
export { fence } from '../defences/provenance/fence.js';
export type { PlanStep } from '../defences/provenance/plan-tool.js';
export { commitPlan } from '../doors/plan.js';
export { openPermitFetch, type PermitFetch, type PermitFetchOptions } from '../doors/remote/permit-fetch.js';
export { type GuardOptions, openGuard } from '../doors/sdk.js';
export { listApprovals, listGiven, viewOf } from '../services/approvals/inbox.js';
export { approve, grant, reject } from '../services/approvals/sign.js';
export { type DidWebOptions, didWeb } from '../services/counterparty/did-web.js';
export { folderReplays } from '../services/counterparty/folder-replays.js';
export { type PresentOptions, present } from '../services/counterparty/present.js';
export { exportLines, exportReceipts } from '../services/export.js';
export { castVote, renew } from '../services/guardians/library.js';
export { type Home, type HomeOptions, openHome } from '../services/home/open.js';
export { delegate } from '../services/issuing/delegate.js';
export { issueMandate } from '../services/issuing/issue.js';
export { type MandateStatus, statusOf } from '../services/status/status.js';
