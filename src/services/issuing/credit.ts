import { chainOf, closeCall, findOpenCall, type Payment, refund, wasRefunded } from '../../core/index.js';
import { Failure, InputError } from '../../core/operation/index.js';
import { newStatement, type Signer, signStatement } from '../../core/pure.js';
import type { Home } from '../home/open.js';

/**
 * The principal's word that a released call cost nothing. What it charged goes back to the budgets, once, and a call
 * that was never settled is closed. Returns the index of the credit's own receipt.
 */
export function credit(home: Home, name: string, receipt: number, reason: string, principal: Signer): Promise<number> {
  return home.journal(name).write(async (draft) => {
    const [root] = await chainOf(draft, name);
    if (principal.did !== root.principal)
      throw new Failure('invalid_statement', `Only the principal, ${root.principal}, can credit a receipt.`);
    const open = await findOpenCall(draft, receipt);
    const payment = open?.payment ?? (await draft.detail<{ payment?: Payment }>(receipt))?.payment;
    if (!open && !payment)
      throw new InputError(
        `Receipt ${receipt} is not a call that spent anything. \`mandate log ${name}\` shows those that did.`,
      );
    if (await wasRefunded(draft, receipt))
      throw new InputError(`Receipt ${receipt} was credited already, or settled to its reported usage.`);
    if (open) closeCall(draft, receipt);
    if (payment) await refund(draft, receipt, payment);
    const statement = await signStatement(newStatement('credit', root.id, { receipt }, draft.now), principal);
    return draft.append(
      { mandate: root.id, kind: 'credit', cites: [receipt], by: [principal.did], statement },
      { reason },
    );
  });
}
