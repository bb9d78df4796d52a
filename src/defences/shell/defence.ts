import { isDeepStrictEqual } from 'node:util';
import {
  type Defence,
  type Ending,
  type Opening,
  type SettledCall,
  Stale,
  type Steps,
  type View,
} from '../../core/index.js';
import { masked, type Operation, type Verdict } from '../../core/operation/index.js';
import { compile, putRow, type Write } from '../../core/pure.js';
import { allGrounds } from '../grounds.js';
import { type Aftermath, lookAfter, writesAfter } from './aftermath.js';
import { interruptible, shellTools } from './describe.js';
import { bindingOf, lossesOf } from './flow.js';
import type { Seal } from './judge/findings.js';
import { groundsOfCall } from './judge/grounds.js';
import { judge } from './judge/judge.js';
import { requestsIn } from './judge/network.js';
import { marking, marks, type Rows, unfinished } from './marks.js';
import { observe, readBasis, type Sighting } from './observe.js';
import { notePages, pagesReadAmong } from './pages.js';
import type { Mark, Marked } from './reading/material.js';
import { isWithin } from './reading/pattern.js';

function leaving({ basis, leaves }: Sighting, receipt: number): Write[] {
  const { since, removes } = leaves;
  const stamped = (mark: Marked): Marked => ({ ...mark, origin: masked(mark.origin), receipt });
  const fills = leaves.fills.map(stamped);
  const waiting =
    fills.length + removes.length > 0 ? [putRow(unfinished, String(receipt), { since, fills, removes })] : [];
  return [...marking(basis.marks, leaves.marks.map(stamped)), ...waiting];
}

interface Loaded {
  readonly now: number;
  readonly isCurrent: boolean;
  readonly pagesRead: readonly string[];
}

const callUnder = (seal?: Seal): Steps<Operation, Sighting | undefined, Loaded, Verdict> => ({
  async observe(operation, scope, outside) {
    const found = await observe(operation, scope, outside);
    const losses = found?.tool === 'file' ? lossesOf(found) : {};
    if (found?.tool !== 'shell') return { found, ...(losses.loses && { context: losses }) };
    return { found, ...interruptible(outside.timeLeft, () => bindingOf(found, scope.mandate.coding, seal)) };
  },
  load: async ({ found }, { session }, view) => ({
    now: view.now,
    isCurrent: !found || isDeepStrictEqual(await readBasis(view, found.touched), found.basis),
    pagesRead: await pagesReadAmong(view, session, requestsIn(found?.effects ?? [])),
  }),
  judge({ found, ...operation }, state, { mandate }) {
    if (!found) return undefined;
    if (!state.isCurrent) throw new Stale();
    return judge(operation, found, state.pagesRead, mandate, seal);
  },
  narrow: ({ found, ...operation }, grounds, { mandate }) =>
    allGrounds(grounds.map((one) => (one.kind === 'call' ? groundsOfCall(operation, found, mandate) : [one]))) ?? [],
  record: ({ found, ...operation }, { now }, { mandate, session }, receipt) => [
    ...(mandate.coding ? notePages(operation, session, receipt, now) : []),
    ...(found ? leaving(found, receipt) : []),
  ],
});

/** When such a call began is not known, so a folder that it filled is marked whole, unless that is the project. */
const unreleased: Steps<Ending, Sighting | undefined, Rows<Mark>> = {
  observe: async ({ operation }, scope, outside) => ({ found: await observe(operation, scope, outside) }),
  load: async ({ found }, _, view) => (found?.touched.length ? view.list(marks) : []),
  record({ found }, present) {
    const { marks: named = [], fills = [], shared = [] } = found?.leaves ?? {};
    const isOutside = ({ how, path }: Marked): boolean =>
      how !== 'own' && !shared.some((folder) => isWithin(folder, path));
    return marking(present, [...named, ...fills].filter(isOutside));
  },
};

const afterwards = {
  load: async ({ found }: { found?: Aftermath }, _: unknown, view: View): Promise<Rows<Mark>> =>
    found?.corrections.length ? view.list(marks) : [],
  record: ({ found }: { found?: Aftermath }, present: Rows<Mark>): Write[] =>
    found ? writesAfter(found, present) : [],
};

/** A call that the host itself refused never reports back, and by the user's next prompt it is over. */
const opening: Steps<Opening, Aftermath | undefined, Rows<Mark>> = {
  ...afterwards,
  observe: async ({ prompt }, { home }, outside) => ({
    found: prompt === undefined ? undefined : await lookAfter(() => true, home.path, outside),
  }),
};

const outcome: Steps<SettledCall, Aftermath, Rows<Mark>> = {
  ...afterwards,
  observe: async ({ receipt }, { home }, outside) => ({ found: await lookAfter(receipt, home.path, outside) }),
};

const hasShell: Defence['appliesTo'] = (mandate) =>
  mandate.coding !== undefined ||
  mandate.scope.allow_calls.some(({ tool }) => shellTools.test(tool)) ||
  compile(mandate).inScope('Bash', undefined);

/**
 * Shell commands and file tools: the guard's own protection, the mandate's bounds, and outside material. Only a
 * mandate with a shell pays for a look at what its calls leave behind.
 */
export function shellDefences(seal?: Seal): Defence[] {
  const call = callUnder(seal);
  return [
    { name: 'shell', appliesTo: hasShell, opening, call, outcome, unreleased },
    { name: 'shell', appliesTo: (mandate) => !hasShell(mandate), call, unreleased },
  ];
}
