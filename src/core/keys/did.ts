import { base58 } from '@scure/base';

/** A `did:key` identifier. */
export type Did = string;

const prefix = 'did:key:z';
const ed25519Multicodec = [0xed, 0x01];

export function didFromKey(publicKey: Uint8Array): Did {
  return prefix + base58.encode(Uint8Array.of(...ed25519Multicodec, ...publicKey));
}

/** The Ed25519 key in a DID, or undefined when the text is anything else. */
export function keyFromDid(did: string): Uint8Array | undefined {
  if (!/^did:key:z6Mk[1-9A-HJ-NP-Za-km-z]{44}$/.test(did)) return undefined;
  const bytes = base58.decode(did.slice(prefix.length));
  return bytes.length === 34 && ed25519Multicodec.every((byte, at) => bytes[at] === byte) ? bytes.slice(2) : undefined;
}
