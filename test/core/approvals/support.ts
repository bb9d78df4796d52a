import { listApprovals } from '../../../src/services/approvals/inbox.js';
import { approve } from '../../../src/services/approvals/sign.js';
import { refusal, scratchHome } from '../../support/home.js';

export const toAlice = { to: 'alice', amount: 20 };
export const toMallory = { to: 'mallory', amount: 2000 };
export const minute = 60_000;

/** A mandate named `bank`, and a tool that records every call that reaches it. `carol` and `dave` approve too. */
export async function bank({ rule = {}, scope = {}, ...top }: any = {}) {
  const scratch = await scratchHome();
  const { home } = scratch;
  const [principal, carol, dave] = await Promise.all(
    ['principal', 'carol', 'dave'].map((name) => home.keys.ensure(name)),
  );
  const mandate = {
    name: 'bank',
    constitution: 'Pay invoices.',
    approvers: [principal.did, carol.did, dave.did],
    scope: { valid_until: '30d', allow_calls: [{ tool: 'transfer', approval: 'required', ...rule }], ...scope },
    ...top,
  };
  await scratch.issue(mandate);
  const guard = await scratch.guard('bank');
  const session = guard.session();
  const ran: any[] = [];
  const record = (args) => {
    ran.push(args);
    return 'sent';
  };
  const dispatch = ({ args }) => record(args);
  const call = (args: object = toAlice, options = {}, context = {}) =>
    session.call({ tool: 'transfer', args, ...context }, dispatch, options);
  const ask = async (args?, options?, context?) => (await refusal(call(args, options, context))).approval as string;
  const pending = () => listApprovals(home, 'bank');
  return {
    ...scratch,
    ...{ mandate, principal, carol, dave, guard, session, ran, record, dispatch, call, ask, pending },
    /** Asks, and has the principal approve. */
    async approved(args?, context?, terms?) {
      const id = await ask(args, {}, context);
      await approve(home, id, principal, terms);
      return id;
    },
  };
}

export const codeOf = async (call: Promise<unknown>) => (await refusal(call)).code;
