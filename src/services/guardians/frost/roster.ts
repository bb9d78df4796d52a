import { ed25519_FROST } from '@noble/curves/ed25519.js';
import type { z } from 'zod';
import { Failure, InputError, messageOf } from '../../../core/operation/index.js';
import {
  canonical,
  type Did,
  keyFromDid,
  newStatement,
  type Signer,
  type Statement,
  sha256Hex,
  signStatement,
  verifyStatement,
} from '../../../core/pure.js';

/** Who shares a group key. Members authenticate their messages with their own keys, so the channel needs no trust. */
export interface Roster {
  readonly name: string;
  readonly threshold: number;
  readonly members: readonly Did[];
}

const mostMembers = 32;
const messageLifetime = 7 * 24 * 3600_000;

export function newRoster(name: string, threshold: number, members: readonly Did[]): Roster {
  if (new Set(members).size !== members.length || !members.every(keyFromDid)) {
    throw new InputError('Give each member once, as a did:key:z6Mk… DID.');
  }
  if (threshold < 2 || threshold > members.length || members.length > mostMembers) {
    throw new InputError(`A group has 2 to ${mostMembers} members, and a threshold from 2 to their number.`);
  }
  return { name, threshold, members: members.toSorted() };
}

export const identifierOf = (member: Did): string => ed25519_FROST.Identifier.derive(member);

export const contextOf = (terms: object): string => sha256Hex(`proof-of-mandate/frost/v1\n${canonical(terms)}`);

/** One round of a ceremony. Its `context` keeps a message from counting in any other ceremony. */
export interface Round<Subject> {
  readonly type: string;
  readonly context: string;
  readonly roster: Roster;
  readonly shape: z.ZodType<Subject>;
}

export function send<Subject>(round: Round<Subject>, subject: Subject, from: Signer, now: number): Promise<Statement> {
  return signStatement(newStatement(round.type, round.context, subject, now + messageLifetime), from);
}

/** Each member's message for this round. Whatever else is among `messages` is ignored. */
export function receive<Subject>(round: Round<Subject>, messages: readonly unknown[], now: number): Map<Did, Subject> {
  const received = new Map<Did, Subject>();
  for (const message of messages) {
    const check = verifyStatement(message, {
      type: round.type,
      mandate: round.context,
      signers: round.roster.members,
      now,
    });
    if (!check.ok) continue;
    const subject = round.shape.safeParse(check.statement.subject).data;
    for (const sender of check.signers) {
      if (!subject) throw broken(`${sender} signed a malformed ${round.type} message.`);
      if (received.has(sender) && canonical([received.get(sender)]) !== canonical([subject])) {
        throw broken(`${sender} signed two different ${round.type} messages.`);
      }
      received.set(sender, subject);
    }
  }
  return received;
}

/** The messages of exactly these members, in their order. */
export function fromEach<Subject>(
  members: readonly Did[],
  received: ReadonlyMap<Did, Subject>,
  step: string,
): [Did, Subject][] {
  const missing = members.filter((member) => !received.has(member));
  if (missing.length > 0) {
    throw new Failure(
      'invalid_statement',
      `There is no valid file from \`frost ${step}\` by ${missing.join(', ')}. It is missing, damaged, expired or made for other terms.`,
    );
  }
  return members.map((member) => [member, received.get(member) as Subject]);
}

export function broken(what: string): Failure {
  return new Failure('invalid_statement', `${what} Begin again in an empty folder.`);
}

/** The libraries throw plain errors for a bad proof, point, share or ciphertext. */
export async function checked<Result>(what: string, step: () => Result | Promise<Result>): Promise<Result> {
  try {
    return await step();
  } catch (error) {
    throw broken(`${what} (${messageOf(error)}).`);
  }
}
