import { BaseError, decodeErrorResult, type Hex, isHex, parseAbi, toFunctionSelector } from 'viem';
import { entryPoint08Abi } from 'viem/account-abstraction';
import { type Code, visible } from '../../../core/operation/index.js';
import { formatDuration, timestamp } from '../../../core/pure.js';
import { bondAbi, mandateAccountAbi, testDollarAbi } from '../compiled.js';
import { type Asset, describeAmount, nativeCoin } from '../terms/assets.js';

/** The contract's `State`, in its order. */
const accountStates = ['unissued', 'live', 'suspended', 'frozen', 'revoked', 'expired', 'detached'] as const;
export type AccountState = (typeof accountStates)[number];

export const stateNamed = (state: number): AccountState => accountStates[state] ?? 'unissued';

export interface ChainRefusal {
  /** The contract's own name for it, such as `PayeeRefused`. */
  readonly error: string;
  readonly code: Code;
  readonly reason: string;
}

const ofRelease1 = parseAbi(['error AlreadyCompensated(bytes32 receipt, address harmed)']);

const abi = [...mandateAccountAbi, ...bondAbi, ...ofRelease1, ...testDollarAbi, ...entryPoint08Abi].filter(
  (item) => item.type === 'error',
);

/** A token's functions are the ones that a thief tries, so those are named. */
function functionName(selector: Hex): string {
  const known = testDollarAbi.find((item) => item.type === 'function' && toFunctionSelector(item) === selector);
  return known && 'name' in known ? `${known.name}()` : `the function ${selector}`;
}

export function stateRefusal(state: AccountState): ChainRefusal {
  if (state === 'detached') {
    const reason = 'The module is not enabled on the Safe. `mandate chain enable` prepares the owners’ transaction.';
    return { error: 'WrongState', code: 'chain_refused', reason };
  }
  const code = state === 'live' || state === 'unissued' ? 'chain_refused' : state;
  const next = { suspended: ' A guardian can run `mandate renew`.', unissued: ' Run `mandate chain deploy`.' };
  const advice = state === 'suspended' || state === 'unissued' ? next[state] : '';
  return { error: 'WrongState', code, reason: `The account is ${state}.${advice}` };
}

/** What a revert means. `asset` is the one that was being moved, for amounts in whole units. */
export function decodeRefusal(data: Hex, asset?: Asset): ChainRefusal {
  let error: ReturnType<typeof decodeErrorResult<typeof abi>>;
  try {
    error = decodeErrorResult({ abi, data });
  } catch {
    return { error: 'Unknown', code: 'chain_refused', reason: `The call reverted with ${data.slice(0, 74)}.` };
  }
  const sum = (units: bigint): string => (asset ? describeAmount(units, asset) : `${units} units`);
  const coin = (units: bigint): string => describeAmount(units, { ...nativeCoin, name: 'of the native coin' });
  const as = (code: Code, reason: string): ChainRefusal => ({ error: error.errorName, code, reason });
  switch (error.errorName) {
    case 'FailedOpWithRevert':
      return decodeRefusal(error.args[2], asset);
    case 'FailedOp':
      return as('chain_refused', `The EntryPoint refused the operation: ${visible(error.args[1])}.`);
    case 'WrongState':
      return stateRefusal(stateNamed(error.args[0]));
    case 'CallRefused':
      return as('not_in_scope', `The mandate does not allow ${functionName(error.args[1])} on ${error.args[0]}.`);
    case 'PaymasterRefused':
      return as('not_in_scope', 'The account pays its own fees, and takes no paymaster.');
    case 'PayeeRefused':
      return as('argument_refused', `${error.args[0]} is not on the payee list.`);
    case 'ValueRefused':
    case 'MalformedCall':
    case 'AuthorizationTooLong':
      return as('argument_refused', 'The call is not in the exact form that the mandate allows.');
    case 'OverCap':
      return as('over_cap', `${sum(error.args[0])} is over the cap of ${sum(error.args[1])}.`);
    case 'OverRateLimit':
      return as('over_rate_limit', `This needs ${sum(error.args[0])}, and the window has ${sum(error.args[1])} left.`);
    case 'OverFeeCap':
      return as('over_cap', `Gas could cost ${coin(error.args[0])}, and chain.fees.cap is ${coin(error.args[1])}.`);
    case 'OverFeeBudget':
      return as('over_rate_limit', 'The allowance for gas is used up for now. Wait, or raise chain.fees.per_day.');
    case 'UnfitAgent':
      return as('chain_refused', `${error.args[0]} cannot be the session key: it is retired, or has another role.`);
    case 'UnsafeRule':
      return as(
        'chain_refused',
        `${error.args[0]} is no contract, or ${functionName(error.args[1])} there could move money uncounted.`,
      );
    case 'OverBond':
      return as('chain_refused', `The bond holds ${sum(error.args[1])}, less than ${sum(error.args[0])}.`);
    case 'AlreadyCompensated':
      return as('chain_refused', `${error.args[1]} was already compensated for this receipt.`);
    case 'AlreadyClaimed':
      return as('chain_refused', `This evidence has been used, for the claim ${error.args[0]}.`);
    case 'BadVoucher':
      return as('chain_refused', 'The bond does not cover this evidence: its mandate’s guard did not vouch for it.');
    case 'NotClaimant':
      return as('chain_refused', `The evidence is for another seller, ${error.args[0]}.`);
    case 'TooLateToClaim':
      return as('chain_refused', `The time to claim ended at ${timestamp(Number(error.args[0]) * 1000)}.`);
    case 'NotOpen':
      return as('chain_refused', `There is no open claim ${error.args[0]}: it is unknown, decided or lapsed.`);
    case 'OverClaim':
      return as('chain_refused', `An award of ${sum(error.args[0])} is more than the ${sum(error.args[1])} claimed.`);
    case 'LockedByClaims':
      return as('chain_refused', `Claims lock ${sum(error.args[0])}, which leaves nothing to withdraw.`);
    case 'NotGuardian':
      return as('chain_refused', `${error.args[0]} has no vote on this.`);
    case 'BadBallot':
      return as('chain_refused', `${error.args[0]} signed for something else, or before the account last changed.`);
    case 'BallotExpired':
      return as('chain_refused', `The vote of ${error.args[0]} has expired.`);
    case 'BondLocked': {
      const wait = formatDuration(
        Math.max(1, Math.ceil((Number(error.args[0]) - Date.now() / 1000) / 3600)) * 3_600_000,
      );
      return as(
        'chain_refused',
        `The bond is locked ${error.args[0] ? `for another ${wait}` : 'until notice is given'}.`,
      );
    }
    default:
      return as('chain_refused', `The contract refused: ${error.errorName}(${visible(String(error.args ?? ''))}).`);
  }
}

/** Whether the bond itself refused, and not the token that it tried to take. */
export function isBondRefusal(data: Hex): boolean {
  const { error } = decodeRefusal(data);
  return !error.startsWith('SafeERC20') && bondAbi.some((item) => item.type === 'error' && item.name === error);
}

/** The data of the revert behind an error, when the node gave it. */
export function revertData(error: unknown): Hex | undefined {
  if (!(error instanceof BaseError)) return undefined;
  const { data } = error.walk() as { data?: unknown };
  return isHex(data) && data.length > 2 ? data : undefined;
}
