import type { Guard } from '../../src/core/call/api.js';
import { Refusal } from '../../src/core/operation/errors.js';

/** A mandate to pay alice or bob 50 a call and 500 a day. */
export const payouts = (more: object = {}, scope: object = {}, rule: object = {}) => ({
  name: 'payouts',
  ...more,
  scope: {
    valid_until: '30d',
    spend: [{ asset: 'USD', cap: 50, rate_limit: { amount: 500, per: '24h' } }],
    allow_calls: [
      { tool: 'pay', args: { to: { in: ['alice', 'bob'] } }, spend: { asset: 'USD', arg: 'amount' }, ...rule },
    ],
    ...scope,
  },
});

/** A tool that keeps what reaches it. `pay` resolves to the verdict's code. */
export function bank() {
  const paid: any[] = [];
  return {
    paid,
    total: () => paid.reduce((sum, { amount }) => sum + Number(amount), 0),
    pay: (guard: Guard, amount: unknown, to = 'alice', more: object = {}) =>
      guard
        .session()
        .call({ tool: 'pay', args: { to, amount, ...more } }, ({ args }) => paid.push(args))
        .then(
          () => 'allowed',
          (error) => (error instanceof Refusal ? error.verdict.code : Promise.reject(error)),
        ),
  };
}
