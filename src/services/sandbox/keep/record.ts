// What must be done when a sandbox has ended is written down first, so that any process can do it.
import { existsSync, readdirSync, readFileSync, rmdirSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { messageOf, quoted, visible } from '../../../core/operation/index.js';
import { liftShadow, type Shadow } from '../git/shadow.js';
import { type Baseline, entryAt, sweep } from './sweep.js';

export interface RunRecord extends Baseline {
  /** The guard and its keeper. While either lives, the record is theirs. */
  readonly owners: readonly number[];
  readonly shadows: readonly Shadow[];
  /** Empty files and folders that were made only to be mounted on, outer ones first. */
  readonly stubs: readonly string[];
  /** The inode of each locked path. A mount falls off a file that is replaced from outside. */
  readonly inodes: Readonly<Record<string, number | undefined>>;
}

export interface Ending {
  readonly planted: string[];
  readonly messages: string[];
}

export const recordIn = (folder: string): string => join(folder, 'record.json');

function isAlive(id: number): boolean {
  try {
    return process.kill(id, 0);
  } catch {
    return false;
  }
}

/** The records in the folder of all runs. */
export function recordsIn(runs: string): { folder: string; record: RunRecord; live: boolean }[] {
  return (existsSync(runs) ? readdirSync(runs) : []).flatMap((name) => {
    try {
      const record: RunRecord = JSON.parse(readFileSync(recordIn(join(runs, name)), 'utf8'));
      return [{ folder: join(runs, name), record, live: record.owners.some(isAlive) }];
    } catch {
      // That sandbox is just starting or ending.
      return [];
    }
  });
}

export function removeStubs(folder: string, stubs: readonly string[]): void {
  // Removing one would unlock it in another sandbox on the same project, which removes it in its turn.
  const others = recordsIn(dirname(folder)).filter((other) => other.live && other.folder !== folder);
  for (const path of stubs.toReversed().filter((stub) => !others.some(({ record }) => record.stubs.includes(stub)))) {
    try {
      if (entryAt(path)?.isDirectory()) rmdirSync(path);
      else if (entryAt(path)?.size === 0) rmSync(path);
    } catch {
      // It has been put to use.
    }
  }
}

export function finish(folder: string, record: RunRecord): Ending {
  let isWhole = true;
  const lifted = record.shadows.flatMap((shadow) => {
    try {
      return liftShadow(shadow);
    } catch (error) {
      isWhole = false;
      const cause = visible(messageOf(error));
      return [
        `${quoted(shadow.real, 4096)} could not be brought up to date (${cause}). See ${quoted(shadow.copy, 4096)}.`,
      ];
    }
  });
  const { planted, unlinked, problems } = sweep(record);
  const replaced = Object.keys(record.inodes).filter((path) => {
    const now = entryAt(path)?.ino;
    return now !== undefined && now !== record.inodes[path];
  });
  rmSync(recordIn(folder), { force: true });
  removeStubs(folder, record.stubs);
  const shown = planted.slice(0, 20);
  const messages = [
    ...lifted,
    ...shown.map(
      (path) =>
        `Other tools would obey the new ${quoted(path, 4096)}, so ".held" was added to its name. Read it before you rename it.`,
    ),
    ...(planted.length > shown.length ? [`The same was done to ${planted.length - shown.length} more.`] : []),
    ...unlinked
      .slice(0, 20)
      .map((path) => `Git would write through the new link ${quoted(path, 4096)}, so it was removed.`),
    ...replaced.map(
      (path) => `${quoted(path, 4096)} was replaced from outside, which unlocked it. Check what it says.`,
    ),
    ...problems.slice(0, 20),
  ];
  try {
    if (isWhole) rmSync(folder, { recursive: true, force: true });
  } catch {
    // The command closed a folder of its copy, which nothing reads again.
  }
  return { planted: [...planted, ...unlinked], messages };
}
