import { z } from 'zod';
import { InputError } from '../../../core/operation/index.js';
import type { ChainSection, EvmAddress } from '../../../core/pure.js';
import { readAddress } from '../../../verify/address.js';
import { type Fields, scalar } from './fields.js';
import { assetName, count } from './scope.js';

export const address = scalar(readAddress, { pattern: '^0x[0-9a-fA-F]{40}$' });

/** A reissue keeps its release, and so its account and its money, unless it asks for what release 1 lacks. */
export function withRelease(
  chain: ChainSection,
  arbiter: EvmAddress | undefined,
  previous?: ChainSection,
): ChainSection {
  const needsSecond = chain.safe !== undefined || arbiter !== undefined;
  if (needsSecond && chain.contracts === 1) {
    throw new InputError('Release 1 of the contracts has no arbiter and no module for a Safe. Write `contracts: 2`.');
  }
  return { ...chain, contracts: chain.contracts ?? (needsSecond ? 2 : (previous?.contracts ?? 2)) };
}

/** Top-level keys of the mandate file. Each schema yields its key's signed form. */
export function chainSection({ amount }: Fields) {
  const token = scalar((text) => (text.toLowerCase() === 'native' ? ('native' as const) : readAddress(text)), {
    examples: ['native'],
  });
  const payeeName = z.string().regex(/^(?!0x)/i, 'is an address. Give each payee a name.');
  const chain: z.ZodType<ChainSection> = z.strictObject({
    id: count.describe('The EIP-155 chain id.'),
    contracts: z
      .literal([1, 2])
      .optional()
      .describe('The release of the contracts. Default: that of the issue in force, or else 2.'),
    safe: address.optional().describe('An existing Safe that holds the money. The mandate becomes its module.'),
    confirmations: z
      .int()
      .min(1)
      .max(128)
      .optional()
      .describe('How many blocks, its own included, make a transaction count. Default: 3, and 1 on the local chain.'),
    principal: address,
    agent: address.describe('The session key. `mandate chain address KEY` prints the address of a key.'),
    guardians: z.array(address).min(1).max(64).optional().describe('One for each guardian. Default: the principal.'),
    notary: address.optional().describe("May anchor the log's root."),
    breaker: address.optional().describe('May freeze the account alone, and do nothing else.'),
    assets: z.record(assetName, z.strictObject({ token, decimals: z.int().min(0).max(36) })),
    payees: z.record(payeeName, address).optional(),
    calls: z.record(z.string(), z.strictObject({ contract: address, function: z.string() })).optional(),
    fees: z
      .strictObject({ cap: amount, per_day: amount })
      .default({ cap: '0.005', per_day: '0.1' })
      .describe('The most native coin that one operation, and any 24 hours, may put up for gas.'),
  });
  return { chain: chain.optional().describe('Binds the mandate to a smart account.') } satisfies z.ZodRawShape;
}
