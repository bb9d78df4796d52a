import { type Did, didFromKey, keyFromDid } from './did.js';
import { ed25519Signer, ed25519Verifier } from './primitives.js';

/** Makes Ed25519 signatures. It may answer later, so that the key can live in another process or machine. */
export interface Signer {
  readonly did: Did;
  sign(message: Uint8Array): Uint8Array | Promise<Uint8Array>;
}

/** A signer for a 32-byte secret seed; a new random one by default. */
export function signerFromSeed(seed: Uint8Array = crypto.getRandomValues(new Uint8Array(32))): Signer {
  const { publicKey, sign } = ed25519Signer(seed);
  return { did: didFromKey(publicKey), sign };
}

// Parsing a key costs several times as much as verifying with it.
const verifiers = new Map<Did, ReturnType<typeof ed25519Verifier>>();

export function verifySignature(did: Did, message: Uint8Array, signature: Uint8Array): boolean {
  let verifier = verifiers.get(did);
  if (!verifier) {
    const key = keyFromDid(did);
    if (!key) return false;
    if (verifiers.size >= 1000) verifiers.clear();
    verifier = ed25519Verifier(key);
    verifiers.set(did, verifier);
  }
  return verifier(message, signature);
}
