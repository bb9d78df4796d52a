import { secp256k1 } from '@noble/curves/secp256k1.js';
import { keccak_256 } from '@noble/hashes/sha3.js';
import { type ChainSection, type EvmAddress, fromHex, isHex, toHex, utf8 } from '../../core/pure.js';

/** The guard's word, in a form that a chain can check, that it gave this seller a permit. It opens one claim. */
export interface Voucher {
  /** The id of the root mandate. */
  readonly mandate: string;
  /** The digest of the permit: 32 bytes in hexadecimal. */
  readonly evidence: string;
  /** The seller's address, which alone can claim. */
  readonly claimant: EvmAddress;
  /** In seconds since 1970. */
  readonly issued: number;
  /** `r`, `s` and `v` in hexadecimal, over the rest as EIP-712 data. */
  readonly signature: string;
}

/** The contract's `CLAIM_TIME`: a voucher opens a claim for this many seconds after it is issued. */
export const claimTime = 7 * 86_400;

/** Whose vouchers the bond takes. */
export const voucherSigner = ({ notary, agent }: ChainSection): EvmAddress => notary ?? agent;

const hashOfText = (text: string): string => toHex(keccak_256(utf8(text)));
const hashOfWords = (...words: string[]): string =>
  toHex(keccak_256(fromHex(words.map((word) => word.padStart(64, '0')).join(''))));

/** The contract's `claimId`, in hexadecimal. */
export const claimIdOf = ({ evidence, claimant }: Pick<Voucher, 'evidence' | 'claimant'>): string =>
  hashOfWords(evidence, claimant.slice(2));

/** The address of an uncompressed public key. */
const addressOfKey = (key: Uint8Array): EvmAddress => `0x${toHex(keccak_256(key.subarray(1))).slice(24)}`;

export const addressOfSecret = (secret: Uint8Array): EvmAddress => addressOfKey(secp256k1.getPublicKey(secret, false));

// Spelled out, since a seller and a browser check it without the optional chain packages.
function digestOf({ id }: ChainSection, { mandate, evidence, claimant, issued }: Omit<Voucher, 'signature'>) {
  const domainType = hashOfText('EIP712Domain(string name,uint256 chainId)');
  const type = hashOfText('Voucher(bytes32 mandate,bytes32 evidence,address claimant,uint32 issued)');
  const domain = hashOfWords(domainType, hashOfText('Proof of Mandate'), id.toString(16));
  const body = hashOfWords(type, mandate, evidence, claimant.slice(2), issued.toString(16));
  return keccak_256(fromHex(`1901${domain}${body}`));
}

export function signVoucher(chain: ChainSection, voucher: Omit<Voucher, 'signature'>, secret: Uint8Array): Voucher {
  const signed = toHex(secp256k1.sign(digestOf(chain, voucher), secret, { prehash: false, format: 'recovered' }));
  return { ...voucher, signature: signed.slice(2) + (signed.startsWith('00') ? '1b' : '1c') };
}

/** Whether the bond would take its signature. The caller checks what it says. It never throws. */
export function isVoucher(chain: ChainSection, value: unknown): value is Voucher {
  try {
    const voucher = value as Voucher;
    const { mandate, evidence, claimant, issued, signature } = voucher;
    const recovery = ['1b', '1c'].indexOf(signature.slice(128));
    const formed = isHex(mandate, 32) && isHex(evidence, 32) && /^0x[0-9a-f]{40}$/.test(claimant);
    if (!formed || issued !== issued >>> 0 || recovery < 0) return false;
    const parsed = secp256k1.Signature.fromHex(signature.slice(0, 128)).addRecoveryBit(recovery);
    const key = parsed.recoverPublicKey(digestOf(chain, voucher)).toBytes(false);
    // The contract refuses the twin of a signature, so a seller must not accept one.
    return !parsed.hasHighS() && addressOfKey(key) === voucherSigner(chain);
  } catch {
    return false;
  }
}
