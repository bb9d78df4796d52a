// What people and services do with the marks, beside any call.
import { amend, type Erasing, type Home, inTime, realPath } from '../../core/index.js';
import { InputError, quoted } from '../../core/operation/index.js';
import { lookAfter, materialOf, writesAfter } from './aftermath.js';
import { exists } from './disk.js';
import { eraseMarks, marking, marks, readMarks } from './marks.js';
import { erasePages } from './pages.js';
import type { Mark, Marked } from './reading/material.js';

/** A call that has not reported back for so long is taken to be over. */
const longestCall = 3_600_000;

/** Marks files or folders as outside material. Call it before the bytes land. */
export function markOutside(home: Home, name: string, realPaths: readonly string[], mark: Mark): Promise<void> {
  const added = realPaths.map((path) => ({ ...mark, path }));
  return amend(home, name, async (view) => ({ writes: marking(await view.list(marks), added) }));
}

export function listOutside(home: Home, name: string): Promise<Marked[]> {
  return inTime(home, name, async (outside) => {
    const material = materialOf(await outside.read((view) => readMarks(view, ['/'])), home.path, outside);
    return material.below('/').filter(({ how, path }) => how !== 'own' && exists(path));
  });
}

/** Marks what the calls that never reported back have left behind, if they can bring no more or are this old. */
async function finishCalls(home: Home, name: string, age: number): Promise<void> {
  const found = await inTime(home, name, (outside) =>
    lookAfter(({ fills, since }) => fills.length === 0 || Date.now() - since >= age, home.path, outside),
  );
  await amend(home, name, async (view) => ({ writes: writesAfter(found, await view.list(marks)) }));
}

/** Takes the paths and addresses out of the defence's tables. Resolves to the calls whose own are still needed. */
export async function eraseShell(home: Home, name: string, erasing: Erasing): Promise<number[]> {
  await finishCalls(home, name, longestCall);
  return amend(home, name, async (view) => {
    const { writes, running } = await eraseMarks(view, erasing);
    return { writes: [...writes, ...(await erasePages(view, erasing))], result: running };
  });
}

/** A person's word that a path holds nothing to fear. Resolves to the index of its receipt. */
export async function trustPath(home: Home, { name }: { name: string }, given: string): Promise<number> {
  const path = realPath(given);
  if (!exists(path))
    throw new InputError(`${quoted(given)} does not exist. \`mandate outside ${name}\` lists what is marked.`);
  await finishCalls(home, name, 0);
  return amend(home, name, async (view) => ({
    writes: marking(await view.list(marks), [{ path, how: 'own', origin: 'a person', receipt: view.size }]),
    receipt: { fields: { kind: 'trust' }, detail: { path } },
    result: view.size,
  }));
}
