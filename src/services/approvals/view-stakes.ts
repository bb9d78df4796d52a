// What is at stake in a request: who gets how much, why it is asked about, and whether it can be undone.
import { cannotBeUndone, effectWords, exactEncoding, type Operation, visible } from '../../core/operation/index.js';
import type { Sum } from '../../core/pure.js';
import type { Form, Leaves } from './view-blocks.js';
import { spell } from './view-spelling.js';

export interface Undoing {
  readonly answer: 'yes' | 'no' | 'unknown';
  readonly words: string;
}

const payee = /(^|\.)(to|pay_?to|payee|recipient|beneficiary|destination|vendor|customer|account|iban|address)$/i;

/** An agent can add an argument that the tool ignores, so a payee is named only where no other could be one. */
export function paymentTitle(spends: readonly Sum[], leaves: Leaves): string {
  const sums = visible(spends.map(({ amount, asset }) => `${amount.replace(/\.\d$/, '$&0')} ${asset}`).join(' and '));
  const payees = [...leaves].filter(([place]) => payee.test(place)).map(([, value]) => exactEncoding(value));
  const [only = ''] = payees;
  return payees.length === 1 && only.length <= 100 ? `Pay ${sums} to ${spell(only)}` : `Spend ${sums}`;
}

/** The checks' reasons are joined as sentences. One that begins with "It" belongs to the one before. */
export function reasonsIn(reason: string): string[] {
  const parted = visible(reason).replace(/"(?:[^"\\]|\\.)*"|(?<=\.) (?!It )(?=[A-Z"])/g, (found) =>
    found === ' ' ? '\n' : found,
  );
  return parted.split('\n').filter(Boolean);
}

/** It says yes only where the mandate's own routes or the forge say so. Nobody knows all that a command does. */
export function undoingOf({ args, context }: Operation, form: Form | undefined, spends?: readonly Sum[]): Undoing {
  const no = (why: string): Undoing => ({ answer: 'no', words: `It cannot be undone: it ${why}.` });
  const unknown = (words: string): Undoing => ({ answer: 'unknown', words });
  const { effect } = context;
  if (spends?.length) return no('spends money');
  if (form?.kind === 'push' && [args.change].flat().some((change) => change === 'rewrite' || change === 'delete'))
    return no('can discard commits at the forge');
  if (effect && effect !== 'unknown' && cannotBeUndone(effect)) return no(effectWords[effect]);
  if (form?.kind === 'push')
    return unknown('A push can be reverted, but not what others fetch or run from it meanwhile.');
  if (form?.kind === 'file') return unknown("It can be undone only if the project's snapshot holds the file.");
  if (form?.kind === 'command') return unknown("It may not be undoable: a snapshot holds only the project's files.");
  if (effect === 'look') return { answer: 'yes', words: 'It only looks, though what it sends cannot be taken back.' };
  if (effect === 'change') return { answer: 'yes', words: 'What it changes can be changed back, at the service.' };
  return unknown('The guard cannot undo it, and does not know whether you can.');
}
