import { fromHex, isHex } from '../core/keys/bytes.js';
import { type Did, didFromKey, keyFromDid } from '../core/keys/did.js';
import { InputError } from '../core/operation/errors.js';
import { quoted } from '../core/operation/text.js';

/** A public key as people pass it: a DID, or 32 bytes in hexadecimal. */
export function parsePublicKey(text: string): Did {
  const trimmed = text.trim();
  const hex = trimmed.toLowerCase().replace(/^0x/, '');
  if (isHex(hex, 32)) return didFromKey(fromHex(hex));
  if (keyFromDid(trimmed)) return trimmed;
  throw new InputError(`${quoted(text)} is not a public key. Give 64 hexadecimal digits or a did:key:z6Mk… DID.`);
}
