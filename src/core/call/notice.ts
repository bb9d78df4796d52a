import type { ApprovalRequest } from '../approvals/request.js';

/** Something that people should be told of, once its commit is durable. */
export type Notice =
  | { readonly event: 'approval_requested'; readonly mandate: string; readonly request: ApprovalRequest }
  | {
      readonly event: 'frozen';
      readonly mandate: string;
      readonly reason: string;
      readonly receipt: number;
      readonly oneUser?: true;
    };
