import type { DKG_Round1, DKG_Round2, DKG_Secret } from '@noble/curves/abstract/frost.js';
import { ed25519_FROST as frost } from '@noble/curves/ed25519.js';
import { hexToBytes } from '@noble/hashes/utils.js';
import { Decrypter, Encrypter, generateX25519Identity, identityToRecipient } from 'age-encryption';
import { z } from 'zod';
import { InputError } from '../../../core/operation/index.js';
import { canonical, type Did, didFromKey, type Signer, type Statement, toHex } from '../../../core/pure.js';
import {
  broken,
  checked,
  contextOf,
  fromEach,
  identifierOf,
  type Roster,
  type Round,
  receive,
  send,
} from './roster.js';

// Distributed key generation: each member deals shares of a secret of its own, and the group's key is their sum,
// which is never computed.

const opening = z.object({ commitment: z.array(z.hex()), proof: z.hex(), recipient: z.string() });
const dealing = z.object({ transcript: z.hex(), sealed: z.record(z.string(), z.hex()) });

/** One member's secrets between the rounds. */
export interface PendingKey {
  readonly roster: Roster;
  readonly me: Did;
  readonly coefficients: readonly string[];
  /** The age identity that the others seal this member's shares to. It lasts for one ceremony. */
  readonly identity: string;
  readonly opening: z.infer<typeof opening>;
  /** The digest of the openings that this member dealt against. */
  readonly transcript?: string;
}

/** One member's part of a group key. Only `share` is secret. */
export interface GroupKey {
  readonly roster: Roster;
  readonly me: Did;
  readonly did: Did;
  readonly commitments: readonly string[];
  readonly verifyingShares: Readonly<Record<string, string>>;
  readonly share: string;
}

function roundOf<Subject>(type: string, shape: z.ZodType<Subject>, roster: Roster): Round<Subject> {
  return { type, shape, roster, context: contextOf(roster) };
}

export async function startKey(
  roster: Roster,
  signer: Signer,
  now: number,
): Promise<{ pending: PendingKey; message: Statement }> {
  if (!roster.members.includes(signer.did)) throw new InputError(`Your key ${signer.did} is not among the members.`);
  const round = frost.DKG.round1(identifierOf(signer.did), { min: roster.threshold, max: roster.members.length });
  const identity = await generateX25519Identity();
  const mine = {
    commitment: round.public.commitment.map(toHex),
    proof: toHex(round.public.proofOfKnowledge),
    recipient: await identityToRecipient(identity),
  };
  const coefficients = (round.secret.coefficients ?? []).map(String);
  return {
    pending: { roster, me: signer.did, coefficients, identity, opening: mine },
    message: await send(roundOf('frost-start', opening, roster), mine, signer, now),
  };
}

interface Opened {
  readonly transcript: string;
  readonly recipients: ReadonlyMap<Did, string>;
  readonly secret: DKG_Secret;
  readonly others: DKG_Round1[];
  readonly shares: Record<string, DKG_Round2>;
}

async function readOpenings(pending: PendingKey, messages: readonly unknown[], now: number): Promise<Opened> {
  const { roster, me } = pending;
  const received = receive(roundOf('frost-start', opening, roster), messages, now);
  const all = fromEach(roster.members, received, 'start');
  if (canonical([received.get(me)]) !== canonical([pending.opening])) {
    throw broken('Your own `frost start` file is from an earlier attempt.');
  }
  const transcript = contextOf(all);
  // Dealing against two sets of openings would hand out shares that no single ceremony accounts for.
  if (pending.transcript && pending.transcript !== transcript) {
    throw broken('The `frost start` files have changed since you dealt your shares.');
  }
  const peers = all.filter(([member]) => member !== me);
  const secret: DKG_Secret = {
    identifier: frost.utils.Fn.fromBytes(hexToBytes(identifierOf(me))),
    coefficients: pending.coefficients.map(BigInt),
    commitment: pending.opening.commitment.map(hexToBytes),
    signers: { min: roster.threshold, max: roster.members.length },
    step: 1,
  };
  return checked('A `frost start` file does not verify', () => {
    const others = peers.map(([member, { commitment, proof }]) => ({
      identifier: identifierOf(member),
      commitment: commitment.map(hexToBytes),
      proofOfKnowledge: hexToBytes(proof),
    }));
    const recipients = new Map(peers.map(([member, { recipient }]) => [member, recipient]));
    return { transcript, recipients, secret, others, shares: frost.DKG.round2(secret, others) };
  });
}

export async function dealShares(
  pending: PendingKey,
  messages: readonly unknown[],
  signer: Signer,
  now: number,
): Promise<{ pending: PendingKey; message: Statement }> {
  const { transcript, recipients, shares } = await readOpenings(pending, messages, now);
  const sealed: Record<Did, string> = {};
  for (const [member, recipient] of recipients) {
    sealed[member] = await checked(`A share cannot be sealed to ${member}`, async () => {
      const encrypter = new Encrypter();
      encrypter.addRecipient(recipient);
      return toHex(await encrypter.encrypt((shares[identifierOf(member)] as DKG_Round2).signingShare));
    });
  }
  const message = await send(roundOf('frost-deal', dealing, pending.roster), { transcript, sealed }, signer, now);
  return { pending: { ...pending, transcript }, message };
}

export async function finishKey(pending: PendingKey, messages: readonly unknown[], now: number): Promise<GroupKey> {
  const { roster, me } = pending;
  const { transcript, secret, others } = await readOpenings(pending, messages, now);
  const dealings = fromEach(roster.members, receive(roundOf('frost-deal', dealing, roster), messages, now), 'deal');
  const decrypter = new Decrypter();
  decrypter.addIdentity(pending.identity);
  const shares: DKG_Round2[] = [];
  for (const [member, dealt] of dealings) {
    // Files are no reliable broadcast: this is how a member who showed different openings to different peers is caught.
    if (dealt.transcript !== transcript) throw broken(`${member} saw other \`frost start\` files than you did.`);
    if (member === me) continue;
    const signingShare = await checked(`The share from ${member} cannot be opened`, async () =>
      Uint8Array.from(await decrypter.decrypt(hexToBytes(dealt.sealed[me] ?? ''))),
    );
    shares.push({ identifier: identifierOf(member), signingShare });
  }
  const key = await checked("A share does not match its dealer's commitment", () =>
    frost.DKG.round3(secret, others, shares),
  );
  return {
    roster,
    me,
    did: didFromKey(key.public.commitments[0] as Uint8Array),
    commitments: key.public.commitments.map(toHex),
    verifyingShares: Object.fromEntries(Object.entries(key.public.verifyingShares).map(([id, v]) => [id, toHex(v)])),
    share: toHex(key.secret.signingShare),
  };
}
