// Carries a renewal, freeze, thaw or revocation to the account.
import { isAddressEqual, type LocalAccount, parseEventLogs, type TransactionReceipt, zeroHash } from 'viem';
import { standingOf } from '../../core/index.js';
import { Failure, messageOf } from '../../core/operation/index.js';
import { type Signature, type Signer, timestamp, type VerifiedMandate } from '../../core/pure.js';
import { type AccountReport, type GuardianAction, isStopped, notDone, type Sighting } from '../guardians/account.js';
import type { Home } from '../home/open.js';
import { guardiansOf } from './account/address.js';
import { stateRefusal } from './account/refusals.js';
import { signBallot, submitBallots } from './ballots.js';
import { keyAmong, keyFor } from './keys.js';
import { type Endpoints, explain, explained } from './network.js';
import { readStanding } from './reader.js';
import { noteSighting, requireCaughtUp, sight, sightForStop } from './sighting.js';
import { motionOf, readBallots } from './signed-votes.js';
import { act, isModule, requireDeployed, senderKey, type Wallet, walletOf } from './wallet.js';

export { ballotRequest, signRequest } from './signed-votes.js';

export interface Tally {
  readonly votes: number;
  readonly quorum: number;
}

export interface Move {
  readonly action: GuardianAction;
  /** Signed before, by any of the guardians. */
  readonly ballots?: readonly Signature[];
  /** A guardian who is here, and so can sign for the account as it is now. */
  readonly guardian?: { readonly signer?: Signer };
  /** Whether this home holds the guard, and so its receipts. */
  readonly atGuard?: boolean;
  /** Whether the mandate is only a server's word. */
  readonly isHearsay?: boolean;
  readonly byPasskey?: boolean;
}

const voteLife = 24 * 3_600_000;
const mostTries = 3;
const urgently = { overtakes: true };

function tallyOf({ account, mandate }: Wallet, { logs }: TransactionReceipt): Tally {
  const [vote] = parseEventLogs({ abi: account.abi, eventName: 'Voted', logs });
  return { votes: Number(vote?.args.votes ?? 0), quorum: mandate.guardians.quorum };
}

export async function soundBallots(mandate: VerifiedMandate, action: GuardianAction, entries: readonly Signature[]) {
  return (await readBallots(mandate, action, entries)).map(({ entry }) => entry);
}

export const votesOnChain = async (mandate: VerifiedMandate, signer?: Signer): Promise<boolean> =>
  (await keyAmong(guardiansOf(mandate), signer)) !== undefined;

/** The first of this home's keys that can vote on the account. None is needed when `MANDATE_EVM_KEY` can. */
export async function guardianIn(home: Home, mandate: VerifiedMandate): Promise<Signer | undefined> {
  if (await votesOnChain(mandate)) return undefined;
  for (const { name } of await home.keys.list()) {
    const signer = await home.keys.signer(name);
    if (await votesOnChain(mandate, signer)) return signer;
  }
  return undefined;
}

/** Release 1 takes a vote only from its guardian's own key, which needs gas. */
function voteDirectly(wallet: Wallet, key: LocalAccount, action: GuardianAction): Promise<TransactionReceipt> {
  if (action === 'unfreeze') return act(wallet, key, 'voteToThaw', [wallet.chain.agent], urgently);
  const name = ({ renew: 'renew', freeze: 'voteToFreeze', revoke: 'voteToRevoke' } as const)[action];
  return act(wallet, key, name, [], urgently);
}

/**
 * A thaw names the session key. An old copy, or a server that shows an old issue, would bring back a key that the
 * principal has replaced because it was stolen. So the key changes only for the issue that follows the account's own.
 */
async function checkThaw(wallet: Wallet, { isHearsay }: Pick<Move, 'isHearsay'>): Promise<void> {
  const { client, account, chain, mandate } = wallet;
  const [agent, { id }] = await Promise.all([
    client.readContract({ ...account, functionName: 'agent' }),
    client.readContract({ ...account, functionName: 'terms' }),
  ]);
  if (isAddressEqual(agent, chain.agent) || (!isHearsay && id === `0x${mandate.predecessor}`)) return;
  const command = `mandate chain ${isModule(wallet) ? 'enable' : 'deploy'} ${mandate.name}`;
  const advice = `Thaw with the latest issue. If this is it, the principal must first run \`${command}\`.`;
  throw new Failure('chain_refused', `Its session key is ${agent}, and this issue would put in another. ${advice}`);
}

/** Undefined when there is no signature that the account would take. */
async function sendVotes(
  wallet: Wallet,
  move: Move,
  { epoch, time }: Sighting,
): Promise<TransactionReceipt | undefined> {
  const { mandate, chain, home } = wallet;
  const { action, ballots = [], guardian } = move;
  const own = guardian && (await keyAmong(guardiansOf(mandate), guardian.signer));
  if (action === 'unfreeze') await checkThaw(wallet, move);
  if (chain.contracts === 1) return own && voteDirectly(wallet, own, action);
  const motion = motionOf(action, mandate.id, epoch, chain.agent);
  // An idle chain's last block is old.
  const now = Math.max(time, home.clock());
  const until = Math.floor((now + ((action === 'renew' && mandate.heartbeat) || voteLife)) / 1000);
  const earlier = (await readBallots(mandate, action, ballots))
    .filter((signed) => (action === 'renew' || signed.epoch === epoch) && signed.ballot.until * 1000 > now)
    .flatMap(({ ballot }) => (ballot.guardian === own?.address ? [] : [ballot]));
  const [first, ...rest] = own ? [await signBallot(mandate, motion, own, until), ...earlier] : earlier;
  return first && submitBallots(wallet, await senderKey(wallet), motion, [first, ...rest], urgently);
}

/** Freezes the account of a guard that is stopped, if the breaker's key is here. Release 1 retires the session key too. */
export async function halt(wallet: Wallet): Promise<TransactionReceipt | undefined> {
  const { home, mandate, chain } = wallet;
  const { status } = await home.journal(mandate.name).read((view) => standingOf(view, mandate.name));
  const breaker = status !== 'active' && (await keyFor(home, 'breaker', [chain.breaker]).catch(() => undefined));
  return breaker ? act(wallet, breaker, chain.contracts === 1 ? 'trip' : 'halt', [zeroHash], urgently) : undefined;
}

async function moveAccount(wallet: Wallet, move: Move): Promise<AccountReport> {
  const { action, atGuard, byPasskey } = move;
  const stops = action === 'freeze' || action === 'revoke';
  const look = stops ? sightForStop : sight;
  let seen = await look(wallet);
  let sent: TransactionReceipt | undefined;
  let problem: unknown;
  const isDone = (): boolean =>
    ({
      renew: sent !== undefined,
      freeze: isStopped(seen.state),
      unfreeze: !isStopped(seen.state),
      revoke: seen.state === 'revoked',
    })[action];
  // A request that failed may have arrived, and someone else may have been quicker, so the account is read again.
  const attempt = async (send: () => Promise<TransactionReceipt | undefined>): Promise<void> => {
    for (let tries = 0; tries < mostTries && !isDone(); tries++) {
      const outcome = await send().then(
        (receipt) => ({ receipt, error: undefined }),
        (error) => ({ receipt: undefined, error: explain(error) }),
      );
      [sent, problem] = [outcome.receipt ?? sent, outcome.error ?? (outcome.receipt ? undefined : problem)];
      seen = await look(wallet, sent);
      if (!outcome.error) return;
    }
  };
  await attempt(() => sendVotes(wallet, move, seen));
  const votes = sent && tallyOf(wallet, sent).votes;
  if (atGuard && stops && !isStopped(seen.state) && (wallet.chain.contracts !== 1 || byPasskey))
    await attempt(async () => (isStopped(seen.state) ? undefined : halt(wallet)));
  if (atGuard) await noteSighting(wallet, seen, { transaction: sent?.transactionHash, thawing: action === 'unfreeze' });
  if (isDone() && !sent) await requireCaughtUp(wallet, atGuard);
  if (isDone())
    return { done: true, state: seen.state, live_until: action === 'renew' ? timestamp(seen.liveUntil) : undefined };
  const { name, guardians } = wallet.mandate;
  const command = `\`mandate chain ${action} ${name} --rpc URL\``;
  if (problem) return { ...notDone(action, `${messageOf(problem)} Then run ${command}.`), votes };
  const lacking = votes
    ? `The chain has ${votes} of ${guardians.quorum} votes.`
    : 'No guardian has signed for it as it is now.';
  return { ...notDone(action, `${lacking} Guardians must run ${command} where their keys are.`), votes };
}

export async function moveAccountOf(
  home: Home,
  mandate: VerifiedMandate,
  endpoints: Endpoints,
  move: Move,
): Promise<AccountReport> {
  const wallet = await walletOf(home, mandate, endpoints);
  const isDeployed = await explained(wallet.client.getCode(wallet.account));
  if (isDeployed || move.action === 'renew') return explained(moveAccount(await requireDeployed(wallet), move));
  await explained(requireCaughtUp(wallet, move.atGuard));
  return { done: true, state: 'not deployed' };
}

/** The account's address and epoch as a node has them, for a ballot to name. It fails for a thaw that must not be signed. */
export async function sightAccountOf(
  home: Home,
  mandate: VerifiedMandate,
  endpoints: Endpoints,
  move?: Move,
): Promise<Sighting> {
  const wallet = await requireDeployed(await walletOf(home, mandate, endpoints));
  if (move?.action === 'unfreeze') await explained(checkThaw(wallet, move));
  return explained(sight(wallet));
}

/** Renews once a third of the lease has run, since each renewal costs gas. Resolves to the lease's end. */
export async function keepLeased(wallet: Wallet, signer?: Signer, atGuard = false): Promise<number> {
  const { home, mandate } = wallet;
  const standing = await readStanding(wallet, mandate);
  const state = standing?.state ?? 'unissued';
  if (!standing || (state !== 'live' && state !== 'suspended')) {
    if (atGuard && isStopped(state)) await noteSighting(wallet, await sight(wallet));
    throw new Failure(stateRefusal(state).code, stateRefusal(state).reason);
  }
  // The guardian has judged this issue, and must not keep other terms alive.
  if (!standing.current) {
    throw new Failure(
      'chain_refused',
      `The account holds another issue. Run \`mandate chain deploy ${mandate.name}\`.`,
    );
  }
  // An idle chain's last block can be old.
  const wanted = Math.max(standing.time, home.clock()) + ((mandate.heartbeat ?? 0) * 2) / 3;
  const lastSecond = Date.parse(mandate.scope.valid_until) - 1000;
  if (standing.liveUntil >= Math.min(wanted, lastSecond)) return standing.liveUntil;
  const guardian = { signer: (await votesOnChain(mandate, signer)) ? signer : await guardianIn(home, mandate) };
  const { live_until, todo = '' } = await moveAccount(wallet, { action: 'renew', guardian, atGuard });
  if (live_until) return Date.parse(live_until);
  throw new Failure('chain_refused', todo);
}
