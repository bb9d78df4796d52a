// A mount can lock only what exists. Whatever else a command leaves for other tools to obey is set aside here.
import {
  chmodSync,
  type Dirent,
  lstatSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  realpathSync,
  renameSync,
  symlinkSync,
  unlinkSync,
  writeFileSync,
} from 'node:fs';
import { basename, dirname, join, normalize, resolve } from 'node:path';
import { messageOf, quoted, visible } from '../../../core/operation/index.js';
import { isWithin } from '../../../defences/shell/reading/pattern.js';
import { packageFolders } from '../../../defences/shell/reading/secret-files.js';
import {
  alternates,
  dataFolders,
  isGitFolder,
  isPlainIndex,
  isPlainPlan,
  isStateFile,
  planFolders,
} from '../git/metadata.js';
import { isInert, type Setting, settingsIn, settingsText } from '../git/settings.js';
import { isObeyed } from './obeyed.js';

/** How things stood before the command. */
export interface Baseline {
  readonly roots: readonly string[];
  /** What the command could not change, and what the mandate lets it. */
  readonly settled: readonly string[];
  /** Git folders of which the command had a copy. */
  readonly shadowed: readonly string[];
  /** Obeyed paths that were links, with their targets, or did not exist. No mount holds those. */
  readonly loose: Readonly<Record<string, string | null>>;
  /** The links among git's data that are the user's own, with their targets. */
  readonly links?: Readonly<Record<string, string>>;
}

export interface Swept {
  readonly planted: string[];
  readonly unlinked: string[];
  readonly problems: string[];
}

export const entryAt = (path: string) => {
  try {
    return lstatSync(path);
  } catch {
    return undefined;
  }
};

/** As the system resolves it, with links followed before `..`. */
function placeOf(path: string, from: string): string | undefined {
  try {
    return realpathSync.native(path.startsWith('/') ? path : `${from}/${path}`);
  } catch {
    return undefined;
  }
}

/** Undefined for a path that goes through a link, which could lead elsewhere tomorrow, or for another process. */
function fixedPlaceOf(path: string, from: string): string | undefined {
  const place = placeOf(path, from);
  return normalize(path) === path && place === resolve(from, path) ? place : undefined;
}

/** A command can close a folder of its own to listing or to change, and git would still find its way in. */
function opened(folder: string): string {
  const { mode, uid } = lstatSync(folder);
  if ((mode & 0o700) !== 0o700 && uid === process.getuid?.()) chmodSync(folder, mode | 0o700);
  return folder;
}

function listed(folder: string): Dirent[] {
  const list = (): Dirent[] => {
    const entries = readdirSync(folder, { withFileTypes: true });
    // A name that is not UTF-8 is listed under one that does not exist, and could not be looked into.
    const garbled = entries.some((entry) => !entry.isFile() && entry.name.includes('\uFFFD'));
    for (const name of garbled ? readdirSync(folder, { encoding: 'buffer' }) : []) {
      const path = Buffer.concat([Buffer.from(`${folder}/`), name]);
      if (Buffer.from(String(name)).equals(name) || lstatSync(path).isFile()) continue;
      renameSync(path, freeName(join(opened(folder), name.toString('hex').slice(0, 200))));
    }
    return garbled ? readdirSync(folder, { withFileTypes: true }) : entries;
  };
  try {
    return list();
  } catch {
    opened(folder);
    return list();
  }
}

function freeName(path: string): string {
  for (let count = 1; ; count += 1) {
    const name = `${path.slice(0, dirname(path).length + 200)}.held${count > 1 ? `-${count}` : ''}`;
    if (!entryAt(name)) return name;
  }
}

/** No file is deleted: it may be wanted, or the user may have made it meanwhile. */
export function sweep({ roots, settled, shadowed, loose, links = {} }: Baseline): Swept {
  const { planted, unlinked, problems }: Swept = { planted: [], unlinked: [], problems: [] };
  const untouched = new Set(settled);
  const isSwept = (path?: string): path is string => path !== undefined && roots.some((root) => isWithin(path, root));
  const isRepository = (path?: string): boolean =>
    path !== undefined && (shadowed.includes(path) || (isSwept(path) && isGitFolder(path, listed(path))));
  const trying = (path: string, step: () => void): void => {
    try {
      step();
    } catch (error) {
      // What is not the user's own was not the command's either.
      if ((entryAt(path)?.uid ?? process.getuid?.()) !== process.getuid?.()) return;
      problems.push(
        `${quoted(path, 400)} could not be checked (${visible(messageOf(error)).slice(0, 80)}). Look at it first.`,
      );
    }
  };
  const hold = (path: string): void => {
    opened(dirname(path));
    renameSync(path, freeName(path));
    planted.push(path);
  };
  const holdUnless = (path: string, isHarmless: () => boolean): void =>
    trying(path, () => {
      let harmless = false;
      try {
        harmless = untouched.has(path) || !entryAt(path) || isHarmless();
      } finally {
        if (!harmless) hold(path);
      }
    });
  const lineOf = (path: string): string => readFileSync(path, 'utf8').replace(/[\r\n]+$/, '');

  function keepInertSettings(folder: string, path: string): void {
    const settings = entryAt(path)?.isFile() ? settingsIn(readFileSync(path)) : undefined;
    const stays = (one: Setting): boolean =>
      one[0] === 'core.worktree' ? isSwept(fixedPlaceOf(one[1], folder)) : isInert(one);
    if (settings?.every(stays)) return;
    hold(path);
    if (settings) writeFileSync(path, settingsText(settings.filter(stays)), { flag: 'wx' });
  }

  function isHarmlessInGit(folder: string, entry: Dirent): boolean {
    const [name, path] = [entry.name.toLowerCase(), join(folder, entry.name)];
    if (name === 'hooks') return entry.isDirectory() && readdirSync(path).every((hook) => hook.endsWith('.sample'));
    if (name === 'branches') return entry.isDirectory() && readdirSync(path).length === 0;
    if (planFolders.includes(name)) return entry.isDirectory() && isPlainPlan(path);
    if (name === 'commondir')
      return entry.isFile() && lineOf(path) === '../..' && isRepository(placeOf('../..', folder));
    if ([...dataFolders, 'info'].includes(name)) return entry.isDirectory();
    if (isStateFile(entry.name) || /^(description|gitdir|locked|gc\.log)$|\.lock$/.test(name)) return entry.isFile();
    // A bare repository may share its folder with anything.
    return /\.held(-\d+)?$/.test(name) || !(/\/\.git(\/|$)/i.test(folder) || /^(config\.worktree|remotes)$/.test(name));
  }

  function checkRepository(folder: string, entries: readonly Dirent[]): void {
    for (const entry of entries) {
      const path = join(folder, entry.name);
      if (entry.name.toLowerCase() !== 'config') holdUnless(path, () => isHarmlessInGit(folder, entry));
      else if (!untouched.has(path) && !entry.isDirectory()) trying(path, () => keepInertSettings(folder, path));
    }
    holdUnless(
      join(folder, 'index'),
      () => entryAt(join(folder, 'index'))?.isDirectory() || isPlainIndex(join(folder, 'index'), folder),
    );
    checkData(folder);
    removeLinks(join(folder, 'info'));
  }

  /** Git would write through one. A new name would not help, since a branch can be given that name too. */
  function removeLinks(folder: string): void {
    if (!entryAt(folder)?.isDirectory() || untouched.has(folder) || shadowed.includes(folder)) return;
    trying(folder, () => {
      for (const entry of listed(opened(folder)).filter((one) => !one.isFile())) {
        const path = join(folder, entry.name);
        if (entry.isDirectory()) removeLinks(path);
        else if (entry.isSymbolicLink() && !untouched.has(path) && readlinkSync(path) !== links[path]) {
          unlinkSync(path);
          unlinked.push(path);
        }
      }
    });
  }

  function checkData(folder: string): void {
    for (const name of dataFolders) {
      if (!/^(modules|worktrees)$/.test(name) || isSwept(join(folder, name))) removeLinks(join(folder, name));
    }
    const path = join(folder, alternates);
    if (placeOf(dirname(path), '/') === dirname(path)) holdUnless(path, () => false);
  }

  for (const folder of shadowed) checkData(folder);
  for (const [path, target] of Object.entries(loose)) {
    // Behind a link, the path would be another's.
    const parent = placeOf(dirname(path), '/');
    if (parent !== undefined && !isSwept(parent)) {
      problems.push(`${quoted(path, 4096)} leads out of the project. Look at it first.`);
      continue;
    }
    holdUnless(path, () => entryAt(path)?.isSymbolicLink() === true && readlinkSync(path) === target);
    if (target !== null && parent && !entryAt(path)) trying(path, () => symlinkSync(target, path));
    untouched.add(path);
  }
  const waiting = roots.filter(entryAt).map((folder) => ({ folder, inPackage: false }));
  for (const { folder, inPackage } of waiting) {
    trying(folder, () => {
      if (!entryAt(folder)?.isDirectory()) return;
      const entries = listed(folder);
      if (!shadowed.includes(folder) && isGitFolder(folder, entries)) checkRepository(folder, entries);
      for (const entry of entries) {
        const { name } = entry;
        if (!entry.isDirectory() && name[0] !== '.' && !isObeyed(name)) continue;
        const path = join(folder, name);
        if (untouched.has(path)) continue;
        if (name.toLowerCase() === '.git' && !entry.isDirectory()) {
          const named = (): string => (entry.isFile() ? lineOf(path).replace(/^gitdir: /, '') : name);
          // Some tools leave an empty one, to keep git out.
          holdUnless(path, () => named() === '' || (entry.isFile() && isRepository(fixedPlaceOf(named(), folder))));
        } else if (!inPackage && isObeyed(name))
          holdUnless(path, () => entry.isDirectory() && listed(path).length === 0);
        else if (entry.isDirectory())
          waiting.push({ folder: path, inPackage: inPackage || packageFolders.includes(basename(path)) });
      }
    });
  }
  return { planted, unlinked, problems };
}
