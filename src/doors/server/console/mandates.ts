import {
  accountOf,
  chainOf,
  leafOf,
  mandateOf,
  standingOf,
  stoppage,
  usedSince,
  type View,
} from '../../../core/index.js';
import { folded } from '../../../core/operation/index.js';
import { formatDuration, type MandateState, rootName, spendMeter, type VerifiedMandate } from '../../../core/pure.js';
import { latestClaims } from '../../../services/counterparty/claim-records.js';
import type { Home } from '../../../services/home/open.js';
import { isCounted } from '../../../services/issuing/gaps/money.js';
import { statusOf } from '../../../services/status/status.js';
import { strengthOf } from '../../../services/status/strength.js';
import { sentenceFor } from '../../../verify/sentence.js';
import type { MandateAnswer, MandatePageAnswer, Overview, Spending } from './answers.js';
import { holdingsOf } from './holders.js';
import { latestReceipts } from './latest.js';
import { peopleOf } from './people.js';
import { eachLog, type Viewer } from './viewer.js';

const steps = 24;
const mostRefusals = 3;
const urgency: readonly MandateState[] = ['frozen', 'suspended', 'live', 'expired', 'revoked'];

async function stateOf(view: View, name: string): Promise<MandateState> {
  return stoppage(view, await chainOf(view, name))?.code ?? 'live';
}

/** From the ledger, so that it costs the same however many payments there were. */
async function spendingOf(view: View, { name, scope }: VerifiedMandate): Promise<Spending[]> {
  const all: Spending[] = [];
  for (const { asset, rate_limit } of scope.spend) {
    if (!rate_limit || rate_limit.by || !isCounted(scope, asset)) continue;
    const account = accountOf(standingOf(view, name), { meter: spendMeter(asset) });
    // Steps keep to the clock, or payments would wander from bar to bar.
    const step = Math.ceil(rate_limit.per / steps);
    const start = (Math.ceil(view.now / step) - steps) * step;
    const since = await Promise.all(
      Array.from({ length: steps }, (_, at) => usedSince(view, account, start + at * step)),
    );
    const amounts = since.map((used, at) => used.minus(since[at + 1] ?? '0').toFixed());
    all.push({ asset, per: formatDuration(rate_limit.per), start, step, amounts });
  }
  return all;
}

async function recentRefusals(
  home: Home,
  name: string,
  id: string,
): Promise<Pick<MandateAnswer, 'refusals' | 'searching'>> {
  const isRoot = name === rootName(name);
  const { receipts, searching } = await latestReceipts(
    home,
    name,
    { topic: `refusals ${id}`, most: mostRefusals },
    ({ body }) => body.decision === 'deny' && (isRoot || body.mandate === id) && String(body.index),
  );
  const refusals = receipts.map(({ body, detail }) => ({
    index: body.index,
    time: body.time,
    sentence: sentenceFor(body, detail),
  }));
  return { refusals, searching };
}

export async function describeMandate(home: Home, name: string): Promise<MandateAnswer> {
  const status = await statusOf(home, name);
  const terms = await home.journal(name).read(async (view) => {
    const chain = await chainOf(view, name);
    const mandate = leafOf(chain);
    return {
      constitution: mandate.constitution,
      frozen: standingOf(view, name).status === 'frozen',
      stoppedAbove: chain.slice(0, -1).find((_, at) => stoppage(view, [chain[0], ...chain.slice(1, at + 1)]))?.name,
      stoppedBy: stoppage(view, chain)?.cites?.[0],
      spending: await spendingOf(view, mandate),
      claims: name === rootName(name) ? await latestClaims(view) : [],
      delegations: await Promise.all(
        status.delegations.map(async (child) => ({ name: child, state: await stateOf(view, child) })),
      ),
    };
  });
  return {
    status,
    ...terms,
    strength: await strengthOf(home, name),
    ...(await recentRefusals(home, name, status.id)),
    holdings: await holdingsOf(home, await mandateOf(home, name)),
    people: await peopleOf(home, name),
  };
}

export async function mandatePage(home: Home, name: string): Promise<MandatePageAnswer> {
  return { ...(await describeMandate(home, name)), signed: (await mandateOf(home, name)).signed.subject };
}

/** Those that need a person come first. */
export async function overview(home: Home, viewer: Viewer, search: string, most: number): Promise<Overview> {
  const all = await eachLog(viewer.logs, (name) =>
    home.journal(name).read(async (view) => ({
      name,
      size: view.size,
      state: await stateOf(view, name),
      ofGate: (await chainOf(view, name))[0].gate_house !== undefined,
    })),
  );
  const matching = all.items
    .filter(({ name }) => folded(name).includes(folded(search.trim())))
    .sort((a, b) => urgency.indexOf(a.state) - urgency.indexOf(b.state) || Number(a.ofGate) - Number(b.ofGate));
  const shown = await eachLog(
    matching.slice(0, most).map(({ name }) => name),
    (name) => describeMandate(home, name),
  );
  const live = all.items.filter(({ state }) => state === 'live').length;
  const receipts = all.items.reduce((sum, { size }) => sum + size, 0);
  return {
    totals: { live, stopped: all.items.length - live, receipts },
    matching: matching.length,
    mandates: shown.items,
    unreadable: [...all.unreadable, ...shown.unreadable],
  };
}
