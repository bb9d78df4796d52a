import { type Address, type Hex, toHex } from 'viem';
import { type PrivateKeyAccount, privateKeyToAccount } from 'viem/accounts';
import { Failure, InputError } from '../../core/operation/index.js';
import type { Signer } from '../../core/pure.js';
import type { Home } from '../home/open.js';
import { evmSecret } from './evm-key.js';

const derivedKey = async (signer: Signer): Promise<PrivateKeyAccount> =>
  privateKeyToAccount(toHex(await evmSecret(signer)));

/** The EVM key that goes with one of the home's keys. */
export async function evmKey(home: Home, name: string): Promise<PrivateKeyAccount> {
  return derivedKey(await home.keys.signer(name));
}

function outsideKey(): PrivateKeyAccount | undefined {
  const secret = process.env.MANDATE_EVM_KEY?.trim().replace(/^0x/i, '');
  if (!secret) return undefined;
  if (!/^[0-9a-f]{64}$/i.test(secret)) throw new InputError('MANDATE_EVM_KEY must be 64 hexadecimal digits.');
  return privateKeyToAccount(`0x${secret}` as Hex);
}

/** The signer's own EVM key if it has one of these addresses, else `MANDATE_EVM_KEY` if that has. */
export async function keyAmong(addresses: readonly Address[], signer?: Signer): Promise<PrivateKeyAccount | undefined> {
  const keys = [signer && (await derivedKey(signer)), outsideKey()];
  return keys.find((key) => addresses.some((address) => address.toLowerCase() === key?.address.toLowerCase()));
}

/** `MANDATE_EVM_KEY` if it is set, and then each of the home's. */
export async function keysOf(home: Home): Promise<PrivateKeyAccount[]> {
  const outside = outsideKey();
  const own = await Promise.all((await home.keys.list()).map(({ name }) => evmKey(home, name)));
  return outside ? [outside, ...own] : own;
}

/** The key, here, of one of these addresses: the one named, else `MANDATE_EVM_KEY`, else any of the home's. */
export async function keyFor(
  home: Home,
  role: string,
  addresses: readonly (Address | undefined)[],
  name?: string,
): Promise<PrivateKeyAccount> {
  const wanted = addresses.flatMap((address) => address?.toLowerCase() ?? []);
  if (wanted.length === 0) throw new InputError(`The mandate's chain section names no ${role}. Add one first.`);
  const fits = (key: PrivateKeyAccount | undefined): key is PrivateKeyAccount =>
    wanted.includes(key?.address.toLowerCase() ?? '');
  if (name !== undefined) {
    const key = await evmKey(home, name);
    if (wanted.includes(key.address.toLowerCase())) return key;
    throw new InputError(`The key ${name} has the address ${key.address}, which is not the mandate's ${role}.`);
  }
  const outside = outsideKey();
  if (fits(outside)) return outside;
  for (const listed of await home.keys.list()) {
    const key = await evmKey(home, listed.name);
    if (fits(key)) return key;
  }
  const advice = 'Run this where that key is, or put it in MANDATE_EVM_KEY.';
  throw new Failure('key_unavailable', `This home has no key for the ${role} (${wanted.join(', ')}). ${advice}`);
}
