import { isUtf8 } from 'node:buffer';
import { basename } from 'node:path';
import { structuredPatch } from 'diff';
import { InputError, masked, quoted } from '../../core/operation/index.js';
import { holdsSecret, isSecretName } from '../../defences/shell/reading/secret-files.js';
import type { Home } from '../home/open.js';
import { differencesIn, keptMoments, whyNoSnapshot, withSpan } from './changes.js';
import { fromProject } from './files.js';
import type { Task } from './find.js';
import { piecesOf, type Store } from './store.js';
import { type Difference, type Entry, readable } from './tree.js';

export interface FileDiff {
  /** Each begins with `+`, `-`, a blank, or `@` for a heading. */
  readonly lines: readonly string[];
  /** What the lines do not show. */
  readonly note?: string;
}

const [largestShown, mostEdits] = [1024 * 1024, 2000];

/** Undefined for what is too long, or no text. */
function textOf(store: Store, entry: Entry | undefined): string | undefined {
  if (entry?.kind === 'link') return `A link to ${readable(entry.content)}\n`;
  if (entry?.kind !== 'file') return !entry || entry.kind === 'folder' ? '' : undefined;
  const bytes = piecesOf(entry).length > 1 ? undefined : store.bytesOf(entry);
  return bytes && bytes.length <= largestShown && isUtf8(bytes) && !bytes.includes(0) ? bytes.toString() : undefined;
}

function draw(store: Store, { path, before, after }: Difference): FileDiff {
  const [old, now] = [textOf(store, before), textOf(store, after)];
  if (old === undefined || now === undefined) return { lines: [], note: 'It is not text, or longer than 1 MiB.' };
  if (isSecretName(basename(path)) || holdsSecret(old) || holdsSecret(now))
    return { lines: [], note: 'It holds secrets, so it is not shown.' };
  const patch = structuredPatch('', '', old, now, '', '', {
    context: 3,
    maxEditLength: old && now ? mostEdits : undefined,
    timeout: 2000,
  });
  if (!patch) return { lines: [], note: 'Too much of it changed to be shown here.' };
  const lines = patch.hunks.flatMap((hunk) => [
    `@Line ${hunk.newStart}`,
    ...hunk.lines.map((line) => line.replace(/^\\ /, '@')),
  ]);
  const isNewMode = before && before.kind === after?.kind && before.mode !== after.mode;
  return {
    lines: masked(lines),
    note: isNewMode ? `Its mode went from ${before.mode.toString(8)} to ${after.mode.toString(8)}.` : undefined,
  };
}

/** @param path as `changesOf` gives it */
export async function diffOf(home: Home, task: Task, path: string): Promise<FileDiff> {
  const [start] = await keptMoments(home, task);
  if (!start) throw new InputError(whyNoSnapshot(task));
  const drawn = await withSpan(home, task, start.held, (store, span) => {
    for (const found of differencesIn(store, span))
      if (fromProject(span.first, found.path) === path.replace(/\/$/, '')) return draw(store, found);
    return `The task did not change ${quoted(path)}.`;
  });
  if (typeof drawn === 'string') throw new InputError(drawn);
  return drawn;
}
