import { existsSync } from 'node:fs';
import {
  type Chain,
  chainOf,
  leafOf,
  listOpenCalls,
  standingOf,
  stoppage,
  type Tally,
  tally,
  usedUnder,
  userKey,
  users,
  type View,
} from '../../core/index.js';
import { decimal, visible, zero } from '../../core/operation/index.js';
import {
  assetKey,
  callMeter,
  type Did,
  formatPeriod,
  type Holder,
  type MandateState,
  momentBefore,
  type Quorum,
  spendMeter,
  timestamp,
  type VerifiedMandate,
} from '../../core/pure.js';
import { listPins } from '../../defences/provenance/state/pins.js';
import { type AccountStatus, accountStatusOf } from '../guardians/account.js';
import { userNamed } from '../guardians/users.js';
import type { Home } from '../home/open.js';
import { gapsIn } from '../issuing/gaps/gaps.js';
import { isCounted } from '../issuing/gaps/money.js';
import { toolName } from '../issuing/gaps/spelling.js';
import { placeText } from '../issuing/place.js';

export interface BudgetStatus {
  /** An asset, or the tool whose calls are counted. */
  readonly asset?: string;
  readonly tool?: string;
  readonly limit: string;
  readonly per: string;
  /** A budget for each value of this argument has no one figure for `used` and `left`. */
  readonly by?: string;
  readonly used?: string;
  readonly left?: string;
  /** Where it stands in the signed scope, such as `spend[0]`. */
  readonly place: string;
  /** The mandate above this one whose budget it is, or whose budget has less left. */
  readonly held_by?: string;
}

export interface MandateStatus {
  readonly name: string;
  readonly id: string;
  readonly state: MandateState;
  /** Why it is not live. */
  readonly reason?: string;
  /** False when it allows every call, and only carries terms that are observed. */
  readonly enforced: boolean;
  /** Says that terms are being observed. */
  readonly observing?: string;
  readonly frozen_users?: number;
  /** The end user whose budgets are shown. */
  readonly user?: { readonly name: string; readonly frozen: boolean };
  /** A vote names it. */
  readonly epoch: number;
  readonly agent: Did;
  readonly principal: Did;
  readonly notary: Did;
  readonly guardians: Quorum;
  readonly policy_hash: string;
  readonly valid_until: string;
  readonly heartbeat_ms?: number;
  readonly lease_until?: string;
  readonly log: string;
  readonly receipts: number;
  readonly receipts_root: string;
  readonly budgets: readonly BudgetStatus[];
  /** Terms that do not protect what they seem to. With `may_be_meant`, issuing would accept them again. */
  readonly gaps: readonly { readonly place: string; readonly cause: string; readonly may_be_meant: boolean }[];
  /** The latest calls that were released and whose outcome is not known. They may have run, and count as spent. */
  readonly unsettled: readonly { readonly receipt: number; readonly tool: string; readonly time: string }[];
  /** Motions that have some votes and lack their quorum. */
  readonly votes: readonly Tally[];
  readonly delegations: readonly string[];
  readonly account?: AccountStatus;
}

const mostUnsettled = 100;

export async function budgetsOf(view: View, { name, scope }: VerifiedMandate, user?: Holder): Promise<BudgetStatus[]> {
  const limits = [
    ...scope.spend.flatMap(({ asset, rate_limit }, at) =>
      // Assets that share a budget show it once, in the asset that it is stated in.
      rate_limit && (rate_limit.pool ? rate_limit.pool.asset === asset : isCounted(scope, asset))
        ? [
            {
              what: { asset, place: `spend[${at}]` },
              meter: spendMeter(asset),
              limit: rate_limit.amount,
              ...rate_limit,
            },
          ]
        : [],
    ),
    ...scope.allow_calls.flatMap((rule, at) =>
      rule.rate_limit && !toolName(rule.tool)
        ? [
            {
              what: { tool: rule.tool, place: `allow_calls[${at}]` },
              meter: callMeter(scope, rule),
              limit: String(rule.rate_limit.calls),
              ...rule.rate_limit,
              pool: undefined,
            },
          ]
        : [],
    ),
  ];
  const budgets: BudgetStatus[] = [];
  for (const { what, meter, limit, by, pool, ...period } of limits) {
    const counted = by
      ? user && { meter: 'asset' in what ? spendMeter(what.asset, by) : meter, ...user }
      : { meter, rates: pool?.rates };
    const used = counted && (await usedUnder(view, standingOf(view, name), counted, momentBefore(period, view.now)));
    const left = used && (used.gt(limit) ? zero : decimal(limit).minus(used));
    budgets.push({ ...what, limit, per: formatPeriod(period), by, used: used?.toFixed(), left: left?.toFixed() });
  }
  return budgets;
}

/** A delegation also spends from every mandate above it, so it has no more left than they have. */
async function budgetsAlong(view: View, chain: Chain, user?: Holder): Promise<BudgetStatus[]> {
  const budgets = await budgetsOf(view, leafOf(chain), user);
  const subject = ({ asset, tool }: BudgetStatus): string => (asset ? assetKey(asset) : ` ${tool}`);
  for (const above of chain.slice(0, -1).reverse()) {
    for (const theirs of await budgetsOf(view, above, user)) {
      const alike = budgets.filter((own) => subject(own) === subject(theirs) && own.by === theirs.by);
      if (alike.length === 0) budgets.push({ ...theirs, held_by: above.name });
      for (const own of alike) {
        if (own.left && theirs.left && decimal(theirs.left).lt(own.left))
          budgets[budgets.indexOf(own)] = { ...own, left: theirs.left, held_by: above.name };
      }
    }
  }
  return budgets;
}

function observingText({ observes, unenforced }: VerifiedMandate): string | undefined {
  if (unenforced) return 'It is only observed, and stops no call. Issue its file without `--observe` to enforce it.';
  return observes && `Changed terms are observed since ${observes.issued_at}. They stop no call; those in force do.`;
}

async function isFrozen(view: View, chain: Chain, user: Holder): Promise<boolean> {
  const rows = await Promise.all(chain.map(({ name }) => view.get(users, userKey(view, name, user))));
  return rows.some((row) => row?.frozenBy !== undefined);
}

/** With `user`, a budget that has a `by` shows what is left for that value. */
export async function statusOf(home: Home, name: string, options: { user?: string } = {}): Promise<MandateStatus> {
  const user = options.user === undefined ? undefined : userNamed(options.user);
  return home.journal(name).read(async (view) => {
    const chain = await chainOf(view, name);
    const mandate = leafOf(chain);
    const { id, agent, principal, notary, policy_hash, log } = mandate;
    const { epoch, lease } = standingOf(view, name);
    const stopped = stoppage(view, chain);
    const inFamily = (other: string): boolean => other.startsWith(`${name}/`);
    const open = await listOpenCalls(view, mostUnsettled);
    const tallies = await Promise.all(
      (['freeze', 'unfreeze', 'revoke'] as const).map((action) => tally(view, chain, { action })),
    );
    return {
      name,
      id,
      state: stopped?.code ?? 'live',
      // A refusal ends with advice to the model, and a status is read by the user.
      reason: stopped?.reason.replace(' Stop, and tell the user.', ''),
      enforced: !mandate.unenforced,
      observing: observingText(mandate),
      frozen_users: standingOf(view, name).frozenUsers,
      user: user && { name: user.written, frozen: await isFrozen(view, chain, user) },
      epoch,
      agent,
      principal,
      notary,
      guardians: chain[0].guardians,
      policy_hash,
      valid_until: mandate.scope.valid_until,
      heartbeat_ms: mandate.heartbeat,
      lease_until: lease && timestamp(lease.expires),
      log,
      receipts: view.size,
      receipts_root: view.root,
      budgets: await budgetsAlong(view, chain, user),
      gaps: gapsIn(mandate, { exists: existsSync, tools: await listPins(view) }).map(({ path, cause, mayBeMeant }) => ({
        place: visible(placeText(path)),
        cause: visible(cause),
        may_be_meant: mayBeMeant === true,
      })),
      unsettled: open
        .filter((call) => call.name === name || inFamily(call.name))
        .map(({ receipt, tool, time }) => ({ receipt, tool, time: timestamp(time) })),
      votes: tallies.filter(({ voters }) => voters.length > 0),
      delegations: Object.keys(view.state.mandates).filter(inFamily),
      account: mandate.chain && (await accountStatusOf(view, name)),
    };
  });
}
