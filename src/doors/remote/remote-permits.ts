import { Failure, Refusal, type Verdict } from '../../core/operation/index.js';
import { type SessionStart, verdictFor } from '../../core/pure.js';
import type { PermitDesk, PermitTerms } from '../../services/counterparty/permits.js';
import type { Connection } from './connection.js';
import { RemoteSession } from './session.js';

const longestHold = 20_000;

/** Whether asking again could give another answer before the deadline. */
async function decided(api: Connection, approval: string, deadline: number, { signal }: PermitTerms): Promise<boolean> {
  for (let left = deadline - performance.now(); left > 0; left = deadline - performance.now()) {
    const query = { wait_ms: Math.ceil(Math.min(left, longestHold)) };
    const path = `/approvals/${encodeURIComponent(approval)}/status`;
    if ((await api.get<{ try_again: boolean }>(path, query, signal)).try_again) return true;
  }
  return false;
}

/** Permits from `mandate serve`, so that the agent's machine holds no key but the agent's own. */
export function remotePermitDesk(api: Connection, start: SessionStart = {}): PermitDesk {
  const opened = new RemoteSession(api, start);
  const session = { id: opened.id, requester: start.requester };
  const obtain: PermitDesk = async (wanted, terms = {}) => {
    const deadline = performance.now() + (terms.wait ?? 0);
    await opened.open();
    for (let { approval } = terms; ; ) {
      terms.signal?.throwIfAborted();
      const body = { ...wanted, session, approval, lifetime_ms: terms.lifetime };
      const { permit, verdict } = await api.post<{ permit?: string; verdict?: Verdict }>('/permits', body);
      if (typeof permit === 'string') return permit;
      if (!verdict) throw new Failure('server_unreachable', 'The answer holds no permit and no verdict.');
      if (verdict.decision !== 'ask' || verdict.approval === undefined) throw new Refusal(verdict);
      if (verdict.approval !== approval) terms.onPending?.(verdict);
      approval = verdict.approval;
      if (!(await decided(api, approval, deadline, terms))) throw new Refusal(verdict);
    }
  };
  return (wanted, terms) =>
    obtain(wanted, terms).catch((error: unknown) => {
      throw new Refusal(
        verdictFor(terms?.signal?.aborted ? new Failure('cancelled', 'The call was cancelled.') : error),
      );
    });
}
