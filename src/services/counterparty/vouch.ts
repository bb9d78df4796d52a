import { Failure } from '../../core/operation/index.js';
import type { EvmAddress, Statement } from '../../core/pure.js';
import { type Permit, voucherTerms } from '../../verify/permits/envelope.js';
import { addressOfSecret, signVoucher, type Voucher, voucherSigner } from '../../verify/permits/voucher.js';
import type { Evidence } from '../../verify/presentation.js';
import { evmSecret } from '../chain/evm-key.js';
import type { Home } from '../home/open.js';

async function* keyNames({ keys }: Home): AsyncGenerator<string> {
  yield* ['notary', 'session'].filter((usual) => keys.has(usual));
  for (const { name } of await keys.list()) yield name;
}

async function secretFor(home: Home, address: EvmAddress): Promise<Uint8Array> {
  for await (const name of keyNames(home)) {
    const secret = await evmSecret(await home.keys.signer(name));
    if (addressOfSecret(secret) === address) return secret;
  }
  const advice = 'Set chain.notary to what `mandate chain address notary` prints on the guard’s machine.';
  throw new Failure('key_unavailable', `A permit that opens a claim needs the key of ${address}. ${advice}`);
}

/** The voucher that lets the permit's claimant claim, where there is one and the bond takes claims. */
export async function vouchFor(
  home: Home,
  { mandates: [root] }: Evidence,
  permit: Statement<Permit>,
): Promise<Voucher | undefined> {
  const { claimant } = permit.subject;
  const chain = root?.subject.chain;
  if (!claimant || !root?.subject.bond || !chain || chain.contracts === 1) return undefined;
  return signVoucher(chain, voucherTerms(root.mandate, permit, claimant), await secretFor(home, voucherSigner(chain)));
}
