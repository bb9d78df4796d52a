import { visible } from '../core/operation/index.js';
import { localTime } from '../services/local-time.js';
import type { BudgetStatus, MandateStatus } from '../services/status/status.js';

function budgetText({ asset, tool, limit, per, by, left, held_by }: BudgetStatus): string {
  const allowance = `${limit} ${asset ?? `calls of ${tool}`} in any ${per}`;
  const held = held_by ? `, as limited by ${held_by}` : '';
  return `${left === undefined ? '' : `${left} left of `}${allowance}${by ? `, for each ${by}` : ''}${held}`;
}

function accountText({ name, account }: MandateStatus): string[] {
  if (account?.still_live) return [`still live, as far as is known here. Run \`mandate chain freeze ${name}\`.`];
  return account?.seen ? [`${account.state}, as of ${account.seen}`] : [];
}

export const stateWord = ({ state, enforced }: MandateStatus): string =>
  state === 'live' && !enforced ? 'observed' : state;

export function statusText(status: MandateStatus): string {
  const { guardians, lease_until, reason, observing, user, frozen_users } = status;
  const rows: [string, readonly string[]][] = [
    ['State', [reason ? `${status.state}. ${reason}` : stateWord(status)]],
    ['Observing', observing ? [observing] : []],
    ['User', user ? [`${user.name}, ${user.frozen ? 'frozen' : 'not frozen'}`] : []],
    ['Frozen users', frozen_users ? [String(frozen_users)] : []],
    ['Account', accountText(status)],
    ['Valid until', [localTime(status.valid_until)]],
    ['Lease until', lease_until ? [localTime(lease_until)] : []],
    ['Budgets', status.budgets.map(budgetText)],
    ['Gaps', status.gaps.map(({ place, cause }) => `${place}: ${cause}`)],
    [
      'Unsettled',
      status.unsettled.map(
        ({ receipt, tool, time }) => `receipt ${receipt}: ${tool}, released ${localTime(time)}. It may have run.`,
      ),
    ],
    ['Votes', status.votes.map(({ action, voters, quorum }) => `${voters.length} of ${quorum} to ${action}`)],
    ['Delegations', status.delegations],
    ['Agent', [status.agent]],
    ['Principal', [status.principal]],
    ['Guardians', [`${guardians.quorum} of ${guardians.members.length}`]],
    ['Mandate', [status.id]],
    ['Receipts', [`${status.receipts}, with root ${status.receipts_root}`]],
  ];
  const lines = rows.flatMap(([label, values]) =>
    values.map((value, at) => `  ${(at ? '' : label).padEnd(12)} ${visible(value)}`),
  );
  return [status.name, ...lines].join('\n');
}
