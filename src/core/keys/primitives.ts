// Node's own cryptography, which is some twenty times faster than primitives.browser.ts. Keep the two alike.
import { createPrivateKey, createPublicKey, hash, type KeyObject, sign, verify } from 'node:crypto';

const p256SpkiPrefix = Buffer.from('3059301306072a8648ce3d020106082a8648ce3d030107034200', 'hex');
const pkcs8Prefix = Buffer.from('302e020100300506032b657004220420', 'hex');

export function sha256(data: Uint8Array | string): Uint8Array {
  return hash('sha256', data, 'buffer');
}

export function sha256Hex(data: Uint8Array | string): string {
  return hash('sha256', data, 'hex');
}

export function toHex(bytes: Uint8Array): string {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString('hex');
}

export function utf8(text: string): Uint8Array {
  return Buffer.from(text);
}

export function ed25519Verifier(publicKey: Uint8Array): (message: Uint8Array, signature: Uint8Array) => boolean {
  // As a JWK, the key does not go through OpenSSL's slow search for a decoder.
  const x = Buffer.from(publicKey).toString('base64url');
  const key = createPublicKey({ key: { kty: 'OKP', crv: 'Ed25519', x }, format: 'jwk' });
  return (message, signature) => verify(null, message, key, signature);
}

export function ed25519Signer(seed: Uint8Array): { publicKey: Uint8Array; sign(message: Uint8Array): Uint8Array } {
  const key: KeyObject = createPrivateKey({ key: Buffer.concat([pkcs8Prefix, seed]), format: 'der', type: 'pkcs8' });
  const publicKey = Buffer.from(key.export({ format: 'jwk' }).x ?? '', 'base64url');
  return { publicKey, sign: (message) => sign(null, message, key) };
}

/** ECDSA with SHA-256, for an uncompressed point and a signature in DER. */
export function verifyP256(point: Uint8Array, message: Uint8Array, signature: Uint8Array): boolean {
  const key = createPublicKey({ key: Buffer.concat([p256SpkiPrefix, point]), format: 'der', type: 'spki' });
  return verify('sha256', message, key, signature);
}

/** RSASSA-PKCS1-v1_5 with SHA-256, for a key whose exponent is 65537. */
export function verifyRsa(modulus: Uint8Array, message: Uint8Array, signature: Uint8Array): boolean {
  const key = { kty: 'RSA', e: 'AQAB', n: Buffer.from(modulus).toString('base64url') };
  return verify('sha256', message, { key, format: 'jwk' }, signature);
}
