// What a signed approval must say.
import { timestamp } from '../keys/statement.js';
import { commit } from '../receipts/receipt.js';
import type { ApprovalRequest, ApprovalSubject } from './request.js';

export type Named = Pick<ApprovalRequest, 'id' | 'mandate' | 'digest' | 'salt' | 'requester'>;

export function approvalSubject({ id, digest, salt, requester }: Named, now: number, uses: number): ApprovalSubject {
  return { request: id, operation: commit(salt, digest), requester: commit(salt, requester), at: timestamp(now), uses };
}
