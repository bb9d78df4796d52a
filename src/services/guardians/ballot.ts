import { isJsonObject, type Json, type JsonObject } from '../../core/operation/index.js';
import { isMoment, isStatement } from '../../core/pure.js';

/** Why this is no vote or lease that could count. A guardian should hear that before signing, and not after. */
export function whyNotBallot(value: Json): string | undefined {
  const { type, expires, subject } = isJsonObject(value) ? value : ({} as JsonObject);
  if (type !== 'vote' && type !== 'lease') return 'its "type" is neither "vote" nor "lease"';
  if (!isMoment(expires)) return '"expires" is not a time with its zone';
  if (!isJsonObject(subject) || !isStatement(value)) {
    return 'it must have type, mandate, subject, nonce, expires and signatures, and nothing else';
  }
  if (type === 'lease') return isMoment(subject.issued) ? undefined : '"issued" is not a time with its zone';
  if (!/^(freeze|unfreeze|revoke|replace)$/.test(String(subject.action))) return 'its "action" is unknown';
  return Number.isSafeInteger(subject.epoch) ? undefined : '"epoch" is not a plain whole number';
}
