import type { Defence } from '../../../src/core/call/defence.js';
import { LocalSession } from '../../../src/core/call/session.js';
import { payouts } from '../../support/bank.js';
import { scratchHome } from '../../support/home.js';

export const pay = (amount = 10, to = 'alice') => ({ tool: 'pay', args: { to, amount } });
export const minute = 60_000;

/** The core alone, on a clock that stands still: no defence but the given one, and notices that go to a list. */
export async function core(mandate: any = payouts(), defence?: Partial<Defence>) {
  const scratch = await scratchHome();
  const { home } = scratch;
  scratch.clock.stop();
  const issued = await scratch.issue(mandate);
  const notices: any[] = [];
  const defences = defence ? [{ name: 'test', appliesTo: () => true, ...defence }] : [];
  const state = { home, name: issued.name, defences, decided: (_, more) => void notices.push(...more) };
  const session = (start = {}) => new LocalSession(state, { id: 'one', ...start });
  const journal = home.journal(issued.name);
  return {
    ...{ ...scratch, issued, notices, state, session, journal },
    principal: await home.keys.signer('principal'),
    /** The verdict, whether or not the call is released. */
    attempt: (request, options = {}, start = {}) =>
      session(start)
        .begin(request, options)
        .then(
          ({ verdict }) => verdict,
          (error) => error.verdict ?? Promise.reject(error),
        ),
    /** The body of the latest receipt, with its values. */
    last: () =>
      journal.read(async (view) => {
        for await (const { body, values } of view.history()) return { ...body, values: values() } as any;
      }),
  };
}
