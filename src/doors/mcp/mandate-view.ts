import { type Chain, chainOf, readRequest, stoppage } from '../../core/index.js';
import { limit } from '../../core/operation/index.js';
import { type Mandate, table } from '../../core/pure.js';
import type { LocalGuard } from '../../services/guard.js';
import type { Home } from '../../services/home/open.js';
import type { MandateView } from './gateway.js';

const lookEvery = 2000;

/** Oldest first. A task that is not here is refused, so losing this record loosens nothing. */
type KeptTasks = readonly (readonly [key: string, receipt: number])[];

const taskTable = table<KeptTasks>({ name: 'mcp_tasks', retention: 'until newer tasks take its place' });

function mayAsk({ scope, provenance = 'off' }: Mandate): boolean {
  return scope.otherwise === 'ask' || provenance !== 'off' || scope.allow_calls.some((rule) => rule.approval);
}

/** Looks for a reissue until `signal` ends that. */
export async function viewMandate(home: Home, guard: LocalGuard, signal: AbortSignal): Promise<MandateView> {
  const name = guard.mandate;
  const journal = home.journal(name);
  const chain = (): Promise<Chain> => journal.read((view) => chainOf(view, name));
  // A broken store is reported by the next call, with its cause.
  const version = (): Promise<string | undefined> =>
    chain().then(
      (all) => all.map(({ id }) => id).join(),
      () => undefined,
    );

  const listeners = new Set<() => void>();
  let seen = await version();
  const timer = setInterval(async () => {
    const current = (await version()) ?? seen;
    if (current !== seen) for (const listener of listeners) listener();
    seen = current;
  }, lookEvery).unref();
  signal.addEventListener('abort', () => clearInterval(timer));

  return {
    mayAsk: async () => (await chain()).some(mayAsk),
    async operationOf(approval) {
      const request = await journal.read((view) => readRequest(view, approval));
      return request?.name === name ? request.operation : undefined;
    },
    isStopped: () => journal.read(async (view) => stoppage(view, await chainOf(view, name)) !== undefined),
    keepTask: (key, receipt) =>
      journal.write(async (draft) => {
        const earlier = (await draft.get(taskTable, name)) ?? [];
        draft.put(taskTable, name, [...earlier, [key, receipt] as const].slice(-limit('mcp_tasks')));
      }),
    async receiptOfTask(key) {
      const kept = await journal.read((view) => view.get(taskTable, name));
      return kept?.findLast(([each]) => each === key)?.[1];
    },
    readAgain: (id, receipt, outcome) => guard.session({ id }).readAgain(receipt, outcome),
    onReissue(listener) {
      listeners.add(listener);
      return () => void listeners.delete(listener);
    },
  };
}
