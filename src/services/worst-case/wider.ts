import { decimal, exactEncoding } from '../../core/operation/index.js';
import {
  assetKey,
  formatDuration,
  formatPeriod,
  isInside,
  type Mandate,
  type Pool,
  provenanceModes,
} from '../../core/pure.js';
import { hostCovered } from '../issuing/narrower.js';
import { boundText, exceeds, mostWithin } from './bound.js';
import { assetsOf, type SpendBounds, spendBounds } from './spending.js';
import { type Widened, widerCalls } from './wider-calls.js';
import { widerRecords } from './wider-records.js';
import { widerServices } from './wider-services.js';
import { listOf } from './words.js';

const periodNames: Readonly<Record<keyof SpendBounds, string>> = {
  per_call: 'per call',
  per_day: 'per day',
  before_lease_lapses: 'before the lease lapses',
  before_expiry: 'before expiry',
};

/** The same `30d`, issued again, is no news. It is read a moment before it is signed. */
function lastsLonger(before: Mandate, after: Mandate, now: number): boolean {
  const [ended, ends] = [Date.parse(before.scope.valid_until), Date.parse(after.scope.valid_until)];
  const term = ended - (Date.parse(before.issued_at) || now);
  return ends > ended + 60_000 && Math.abs(ends - now - term) > 60_000;
}

type Listing = readonly [
  key: string,
  list: (mandate: Mandate) => readonly string[] | undefined,
  isIn?: (one: string, other: string) => boolean,
];

/** Lists in which one more entry is more power. */
const grants: readonly Listing[] = [
  ['approvers', ({ approvers }) => approvers],
  ['sign_in.issuer', ({ sign_in }) => (sign_in?.issuer ? [sign_in.issuer] : [])],
  ['sign_in.viewers', ({ sign_in }) => sign_in?.viewers],
  ['sign_in.approvers', ({ sign_in }) => sign_in?.approvers],
  ['guardians.members', ({ guardians }) => guardians.members],
  ['recovery', ({ recovery }) => (recovery ? [recovery] : [])],
  [
    'sellers',
    ({ sellers = {} }) => Object.entries(sellers).flatMap(([host, keys]) => keys.map((key) => `${key} at ${host}`)),
  ],
  ['trusted_values', ({ trusted_values }) => trusted_values],
  ['layers_off', ({ layers_off }) => layers_off],
  ['private_addresses', ({ private_addresses }) => private_addresses],
  ['coding.project', ({ coding }) => coding?.project, isInside],
  ['coding.write', ({ coding }) => coding?.write, isInside],
  ['coding.hosts', ({ coding }) => coding?.hosts, hostCovered],
  ['coding.send_to', ({ coding }) => coding?.send_to, hostCovered],
  ['coding.commands.allow', ({ coding }) => coding?.commands?.allow],
  ['sandbox.hosts', ({ sandbox }) => sandbox?.hosts, hostCovered],
  ['sandbox.read', ({ sandbox }) => sandbox?.read, isInside],
  ['sandbox.write', ({ sandbox }) => sandbox?.write, isInside],
  ['sandbox.env', ({ sandbox }) => sandbox?.env],
];

/** Lists in which one entry less is more power. */
const restraints: readonly Listing[] = [
  ['coding.secrets', ({ coding }) => coding?.secrets, isInside],
  ['coding.shell_tools', ({ coding }) => coding?.shell_tools],
  ['coding.commands.deny', ({ coding }) => coding?.commands?.deny],
  ['coding.commands.ask', ({ coding }) => [...(coding?.commands?.ask ?? []), ...(coding?.commands?.deny ?? [])]],
  ['sandbox.hide', ({ sandbox }) => sandbox?.hide, isInside],
];

function onlyIn(one: Mandate, other: Mandate, listings: readonly Listing[], verb: string): Widened[] {
  return listings.flatMap(([rule, list, isIn = Object.is]) => {
    const extra = (list(one) ?? []).filter((entry) => !list(other)?.some((known) => isIn(entry, known)));
    return extra.length > 0 ? [{ rule, text: `${verb} ${listOf(extra)}.` }] : [];
  });
}

function breakerLoosened({ breaker: old }: Mandate, { breaker: now }: Mandate): boolean {
  if (!old || !now) return old !== undefined;
  const kept = old.spend?.every(({ asset, amount }) =>
    now.spend?.some((burst) => burst.asset === asset && decimal(burst.amount).lte(amount)),
  );
  if (now.by !== undefined && now.by !== old.by) return true;
  return now.within < old.within || (now.denials ?? Infinity) > (old.denials ?? Infinity) || kept === false;
}

function widerSettings(before: Mandate, after: Mandate, moment: number): Widened[] {
  const [old, now] = [before.scope, after.scope];
  const commands = ({ coding }: Mandate): number =>
    ['deny', 'ask', 'allow'].indexOf(coding?.commands?.otherwise ?? 'allow');
  const labels = new Set(after.tools?.map(exactEncoding));
  const oldLabels = new Set(before.tools?.map(exactEncoding));
  const relabelled = [
    ...(before.tools ?? []).filter((label) => !labels.has(exactEncoding(label))),
    ...(after.tools ?? []).filter((label) => !oldLabels.has(exactEncoding(label))),
  ].map(({ tool }) => tool);
  const [was, is] = [before.provenance ?? provenanceModes[0], after.provenance ?? provenanceModes[0]];
  const changes: [rule: string, isWider: unknown, text: string][] = [
    ['valid_until', lastsLonger(before, after, moment), `Lasts until ${now.valid_until}, not ${old.valid_until}.`],
    [
      'name',
      after.name !== before.name,
      'Has changed, so budgets, totals and `once_per` start again, and no freeze carries over.',
    ],
    ['agent', after.agent !== before.agent, 'Is another key.'],
    [
      'otherwise',
      old.otherwise === 'deny' && now.otherwise === 'ask',
      'A tool that no rule names can now be approved.',
    ],
    [
      'jurisdiction',
      old.jurisdiction && !now.jurisdiction?.every((region) => old.jurisdiction?.includes(region)),
      `Now holds in ${now.jurisdiction?.join(', ') ?? 'every region'}.`,
    ],
    [
      'heartbeat',
      (after.heartbeat ?? Infinity) > (before.heartbeat ?? Infinity),
      after.heartbeat ? `A lease now lasts ${formatDuration(after.heartbeat)}.` : 'Needs no lease any more.',
    ],
    ['baseline', after.baseline && !before.baseline, 'Teams can now name approvers of their own.'],
    ['extends', before.extends && after.extends !== before.extends, `Is no longer held to ${before.extends}.`],
    [
      'sign_in.lasts',
      (after.sign_in?.lasts ?? 0) > (before.sign_in?.lasts ?? Infinity),
      'Someone who has left a group counts for longer.',
    ],
    ['breaker', breakerLoosened(before, after), after.breaker ? 'Trips later.' : 'Is gone.'],
    [
      'guardians.quorum',
      after.guardians.quorum !== before.guardians.quorum,
      `Is ${after.guardians.quorum}, not ${before.guardians.quorum}: ${after.guardians.quorum < before.guardians.quorum ? 'thawing is easier' : 'freezing is harder'}.`,
    ],
    [
      'guardians.members',
      after.guardians.members.length < before.guardians.members.length,
      'Are fewer, so fewer people can freeze it.',
    ],
    ['retain', (after.retain ?? Infinity) < (before.retain ?? Infinity), 'Erases the values of receipts sooner.'],
    ['provenance', was !== 'off' && is !== was, `Is ${is}, not ${was}.`],
    [
      'tools',
      was !== 'off' && is === was && relabelled.length > 0,
      `Describes ${listOf([...new Set(relabelled)])} differently, so provenance may ask less.`,
    ],
    ['plan', before.plan && !after.plan, 'Is no longer required.'],
    ['fence', before.fence && !after.fence, 'Untrusted results are no longer fenced.'],
    ['coding', before.coding && !after.coding, 'Is gone, so no folders or hosts bound the shell and the file tools.'],
    [
      'coding.scratch',
      before.coding?.scratch === false && after.coding?.scratch,
      'Temporary folders may now be changed.',
    ],
    [
      'coding.commands.otherwise',
      after.coding && commands(after) > commands(before),
      `Is now ${after.coding?.commands?.otherwise ?? 'allow'}.`,
    ],
    ['chain', chainChanged(before, after), 'Has changed: check each address and fee.'],
    [
      'bond.arbiter',
      after.chain && before.bond?.arbiter !== after.bond?.arbiter,
      'Has changed, which means another account and another bond.',
    ],
  ];
  return changes.flatMap(([rule, isWider, text]) => (isWider ? [{ rule, text }] : []));
}

/** A file that names no release of the contracts keeps the one in force. */
function chainChanged({ chain: before }: Mandate, { chain: after }: Mandate): boolean {
  return (
    exactEncoding(before) !== exactEncoding(after && { ...after, contracts: after.contracts ?? before?.contracts })
  );
}

/** Budgets also hold the calls that a person approves. */
function lostBudgets(before: Mandate, after: Mandate, asset: string): string[] {
  const budgetsIn = ({ scope }: Mandate) =>
    scope.spend.flatMap((limit) => (assetKey(limit.asset) === asset && limit.rate_limit) || []);
  return budgetsIn(before).flatMap((old) => {
    const { per, calendar, by, pool } = old;
    const keepsRates = (now: Pool | undefined): boolean =>
      Object.entries(pool?.rates ?? {}).every(
        ([other, rate]) => !assetsOf([after]).includes(other) || decimal(now?.rates[other] ?? '0').gte(rate),
      );
    const windows = budgetsIn(after).flatMap((now) => {
      if ((now.by && now.by !== by) || !keepsRates(now.pool)) return [];
      const most = decimal(((pool && now.pool) ?? now).amount);
      // Periods that are the same also begin together.
      return [exactEncoding(now.calendar) === exactEncoding(calendar) ? { most, per: now.per } : { ...now, most }];
    });
    const held = pool ?? { asset, amount: old.amount };
    return exceeds(mostWithin(windows, per), decimal(held.amount))
      ? [`No longer held to ${held.amount} ${held.asset} in ${calendar ? 'a ' : ''}${formatPeriod(old)}.`]
      : [];
  });
}

function widerSpending(before: Mandate, after: Mandate, now: number): Widened[] {
  // An expired mandate is compared as it last stood: that it lasts longer is said once, by itself.
  const lasting = { ...before, scope: { ...before.scope, valid_until: after.scope.valid_until } };
  return assetsOf([after]).flatMap((asset) => {
    const [was, is] = [spendBounds([lasting], asset, now), spendBounds([after], asset, now)];
    const periods = (Object.keys(periodNames) as (keyof SpendBounds)[]).filter(
      (period) =>
        exceeds(is[period], was[period]) && (period !== 'before_lease_lapses' || before.heartbeat !== undefined),
    );
    const figures = periods.map(
      (period) => `${boundText(is[period])} ${periodNames[period]} (was ${boundText(was[period])})`,
    );
    const texts =
      figures.length > 0 ? [`${asset} with no person: ${figures.join(', ')}.`] : lostBudgets(before, after, asset);
    return texts.map((text) => ({ rule: 'spend', text }));
  });
}

/** Where a new issue gives the agent, or those who oversee it, more than the old one did. */
export async function whatBecameWider(before: Mandate, after: Mandate, now: number): Promise<Widened[]> {
  // A `coding` section that is new only restrains.
  const comparable = grants.filter(([key]) => before.coding || !key.startsWith('coding.'));
  return [
    ...widerSpending(before, after, now),
    ...(await widerCalls(before, after)),
    ...widerRecords(before, after),
    ...widerServices(before, after),
    ...widerSettings(before, after, now),
    ...onlyIn(after, before, comparable, 'Adds'),
    ...onlyIn(before, after, restraints, 'Drops'),
  ];
}
