// What an undo does, worked out from snapshots alone.
import { isObeyed } from './kinds.js';
import { type Neighbours, neighboursOf } from './repository.js';
import { isEmptyFolder, type Store } from './store.js';
import { type Difference, type Entry, isHeld, isSame, type Snapshot } from './tree.js';

export interface Step {
  readonly name: string;
  readonly now?: Entry;
  /** What is to be there. Without it, what is there goes. */
  readonly want?: Entry;
  /** What is there is in the way, and no snapshot holds it, so it is renamed. */
  readonly isAside?: boolean;
  readonly inside: readonly Step[];
}

export interface Plan {
  /** One for each root of the snapshot that has to change. */
  readonly steps: readonly { readonly path: string; readonly step: Step }[];
  readonly changes: Difference[];
  /** Start-up files that go back to the task's beginning, and not to the snapshot. */
  readonly withheld: string[];
  /** What the snapshot does not hold, and is changed or gone. */
  readonly lost: string[];
  /** What is new and stays, since no snapshot could bring it back. */
  readonly left: string[];
  readonly aside: string[];
}

export interface Sides {
  readonly now: Snapshot;
  readonly want: Snapshot;
  /** The task's beginning, whose start-up files are the ones to have. */
  readonly first: Snapshot;
}

type Entries = Readonly<Record<keyof Sides, Entry | undefined>>;

export const asideMark = '.before-undo-';

/** The wanted `packed-refs`, with the branches of other worktrees as they are. Git sorts a file that has no heading. */
function keepingBranches(store: Store, { now, want }: Entries, { branches }: Neighbours): Entry | undefined {
  const records = (entry: Entry | undefined, areTheirs: boolean): string =>
    (
      store
        .bytesOf(entry)
        .toString('latin1')
        .match(/^[\da-f]+ .+\n(\^.+\n)?/gm) ?? []
    )
      .filter((record) => branches.includes(record.split(/[ \n]/)[1] ?? '') === areTheirs)
      .join('');
  if (records(now, true) === records(want, true)) return want;
  const text = records(want, false) + records(now, true);
  const content = text && store.put(Buffer.from(text, 'latin1'));
  return { name: 'packed-refs', kind: 'file', mode: (want ?? now)?.mode ?? 0o644, content };
}

class Planner {
  readonly plan: Omit<Plan, 'steps'> = { changes: [], withheld: [], lost: [], left: [], aside: [] };

  constructor(
    private readonly store: Store,
    private readonly neighbours: Neighbours | undefined,
  ) {}

  /** `role` is the path in the project, as if git's folder were always `.git`. */
  step(name: string, path: string, role: string, entries: Entries): Step | undefined {
    const { now, first } = entries;
    if (isSame(now, entries.want) && isSame(now, first)) return undefined;
    const want = this.#wanted(path, role, entries);
    const isFolder = (entry: Entry | undefined): boolean => entry?.kind === 'folder';
    if (isSame(now, want) && !isFolder(now)) return undefined;
    if (want && !isHeld(want)) return this.#unheld(name, path, now, want);
    const isAside = now && !isHeld(now) && now.kind !== 'special';
    if (isAside && !want) {
      if (now.kind === 'rebuildable') return undefined;
      if (!isObeyed(role) || role.includes(asideMark)) return void this.plan.left.push(path);
    }
    if (isAside) this.plan.aside.push(path);

    const sides = [now, want, isFolder(now) || isFolder(want) ? first : undefined];
    const [inNow, inWant, inFirst] = sides.map((entry) => this.store.entriesOf(entry));
    const inside = [...new Set([inNow, inWant, inFirst].flatMap((side) => [...(side?.keys() ?? [])]))]
      .sort()
      .flatMap((child) => {
        const below = {
          now: inNow?.get(child),
          want: inWant?.get(child),
          first: isFolder(want) ? inFirst?.get(child) : undefined,
        };
        return this.step(child, `${path}/${child}`, `${role}/${child}`, below) ?? [];
      });
    const areFolders = isFolder(now) && isFolder(want);
    if (areFolders && now?.mode === want?.mode) return inside.length > 0 ? { name, now, want, inside } : undefined;
    if (isFolder(now) && !want && inside.length === 0 && inNow?.size) return undefined;
    if (inside.length === 0 || (now && want)) this.plan.changes.push({ path, before: now, after: want });
    return { name, now, want, isAside, inside };
  }

  #wanted(path: string, role: string, entries: Entries): Entry | undefined {
    const { now, want, first } = entries;
    // While a sandbox runs, an empty folder stands in the place of each start-up file that is missing.
    if (!first && isEmptyFolder(want) && isObeyed(role) && role.lastIndexOf('/') === 0) return undefined;
    const isLeaf = (want ?? first)?.kind !== 'folder';
    if (isLeaf && !isSame(want, first) && want && isObeyed(role)) {
      this.plan.withheld.push(path);
      return first;
    }
    const inGit = role.startsWith('/.git/') ? role.slice('/.git/'.length) : undefined;
    if (inGit === undefined || !this.neighbours) return want;
    if (inGit === 'packed-refs') return keepingBranches(this.store, entries, this.neighbours);
    // Their commits may rest on any object.
    return this.neighbours.owns(inGit) ? now : /^(objects|lfs)(\/|$)/.test(inGit) ? (want ?? now) : want;
  }

  #unheld(name: string, path: string, now: Entry | undefined, want: Entry): Step | undefined {
    if (want.kind === 'large' || want.kind === 'unreadable') {
      if (now?.kind !== 'folder') this.plan.lost.push(path);
      return undefined;
    }
    // A link or a file in the place of a dependency folder would go on being loaded.
    if (now?.kind !== 'link' && now?.kind !== 'file') return undefined;
    this.plan.changes.push({ path, before: now });
    return { name, now, inside: [] };
  }
}

export function planUndo(store: Store, { now, want, first }: Sides): Plan {
  const [{ path: project }, outside] = want.roots;
  const planner = new Planner(store, neighboursOf(project, outside?.path ?? `${project}/.git`));
  const steps = want.roots.flatMap(({ path, entry }, at) => {
    const entryIn = ({ roots }: Snapshot): Entry | undefined => roots.find((root) => root.path === path)?.entry;
    const entries = { now: entryIn(now), want: entry, first: entryIn(first) };
    const step = planner.step(path.slice(path.lastIndexOf('/') + 1), path, at === 0 ? '' : '/.git', entries);
    return step ? [{ path, step }] : [];
  });
  return { ...planner.plan, steps };
}
