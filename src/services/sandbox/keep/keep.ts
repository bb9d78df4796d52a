// Sees to it that nothing which a command leaves in a writable folder runs later by itself.
import { spawn } from 'node:child_process';
import {
  copyFileSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  watch,
  writeFileSync,
} from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { isInside } from '../../../core/pure.js';
import { alternates } from '../git/metadata.js';
import { reconcile, type Shadow } from '../git/shadow.js';
import { isWritable, type Layout } from '../layout.js';
import { storageLinksOf } from './links.js';
import { beyondAllowList, holdPlaces, mountsOf, shadowOf } from './places.js';
import { type Ending, finish, type RunRecord, recordIn, recordsIn, removeStubs } from './record.js';
import { entryAt } from './sweep.js';

export interface Kept {
  readonly layout: Layout;
  /** Names the process whose end means that none is left inside. */
  follow(first: number): void;
  end(): Ending;
}

const runsIn = (home: string): string => join(home, 'runs');

/** Does what a crash of the machine left undone, before a planted file could pass for the user's own. */
export function finishAbandoned(home: string): string[] {
  const runs = runsIn(home);
  const abandoned = recordsIn(runs).filter(({ live }) => !live);
  const untold = (existsSync(runs) ? readdirSync(runs) : []).filter((name) => name.endsWith('.told'));
  const told = untold.flatMap((name) => {
    const text = readFileSync(join(runs, name), 'utf8');
    rmSync(join(runs, name), { force: true });
    return text.split('\n');
  });
  const messages = [...told, ...abandoned.flatMap(({ folder, record }) => finish(folder, record).messages)];
  return messages.map((message) => `After an earlier command: ${message}`);
}

function keepInStep(shadow: Shadow): () => void {
  let due: NodeJS.Timeout | undefined;
  const carry = (): void => {
    due = undefined;
    try {
      reconcile(shadow);
    } catch {
      // The last try, at the end, says what is wrong.
    }
  };
  const soon = (): void => {
    due ??= setTimeout(carry, 2);
  };
  const watchers = [shadow.real, shadow.copy].map((folder) => watch(folder, soon).on('error', soon));
  soon();
  return () => {
    for (const watcher of watchers) watcher.close();
    clearTimeout(due);
  };
}

/** A shell that waits for this process's word, and starts the keeper if the pipe closes without it. */
function startKeeper(folder: string) {
  const root = dirname(createRequire(import.meta.url).resolve('proof-of-mandate/package.json'));
  // The package may be installed in the project, where the command can change it.
  copyFileSync(join(root, 'dist/keeper.cjs'), join(folder, 'keeper.cjs'));
  const script = `trap '' HUP INT TERM; while read -r word; do [ "$word" = done ] && exit; first=$word; done
    exec "$0" "$1/keeper.cjs" "$1" $first`;
  const settings = { cwd: '/', env: {}, detached: true };
  const keeper = spawn('/bin/sh', ['-c', script, process.execPath, folder], {
    ...settings,
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  keeper.on('error', () => undefined).stdin.on('error', () => undefined);
  return keeper;
}

export function keep(home: string, given: Layout, canMount: boolean): Kept {
  if (given.write.length === 0) return { layout: given, follow() {}, end: () => ({ planted: [], messages: [] }) };
  mkdirSync(runsIn(home), { recursive: true, mode: 0o700 });
  const folder = mkdtempSync(`${runsIn(home)}/`);
  const isOurs = (path: string): boolean =>
    [...given.write, ...given.repositories].some((root) => isInside(path, root));
  const stubs = recordsIn(runsIn(home)).flatMap(({ record }) => record.stubs.filter(isOurs));
  const stops: (() => void)[] = [];
  const stop = (): void => {
    for (const each of stops) each();
  };
  try {
    const keeper = startKeeper(folder);
    stops.push(() => keeper.stdin.end('done\n'));
    const shadows = canMount
      ? given.repositories.map((real, at) => shadowOf(real, join(folder, `git-${at}`), given))
      : [];
    const placed = { ...given, ...(canMount ? holdPlaces(given, folder, stubs) : {}) };
    const borrowedObjects = given.repositories.map((real) => join(real, alternates)).filter(entryAt);
    const layout: Layout = {
      ...placed,
      mounts: [...shadows.flatMap((shadow) => mountsOf(shadow, placed, stubs)), ...placed.mounts],
      locked: [...placed.locked, ...borrowedObjects, ...(canMount ? [] : given.repositories.flatMap(beyondAllowList))],
    };
    // A linked worktree keeps its submodules' git folders in the main repository.
    const afar = shadows.filter(({ real, borrowed }) => !borrowed && !isWritable(layout, real));
    const record: RunRecord = {
      owners: [process.pid, keeper.pid ?? process.pid],
      roots: [...layout.write, ...afar.map(({ real }) => join(real, 'modules'))],
      settled: [...layout.locked, ...layout.hidden, ...layout.opened],
      shadowed: shadows.map(({ real }) => real),
      loose: layout.loose,
      links: storageLinksOf(given.repositories),
      shadows,
      stubs: [...new Set(stubs)].sort(),
      inodes: Object.fromEntries(layout.locked.map((path) => [path, entryAt(path)?.ino])),
    };
    writeFileSync(join(folder, 'new'), JSON.stringify(record), { flush: true });
    renameSync(join(folder, 'new'), recordIn(folder));
    for (const shadow of shadows) stops.push(keepInStep(shadow));
    return {
      layout,
      follow: (first) => void keeper.stdin.write(`${first}\n`),
      end() {
        try {
          return finish(folder, record);
        } finally {
          stop();
        }
      },
    };
  } catch (error) {
    stop();
    rmSync(folder, { recursive: true, force: true });
    removeStubs(folder, stubs);
    throw error;
  }
}
