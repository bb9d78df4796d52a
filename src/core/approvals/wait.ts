import { setTimeout as sleep } from 'node:timers/promises';
import type { Journal } from '../journal/journal.js';
import { chainOf, stoppage } from '../standing/chain.js';
import { readRequest } from './records.js';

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
  while (performance.now() < deadline) {
    await sleep(Math.min(pollInterval, deadline - performance.now()), undefined, { signal }).catch(() => undefined);
    if (signal?.aborted) return true;
    const decided = await journal.read(async (view) => {
      const request = await readRequest(view, id);
      if (request?.status !== 'pending') return true;
      // A lapsed lease may be renewed before the person answers.
      return (stoppage(view, await chainOf(view, request.name))?.code ?? 'suspended') !== 'suspended';
    });
    if (decided) return true;
  }
  return false;
}
