// Runs the steps of the defences. They get a view and return writes, and only the core holds the draft.

import type { Home } from '../journal/home.js';
import type { Draft, View } from '../journal/view.js';
import { Refusal } from '../operation/errors.js';
import { limit } from '../operation/limits.js';
import { deny } from '../operation/verdict.js';
import type { Chain } from '../standing/chain.js';
import type { Defence, Observed, Outside, Scope, Steps } from './defence.js';

export interface ActiveDefence {
  readonly defence: Defence;
  readonly scope: Scope;
}

/** A defence that has observed an event, and is ready for the steps under the lock. */
export interface Observer<Event, Judgement = never> extends ActiveDefence {
  readonly steps: Steps<Event, unknown, unknown, Judgement>;
  readonly event: Observed<Event, unknown>;
}

/** Each defence, once for each mandate of the chain that it applies to. */
export function defencesFor(
  { home, defences }: { home: Home; defences: readonly Defence[] },
  chain: Chain,
  session: string,
  mayRelease = false,
): ActiveDefence[] {
  return defences.flatMap((defence) =>
    chain
      .filter((mandate) => defence.appliesTo(mandate))
      .map((mandate) => ({ defence, scope: { home, chain, mandate, session, mayRelease } })),
  );
}

/** A host lets a tool run when its hook is late, so observing leaves a fifth of that time for the answer. */
export async function inTime<Result>(
  home: Home,
  name: string,
  work: (outside: Outside) => Promise<Result>,
): Promise<Result> {
  const end = performance.now() + limit('hook_ms') * 0.8;
  const late = (): Refusal =>
    new Refusal(deny('overloaded', 'The call takes too long to check (hook_ms). Split it into smaller ones.'));
  const timeLeft = (): number => {
    const left = Math.ceil(end - performance.now());
    if (left <= 0) throw late();
    return left;
  };
  const outside: Outside = {
    read: (task, log = name) => home.journal(log).read(task),
    logs: (prefix) => home.store.logs(prefix),
    timeLeft,
  };
  let timer: NodeJS.Timeout | undefined;
  try {
    const result = await new Promise<Result>((resolve, reject) => {
      timer = setTimeout(() => reject(late()), timeLeft());
      work(outside).then(resolve, reject);
    });
    // No timer fires during work that never yields.
    timeLeft();
    return result;
  } finally {
    clearTimeout(timer);
  }
}

export async function observe<Event, Judgement>(
  active: readonly ActiveDefence[],
  stepsOf: (defence: Defence) => Steps<Event, unknown, unknown, Judgement> | undefined,
  event: Event,
  outside: Outside,
): Promise<Observer<Event, Judgement>[]> {
  const observers: Observer<Event, Judgement>[] = [];
  for (const { defence, scope } of active) {
    const steps = stepsOf(defence);
    const found = (await steps?.observe?.(event, scope, outside))?.found;
    if (steps) observers.push({ defence, scope, steps, event: { ...event, found } });
  }
  return observers;
}

export function load<Event>(
  view: View,
  { steps, event, scope }: Observer<Event, unknown>,
): Promise<unknown> | undefined {
  return steps.load?.(event, scope, view);
}

/** `loaded` holds what was loaded for the judgement. Under a chain, what one mandate records can outdate it for the next. */
export async function record<Event>(
  draft: Draft,
  observers: readonly Observer<Event, unknown>[],
  receipt: number,
  loaded?: ReadonlyMap<unknown, unknown>,
): Promise<void> {
  for (const observer of observers) {
    const { steps, event, scope } = observer;
    if (!steps.record) continue;
    const isFirst = observers.find(({ defence }) => defence === observer.defence) === observer;
    const state = isFirst && loaded?.has(observer) ? loaded.get(observer) : await load(draft, observer);
    draft.apply(steps.record(event, state, scope, receipt));
  }
}
