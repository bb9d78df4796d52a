import type { FrostPublic, FrostSecret, NonceCommitments } from '@noble/curves/abstract/frost.js';
import { ed25519_FROST as frost } from '@noble/curves/ed25519.js';
import { hexToBytes } from '@noble/hashes/utils.js';
import { z } from 'zod';
import { Failure } from '../../../core/operation/index.js';
import { type Did, type Signer, type Statement, signedBytes, toHex } from '../../../core/pure.js';
import type { GroupKey } from './keygen.js';
import { broken, checked, contextOf, fromEach, identifierOf, type Round, receive, send } from './roster.js';

// The two rounds of RFC 9591, section 5.

const pair = z.object({ hiding: z.hash('sha256'), binding: z.hash('sha256') });
const part = z.object({ signers: z.array(z.string()), share: z.hash('sha256') });

export type Nonces = z.infer<typeof pair>;

/** Two shares made with one pair of nonces help an observer solve for the member's secret. */
export interface NonceVault {
  keep(id: string, nonces: Nonces): Promise<void>;
  /** Yields the nonces to one caller, once, and only after their removal is durable. */
  take(id: string): Promise<Nonces | undefined>;
}

/** One member at work on one statement. */
export interface Signing {
  readonly key: GroupKey;
  readonly statement: Statement;
  readonly now: number;
}

function roundOf<Subject>(type: string, shape: z.ZodType<Subject>, { key, statement }: Signing): Round<Subject> {
  return { type, shape, roster: key.roster, context: contextOf([key.did, toHex(signedBytes(statement))]) };
}

const secretOf = (key: GroupKey): FrostSecret => ({
  identifier: identifierOf(key.me),
  signingShare: hexToBytes(key.share),
});

const publicOf = ({ roster, commitments, verifyingShares }: GroupKey): FrostPublic => ({
  signers: { min: roster.threshold, max: roster.members.length },
  commitments: commitments.map(hexToBytes),
  verifyingShares: Object.fromEntries(Object.entries(verifyingShares).map(([id, share]) => [id, hexToBytes(share)])),
});

const inHex = ({ hiding, binding }: { hiding: Uint8Array; binding: Uint8Array }): Nonces => ({
  hiding: toHex(hiding),
  binding: toHex(binding),
});

const inBytes = ({ hiding, binding }: Nonces): Omit<NonceCommitments, 'identifier'> => ({
  hiding: hexToBytes(hiding),
  binding: hexToBytes(binding),
});

const listOf = (commitments: readonly [Did, Nonces][]): NonceCommitments[] =>
  commitments.map(([member, commitment]) => ({ identifier: identifierOf(member), ...inBytes(commitment) }));

export async function commitToSign(signing: Signing, signer: Signer, vault: NonceVault): Promise<Statement> {
  const round = roundOf('frost-commit', pair, signing);
  const { nonces, commitments } = frost.commit(secretOf(signing.key));
  // The id names the statement, so nonces that were drawn for one can never sign another.
  await vault.keep(contextOf([round.context, inHex(commitments)]), inHex(nonces));
  return send(round, inHex(commitments), signer, signing.now);
}

export async function signShare(
  signing: Signing,
  messages: readonly unknown[],
  signer: Signer,
  vault: NonceVault,
): Promise<Statement> {
  const { key, statement, now } = signing;
  const commitRound = roundOf('frost-commit', pair, signing);
  const signRound = roundOf('frost-sign', part, signing);
  const committed = receive(commitRound, messages, now);
  // The first to sign fixes the signers, so a member who commits late does not spoil the shares already made.
  const [first] = receive(signRound, messages, now).values();
  const signers = first?.signers ?? [...committed.keys()].sort();
  if (!signers.includes(key.me)) {
    const why = first ? 'The signing began without you.' : 'Run `frost commit` first.';
    throw new Failure('invalid_statement', `You are not among the signers. ${why}`);
  }
  if (signers.length < key.roster.threshold) {
    throw new Failure('invalid_statement', `Only ${signers.length} of ${key.roster.threshold} members have committed.`);
  }
  const list = listOf(fromEach(signers, committed, 'commit'));
  const nonces = await vault.take(contextOf([commitRound.context, committed.get(key.me)]));
  if (!nonces) throw broken('The nonces of your commitment are used up, and are never used twice.');
  const share = await checked('A commitment does not verify', () =>
    frost.signShare(secretOf(key), publicOf(key), inBytes(nonces), list, signedBytes(statement)),
  );
  return send(signRound, { signers, share: toHex(share) }, signer, now);
}

/** The statement with the group's signature, which is plain Ed25519. It uses no secret. */
export async function combineShares(signing: Signing, messages: readonly unknown[]): Promise<Statement> {
  const { key, statement, now } = signing;
  const parts = receive(roundOf('frost-sign', part, signing), messages, now);
  const [first] = parts.values();
  if (!first) throw new Failure('invalid_statement', 'No member has signed this statement. Run `frost sign` first.');
  const shares = fromEach(first.signers, parts, 'sign');
  if (shares.some(([, { signers }]) => signers.join() !== first.signers.join())) {
    throw broken('The members signed with different sets of `frost commit` files.');
  }
  const list = listOf(
    fromEach(first.signers, receive(roundOf('frost-commit', pair, signing), messages, now), 'commit'),
  );
  const message = signedBytes(statement);
  const signature = await checked('The shares do not combine', () => {
    for (const [member, { share }] of shares) {
      if (!frost.verifyShare(publicOf(key), list, message, identifierOf(member), hexToBytes(share))) {
        throw new Error(`the share of ${member} is wrong`);
      }
    }
    const byIdentifier = shares.map(([member, { share }]) => [identifierOf(member), hexToBytes(share)]);
    return frost.aggregate(publicOf(key), list, message, Object.fromEntries(byIdentifier));
  });
  const signatures = [...statement.signatures, { signer: key.did, algorithm: 'ed25519', value: toHex(signature) }];
  return { ...statement, signatures };
}
