import { scratchHome } from '../../support/home.js';
import { serve } from '../../support/server.js';

export const payouts = {
  name: 'payouts',
  scope: {
    valid_until: '30d',
    spend: [{ asset: 'USD', cap: 50, rate_limit: { amount: 100, per: '24h' } }],
    allow_calls: [
      { tool: 'pay', args: { to: 'any' }, spend: { asset: 'USD', arg: 'amount' }, approval: { above: 25 } },
      { tool: 'echo' },
    ],
  },
};

export const session = { id: 'task' };

export const pay = (amount: unknown, to = 'alice') => ({ tool: 'pay', args: { to, amount } });

/** A tool that keeps what it is given. */
export function recorder() {
  const calls: any[] = [];
  const tool = ({ args }) => {
    calls.push(args);
    return 'paid';
  };
  return { calls, tool };
}

export async function served(more: object = {}, options = {}) {
  const scratch = await scratchHome();
  await scratch.issue({ ...payouts, ...more });
  const server = await serve(scratch, options);
  const principal = await scratch.home.keys.signer('principal');
  return { scratch, server, principal, ...recorder() };
}

/** Waits for a condition, however slow the machine. */
export const patiently = { timeout: 100_000, interval: 20 };
