import { type Signer, sha256, utf8 } from '../../core/pure.js';

/**
 * The secp256k1 secret that goes with a key. An Ed25519 signature is a secret function of its key, so hashing one that
 * is made for nothing else gives a second key with no second file to guard and back up.
 */
export async function evmSecret(signer: Signer): Promise<Uint8Array> {
  return sha256(await signer.sign(utf8('proof-of-mandate/evm-key/v1\n')));
}
