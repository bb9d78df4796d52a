import type { CallScope, Layer } from '../../core/call/defence.js';
import type { Home } from '../../core/journal/home.js';
import type { Draft } from '../../core/journal/view.js';
import type { JsonObject } from '../../core/operation/json.js';
import type { CallRequest, Operation } from '../../core/operation/operation.js';
import { compile } from '../../core/policy/decide.js';
import { chainOf, leafOf } from '../../core/standing/chain.js';
import { findClosed } from './closed.js';
import { inspectArchives } from './composition.js';
import { describe, shellTools, textsIn } from './describe.js';
import { filesOf, flowOf, kindsOf } from './flow.js';
import { finish, putMark, putUnfinished } from './marks.js';
import { notePage } from './pages.js';
import { type Examined, review, startTrail } from './review.js';

/** File systems stamp files by a coarse clock, which runs up to this many milliseconds behind. */
const clockLag = 10;

/** What `resolve` found, so that the steps under the write lock need not parse or inspect again. */
const examined = new WeakMap<object, Map<string, Examined | undefined>>();

async function examine(operation: Operation, { mandate }: CallScope, isFresh = false): Promise<Examined | undefined> {
  const byMandate = examined.get(operation.args) ?? new Map<string, Examined | undefined>();
  if (isFresh || !byMandate.has(mandate.id)) {
    const call = await describe(operation, mandate);
    const found = call && { ...call, inspections: await inspectArchives(call.effects) };
    byMandate.set(mandate.id, found && { ...found, closed: findClosed(operation, found, mandate) });
    examined.set(operation.args, byMandate);
  }
  return byMandate.get(mandate.id);
}

/** Records the outside material that a call is about to leave on the disk. */
async function mark(call: Examined, receipt: number, scope: CallScope, draft: Draft): Promise<void> {
  if (!call.effects.some(({ kind }) => kind === 'write' || kind === 'fill')) return;
  const trail = await startTrail(call, scope, draft);
  for (const effect of call.effects) trail.follow(effect);
  for (const { path, ...rest } of trail.marks) await putMark(draft, path, { ...rest, receipt });
  const fills = trail.fills.map((fill) => ({ ...fill, receipt }));
  // The disk keeps real time, whatever clock the guard was given.
  putUnfinished(draft, receipt, { since: Date.now() - clockLag, fills, removes: trail.removes });
}

/** Shell commands and file tools: the guard's own protection, the mandate's bounds, and outside material. */
const shell: Layer = {
  name: 'shell',
  appliesTo: () => true,

  async resolve(operation, scope) {
    const call = await examine(operation, scope, true);
    if (call?.tool !== 'shell') return undefined;
    const { effects } = call;
    return {
      context: { kinds: kindsOf(effects), flow: flowOf(effects, scope.mandate.coding) },
      files: filesOf(effects),
    };
  },

  async review(operation, scope, view) {
    const call = await examine(operation, scope);
    return call && review(operation, call, scope, view);
  },

  async released({ operation, receipt }, scope, draft) {
    if (scope.mandate.coding && /^(web_?)?fetch$/i.test(operation.tool)) {
      for (const url of textsIn(operation.args.url)) notePage(draft, scope.session, url, receipt);
    }
    const call = await examine(operation, scope);
    if (call) await mark(call, receipt, scope, draft);
  },
};

/** Looks at what a command left behind. It stands apart so that mandates without a shell do not pay for it. */
const aftermath: Layer = {
  name: 'shell-aftermath',
  appliesTo: (mandate) =>
    mandate.coding !== undefined ||
    mandate.scope.allow_calls.some(({ tool }) => shellTools.test(tool)) ||
    compile(mandate).inScope('Bash', undefined),

  async opened({ prompt }, { home }, draft) {
    // A call that the host itself refused never reports back, and by the user's next prompt it is over.
    if (prompt !== undefined) await finish(draft, home);
  },

  async settled({ receipt }, { home }, draft) {
    await finish(draft, home, receipt);
    return undefined;
  },
};

export const codingLayers: readonly Layer[] = [shell, aftermath];

/** Marks what a command left behind that ran although the guard never released it. */
export async function markUnreleased(home: Home, name: string, session: string, request: CallRequest): Promise<void> {
  const { tool, args, server, cwd } = request;
  await home.journal(name).write(async (draft) => {
    const scope = { home, session, mandate: leafOf(await chainOf(draft, name)) };
    const call = await describe({ tool, args: args as JsonObject, context: { server, cwd } }, scope.mandate);
    if (!call) return;
    const trail = await startTrail(call, scope, draft);
    for (const effect of call.effects) trail.follow(effect);
    // When it began is not known, so a folder that it filled is marked whole, unless that is the project.
    for (const { path, ...mark } of [...trail.marks, ...trail.fills]) {
      if (mark.how !== 'own' && !trail.isShared(path)) await putMark(draft, path, mark);
    }
  });
}
