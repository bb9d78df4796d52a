import type { Erasing } from '../../core/call/defence.js';
import { realPath } from '../../core/call/paths.js';
import type { Home } from '../../core/journal/home.js';
import { table } from '../../core/journal/table.js';
import type { Draft, View } from '../../core/journal/view.js';
import { InputError } from '../../core/operation/errors.js';
import { masked } from '../../core/operation/secret-values.js';
import { quoted } from '../../core/operation/text.js';
import { erasedPath, isErasedName } from '../erased-path.js';
import { changedSince, entriesOf, exists, namesBelow } from './disk.js';
import { type Mark, type Marked, Material } from './reading/material.js';

/** A released call that has not yet said how it ended. What it left behind is found by looking. */
export interface Unfinished {
  readonly since: number;
  /** Folders that it may put outside files into, beside those that were there. */
  readonly fills: readonly Marked[];
  /** Marked paths that it may remove. */
  readonly removes: readonly string[];
}

/** A call that has not reported back for so long is taken to be over. */
const longestCall = 3_600_000;

const marks = table<Mark>({ name: 'outside', retention: 'as long as its file' });
const unfinished = table<Unfinished>({ name: 'outside-unfinished', retention: 'until the call ends' });

function found({ since, fills }: Unfinished, home: Home): [string, Mark][] {
  return fills.flatMap(({ path: folder, ...mark }) =>
    changedSince(folder, since, mark.how, home.path).map((path): [string, Mark] => [path, mark]),
  );
}

export async function loadMaterial(view: View, home: Home): Promise<Material> {
  const recorded = (await view.list(marks)).map(({ key, value }): [string, Mark] => [key, value]);
  const appearing = (await view.list(unfinished)).flatMap(({ value }) => found(value, home));
  const erased = new Map(recorded.filter(([path]) => isErased(path)));
  const plain = recorded.filter(([path]) => !erased.has(path));
  return new Material([...appearing, ...onDisk(erased), ...plain], namesBelow, erased.size > 0 ? erased : undefined);
}

const isErased = (path: string): boolean => isErasedName(path.split('/')[1] ?? '');

/** The marks with erased paths whose files are there, under the names that the disk has for them. */
function onDisk(erased: ReadonlyMap<string, Mark>): [string, Mark][] {
  const folders = new Map<string, Map<string, string>>();
  const step = (folder: string | undefined, hidden: string): string | undefined => {
    if (folder === undefined) return undefined;
    if (!folders.has(folder))
      folders.set(folder, new Map(entriesOf(`${folder}/`).map(({ name }) => [erasedPath(name), `${folder}/${name}`])));
    return folders.get(folder)?.get(hidden);
  };
  return [...erased].flatMap(([hidden, mark]): [string, Mark][] => {
    const path = hidden.split('/').slice(1).reduce(step, '');
    return path ? [[path, mark]] : [];
  });
}

/** Marks a path. It covers all below it from now on, also what was the agent's own. */
export async function putMark(draft: Draft, path: string, mark: Mark): Promise<void> {
  // `0` is the character after `/`.
  for (const top of [erasedPath(path), path]) {
    for (const { key } of await draft.list(marks, { after: `${top}/`, before: `${top}0` })) draft.delete(marks, key);
    draft.delete(marks, top);
  }
  draft.put(marks, path, masked(mark));
}

export function putUnfinished(draft: Draft, receipt: number, call: Unfinished): void {
  if (call.fills.length + call.removes.length > 0)
    draft.put(unfinished, String(receipt), {
      ...call,
      fills: call.fills.map((fill) => ({ ...fill, origin: masked(fill.origin) })),
    });
}

/** Records what one call left behind, or with no receipt, what all calls did that never reported back. */
export async function finish(draft: Draft, home: Home, receipt?: number): Promise<void> {
  const keys = receipt === undefined ? (await draft.list(unfinished)).map(({ key }) => key) : [String(receipt)];
  for (const key of keys) {
    const call = await draft.get(unfinished, key);
    if (!call) continue;
    for (const [path, mark] of found(call, home)) draft.put(marks, path, mark);
    for (const path of call.removes.filter((one) => !exists(one)))
      for (const form of [path, erasedPath(path)]) draft.delete(marks, form);
    draft.delete(unfinished, key);
  }
}

/** The marks stay in force, without their paths and origins. Returns the receipts of calls whose paths are still needed. */
export async function eraseMarks(draft: Draft, home: Home, { covers }: Erasing): Promise<number[]> {
  const running: number[] = [];
  for (const { key, value } of await draft.list(unfinished)) {
    if (!covers(Number(key))) continue;
    if (value.fills.length > 0 && Date.now() - value.since < longestCall) running.push(Number(key));
    else await finish(draft, home, Number(key));
  }
  for (const { key: path, value: mark } of await draft.list(marks)) {
    if (isErased(path) || !covers(mark.receipt)) continue;
    draft.delete(marks, path);
    draft.put(marks, erasedPath(path), { ...mark, origin: 'a place whose record was erased' });
  }
  return running;
}

/** Marks files or folders as outside material. Call it before the bytes land. */
export async function markOutside(
  home: Home,
  mandate: string,
  realPaths: readonly string[],
  mark: Mark,
): Promise<void> {
  await home.journal(mandate).write(async (draft) => {
    for (const path of realPaths) await putMark(draft, path, mark);
  });
}

export function listOutside(home: Home, mandate: string): Promise<Marked[]> {
  return home.journal(mandate).read(async (view) => {
    const material = await loadMaterial(view, home);
    return material.below('/').filter(({ how, path }) => how !== 'own' && exists(path));
  });
}

/** A person's word that a path holds nothing to fear. Resolves to the index of its receipt. */
export async function trustPath(home: Home, mandate: { name: string; id: string }, given: string): Promise<number> {
  const path = realPath(given);
  if (!exists(path))
    throw new InputError(`${quoted(given)} does not exist. \`mandate outside ${mandate.name}\` lists what is marked.`);
  return home.journal(mandate.name).write(async (draft) => {
    await finish(draft, home);
    const receipt = draft.append({ mandate: mandate.id, kind: 'trust' }, { path });
    await putMark(draft, path, { how: 'own', origin: 'a person', receipt });
    return receipt;
  });
}
