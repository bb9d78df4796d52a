import { decodePaymentRequiredHeader, encodePaymentSignatureHeader } from '@x402/core/http';
import { isPaymentRequiredV2 } from '@x402/core/schemas';
import type { PaymentRequired, PaymentRequirements } from '@x402/core/types';
import { decodeFunctionData, encodeFunctionData, formatUnits, type Hex, keccak256 } from 'viem';
import type { CallOptions, Session } from '../../../core/call/api.js';
import { Failure, InputError, messageOf } from '../../../core/operation/errors.js';
import type { JsonObject } from '../../../core/operation/json.js';
import { quoted, visible } from '../../../core/operation/text.js';
import { keyFor } from '../keys.js';
import type { Asset } from '../terms/assets.js';
import { assetsOfTool, type ChainTool, callFor, chainTool, payeeAddress } from '../terms/tools.js';
import type { Wallet } from '../wallet.js';
import { runOnce } from './once.js';
import { paymentArgs } from './pay.js';

export interface Purchase {
  readonly url: string;
  /** Each id is paid at most once. */
  readonly id: string;
}

/** The contract's `AUTHORIZATION_LIFE`, in seconds. A seller's own time-out can be days. */
const authorizationLife = 900;

const types = {
  TransferWithAuthorization: [
    { name: 'from', type: 'address' },
    { name: 'to', type: 'address' },
    { name: 'value', type: 'uint256' },
    { name: 'validAfter', type: 'uint256' },
    { name: 'validBefore', type: 'uint256' },
    { name: 'nonce', type: 'bytes32' },
  ],
} as const;

async function ask(url: string, headers: Record<string, string> = {}): Promise<Response> {
  if (!/^https?:\/\//i.test(url) || !URL.canParse(url))
    throw new InputError(`${quoted(url)} is not an http or https URL.`);
  try {
    // A redirect would hand the authorization to a host that nobody chose.
    return await fetch(url, { headers, redirect: 'manual', signal: AbortSignal.timeout(120_000) });
  } catch (error) {
    const cause = visible(messageOf(error));
    throw new Failure(
      'chain_unavailable',
      `${new URL(url).host} does not answer (${cause}). Repeat it with the same id.`,
    );
  }
}

function demandIn(response: Response): PaymentRequired {
  try {
    const demand = decodePaymentRequiredHeader(response.headers.get('payment-required') ?? '');
    if (isPaymentRequiredV2(demand)) return demand;
  } catch {
    // Reported below, as any other header that we cannot read.
  }
  throw new Failure('chain_refused', 'The seller wants payment, but not by version 2 of x402.');
}

function chooseOffer(
  { mandate, chain }: Wallet,
  tool: ChainTool,
  demand: PaymentRequired,
): [PaymentRequirements, Asset] {
  for (const offer of demand.accepts) {
    const asset = assetsOfTool(mandate, tool).find(({ address }) => address === offer.asset.toLowerCase());
    const exact = offer.scheme === 'exact' && (offer.extra?.assetTransferMethod ?? 'eip3009') === 'eip3009';
    const readable =
      /^\d{1,78}$/.test(offer.amount) && /^0x/.test(offer.payTo) && offer.extra?.name && offer.extra.version;
    if (asset && exact && readable && offer.network === `eip155:${chain.id}`) return [offer, asset];
  }
  throw new Failure(
    'not_in_scope',
    `The seller takes no exact EIP-3009 payment in the mandate's assets on chain ${chain.id}.`,
  );
}

/**
 * Fetches a resource, and pays if it answers 402. The price is a call of `pay` to the guard and a charge to the
 * account, which then vouches for that one authorization.
 */
export async function buy(
  wallet: Wallet,
  session: Session,
  { url, id }: Purchase,
  options?: CallOptions,
): Promise<Response> {
  const { mandate, account, chain, home } = wallet;
  const tool = chainTool(mandate, 'pay');
  if (tool.contract)
    throw new InputError('x402 pays by a plain transfer, but this mandate pays only through a contract.');
  const unpaid = await ask(url);
  if (unpaid.status !== 402) return unpaid;
  await unpaid.body?.cancel();
  const demand = demandIn(unpaid);
  const [accepted, asset] = chooseOffer(wallet, tool, demand);

  const price = formatUnits(BigInt(accepted.amount), asset.decimals);
  const args = paymentArgs(mandate, tool, { to: accepted.payTo, amount: price, asset: asset.name });
  const plan = (released: JsonObject, time: number, ref: Hex) => {
    const { spent } = callFor(mandate, tool, released);
    const authorization = {
      token: asset.address,
      to: payeeAddress(mandate, released.to),
      value: spent?.amount ?? 0n,
      validAfter: 0n,
      validBefore: BigInt(time + authorizationLife),
      // The token takes each nonce once, so even a lost record cannot pay this id twice.
      nonce: keccak256(ref),
    };
    return {
      callData: encodeFunctionData({ ...account, functionName: 'reserve', args: [authorization, time, ref] }),
      spent,
    };
  };
  const { operation, repeated } = await runOnce(
    wallet,
    session,
    { id, tool: 'pay', args, subject: url, plan },
    options,
  );

  const reserved = decodeFunctionData({ abi: account.abi, data: operation.callData });
  if (reserved.functionName !== 'reserve') throw new InputError(`The id ${quoted(id)} names another payment.`);
  const { token, ...transfer } = reserved.args[0];
  const message = { from: account.address, ...transfer };
  const { name, version } = accepted.extra;
  const domain = { name: String(name), version: String(version), chainId: chain.id, verifyingContract: token };
  const key = await keyFor(home, 'agent', [chain.agent]);
  const signature = await key.signTypedData({ domain, types, primaryType: 'TransferWithAuthorization', message });
  const authorization = Object.fromEntries(Object.entries(message).map(([field, value]) => [field, String(value)]));
  const payment = { x402Version: 2, resource: demand.resource, accepted, payload: { authorization, signature } };
  const paid = await ask(url, { 'payment-signature': encodePaymentSignatureHeader(payment) });
  if (paid.status !== 402) return paid;
  await paid.body?.cancel();
  const why = repeated
    ? `The id ${quoted(id)} was used before; a new purchase needs a new id.`
    : quoted(demandIn(paid).error ?? '');
  throw new Failure('chain_refused', `The seller refused the payment. ${why}`);
}
