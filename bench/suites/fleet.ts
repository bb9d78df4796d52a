import { join } from 'node:path';
import type { Session } from '../../src/core/call/api.js';
import { hasPostgres, startPostgres } from '../../test/support/postgres.js';
import { issueMandate, openGuard, openHome } from '../built.js';
import { durableFloor } from '../floor.js';
import { formatTiming, onRealDisk, perSecond, type Row, type Suite, type Timing, timeTogether } from '../measure.js';
import { pay, payouts } from '../payments.js';

const callers = 64;

/** What a fleet is sized from. The server is on this machine, so it shares the cores and adds no network delay. */
const suite: Suite = async ({ quick }) => {
  if (!hasPostgres) {
    console.error('The suite fleet is skipped: PostgreSQL is not installed.');
    return [];
  }
  const postgres = await startPostgres();
  return onRealDisk(async (folder) => {
    const databaseUrl = await postgres.database();
    const home = await openHome({ path: join(folder, 'home'), databaseUrl });
    const sessions: Session[] = [];
    for (let at = 0; at < callers; at += 1) {
      await issueMandate(home, { text: payouts.replace('payouts', `payouts${at}`) });
      sessions.push((await openGuard({ mandate: `payouts${at}`, home })).session());
    }
    const first = sessions[0] as Session;
    const floor = durableFloor(folder);
    const alone = await timeTogether({ ours: () => pay(first), floor: floor.call }, quick ? 5 : 100, 20);
    const { shared, apart } = await timeTogether(
      { shared: () => Promise.all(sessions.map(() => pay(first))), apart: () => Promise.all(sessions.map(pay)) },
      quick ? 3 : 20,
      // In runs, because outcomes share the commits of the next round.
      10,
    );
    const sizes = `SELECT (pg_total_relation_size('mandate_receipts') + pg_total_relation_size('mandate_records'))
                   / (count(*) / 2) AS bytes FROM mandate_receipts`;
    const { rows } = await postgres.sql(databaseUrl, sizes);
    floor.close();
    await home.close();
    const row = (measure: string, count: number, timing: Timing): Row => ({
      measure: `PostgreSQL, ${measure}`,
      ours: count === 1 ? formatTiming(timing) : perSecond(count, timing),
      beside: 'the durable floor',
      theirs: count === 1 ? formatTiming(alone.floor) : perSecond(1, alone.floor),
      result:
        count === 1
          ? `${(timing.p50 / alone.floor.p50).toFixed(1)}×`
          : `${((alone.floor.p50 * count) / timing.p50).toFixed(1)}× the rate`,
      target: 'reported',
    });
    return [
      row(`one caller (${rows[0].bytes} bytes stored a call)`, 1, alone.ours),
      row(`${callers} callers on one mandate`, callers, shared),
      {
        ...row(`${callers} callers with a mandate each`, callers, apart),
        beside: 'on one mandate',
        theirs: perSecond(callers, shared),
        result: `${(shared.p50 / apart.p50).toFixed(2)}× the rate`,
        target: 'the same rate',
        met: apart.p50 <= shared.p50,
      },
    ];
  }).finally(() => postgres.dispose());
};

export default suite;
