// A guardian's signature for the account, as it rides in the statement that they sign for the guard.
import { type Address, type Hex, isAddressEqual, type LocalAccount, recoverTypedDataAddress } from 'viem';
import { z } from 'zod';
import { parseJson } from '../../core/operation/index.js';
import type { Signature, Signer, Statement, VerifiedMandate } from '../../core/pure.js';
import type { GuardianAction } from '../guardians/account.js';
import { actionOf, chainAlgorithm } from '../guardians/account.js';
import { accountCreation, guardiansOf } from './account/address.js';
import { type Ballot, type ChainMotion, voteData } from './ballots.js';
import { keyAmong } from './keys.js';
import { chainOfMandate } from './terms/assets.js';

const hex = (digits: number) => z.custom<Hex>((text) => new RegExp(`^0x[0-9a-fA-F]{${digits}}$`).test(String(text)));
const uint32 = z.int().min(0).max(0xffffffff);
const requestShape = z.object({
  chain: z.int().positive(),
  account: hex(40),
  epoch: uint32,
  agent: hex(40),
  guardians: z.array(hex(40)),
});
const ballotShape = z.object({ epoch: uint32, until: uint32, signature: hex(130) });

function read<Shape>(shape: z.ZodType<Shape>, { algorithm, value }: Signature): Shape | undefined {
  try {
    return algorithm === chainAlgorithm ? shape.parse(parseJson(value)) : undefined;
  } catch {
    return undefined;
  }
}

export function motionOf(action: GuardianAction, issue: string, epoch: number, agent: Address): ChainMotion {
  if (action === 'renew') return { action, issue };
  return action === 'unfreeze' ? { action: 'thaw', epoch, agent } : { action, epoch };
}

/** What a guardian needs to sign for the account with neither a node nor the mandate. Release 1 takes no signed votes. */
export function ballotRequest(mandate: VerifiedMandate, seen?: { address?: string; epoch: number }): Signature[] {
  const { id: chain, agent, contracts } = chainOfMandate(mandate);
  const account = accountCreation(mandate).address;
  const epoch = seen?.address === account ? seen.epoch : 0;
  const value = JSON.stringify({ chain, account, epoch, agent, guardians: guardiansOf(mandate) });
  return contracts === 1 ? [] : [{ signer: '', algorithm: chainAlgorithm, value }];
}

/** Answers a statement's request, if this guardian has one of the keys that it names. */
export async function signRequest(statement: Statement, signer: Signer | undefined): Promise<Signature[]> {
  const request = statement.signatures.map((entry) => read(requestShape, entry)).find(Boolean);
  const action = actionOf(statement);
  const key: LocalAccount | undefined = request && (await keyAmong(request.guardians, signer));
  if (!request || !action || !key) return [];
  const { chain, account, epoch, agent } = request;
  const until = Math.floor(Date.parse(statement.expires) / 1000);
  const motion = motionOf(action, statement.mandate, epoch, agent);
  const signature = await key.signTypedData(voteData(chain, account, motion, until));
  return [{ signer: key.address, algorithm: chainAlgorithm, value: JSON.stringify({ epoch, until, signature }) }];
}

/** Those that a guardian of this account signed for this action. One bad ballot would sink a whole batch. */
export async function readBallots(mandate: VerifiedMandate, action: GuardianAction, entries: readonly Signature[]) {
  const { id, agent } = chainOfMandate(mandate);
  const sound: { entry: Signature; epoch: number; ballot: Ballot }[] = [];
  for (const entry of entries) {
    const given = read(ballotShape, entry);
    if (!given) continue;
    const { epoch, until, signature } = given;
    const vote = voteData(id, accountCreation(mandate).address, motionOf(action, mandate.id, epoch, agent), until);
    const guardian = await recoverTypedDataAddress({ ...vote, signature }).catch(() => undefined);
    if (guardian === entry.signer && guardiansOf(mandate).some((member) => isAddressEqual(member, guardian)))
      sound.push({ entry, epoch, ballot: { guardian, until, signature } });
  }
  return sound;
}
