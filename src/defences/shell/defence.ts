import type { Defence, Ending, Opening, Scope, SettledCall, Steps } from '../../core/call/defence.js';
import type { Home } from '../../core/journal/home.js';
import { deleteRow, putRow, type Table, type Write } from '../../core/journal/table.js';
import type { Draft, View } from '../../core/journal/view.js';
import type { Operation } from '../../core/operation/operation.js';
import type { Verdict } from '../../core/operation/verdict.js';
import { compile } from '../../core/policy/decide.js';
import { leafOf } from '../../core/standing/chain.js';
import { findClosed } from './closed.js';
import { inspectArchives } from './composition.js';
import { describe, shellTools, textsIn } from './describe.js';
import { filesOf, flowOf, kindsOf } from './flow.js';
import { finish, putMark, putUnfinished } from './marks.js';
import { notePage } from './pages.js';
import { type Examined, review, startTrail } from './review.js';

/** File systems stamp files by a coarse clock, which runs up to this many milliseconds behind. */
const clockLag = 10;

async function examine(operation: Operation, { mandate }: Scope): Promise<Examined | undefined> {
  const call = await describe(operation, mandate);
  const found = call && { ...call, inspections: await inspectArchives(call.effects) };
  return found && { ...found, closed: findClosed(operation, found, mandate) };
}

/** The writes that a task would make. */
async function writesOf(view: View, task: (draft: Draft) => Promise<void>): Promise<Write[]> {
  const writes: Write[] = [];
  await task({
    get: view.get.bind(view),
    list: view.list.bind(view),
    put: (table: Table<unknown>, key: string, row: unknown) => void writes.push(putRow(table, key, row)),
    delete: (table: Table<unknown>, key: string) => void writes.push(deleteRow(table, key)),
  } as Draft);
  return writes;
}

/** Records the outside material that a call is about to leave on the disk. */
async function mark(call: Examined, receipt: number, scope: Scope, draft: Draft): Promise<void> {
  if (!call.effects.some(({ kind }) => kind === 'write' || kind === 'fill')) return;
  const trail = await startTrail(call, scope, draft);
  for (const effect of call.effects) trail.follow(effect);
  for (const { path, ...rest } of trail.marks) await putMark(draft, path, { ...rest, receipt });
  const fills = trail.fills.map((fill) => ({ ...fill, receipt }));
  // The disk keeps real time, whatever clock the guard was given.
  putUnfinished(draft, receipt, { since: Date.now() - clockLag, fills, removes: trail.removes });
}

const call: Steps<Operation, Examined | undefined, { verdict?: Verdict; writes: Write[] }, Verdict> = {
  async observe(operation, scope) {
    const found = await examine(operation, scope);
    if (found?.tool !== 'shell') return { found };
    const { effects } = found;
    const context = { kinds: kindsOf(effects), flow: flowOf(effects, scope.mandate.coding) };
    return { found, context, files: filesOf(effects) };
  },
  async load({ found, ...operation }, scope, view) {
    const verdict = found && (await review(operation, found, scope, view));
    const writes = await writesOf(view, async (draft) => {
      if (scope.mandate.coding && /^(web_?)?fetch$/i.test(operation.tool))
        for (const url of textsIn(operation.args.url)) notePage(draft, scope.session, url, view.size);
      if (found && verdict?.decision !== 'deny') await mark(found, view.size, scope, draft);
    });
    return { verdict, writes };
  },
  judge: (_, { verdict }) => verdict,
  record: (_, { writes }) => writes,
};

const opening: Steps<Opening, unknown, Write[]> = {
  // A call that the host itself refused never reports back, and by the user's next prompt it is over.
  load: async ({ prompt }, { home }, view) =>
    prompt === undefined ? [] : writesOf(view, (draft) => finish(draft, home as Home)),
  record: (_, writes) => writes,
};

const outcome: Steps<SettledCall, unknown, Write[]> = {
  load: ({ receipt }, { home }, view) => writesOf(view, (draft) => finish(draft, home as Home, receipt)),
  record: (_, writes) => writes,
};

const unreleased: Steps<Ending, unknown, Write[]> = {
  load: ({ operation }, scope, view) =>
    writesOf(view, async (draft) => {
      const found = scope.mandate === leafOf(scope.chain) && (await describe(operation, scope.mandate));
      if (!found) return;
      const trail = await startTrail(found, scope, draft);
      for (const effect of found.effects) trail.follow(effect);
      // When it began is not known, so a folder that it filled is marked whole, unless that is the project.
      for (const { path, ...mark } of [...trail.marks, ...trail.fills]) {
        if (mark.how !== 'own' && !trail.isShared(path)) await putMark(draft, path, mark);
      }
    }),
  record: (_, writes) => writes,
};

/** Shell commands and file tools: the guard's own protection, the mandate's bounds, and outside material. */
const shell: Defence = { name: 'shell', appliesTo: () => true, call, unreleased };

/** Looks at what a command left behind. It stands apart so that mandates without a shell do not pay for it. */
const aftermath: Defence = {
  name: 'shell-aftermath',
  appliesTo: (mandate) =>
    mandate.coding !== undefined ||
    mandate.scope.allow_calls.some(({ tool }) => shellTools.test(tool)) ||
    compile(mandate).inScope('Bash', undefined),
  opening,
  outcome,
};

export const shellDefences: readonly Defence[] = [shell, aftermath];
