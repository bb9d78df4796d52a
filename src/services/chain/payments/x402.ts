import { isUtf8 } from 'node:buffer';
import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  decodePaymentRequiredHeader,
  decodePaymentResponseHeader,
  encodePaymentSignatureHeader,
} from '@x402/core/http';
import { isPaymentRequiredV2 } from '@x402/core/schemas';
import type { PaymentRequired, PaymentRequirements, SettleResponse } from '@x402/core/types';
import { formatUnits, type Hex } from 'viem';
import { Failure, InputError, type JsonObject, limit, Refusal } from '../../../core/operation/index.js';
import type { CallOptions } from '../../../core/pure.js';
import type { Fetcher } from '../../fetch/exits.js';
import { FetchError, travel } from '../../fetch/hops.js';
import { explained } from '../network.js';
import type { Asset } from '../terms/assets.js';
import { assetsOfTool, type ChainTool, callFor, chainTool, payeeAddress } from '../terms/tools.js';
import type { Wallet } from '../wallet.js';
import { confirmCollection, encodeReserve, isUsed, reservationOf, signAuthorization } from './authorization.js';
import { type Job, refOf, sameId } from './job.js';
import { type Attempt, findAttempt } from './ledger.js';
import { runOnce } from './once.js';
import { paymentArgs } from './pay.js';

export interface Purchase {
  readonly url: string;
  /** Each id is paid at most once. */
  readonly id: string;
}

interface Answer {
  /** Where the redirects ended. */
  readonly url: string;
  readonly response: Response;
}

/** Each request is a call of `fetch`, so the guard judges where it goes and reads what comes back. */
async function ask(
  fetcher: Fetcher,
  url: string,
  { wait, signal }: CallOptions = {},
  payment?: string,
): Promise<Answer> {
  // A redirect would hand the authorization to a host that nobody chose.
  const paying = payment === undefined ? {} : { headers: { 'payment-signature': payment }, stay: true };
  try {
    const { value, text } = await travel(fetcher, {
      ...paying,
      tool: 'fetch',
      url,
      wait,
      signal,
      most: limit('feed_bytes'),
      mayBeArchive: true,
      async arrive(reply) {
        const bytes = await buffer(reply.body);
        return { value: { ...reply, bytes }, text: isUtf8(bytes) ? bytes.toString() : undefined };
      },
    });
    const { status, bytes } = value;
    // The body is decompressed, and the guard may have fenced it.
    const { 'content-length': _length, 'content-encoding': _encoding, ...kept } = value.headers;
    const headers = Object.entries(kept).map(([name, given]): [string, string] => [name, String(given)]);
    const body = bytes.length === 0 ? null : (text ?? new Uint8Array(bytes));
    return { url: value.url.href, response: new Response(body, { status: status > 599 ? 502 : status, headers }) };
  } catch (error) {
    if (error instanceof FetchError) throw new Failure('chain_unavailable', `${error.message} ${sameId}`);
    if (!(error instanceof Refusal) || error.verdict.code !== 'not_in_scope') throw error;
    const advice = 'A purchase needs a rule such as `{ tool: fetch, args: { url: { host: [seller.example] } } }`.';
    throw new Refusal({ ...error.verdict, reason: `${error.message} ${advice}` });
  }
}

/** The seller's word on the payment. It tells whether to wait for the chain, and proves nothing. */
function settlementIn({ headers }: Response): Partial<SettleResponse> {
  try {
    return { ...decodePaymentResponseHeader(headers.get('payment-response') ?? '') };
  } catch {
    return {};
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

/** Waits for the seller's transfer while there is a sign of one. */
async function collected(wallet: Wallet, ref: Hex, attempt: Attempt, announced: boolean): Promise<boolean> {
  for (const deadline = performance.now() + wallet.timeout; ; await sleep(wallet.client.pollingInterval)) {
    // The goods may be here already, and a failure of the node must not lose them.
    if (await confirmCollection(wallet, ref, attempt).catch(() => false)) return true;
    if (performance.now() > deadline) return false;
    if (!announced && !(await isUsed(wallet, attempt).catch(() => false))) return false;
  }
}

function jobFor(wallet: Wallet, { url, id }: Purchase, offer: PaymentRequirements, asset: Asset): Job {
  const { mandate } = wallet;
  const tool = chainTool(mandate, 'pay');
  const amount = formatUnits(BigInt(offer.amount), asset.decimals);
  const plan = (released: JsonObject, time: number, ref: Hex) => {
    const { spent } = callFor(mandate, tool, released);
    const transfer = { token: asset.address, to: payeeAddress(mandate, released.to), value: spent?.amount ?? 0n };
    return { callData: encodeReserve(transfer, time, ref), spent };
  };
  const args = paymentArgs(mandate, tool, { to: offer.payTo, amount, asset: asset.name });
  return { id, tool: 'pay', args, subject: url, plan, reservation: (attempt) => reservationOf(wallet, attempt) };
}

/**
 * Fetches a resource, and pays if it answers 402. The price is a call of `pay` to the guard and a charge to the
 * account, which then vouches for that one authorization.
 */
export async function buy(
  wallet: Wallet,
  fetcher: Fetcher,
  purchase: Purchase,
  options?: CallOptions,
): Promise<Response> {
  const tool = chainTool(wallet.mandate, 'pay');
  if (tool.contract)
    throw new InputError('x402 pays by a plain transfer, but this mandate pays only through a contract.');
  const ref = refOf(purchase.id);
  // The receipt of an earlier try is put right first, since the seller may be gone or the mandate stopped.
  const earlier = await findAttempt(wallet, ref);
  if (earlier?.ran) await confirmCollection(wallet, ref, earlier).catch(() => false);
  const { url, response: unpaid } = await ask(fetcher, purchase.url, options);
  if (unpaid.status !== 402) return unpaid;
  const demand = demandIn(unpaid);
  const [accepted, asset] = chooseOffer(wallet, tool, demand);
  const { attempt } = await runOnce(wallet, fetcher.session, jobFor(wallet, purchase, accepted, asset), options);

  const { message, signature } = await explained(signAuthorization(wallet, attempt));
  const authorization = Object.fromEntries(Object.entries(message).map(([field, value]) => [field, String(value)]));
  const { resource, extensions } = demand;
  const payload = { authorization, signature };
  const payment = encodePaymentSignatureHeader({ x402Version: 2, resource, accepted, extensions, payload });
  const { response } = await ask(fetcher, url, options, payment).catch(async (error) => {
    await collected(wallet, ref, attempt, false);
    throw error;
  });
  const { success, errorReason } = settlementIn(response);
  const pending = errorReason === 'settlement_pending';
  const paid = await collected(wallet, ref, attempt, success === true || pending);
  // A seller that gave up waiting for its transfer may deliver once that has landed.
  const last = paid && pending ? (await ask(fetcher, url, options, payment)).response : response;
  if (last.status !== 402) return last;
  if (paid) {
    const proof = `The seller was paid for this id (receipt ${attempt.receipt}), and does not deliver on it.`;
    throw new Failure('chain_refused', `${proof} Ask the seller for the goods: a new id would pay again.`);
  }
  if (pending) throw new Failure('chain_unavailable', `The seller's transfer is not confirmed yet. ${sameId}`);
  // An outsider's words reach the agent only through the guard, so no more than a code is passed on.
  const code = /^\w{1,80}$/.test(errorReason ?? '') ? ` (${errorReason})` : '';
  throw new Failure('chain_refused', `The seller has not taken the payment${code}. ${sameId}`);
}
