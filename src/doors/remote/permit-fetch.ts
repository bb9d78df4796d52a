import type { SessionStart } from '../../core/call/api.js';
import { type Home, openHome } from '../../core/journal/home.js';
import type { Did } from '../../core/keys/did.js';
import type { Signer } from '../../core/keys/signer.js';
import type { SignedMandate } from '../../core/mandate/mandate.js';
import { mandateOf } from '../../core/standing/chain.js';
import type { PermitDesk, PermitTerms } from '../../services/counterparty/permits.js';
import { agentSigner } from '../../services/counterparty/present.js';
import type { Buyer } from '../../verify/permits/fetch.js';
import { openGuard } from '../sdk.js';
import { connect } from './connection.js';
import { remotePermitDesk } from './remote-permits.js';

export interface PermitFetchOptions
  extends Pick<Buyer, 'audience' | 'routes' | 'fetch'>,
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
  close(): Promise<void>;
}

async function deskFor(home: Home, options: PermitFetchOptions): Promise<{ desk: PermitDesk; agent: Did }> {
  const { mandate, url = process.env.MANDATE_URL ?? '', token = process.env.MANDATE_TOKEN, session } = options;
  // As in `openGuard`: an address read from an unset variable must not quietly select a local store.
  if (!('url' in options || 'token' in options)) {
    const { openPermitDesk } = await import('../../services/counterparty/permits.js');
    const desk = openPermitDesk(home, await openGuard({ mandate, home }), session);
    return { desk, agent: (await mandateOf(home, mandate)).agent };
  }
  const api = connect({ mandate, url, token });
  const { chain } = await api.get<{ chain: SignedMandate[] }>('/chain');
  return { desk: remotePermitDesk(api, session), agent: chain.at(-1)?.subject.agent ?? '' };
}

/** The agent's way to a seller that demands permits. */
export async function openPermitFetch(options: PermitFetchOptions): Promise<PermitFetch> {
  const { mandate, home: given, lifetime, wait, onPending } = options;
  const { fetchWithPermits } = await import('../../verify/permits/fetch.js');
  const home = typeof given === 'object' ? given : await openHome({ path: given });
  const close = (): Promise<void> => (home === given ? home.journal(mandate).idle() : home.close());
  try {
    const { desk, agent: did } = await deskFor(home, options);
    const agent = await agentSigner(home, mandate, did, options.agent);
    const permit: Buyer['permit'] = (wanted, signal) => desk(wanted, { lifetime, wait, onPending, signal });
    return { fetch: fetchWithPermits({ ...options, agent, permit, clock: home.clock }), close };
  } catch (error) {
    await close();
    throw error;
  }
}
