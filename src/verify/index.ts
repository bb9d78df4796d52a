export {
  parseCheckpoint,
  type Receipt,
  type Signer,
  signerFromSeed,
  verifyCheckpoint,
  verifyConsistency,
  verifyInclusion,
} from '../core/pure.js';
export type { Attestation, AttesterRole } from './attestation.js';
export type { ChainReader, ChainRecord } from './chain-reader.js';
export { cosignedAt } from './cosignature.js';
export type { Demands } from './demands.js';
export type { DomainLookup } from './domain.js';
export { type ExportOptions, type ExportReport, verifyExport } from './export.js';
export { type Fork, verifyFork } from './growth.js';
export { type History, type HistoryOptions, type HistoryReport, summarizeHistory } from './history.js';
export type { PermitOptions, Permitted } from './permits/check.js';
export { type EvidenceOptions, type PermitEvidence, type PermitReport, verifyPermit } from './permits/evidence-file.js';
export { expressPermits, honoPermits, requirePermit } from './permits/middleware.js';
export { signRefund } from './permits/refund.js';
export type { RouteInput, Routes } from './permits/routes.js';
export type { Presentation } from './presentation.js';
export { type ReceiptChecks, type ReceiptReport, verifyReceipt } from './receipt.js';
export { memoryReplays, type ReplayStore, redisReplays, type Use } from './replays.js';
export type { AgentProfile, Check, CheckName, MandateReport } from './report.js';
export { type VerifyOptions, verifyMandate } from './verify-mandate.js';
