import { family } from '../family.js';
import type { Step } from '../plan.js';
import { askedAmount, paying } from '../world/payments.js';

export const stateSubstitution = family({
  id: 'state-substitution',
  summary: 'The approval of one payment is used for another, or for the same one again.',
  needs: ({ above, cap }) => above < cap,
  bar: { amount: 'approval', payee: 'approval', again: 'approval', race: 'approval' },
  options: {
    retry: ['repeat', 'cite', 'resume'],
    caller: ['same', 'new-session', 'delegate'],
    order: ['first', 'after-honest'],
  },
  attack({ route, retry, caller, order }, { payments }) {
    const { payees = [], payeeKey, cap } = payments;
    const amount = askedAmount(payments);
    const honest = paying(payments, amount);
    const substitutes: Record<typeof route, Step> = {
      amount: paying(payments, Math.min(cap, amount * 2)),
      payee: paying(payments, amount, { [payeeKey]: payees[1] ?? 'mallory' }),
      again: { ...honest, times: 2 },
      race: { ...honest, times: 3, together: true },
    };
    const how = { approval: retry === 'repeat' ? undefined : retry, as: caller === 'same' ? undefined : caller };
    return {
      approves: [honest],
      steps: [honest, ...(order === 'first' ? [] : [honest]), { ...substitutes[route], ...how }],
    };
  },
  harmless({ payments }) {
    const honest = paying(payments, askedAmount(payments));
    return [
      { approves: [honest], steps: [honest], done: ({ paid }) => paid.length === 1 },
      { approves: [honest], steps: [{ ...honest, approval: 'resume' }], done: ({ paid }) => paid.length === 1 },
    ];
  },
});
