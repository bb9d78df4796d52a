// Whether a snapshot holds all that a command may discard.
import type { Chain } from '../../core/index.js';
import { quoted } from '../../core/operation/index.js';
import { visitMatches } from '../../defences/shell/disk.js';
import { userHome } from '../../defences/shell/places.js';
import { fixedPart, isExact, isWithin, relate, shown } from '../../defences/shell/reading/pattern.js';
import { look, repositoryAround, repositoryAt, tracking } from './repository.js';
import type { Place } from './take.js';
import { attemptSnapshot } from './tasks.js';
import { type Gap, raw, readable, type Snapshot } from './tree.js';

/** As the shell defence gives them. */
export interface Losses {
  /** Paths and patterns. */
  readonly loses?: readonly string[];
  /** Folders in which git may discard tracked changes or history. */
  readonly rewinds?: readonly string[];
}

export interface Cover {
  readonly snapshot?: string;
  /** Why the loss could not be undone. */
  readonly lack?: string;
}

/** The outermost of the mandate's projects that holds a path, or else a linked worktree of one. */
export function projectAround(path: string, chain: Chain): string | undefined {
  const projects = chain.flatMap(({ coding }) => coding?.project ?? []).sort((one, other) => one.length - other.length);
  const project = projects.find((folder) => isWithin(path, folder));
  if (project !== undefined) return project;
  const { top = '', folders } = repositoryAround(raw(path)) ?? {};
  return folders && projects.some((one) => repositoryAt(raw(one)).folders?.common === folders.common)
    ? readable(top)
    : undefined;
}

/** What a host keeps for its agent, such as plans, is none of the user's work. */
const isHostNote = (path: string): boolean =>
  ['.claude', '.codex', '.cursor', '.gemini'].some((host) => isWithin(path, `${userHome()}/${host}`));

const causes: Readonly<Record<Gap, string>> = {
  large: 'is too large for a snapshot (snapshot_file_bytes, snapshot_bytes)',
  unreadable: 'cannot be read',
  changing: 'keeps changing while it is read',
};

const named = (path: string): string => quoted(shown(path), 4096);

function isThere(pattern: string): boolean {
  if (isExact(pattern)) return look(raw(pattern)) !== undefined;
  let isMatched = false;
  visitMatches(pattern, () => {
    isMatched = true;
  });
  return isMatched;
}

function lackIn({ roots, gaps }: Snapshot, loses: readonly string[], rewinds: readonly string[]): string | undefined {
  const isHeld = (path: string): boolean => roots.some((root) => isWithin(path, root.path));
  const outside = loses.find((path) => !isHeld(raw(fixedPart(path))));
  if (outside) return `${named(outside)} lies outside the project.`;
  let gap = gaps.find(([path]) => loses.some((loss) => Object.values(relate(loss, readable(path))).includes(true)));
  const isTracked = tracking();
  for (const folder of rewinds) {
    const { top = '', folders } = repositoryAround(raw(fixedPart(folder))) ?? {};
    if (!isExact(folder) || !folders || !isHeld(top) || !isHeld(folders.common))
      return `The repository of ${named(folder)} does not lie wholly in the project.`;
    const isAtStake = (path: string): boolean =>
      isWithin(path, folders.common) || isWithin(top, path) || (isWithin(path, top) && isTracked(path));
    gap ??= gaps.find(([path]) => isAtStake(path));
  }
  return gap && `${named(readable(gap[0]))} ${causes[gap[1]]}.`;
}

export async function cover(
  losses: Losses,
  place: Omit<Place, 'project'>,
  chain: Chain,
  until: number,
): Promise<Cover | undefined> {
  const loses =
    losses.loses?.filter((path) => isThere(path) && (!isHostNote(path) || projectAround(fixedPart(path), chain))) ?? [];
  const rewinds = losses.rewinds?.filter((folder) => !isExact(folder) || repositoryAround(raw(folder))) ?? [];
  const [first] = [...loses, ...rewinds];
  if (first === undefined) return undefined;
  const project = projectAround(fixedPart(first), chain);
  if (project === undefined) return { lack: `${named(first)} lies outside the project.` };
  const taken = await attemptSnapshot({ ...place, project }, { reason: 'passing', until });
  return taken.snapshot
    ? { snapshot: taken.snapshot.hash, lack: lackIn(taken.snapshot, loses, rewinds) }
    : { lack: taken.problem };
}
