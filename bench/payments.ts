import type { Session } from '../src/core/call/api.js';

/** Payees, a cap and a budget whose window is so long that every call of a benchmark stays inside it. */
export const payouts = `
name: payouts
scope:
  valid_until: 3650d
  spend: [{ asset: USD, cap: 50, rate_limit: { amount: 1000000000, per: 3650d } }]
  allow_calls:
    - tool: pay
      args: { to: { in: [alice, bob] }, memo: any }
      spend: { asset: USD, arg: amount }
`;

/** One whole call: decided, reserved on a durable receipt, dispatched, and settled on another. */
export function pay(session: Session): Promise<string> {
  return session.call({ tool: 'pay', args: { to: 'alice', amount: 12.5, memo: 'Invoice 2041' } }, () => 'sent');
}
