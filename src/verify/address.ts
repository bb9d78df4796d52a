import { keccak_256 } from '@noble/hashes/sha3.js';
import { InputError, quoted } from '../core/operation/index.js';
import { type EvmAddress, toHex, utf8 } from '../core/pure.js';

/** An address in mixed case carries an EIP-55 checksum, which catches a typing error before money is lost to it. */
export function readAddress(text: string): EvmAddress {
  const digits = /^0x([0-9a-f]{40})$/i.exec(text.trim())?.[1];
  if (!digits) throw new InputError(`${quoted(text)} is not an address: 0x and 40 hexadecimal digits.`);
  const lower = digits.toLowerCase();
  const hash = toHex(keccak_256(utf8(lower)));
  const checked = lower.replace(/[a-f]/g, (letter, at) => (hash.charAt(at) >= '8' ? letter.toUpperCase() : letter));
  if (![lower, lower.toUpperCase(), checked].includes(digits)) {
    throw new InputError(`${quoted(text)} fails its checksum. Check it for a typing error.`);
  }
  return `0x${lower}`;
}
