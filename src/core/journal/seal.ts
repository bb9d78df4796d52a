import { createHmac, createSecretKey, type KeyObject, timingSafeEqual } from 'node:crypto';
import { sha256, utf8 } from '../keys/bytes.js';
import type { Signer } from '../keys/signer.js';
import { Failure } from '../operation/errors.js';

const tagLength = 43;

export function tampered(log: string, what: string): Failure {
  return new Failure(
    'store_tampered',
    `The store was edited or damaged: in the log of ${log}, ${what}. Restore it from a backup.`,
  );
}

/** What a seal encloses, whoever made it. */
export const unchecked = (sealed: string): string => sealed.slice(tagLength);

/** Authenticates what the guard stores, so that whoever can write to the store but lacks the notary's key gains nothing. */
export class Seal {
  private constructor(
    private readonly log: string,
    private readonly key: KeyObject,
  ) {}

  /** Ed25519 is deterministic, so a signature that is never published serves as a secret, even from an outside signer. */
  static async of(log: string, notary: Signer): Promise<Seal> {
    return new Seal(log, createSecretKey(sha256(await notary.sign(utf8(`proof-of-mandate/seal/v1\n${log}`)))));
  }

  close(kind: string, key: string, value: string): string {
    return this.#tag(kind, key, value) + value;
  }

  open(kind: string, key: string, sealed: string): string {
    const value = unchecked(sealed);
    const [given, expected] = [utf8(sealed.slice(0, tagLength)), utf8(this.#tag(kind, key, value))];
    if (given.length === expected.length && timingSafeEqual(given, expected)) return value;
    throw tampered(this.log, `a ${kind} record is not as this home's notary key sealed it`);
  }

  #tag(kind: string, key: string, value: string): string {
    return createHmac('sha256', this.key).update(`${kind}\n${key.length}\n${key}${value}`).digest('base64url');
  }
}
