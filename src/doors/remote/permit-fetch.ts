import { mandateOf } from '../../core/index.js';
import { messageOf, visible } from '../../core/operation/index.js';
import type { Did, SessionStart, SignedMandate, Signer } from '../../core/pure.js';
import type { Recorded } from '../../services/counterparty/answers.js';
import type { PermitDesk, PermitTerms } from '../../services/counterparty/permits.js';
import { agentSigner } from '../../services/counterparty/present.js';
import { type Home, openHome } from '../../services/home/open.js';
import type { Answer } from '../../verify/permits/answer.js';
import type { Buyer } from '../../verify/permits/fetch.js';
import { openGuard } from '../sdk.js';
import { connect } from './connection.js';
import { remotePermitDesk } from './remote-permits.js';

export interface PermitFetchOptions
  extends Pick<Buyer, 'audience' | 'routes' | 'claimant' | 'fetch'>,
    Pick<PermitTerms, 'lifetime' | 'wait' | 'onPending'> {
  readonly mandate: string;
  /** A folder, or a home that is open already and stays open. Default: `MANDATE_HOME`. */
  readonly home?: string | Home;
  /** A `mandate serve` to ask for permits. The home then needs only the agent's key. */
  readonly url?: string;
  /** Default: `MANDATE_TOKEN`. */
  readonly token?: string;
  /** Give the `id` of the agent's own session, so that what it has read there is held against its payments. */
  readonly session?: SessionStart;
  /** The agent's key, when the home does not hold it. */
  readonly agent?: Signer;
}

export interface PermitFetch {
  /** Takes a path or a URL of the audience. It rejects with a `Refusal`, and sends nothing, unless the guard releases it. */
  readonly fetch: typeof fetch;
  /** Takes the seller's signed refund, and gives that payment back to the budgets, once. */
  refund(statement: unknown): Promise<Recorded>;
  close(): Promise<void>;
}

interface Guarded {
  readonly desk: PermitDesk;
  readonly agent: Did;
  answered(answer: Answer): Promise<unknown>;
  refunded(refund: unknown): Promise<Recorded>;
}

async function guardFor(home: Home, options: PermitFetchOptions): Promise<Guarded> {
  const { mandate, url = process.env.MANDATE_URL ?? '', token = process.env.MANDATE_TOKEN, session } = options;
  // As in `openGuard`: an address read from an unset variable must not quietly select a local store.
  if (!('url' in options || 'token' in options)) {
    const { openPermitDesk } = await import('../../services/counterparty/permits.js');
    const { recordAnswer, recordRefund } = await import('../../services/counterparty/answers.js');
    return {
      desk: openPermitDesk(home, await openGuard({ mandate, home }), session),
      agent: (await mandateOf(home, mandate)).agent,
      answered: (answer) => recordAnswer(home, mandate, answer),
      refunded: (refund) => recordRefund(home, mandate, refund),
    };
  }
  const api = connect({ mandate, url, token });
  const { chain } = await api.get<{ chain: SignedMandate[] }>('/chain');
  return {
    desk: remotePermitDesk(api, session),
    agent: chain.at(-1)?.subject.agent ?? '',
    answered: (answer) => api.post('/permits/answers', answer),
    refunded: (refund) => api.post('/permits/refunds', { refund }),
  };
}

/** The request has run, so its caller must get the response. The payment just stays charged. */
function warnUnrecorded(error: unknown): void {
  process.stderr.write(`mandate: the seller's answer was not recorded: ${visible(messageOf(error))}\n`);
}

/** The agent's way to a seller that demands permits. */
export async function openPermitFetch(options: PermitFetchOptions): Promise<PermitFetch> {
  const { mandate, home: given, lifetime, wait, onPending } = options;
  const { fetchWithPermits } = await import('../../verify/permits/fetch.js');
  const home = typeof given === 'object' ? given : await openHome({ path: given });
  const close = (): Promise<void> => (home === given ? home.journal(mandate).idle() : home.close());
  try {
    const guard = await guardFor(home, options);
    const agent = await agentSigner(home, mandate, guard.agent, options.agent);
    const permit: Buyer['permit'] = (wanted, signal) => guard.desk(wanted, { lifetime, wait, onPending, signal });
    const answered: Buyer['answered'] = (answer) => guard.answered(answer).catch(warnUnrecorded);
    const fetch = fetchWithPermits({ ...options, agent, permit, answered, clock: home.clock });
    return { fetch, refund: guard.refunded, close };
  } catch (error) {
    await close();
    throw error;
  }
}
