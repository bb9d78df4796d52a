// Judges each call a second time, by the terms under `observes`, and says on its receipt what they would have done.
// It never objects, and no failure of its own reaches the call.

import {
  type Chain,
  type Defence,
  type Draft,
  defencesFor,
  type Home,
  judge,
  type Outside,
  observe,
  record,
  reserve,
  resolveCall,
  type Scope,
  type Steps,
  screen,
  snapshotRequest,
  type View,
} from '../../core/index.js';
import type { Operation, Verdict } from '../../core/operation/index.js';
import { canonical, type Mandate, sha256Hex, type VerifiedMandate, verdictFor, type Write } from '../../core/pure.js';
import { apart } from './apart.js';

const chains = new WeakMap<Mandate, Chain>();

/** The signature of the mandate that carries the terms covers them. Leases are not what is being tried. */
function observedIn(mandate: VerifiedMandate): Chain {
  const { observes, signed } = mandate;
  const chain = chains.get(mandate) ?? [
    { ...observes, heartbeat: undefined, signed, id: sha256Hex(canonical({ observes })) } as VerifiedMandate,
  ];
  chains.set(mandate, chain);
  return chain;
}

interface Stage {
  readonly home: Home;
  readonly defences: readonly Defence[];
  readonly name: string;
  readonly chain: Chain;
  readonly session: string;
  readonly outside: Outside;
}

type Task = (draft: Draft) => Promise<Verdict | undefined>;

interface Result {
  readonly verdict?: Verdict;
  readonly writes: readonly Write[];
}

function stageFor({ home, mandate, session }: Scope, real: Outside, defences: readonly Defence[]): Stage {
  const [chain, { name }] = [observedIn(mandate), mandate];
  const read: Outside['read'] = (task, log = name) =>
    real.read((view) => task(log === name ? apart(view, mandate.id, chain[0]) : view), log);
  const journal = (log: string) => ({ read: (task: (view: View) => unknown) => read(task, log) });
  // Observing only reads, so this is all of a home that it uses.
  const reading = { path: home.path, journal, store: { logs: real.logs } } as unknown as Home;
  return { home: reading, name, defences, chain, session, outside: { ...real, read } };
}

/** `prepare` runs outside the lock, and gets half of the time that is left, so that it cannot make the call late. */
function beside<Event>(
  defences: readonly Defence[],
  prepare: (event: Event, stage: Stage) => Promise<Task>,
): Steps<Event, Task, Result> {
  return {
    async observe(event, scope, outside) {
      let timer: NodeJS.Timeout | undefined;
      const late = new Promise<never>((_, reject) => {
        timer = setTimeout(() => reject(new Error('It took too long to check.')), outside.timeLeft() / 2);
      });
      const found = await Promise.race([prepare(event, stageFor(scope, outside, defences)), late]).catch(
        (error) => async () => verdictFor(error),
      );
      clearTimeout(timer);
      return { found };
    },
    load(event, { mandate }, view) {
      // What a result leaves is erased with its call. A call's own receipt is the next one.
      const { receipt } = event as { receipt?: number };
      const draft = apart(view, mandate.id, observedIn(mandate)[0], receipt);
      return event.found(draft).then(
        (verdict) => ({ verdict, writes: draft.writes() }),
        (error) => ({ verdict: verdictFor(error), writes: [] }),
      );
    },
    record: (_, { writes }) => writes,
  };
}

async function resolveAgain({ tool, args, context }: Operation, stage: Stage): ReturnType<typeof resolveCall> {
  const request = snapshotRequest({ builtin: true, ...context, tool, args, files: undefined });
  return resolveCall(stage.home, request, stage.chain, defencesFor(stage, stage.chain, stage.session));
}

function passedOn<Event>(defences: readonly Defence[], stepsOf: (defence: Defence) => Steps<Event> | undefined) {
  return beside<Event>(defences, async (event, stage) => {
    const observers = await observe(defencesFor(stage, stage.chain, stage.session), stepsOf, event, stage.outside);
    return (draft) => record(draft, observers, draft.size).then(() => undefined);
  });
}

export function observation(defences: readonly Defence[]): Defence {
  const call = beside<Operation>(defences, async (operation, stage) => {
    const tried = await resolveAgain(operation, stage);
    return async (draft) => {
      const loaded = new Map<unknown, unknown>();
      const verdict = await judge(draft, tried, loaded);
      if (verdict.decision === 'deny') return verdict;
      // These writes count only if the call runs. A question is then taken to have been approved.
      await reserve(draft, tried, loaded);
      await record(draft, tried.observers, draft.size, loaded);
      return verdict;
    };
  });
  return {
    name: 'observation',
    appliesTo: ({ observes }) => observes !== undefined,
    opening: passedOn(defences, ({ opening }) => opening),
    unreleased: passedOn(defences, ({ unreleased }) => unreleased),
    call: { ...call, would: ({ verdict }: Result) => verdict },
    outcome: beside(defences, async ({ operation: real, receipt, outcome }, stage) => {
      const { operation } = await resolveAgain(real, stage);
      const task = await screen(stage, stage.chain, { operation, session: stage.session }, receipt, outcome);
      return (draft) => task(draft).then(() => undefined);
    }),
  };
}
