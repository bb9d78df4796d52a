import { Ban, CornerDownRight, Shield, ShieldCheck, ShieldHalf, ShieldOff } from 'lucide-react';
import { quoted, visible } from '../../src/core/operation/index.js';
import { rootName } from '../../src/core/pure.js';
import type { Holding, MandateAnswer } from '../../src/doors/server/console/answers.js';
import type { BudgetStatus, MandateStatus } from '../../src/services/status/status.js';
import { useNow } from '../lib/connection.js';
import { amount, capital, count, momentOf, whenOf } from '../lib/format.js';
import { href } from '../lib/route.js';
import { Badge, Facts, type Tone } from '../parts/basics.js';
import { Countdown, useStale } from '../parts/live.js';
import { Sentence } from '../parts/sentence.js';
import { SpendingChart } from './chart.js';
import { GuardianActions } from './guardians.js';

const tones: Record<MandateStatus['state'], Tone> = {
  live: 'good',
  suspended: 'warn',
  frozen: 'cold',
  revoked: 'bad',
  expired: 'plain',
};

/** The guard's own reasons are addressed to the agent. */
const stoppages: Partial<Record<MandateStatus['state'], string>> = {
  suspended: 'Every call is refused until a guardian renews the lease.',
  frozen: 'Every call is refused until the guardians unfreeze it.',
  revoked: 'Every call is refused, for good.',
  expired: 'Every call is refused until the principal issues it again.',
};

const shields = { unsignable: ShieldCheck, unreachable: ShieldHalf, cooperative: Shield, none: ShieldOff };

function State({ state, lease_until, enforced }: Pick<MandateStatus, 'state' | 'lease_until' | 'enforced'>) {
  const lapsed = useNow() >= Date.parse(lease_until ?? '');
  const shown = state === 'live' && lapsed ? 'suspended' : state;
  if (useStale()) return <Badge>Was {state}</Badge>;
  if (shown === 'live' && !enforced) return <Badge tone="warn">Observed only</Badge>;
  return <Badge tone={tones[shown]}>{capital(shown)}</Badge>;
}

function Budget({ budget, holdings }: { budget: BudgetStatus; holdings: readonly Holding[] }) {
  const { asset, tool, limit, per, by, used, left, place, held_by: above } = budget;
  const unit = visible(asset ?? `calls of ${tool}`);
  const held = above && (
    <span className="soft">
      , as limited by <a href={href('mandates', above)}>{above}</a>
    </span>
  );
  if (left === undefined) {
    const latest = above ? [] : holdings.filter((one) => one.place === place);
    return (
      <div className="budget">
        <p>
          {amount(limit)} {unit}{' '}
          <span className="soft">{`per ${per}, counted apart for each value of ${quoted(by ?? '')}`}</span>
          {held}
        </p>
        {latest.length > 0 && <h3>The latest</h3>}
        {latest.map((one) => (
          <p key={one.holder}>
            <strong>{amount(one.left)}</strong> {unit} <span className="soft">left for {quoted(one.holder)}</span>
          </p>
        ))}
      </div>
    );
  }
  return (
    <div className="budget">
      <p>
        <strong>{amount(left)}</strong> {unit} <span className="soft">{`left of ${amount(limit)} per ${per}`}</span>
        {held}
      </p>
      <progress
        aria-label={`${unit} used`}
        className={Number(used) >= 0.8 * Number(limit) ? 'warn' : undefined}
        value={Number(used)}
        max={Number(limit)}
      />
    </div>
  );
}

export function MandateCard({ mandate }: { mandate: MandateAnswer }) {
  const { status, strength, constitution, spending, refusals, delegations, stoppedBy, stoppedAbove } = mandate;
  const { name, lease_until, budgets } = status;
  const log = rootName(name);
  const ShieldIcon = shields[strength.level];
  return (
    <section className="card mandate" aria-label={name}>
      <header>
        <h2>
          <a href={href('mandates', name)}>{name}</a>
        </h2>
        <State {...status} />
        {constitution && <p className="soft">{visible(constitution.replace(/\s+/g, ' '))}</p>}
      </header>
      {status.reason && (
        <p className={`stopped ${tones[status.state]}`}>
          {stoppedAbove && (
            <>
              It is stopped by the state of <a href={href('mandates', stoppedAbove)}>{stoppedAbove}</a>, above it.{' '}
            </>
          )}
          {stoppages[status.state]}{' '}
          {stoppedBy !== undefined && <a href={href('timeline', log, stoppedBy)}>See what happened</a>}
        </p>
      )}
      {status.observing && <p className="stopped warn">{status.observing.replaceAll('`', '')}</p>}
      {status.frozen_users && <p className="stopped warn">Frozen end users: {count(status.frozen_users)}.</p>}
      {status.gaps.map(({ place, cause }) => (
        <p key={place + cause} className="stopped warn">
          Gap in <code>{place}</code>: {cause.replaceAll('`', '')}
        </p>
      ))}
      <div className="columns">
        <div>
          <Facts
            facts={{
              Enforcement: (
                <span
                  className="with-icon"
                  title={strength.holds ? `Holds even if ${strength.holds}.` : strength.because}
                >
                  <ShieldIcon />
                  {strength.label}
                </span>
              ),
              Lease: lease_until ? <Countdown until={lease_until} /> : 'No heartbeat',
              Term: <Countdown until={status.valid_until} />,
              Receipts: <a href={href('timeline', log)}>{count(status.receipts)}</a>,
            }}
          />
          {delegations.length > 0 && <h3>Delegations</h3>}
          {delegations.map((child) => (
            <p key={child.name} className="delegation">
              <CornerDownRight />
              <a href={href('mandates', child.name)}>{child.name.slice(name.length + 1)}</a>
              <State enforced state={child.state} />
            </p>
          ))}
        </div>
        <div>
          <h3>Budget</h3>
          {budgets.length === 0 && <p className="soft">No rolling limit on money or calls.</p>}
          {budgets.map((budget) => (
            <Budget
              key={[budget.place, budget.asset, budget.tool, budget.held_by].join()}
              budget={budget}
              holdings={mandate.holdings}
            />
          ))}
          {spending.map((series) => (
            <SpendingChart key={series.asset + series.per} spending={series} />
          ))}
        </div>
        <div>
          <h3>Recent refusals</h3>
          {refusals.length === 0 && (
            <p className="soft">
              {mandate.searching ? 'None among the latest receipts. Looking further back…' : 'None.'}
            </p>
          )}
          {refusals.map(({ index, time, sentence }) => (
            <a key={index} className="refusal" href={href('timeline', log, index)}>
              <Ban />
              <span className="clamp">
                <Sentence text={sentence} />
              </span>
              <time title={momentOf(time)}>{whenOf(time)}</time>
            </a>
          ))}
        </div>
      </div>
      <GuardianActions mandate={mandate} />
    </section>
  );
}
