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

/** Removes a request. A rejection that still stands is kept without its values, so that the call stays refused. */
export async function eraseRequest(draft: Draft, id: string): Promise<void> {
  const request = await readRequest(draft, id);
  if (!request) return;
  if (request.status === 'rejected' && draft.now < Date.parse(request.expires)) {
    const operation = { tool: request.operation.tool, args: {}, context: {} };
    const rejection = { by: request.rejection?.by ?? '', reason: '' };
    writeRequest(draft, {
      ...request,
      operation,
      rejection,
      reason: '',
      note: undefined,
      spends: undefined,
      masked: true,
    });
    return;
  }
  noteUnmasked(draft, id);
  draft.delete(requestTable, id);
  draft.delete(pendingTable, pendingKey(request));
  draft.delete(askedTable, hashedKey(request.mandate, request.requester, request.digest));
}
