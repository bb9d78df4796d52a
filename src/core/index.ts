// What the core offers that needs a home: sessions, the journal and the stores.

export {
  appointing,
  approverSigners,
  digestEnrolment,
  groupsNow,
  guardianSigners,
  isEnrolled,
} from './approvals/admitted.js';
export { approversFor, countSigners } from './approvals/approvers.js';
export {
  askedTable,
  type Brief,
  endAllowances,
  findApproval,
  isUnder,
  lineOf,
  maskLapsed,
  noteUnmasked,
  pendingKey,
  pendingRows,
  pendingTable,
  readRequest,
  releasedTable,
  requestTable,
  setAllowance,
  statusOf,
  storedCall,
  unknownApproval,
  usable,
  writeRequest,
} from './approvals/records.js';
export { awaitDecision } from './approvals/wait.js';
export { reserve } from './call/admit.js';
export { type Amendment, amend } from './call/amend.js';
export { countAttempt, decideExit, type Exit } from './call/beside.js';
export {
  type Defence,
  type Ending,
  type Erasing,
  type Observed,
  type Opening,
  type Outside,
  type Scope,
  type SettledCall,
  Stale,
  type Steps,
} from './call/defence.js';
export { activeSessions, forget, lives } from './call/entries.js';
export { handOvers } from './call/hand-over.js';
export { judge, withObjections } from './call/judge.js';
export {
  accountNamed,
  accountOf,
  book,
  chargesOf,
  credits,
  type Debit,
  hasLapsed,
  lapses,
  ledger,
  noteCharges,
  noteLapse,
  type Payment,
  refund,
  usedSince,
  usedUnder,
  wasRefunded,
} from './call/ledger.js';
export type { Notice } from './call/notice.js';
export { closeCall, findOpenCall, listOpenCalls, openCalls } from './call/open-calls.js';
export { realLocations, realPath } from './call/paths.js';
export { locate, resolveCall, snapshotRequest } from './call/resolve.js';
export { type GuardState, LocalSession } from './call/session.js';
export { screen } from './call/settle.js';
export { defencesFor, inTime, observe, record } from './call/steps.js';
export { openHead, readSubtrees, type SealedHead, sealHead } from './journal/head.js';
export type { Home } from './journal/home.js';
export { Journal, noMandate } from './journal/journal.js';
export { Seal, tampered, unchecked } from './journal/seal.js';
export { openDetail, Snapshot, type Source } from './journal/snapshot.js';
export type { Allowance, Membership, PasskeyEntry, Standing } from './journal/state.js';
export { digestOf, indexPages } from './journal/table-index.js';
export { Transaction } from './journal/transaction.js';
export type { Draft, View } from './journal/view.js';
export {
  agentsOf,
  type Chain,
  chainOf,
  clockTolerance,
  leafOf,
  mandateById,
  mandateFiles,
  mandateOf,
  signedMandates,
  standingOf,
  stoppage,
  updateStanding,
} from './standing/chain.js';
export { type Lease, leaseTable, newLease, recordLease, renew, submitLease } from './standing/lease.js';
export { changeUser, userKey, userMemory, userPaths, users } from './standing/users.js';
export {
  castVote,
  changeState,
  type Motion,
  type StateAction,
  submitVote,
  type Tally,
  tally,
} from './standing/votes.js';
export { openPostgres, sqliteFileIn } from './store/open.js';
export { sharedTables } from './store/shared-values.js';
export { SqliteStore } from './store/sqlite.js';
export { failedWith } from './store/sqlite-schema.js';
export type { Changes, LogReader, Servers, Store, StoredEntry, StoredHead, StoredRecord } from './store/store.js';
