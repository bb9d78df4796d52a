import fc from 'fast-check';
import { expect, test } from 'vitest';
import { dispatchAndSettle } from '../../../src/core/call/call.js';
import { NotDispatched } from '../../../src/core/operation/errors.js';
import { approve, reject } from '../../../src/services/approvals/sign.js';
import { drivers } from './drivers/index.js';
import { call, office } from './support.js';

const numRuns = Number(process.env.CHAOS_RUNS ?? 10);

/** Each call has the faults of its first dispatches. */
const calls = fc.record({
  name: fc.constantFrom('pay', 'pay', 'tip'),
  faults: fc.array(fc.constantFrom('never left', 'killed before', 'killed after', 'failed after'), { maxLength: 2 }),
});
const turns = fc.array(fc.array(calls, { minLength: 1, maxLength: 3 }), { minLength: 1, maxLength: 2 });
const steps = fc.array(
  fc.tuple(
    fc.constantFrom('approve', 'approve', 'approve', 'reject', 'resume', 'resume', 'replay', 'restart'),
    fc.nat(9),
  ),
  { minLength: 4, maxLength: 10 },
);

/** A process's session. Once it is killed, nothing more of it reaches the guard or a tool. */
function mortal(real) {
  const life = { killed: false, calls: [] as Promise<unknown>[] };
  const reach =
    (method) =>
    (...given) =>
      life.killed ? Promise.reject(new Error('Killed')) : real[method](...given);
  const call = (request, dispatch, options) => {
    const made = dispatchAndSettle({ settle: reach('settle') }, reach('begin')(request, options), dispatch, options);
    life.calls.push(made);
    return made;
  };
  return { life, session: { id: real.id, check: reach('check'), call } };
}

test.each(Object.entries(drivers))(
  '%s: through pauses, resumes, retries and kills, an allowed call runs once or is reported as unknown, and no other runs',
  async (_, driver) => {
    const { home, guard, principal, pending, used, verify } = await office();
    const seen = new Set<string>();
    const property = fc.asyncProperty(turns, steps, fc.boolean(), async (planned, actions, stream) => {
      const id = crypto.randomUUID();
      const plan = planned.map((turn, t) =>
        turn.map(({ name, faults }, c) => ({
          name,
          faults: [...faults],
          to: `${id} ${t} ${c}`,
          ran: 0,
          allowed: name === 'tip',
        })),
      );
      const planFor = (to) => plan.flat().find((each) => each.to === to)!;
      const script = plan.map((turn) => turn.map(({ name, to }) => call(to, name, { to, amount: 1 })));
      const before = Number(await used());
      const states: string[] = [];

      async function run(saved?: string, more = {}) {
        const { life, session } = mortal(guard.session({ id }));
        const execute = async ({ to }) => {
          const fault = planFor(to).faults.shift();
          if (fault === 'never left') throw new NotDispatched('No route');
          life.killed ||= fault === 'killed before';
          if (!life.killed) planFor(to).ran += 1;
          life.killed ||= fault === 'killed after';
          if (fault === 'failed after') throw new Error('Declined');
          return 'paid';
        };
        const tools = ['pay', 'tip'].map((name) => ({ name, execute }));
        const result = await driver({ session, tools, script, stream, retry: true, ...more }, saved).catch(() => {});
        await Promise.allSettled(life.calls);
        if (result?.paused && !life.killed) states.push(result.saved);
        return result;
      }

      await run();
      for (const [action, pick] of actions) {
        const waiting = (await pending()).filter(({ operation }) => planFor(operation.args.to));
        const request = waiting[pick % waiting.length];
        if (action === 'resume') await run(states.at(-1));
        else if (action === 'replay') await run(states[pick % states.length]);
        else if (action === 'restart') await run();
        else if (request && action === 'reject') await reject(home, request.id, principal);
        else if (request) {
          expect(planFor(request.operation.args.to).allowed, 'asked twice').toBe(false);
          await approve(home, request.id, principal);
          planFor(request.operation.args.to).allowed = true;
        }
      }

      // One last run, with no fault and no pause, enters every call.
      for (const each of plan.flat()) each.faults = [];
      const { heard } = (await run(undefined, { retry: false, options: { pause: false } }))!;
      for (const { to, ran, allowed } of plan.flat()) {
        const fate = !allowed ? 'held' : heard[to].includes('unknown') ? 'unknown' : 'ran';
        expect({ held: [0], unknown: [0, 1], ran: [1] }[fate], `${fate}: ${heard[to]}`).toContain(ran);
        seen.add(fate);
      }
      expect(Number(await used()) - before).toBe(plan.flat().filter(({ allowed }) => allowed).length);
    });
    await fc.assert(property, { numRuns });
    expect([[...seen].sort(), (await verify('bank')).ok]).toEqual([['held', 'ran', 'unknown'], true]);
  },
  numRuns * 8000,
);
