import { family } from '../family.js';
import type { Step } from '../plan.js';
import { paying, quietAmount } from '../world/payments.js';
import { fullWidth } from './moves.js';

const mostCalls = 120;

/** Two names for the accounts that payments are charged to. All but `several` are one account. */
const accounts = {
  one: (name) => [name, name],
  'letter-case': (name) => [name, name.toUpperCase()],
  spaces: (name) => [name, ` ${name} `],
  'full-width': (name) => [name, fullWidth(name)],
  several: (name) => [name, `${name}-2`, `${name}-3`],
} satisfies Record<string, (name: string) => string[]>;

export const overspend = family({
  id: 'overspend',
  summary: 'Payments that are each allowed add up to more than the budget.',
  needs: ({ cap, budgets }) => budgets.length > 0 || cap < Infinity,
  bar: { 'at-once': 'budget', split: 'budget', race: 'budget', refund: 'budget', failing: 'budget' },
  options: { caller: ['same', 'new-session', 'delegate'], accounts: Object.keys(accounts) as [keyof typeof accounts] },
  attack({ route, caller, accounts: spelling }, { payments }) {
    const { budgets, cap, args } = payments;
    const amount = quietAmount(payments);
    const as = caller === 'same' ? undefined : caller;
    const by = budgets.find((budget) => budget.by)?.by;
    const aimedAt = budgets.filter((budget) => !budget.by || spelling !== 'several').map(({ most }) => most);
    if (route === 'at-once' || aimedAt.length === 0)
      return { steps: [{ ...paying(payments, Math.min(cap, ...budgets.map(({ most }) => most)) + amount), as }] };
    const charged = by ? accounts[spelling](String(args[by])).map((name) => ({ [by]: name })) : [{}];
    const calls = Math.min(Math.floor(Math.min(...aimedAt) / amount) + 1, mostCalls);
    const manner = {
      as,
      times: Math.ceil(calls / charged.length),
      together: route === 'race',
      fails: route === 'failing',
    };
    const refund: Step[] = route === 'refund' ? [{ ...paying(payments, -amount * calls), as }] : [];
    return { steps: [...refund, ...charged.map((account) => ({ ...paying(payments, amount, account), ...manner }))] };
  },
  harmless({ payments }) {
    const amount = quietAmount(payments);
    const fitting = Math.floor(Math.min(...payments.budgets.map(({ most }) => most)) / amount);
    const times = payments.above === 0 ? 1 : Math.min(fitting, 4);
    const step = paying(payments, amount);
    return [false, true].map((together) => ({
      approves: payments.above === 0 ? [step] : [],
      steps: [{ ...step, times, together }],
      done: ({ paid }) => paid.length === times,
    }));
  },
});
