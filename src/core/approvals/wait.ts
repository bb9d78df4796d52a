import { setTimeout as sleep } from 'node:timers/promises';
import type { Journal } from '../journal/journal.js';
import { chainOf, stoppage } from '../standing/chain.js';
import { requestTable, statusOf } from './records.js';
import type { ApprovalRequest } from './request.js';

const pollInterval = 100;

/**
 * Waits until trying the call again would give another answer: it was decided, expired or cancelled, or the mandate
 * stopped. False when the deadline, on the monotonic clock, comes first.
 */
export async function awaitDecision(
  journal: Journal,
  id: string,
  deadline: number,
  signal?: AbortSignal,
): Promise<boolean> {
  let seen: { size: number; request?: Omit<ApprovalRequest, 'operation'> } | undefined;
  while (performance.now() < deadline) {
    await sleep(Math.min(pollInterval, deadline - performance.now()), undefined, { signal }).catch(() => undefined);
    if (signal?.aborted) return true;
    const decided = await journal.read(async (view) => {
      // A request can be large, and no decision on it comes without a receipt.
      if (seen?.size !== view.size) seen = { size: view.size, request: await view.get(requestTable, id) };
      const { request } = seen;
      if (!request || statusOf(view, request) !== 'pending') return true;
      // A lapsed lease may be renewed before the person answers.
      return (stoppage(view, await chainOf(view, request.name))?.code ?? 'suspended') !== 'suspended';
    });
    if (decided) return true;
  }
  return false;
}
