import { InputError, quoted } from '../core/operation/index.js';
import { type Did, didFromKey, fromHex, isHex, keyFromDid } from '../core/pure.js';

/** A public key as people pass it: a DID, or 32 bytes in hexadecimal. */
export function parsePublicKey(text: string): Did {
  const trimmed = text.trim();
  const hex = trimmed.toLowerCase().replace(/^0x/, '');
  if (isHex(hex, 32)) return didFromKey(fromHex(hex));
  if (keyFromDid(trimmed)) return trimmed;
  throw new InputError(`${quoted(text)} is not a public key. Give 64 hexadecimal digits or a did:key:z6Mk… DID.`);
}
