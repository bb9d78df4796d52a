// One lease and one freeze. Wherever a guardian is, the steps are these: draft, sign, hand in to the guard, and then
// carry the same signature to the mandate's account.
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../core/operation/index.js';
import {
  type Motion,
  newLease,
  newVote,
  type Signer,
  type Statement,
  signStatement,
  type VerifiedMandate,
} from '../../core/pure.js';
import { withOptionalPackages } from '../chain/installed.js';
import type { Endpoints } from '../chain/network.js';
import type { Home } from '../home/open.js';
import { type AccountReport, actionOf, isForChain, notDone } from './account.js';
import { type Desk, localDesk, type Outcome } from './desk.js';

const loadChain = () => withOptionalPackages(import('../chain/guardians.js'));

const isRemote = ({ hasGuard, isHere }: Desk): boolean => hasGuard && !isHere;

/** Whoever signs or submits: their own home, and a node if they have one. */
export interface Place {
  readonly home: Home;
  readonly endpoints?: Endpoints;
  /** The guardian is here, with this key, or else with the EVM key in the environment. */
  readonly guardian?: { readonly signer?: Signer; readonly accountOnly?: boolean };
}

/**
 * An unsigned vote or lease. For a mandate with an account, it says what to sign for that too.
 * Given a place with a node, it names the account as that has it, and else as the guard last saw it.
 */
export async function draft(desk: Desk, motion: Motion | 'renew', place?: Place): Promise<Statement> {
  const { mandate, epoch, account, now, leased = 0 } = await desk.read();
  const statement =
    motion === 'renew' ? newLease(mandate, Math.max(now, leased + 1)) : newVote({ id: mandate.id, epoch }, motion, now);
  const action = actionOf(statement);
  if (!mandate.chain || !action) return statement;
  // Whatever fails here is reported when the account's turn comes, and must not keep the guard from stopping.
  const request = await loadChain()
    .then(async (chain) => {
      const sighting =
        place?.endpoints &&
        chain.sightAccountOf(place.home, mandate, place.endpoints, { action, isHearsay: isRemote(desk) });
      // A thaw that is signed for a later epoch would undo the next freeze, so with a node only the node's word counts.
      const seen = action === 'unfreeze' ? sighting : sighting?.catch(() => account);
      return chain.ballotRequest(mandate, await (seen ?? account));
    })
    .catch(() => []);
  return { ...statement, signatures: request };
}

/** One act of signing gives a signature for the guard and one for the account. */
export async function signBoth(statement: Statement, signer: Signer | undefined, forGuard = true): Promise<Statement> {
  const signed = signer && forGuard ? await signStatement(statement, signer) : statement;
  if (!statement.signatures.some(isForChain)) return signed;
  const ballots = await loadChain()
    .then((chain) => chain.signRequest(statement, signer))
    .catch(() => []);
  return { ...signed, signatures: [...signed.signatures, ...ballots] };
}

async function carry(
  { home, endpoints, guardian }: Place,
  desk: Desk,
  mandate: VerifiedMandate,
  statement: Statement,
  { ballots = [], account }: Outcome,
): Promise<AccountReport | undefined> {
  const action = actionOf(statement);
  // A server may be the thief's, so its word that the account has stopped is checked wherever there is a node.
  if (!action || (account?.done && action === 'renew')) return account;
  if (action === 'renew' && !guardian && ballots.length === 0)
    return notDone(action, `It takes a guardian's key: \`mandate chain renew ${mandate.name} --rpc URL\`.`);
  if (!endpoints) {
    return (
      account ?? notDone(action, `Give a node of its chain: \`mandate chain ${action} ${mandate.name} --rpc URL\`.`)
    );
  }
  const byPasskey = statement.signatures.some(({ algorithm }) => String(algorithm).startsWith('webauthn'));
  const move = { action, ballots, guardian, byPasskey, atGuard: desk.isHere, isHearsay: isRemote(desk) };
  try {
    return await (await loadChain()).moveAccountOf(home, mandate, endpoints, move);
  } catch (error) {
    return notDone(action, messageOf(error));
  }
}

/** The guard changes first, and waits for no node. `patience` bounds the wait for the account, and not the work. */
export async function submit(place: Place, desk: Desk, statement: Statement, patience?: number): Promise<Outcome> {
  const { mandate } = await desk.read();
  const outcome = await desk.handIn(statement, place.guardian?.accountOnly);
  const action = actionOf(statement);
  if (!mandate.chain || !action) return outcome;
  const carrying = carry(place, desk, mandate, statement, outcome);
  place.home.background(carrying);
  const late = notDone(action, 'The chain has not confirmed it yet. Look again with `mandate chain status`.');
  const waiting = patience === undefined ? [] : [sleep(patience, late, { ref: false })];
  return { ...outcome, account: await Promise.race([carrying, ...waiting]) };
}

/** A guardian's whole act. `signed` is what anyone else could submit in their place. */
export async function act(
  place: Omit<Place, 'guardian'>,
  desk: Desk,
  motion: Motion | 'renew',
  signer: Signer | undefined,
): Promise<Outcome & { readonly signed: Statement }> {
  const { mandate } = await desk.read();
  const isMember = signer !== undefined && mandate.guardians.members.includes(signer.did);
  const accountOnly = !isMember && mandate.chain && (await (await loadChain()).votesOnChain(mandate, signer));
  // A stop waits for no node.
  const isThaw = motion !== 'renew' && motion.action === 'unfreeze';
  const signed = await signBoth(
    await draft(desk, motion, isThaw ? place : undefined),
    signer,
    desk.hasGuard && !accountOnly,
  );
  return { ...(await submit({ ...place, guardian: { signer, accountOnly } }, desk, signed)), signed };
}

/** Less than a client waits for an answer. */
const serverPatience = 10_000;

/** For the API and the console. The server reaches the account through `MANDATE_RPC_URL`, and signs for nobody. */
export async function receive(home: Home, name: string, statement: Statement, type: 'vote' | 'lease'): Promise<object> {
  const rpc = process.env.MANDATE_RPC_URL;
  const place = { home, endpoints: rpc ? { rpc } : undefined };
  const { tally, leased, ...rest } = await submit(place, localDesk(home, name, type), statement, serverPatience);
  return { ...tally, ...leased, ...rest };
}
