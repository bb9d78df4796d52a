import {
  chainOf,
  type Lease,
  leafOf,
  mandateOf,
  standingOf,
  submitLease,
  submitVote,
  type Tally,
  tally,
} from '../../core/index.js';
import { type Signature, type StateAction, type Statement, table, type VerifiedMandate } from '../../core/pure.js';
import { withOptionalPackages } from '../chain/installed.js';
import type { Home } from '../home/open.js';
import {
  type AccountReport,
  type AccountStatus,
  accountStatusOf,
  actionOf,
  type GuardianAction,
  isForChain,
} from './account.js';
import { isAboutUser, submitUserVote } from './users.js';

export interface Outcome {
  readonly tally?: Tally;
  readonly leased?: { readonly lease: Lease; readonly receipt: number };
  /** The guard took no vote. */
  readonly unchanged?: boolean;
  readonly account?: AccountReport;
  /** The guardians' signatures for the account so far, which anyone can submit. */
  readonly ballots?: readonly Signature[];
}

/** Where a guardian's statements go: this home's store, a server, or only the account. */
export interface Desk {
  readonly hasGuard: boolean;
  /** Whether the guard's store is this home's. */
  readonly isHere: boolean;
  read(): Promise<{
    readonly mandate: VerifiedMandate;
    readonly epoch: number;
    readonly now: number;
    /** When the lease in force was signed. */
    readonly leased?: number;
    readonly account?: Pick<AccountStatus, 'address' | 'epoch'>;
  }>;
  /** `accountOnly` is for one who guards the account, and has no say at the guard. */
  handIn(statement: Statement, accountOnly?: boolean): Promise<Outcome>;
}

const keptBallots = table<readonly Signature[]>({
  name: 'chain-ballots',
  retention: 'until they are replaced',
  unprotected: 'The chain checks each one, and a lost one can be signed again.',
});

/** Adds the sound ones to those of the other guardians. */
async function keepBallots(home: Home, mandate: VerifiedMandate, action: GuardianAction, given: readonly Signature[]) {
  const sound = await withOptionalPackages(import('../chain/guardians.js'))
    .then((chain) => chain.soundBallots(mandate, action, given))
    .catch(() => []);
  if (action === 'renew') return sound;
  return home.journal(mandate.name).write(async (draft) => {
    const key = `${mandate.name} ${action}`;
    const all = [...((await draft.get(keptBallots, key)) ?? []), ...sound];
    const latest = [...new Map(all.map((ballot) => [ballot.signer, ballot])).values()];
    draft.put(keptBallots, key, latest);
    // Votes for a freeze that never reached the account must not count toward the next one.
    if (action === 'unfreeze' && standingOf(draft, mandate.name).status === 'active')
      draft.delete(keptBallots, `${mandate.name} freeze`);
    return latest;
  });
}

/** The tally, when a vote is for the account alone: the guard is so already, or it has no signature for the guard. */
function tallyWithout(home: Home, name: string, action: StateAction, forGuard: boolean): Promise<Outcome | undefined> {
  return home.journal(name).read(async (view) => {
    const { status } = standingOf(view, name);
    const met = { freeze: status !== 'active', unfreeze: status === 'active', revoke: status === 'revoked' }[action];
    if (forGuard && !met) return undefined;
    return { tally: { ...(await tally(view, await chainOf(view, name), { action })), met }, unchanged: true };
  });
}

/** `expected` is the type that the statement must have, where the door has a way in for each. */
export function localDesk(home: Home, name: string, expected?: string): Desk {
  const toGuard = async (statement: Statement): Promise<Outcome> =>
    (expected ?? statement.type) === 'lease'
      ? { leased: await submitLease(home, name, statement) }
      : { tally: await (isAboutUser(statement) ? submitUserVote : submitVote)(home, name, statement) };
  return {
    hasGuard: true,
    isHere: true,
    read: () =>
      home.journal(name).read(async (view) => {
        const mandate = leafOf(await chainOf(view, name));
        const { epoch, lease } = standingOf(view, name);
        const account = mandate.chain && (await accountStatusOf(view, name));
        return { mandate, epoch, now: view.now, leased: lease?.issued, account };
      }),
    async handIn(statement, accountOnly) {
      const mandate = await mandateOf(home, name);
      const action = actionOf(statement);
      if (!mandate.chain || !action || statement.type !== (expected ?? statement.type)) return toGuard(statement);
      const signatures = statement.signatures.filter((signature) => !isForChain(signature));
      const hasBallot = statement.signatures.some(({ signer }) => String(signer).startsWith('0x'));
      const forGuard = !accountOnly && (signatures.length > 0 || !hasBallot);
      const needless = action === 'renew' ? accountOnly && {} : await tallyWithout(home, name, action, forGuard);
      const outcome = needless || (await toGuard({ ...statement, signatures }));
      return { ...outcome, ballots: await keepBallots(home, mandate, action, statement.signatures.filter(isForChain)) };
    },
  };
}

/** For a guardian who has only a copy of the mandate, as when the guard's machine is lost. */
export function copyDesk(
  mandate: VerifiedMandate,
  clock: () => number,
  account?: { address: string; epoch: number },
): Desk {
  return {
    hasGuard: false,
    isHere: false,
    read: async () => ({ mandate, epoch: 0, now: clock(), account }),
    handIn: async ({ signatures }) => ({ ballots: signatures.filter(isForChain) }),
  };
}
