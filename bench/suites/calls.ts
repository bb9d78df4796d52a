import { join } from 'node:path';
import { AgentMeshClient } from '@microsoft/agent-governance-sdk';
import { issueMandate, openGuard, openHome } from '../built.js';
import { durableFloor } from '../floor.js';
import { formatTiming, onRealDisk, perSecond, type Suite, type Timing, timeTogether, within } from '../measure.js';
import { pay, payouts } from '../payments.js';

const callers = 64;
const run = 20;

const suite: Suite = ({ quick }) =>
  onRealDisk(async (folder) => {
    const home = await openHome({ path: join(folder, 'home'), databaseUrl: '' });
    await issueMandate(home, { text: payouts });
    const session = (await openGuard({ mandate: 'payouts', home })).session();
    const floor = durableFloor(folder);
    const toolkit = AgentMeshClient.create('payouts', { policyRules: [{ action: 'pay', effect: 'allow' }] });
    const governed = async (): Promise<void> => {
      const { decision } = await toolkit.executeWithGovernance('pay', { to: 'alice', amount: 12.5 });
      if (decision !== 'allow') throw new Error('The toolkit refused the call.');
    };
    const crowd = (): Promise<unknown> => Promise.all(Array.from({ length: callers }, () => pay(session)));
    try {
      // An outcome may share the next call's commit. The last of each run is waited for, so that all work is timed.
      const written = (): Promise<void> => home.journal('payouts').idle();
      const runOf = (step: () => unknown) => async (): Promise<void> => {
        for (let at = 0; at < run; at += 1) await step();
        await written();
      };
      const timeRuns = async <Name extends string>(steps: Record<Name, () => unknown>, rounds: number) => {
        const runs = Object.entries<() => unknown>(steps).map(([name, step]) => [name, runOf(step)]);
        const timings = Object.entries(await timeTogether(Object.fromEntries(runs), rounds));
        const each = timings.map(([name, { p50, p99 }]) => [name, { p50: p50 / run, p99: p99 / run }]);
        return Object.fromEntries(each) as Record<Name, Timing>;
      };
      const one = await timeRuns({ ours: () => pay(session), floor: floor.call, governed }, quick ? 10 : 250);
      const lone = await timeTogether({ ours: () => pay(session).then(written), floor: floor.call }, quick ? 50 : 2000);
      const many = await timeRuns({ ours: crowd, floor: floor.call }, quick ? 3 : 20);
      const times = (many.floor.p50 * callers) / many.ours.p50;
      return [
        within(1.3, 'Durable call, one caller', one.ours, 'two synced commits and two signatures', one.floor),
        within(1.3, 'A lone call, until its outcome is on disk too', lone.ours, 'that floor', lone.floor),
        {
          measure: `Durable calls, ${callers} callers`,
          ours: `${perSecond(callers, many.ours)}; ${formatTiming(many.ours)} each`,
          beside: 'that floor, in series',
          theirs: perSecond(1, many.floor),
          result: `${times.toFixed(1)}× more`,
          target: '5× more',
          met: times >= 5,
        },
        {
          measure: 'Guarded call, with two signed receipts on disk',
          ours: formatTiming(one.ours),
          beside: "Microsoft's agent-governance SDK, with its audit in memory",
          theirs: formatTiming(one.governed),
          result: `${(one.ours.p50 / one.governed.p50).toFixed(0)}×`,
          target: 'reported',
        },
      ];
    } finally {
      floor.close();
      await home.close();
    }
  });

export default suite;
