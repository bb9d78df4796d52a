import type { JsonObject } from '../../core/operation/index.js';
import type { CallOptions, Guard, SessionStart } from '../../core/pure.js';
import { openLocalGuard } from '../guard.js';
import { type Home, openHome } from '../home/open.js';
import type { Endpoints } from './network.js';
import { callTool, type Paid, type Payment, pay } from './payments/pay.js';
import type { Purchase } from './payments/x402.js';
import { openWallet, type Wallet } from './wallet.js';

export interface PayerOptions extends Endpoints {
  readonly mandate: string;
  /** The home's folder, or an open home. Default: `MANDATE_HOME`. */
  readonly home?: string | Home;
  readonly session?: SessionStart;
}

/** An agent's hold on its account. A refusal by the guard rejects with a `Refusal`, and one by the chain with a `Failure`. */
export interface Payer {
  pay(payment: Payment, options?: CallOptions): Promise<Paid>;
  /** Calls a tool of `chain.calls`. */
  call(
    request: { readonly id: string; readonly tool: string; readonly args: JsonObject },
    options?: CallOptions,
  ): Promise<Paid>;
  /** Fetches an x402 resource as the tool `fetch`, and pays for it inside the same limits. */
  buy(purchase: Purchase, options?: CallOptions): Promise<Response>;
  close(): Promise<void>;
}

export async function openPayer({ mandate, home: place, session: start, ...endpoints }: PayerOptions): Promise<Payer> {
  const home = typeof place === 'object' ? place : await openHome({ path: place });
  const guard: Guard = await openLocalGuard({ mandate, home });
  const session = guard.session(start);
  let queue: Promise<unknown> = Promise.resolve();
  // One at a time, because the account's nonce counts up. The mandate is read afresh, so a reissue takes hold.
  const inTurn = <Result>(task: (wallet: Wallet) => Promise<Result>): Promise<Result> => {
    const result = queue.then(async () => task(await openWallet(home, mandate, endpoints)));
    queue = result.catch(() => {});
    return result;
  };
  return {
    pay: (payment, options) => inTurn((wallet) => pay(wallet, session, payment, options)),
    call: (request, options) => inTurn((wallet) => callTool(wallet, session, request, options)),
    buy: (purchase, options) =>
      inTurn(async (wallet) =>
        (await import('./payments/x402.js')).buy(wallet, { home, mandate, session }, purchase, options),
      ),
    async close() {
      await queue;
      await guard.close();
      if (home !== place) await home.close();
    },
  };
}
