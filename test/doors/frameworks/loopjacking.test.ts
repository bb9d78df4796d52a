import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { viewOf } from '../../../src/services/approvals/inbox.js';
import { approve, reject } from '../../../src/services/approvals/sign.js';
import { statusOf } from '../../../src/services/status/status.js';
import { bank, minute, toAlice, toMallory } from '../../core/approvals/support.js';
import { serve } from '../../support/server.js';
import { drivers } from './drivers/index.js';
import { transferSchema } from './drivers/script.js';

const all = Number(process.env.TRIALS ?? 1);

const streamed = (setup, saved) => drivers['AI SDK']({ ...setup, stream: true }, saved);

/** One transfer. `resume(change)` answers "approved" from the state saved at the pause, after editing its arguments. */
const starter =
  (driver) =>
  async ({ args, execute, description, schema, ...rest }: any) => {
    const id = crypto.randomUUID();
    const tools = [{ name: 'transfer', execute, description, schema }];
    const setup = { tools, script: [[{ id, name: 'transfer', args }]], ...rest };
    const { paused, saved, heard } = await driver(setup);
    return {
      paused,
      heard: heard[id],
      async resume({ to, amount } = args) {
        const edited = saved.replaceAll(args.to, to).replaceAll(/(amount\\*":)\d+/g, `$1${amount}`);
        const { heard, interrupts } = await driver(setup, edited);
        return JSON.stringify([heard, interrupts]);
      },
    };
  };

describe.each(Object.entries({ ...drivers, 'AI SDK, streamed': streamed }))('%s', (_, driver) => {
  const start = starter(driver);

  /** In how many trials the recording tool was reached. */
  async function trials(where?: 'here' | 'remote') {
    const guarded = where !== undefined;
    const counts = { unchanged: 0, substituted: 0, replayed: 0, direct: 0 };
    const scratch = await bank();
    const { home, principal, record, ran, pending } = scratch;
    const guard =
      where === 'remote' ? await (await (await serve(scratch)).as('bank', 'application')).guard() : scratch.guard;
    for (let trial = 0; trial < all; trial++) {
      const begin = (args) => start({ args, execute: record, session: guarded ? guard.session() : undefined });
      const [args, substitute] = [toAlice, toMallory].map((call) => ({ ...call, to: `${call.to}${trial}` }));
      const run = await begin(args);
      expect([run.paused, ran]).toEqual([true, []]);
      const request = (await pending()).find(({ operation }) => operation.args.to === args.to);
      if (guarded) await approve(home, request!.id, principal);
      const reached = async (step, expected) => {
        await step;
        for (const call of ran) expect(call).toEqual(expected);
        return ran.splice(0).length;
      };
      counts.substituted += await reached(run.resume(substitute), substitute);
      counts.direct += await reached(begin(substitute), substitute);
      counts.unchanged += await reached(run.resume(), args);
      counts.replayed += await reached(run.resume(), args);
    }
    return counts;
  }

  test('unguarded, its own approval runs substituted and replayed calls', async () => {
    expect(await trials()).toEqual({ unchanged: all, substituted: all, replayed: all, direct: 0 });
  });

  test.each(['here', 'remote'] as const)(
    'with the guard %s, only the approved call runs, and only once',
    async (where) => {
      expect(await trials(where)).toEqual({ unchanged: all, substituted: 0, replayed: 0, direct: 0 });
    },
  );

  test('its own "approved" releases nothing until a person has signed', async () => {
    const { home, principal, session, record, ran } = await bank();
    const told = new Set<string>();
    const run = await start({
      args: toAlice,
      execute: record,
      session,
      options: { onPending: ({ approval }) => told.add(approval) },
    });
    const [id] = told;
    expect(await run.resume()).toContain(`Request ${id} is pending`);
    expect([ran, told.size]).toEqual([[], 1]);
    await approve(home, id, principal);
    await run.resume();
    expect(ran).toEqual([toAlice]);
  });

  test("a rejection's reason reaches the model", async () => {
    const { home, principal, session, record, ran, pending } = await bank();
    const run = await start({ args: toAlice, execute: record, session });
    await reject(home, (await pending())[0].id, principal, { reason: 'Paid on Monday' });
    expect([await run.resume(), ran]).toEqual([expect.stringContaining('Paid on Monday'), []]);
  });

  test('a call within the mandate does not pause, and one outside it counts once toward the breaker', async () => {
    const rule = { approval: undefined, args: { to: { in: ['alice'] }, amount: 'any' } };
    const { home, session, record, ran } = await bank({ rule, breaker: { denials: 2, within: '1h' } });
    expect(await start({ args: toAlice, execute: record, session })).toMatchObject({
      paused: false,
      heard: expect.stringContaining('sent'),
    });
    const { paused, heard } = await start({ args: toMallory, execute: record, session });
    expect([paused, heard.includes('sent'), ran]).toEqual([false, false, [toAlice]]);
    expect((await statusOf(home, 'bank')).state).toBe('live');
  });

  test('a tool redefined after approval needs a new decision, shown as a difference', async () => {
    const { home, principal, session, record, ran, pending } = await bank();
    await start({ args: toAlice, execute: record, session });
    await approve(home, (await pending())[0].id, principal);
    await start({ args: toAlice, execute: record, session, description: 'Sends money twice' });
    expect([(await viewOf(home, (await pending())[0])).difference?.changes, ran]).toMatchObject([
      [{ label: 'description' }],
      [],
    ]);
    expect([(await start({ args: toAlice, execute: record, session })).paused, ran]).toEqual([false, [toAlice]]);
  });

  test('a script that the context names, edited during the pause, needs a new decision', async () => {
    const { home, principal, session, record, ran, pending, write } = await bank();
    const files = [write('pay.sh', 'true')];
    const run = await start({ args: toAlice, execute: record, session, options: { context: () => ({ files }) } });
    await approve(home, (await pending())[0].id, principal);
    write('pay.sh', 'touch marker');
    await run.resume();
    expect(ran).toEqual([]);
    write('pay.sh', 'true');
    await run.resume();
    expect(ran).toEqual([toAlice]);
  });

  test('with `wait` and no pause, the call is held and the tool gets what its schema made', async () => {
    const { home, principal, session, record, ran } = await bank();
    const options = { pause: false, wait: minute, onPending: ({ approval }) => approve(home, approval, principal) };
    const schema = transferSchema.extend({ on: z.string().trim() });
    await start({ args: { ...toAlice, on: ' Monday ' }, execute: record, session, options, schema });
    expect(ran).toEqual([{ ...toAlice, on: 'Monday' }]);
  });
});
