import {
  askedTable,
  type Draft,
  noteUnmasked,
  pendingKey,
  pendingTable,
  readRequest,
  requestTable,
  writeRequest,
} from '../../core/index.js';
import { hashedKey } from '../../core/pure.js';

/** Removes a request. A rejection or a lasting grant that still stands is kept without its values, so that it holds. */
export async function eraseRequest(draft: Draft, id: string): Promise<void> {
  const request = await readRequest(draft, id);
  if (!request) return;
  const { status, grant, rejection, expires } = request;
  const isRefused = status === 'rejected' && draft.now < Date.parse(rejection?.until ?? expires);
  if (isRefused || (status === 'approved' && grant?.subject.covers)) {
    const operation = { tool: request.operation.tool, args: {}, context: {} };
    const bare = { operation, reason: '', note: undefined, grounds: undefined, spends: undefined, masked: true };
    const refusal = rejection && { rejection: { ...rejection, reason: '' }, grant: undefined };
    writeRequest(draft, { ...request, ...bare, ...refusal });
    return;
  }
  noteUnmasked(draft, id);
  draft.delete(requestTable, id);
  draft.delete(pendingTable, pendingKey(request));
  draft.delete(askedTable, hashedKey(request.line ?? request.mandate, request.requester, request.digest));
}
