// What bundlers use in place of primitives.ts: see "browser" in package.json.
import { ed25519 } from '@noble/curves/ed25519.js';
import { p256 } from '@noble/curves/nist.js';
import { sha256 as nobleSha256 } from '@noble/hashes/sha2.js';
import { bytesToHex, utf8ToBytes } from '@noble/hashes/utils.js';
import { PKCS1_SHA256 } from 'micro-rsa-dsa-dh/rsa.js';
import type * as node from './primitives.js';

export const toHex: typeof node.toHex = bytesToHex;

export const utf8: typeof node.utf8 = utf8ToBytes;

export const sha256: typeof node.sha256 = (data) => nobleSha256(typeof data === 'string' ? utf8(data) : data);

export const sha256Hex: typeof node.sha256Hex = (data) => toHex(sha256(data));

export const ed25519Verifier: typeof node.ed25519Verifier = (publicKey) => (message, signature) =>
  // The library's default also accepts the non-canonical encodings of ZIP-215.
  signature.length === 64 && ed25519.verify(signature, message, publicKey, { zip215: false });

export const ed25519Signer: typeof node.ed25519Signer = (seed) => ({
  publicKey: ed25519.getPublicKey(seed),
  sign: (message) => ed25519.sign(message, seed),
});

export const verifyP256: typeof node.verifyP256 = (point, message, signature) =>
  // Authenticators do not normalise S.
  p256.verify(signature, message, point, { format: 'der', lowS: false });

export const verifyRsa: typeof node.verifyRsa = (modulus, message, signature) =>
  PKCS1_SHA256.verify({ n: BigInt(`0x${toHex(modulus)}`), e: 65537n }, message, signature);
