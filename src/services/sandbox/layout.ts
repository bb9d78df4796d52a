import { existsSync, readlinkSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname } from 'node:path';
import type { Duplex } from 'node:stream';
import { type Chain, realPath } from '../../core/index.js';
import { InputError, messageOf, quoted, visible } from '../../core/operation/index.js';
import { isInside, type Sandbox } from '../../core/pure.js';
import { commonFolderOf, gitFolderOf, obeyedBy, treeNamedBy } from './git/repositories.js';
import { entryAt } from './keep/sweep.js';
import { standIns } from './stand-ins.js';
import { survey } from './survey.js';
import { isFile } from './system.js';
import {
  cacheMounts,
  gitSettingsFile,
  gitSettingsOfUser,
  isHarmless,
  settingsFiles,
  systemPaths,
  toolchains,
} from './tools.js';

/** A file, folder or socket of the machine, shown at `path`. */
export interface Mount {
  readonly path: string;
  readonly from?: string;
  readonly writable?: boolean;
}

/** What a caller adds to the sandbox that the mandate shapes. None of it is searched for secrets. */
export interface Extras {
  readonly mounts?: readonly Mount[];
  /** Read-only files with these contents, by path. */
  readonly files?: Readonly<Record<string, string | { readonly text: string; readonly mode: number }>>;
  readonly env?: Readonly<Record<string, string>>;
  /** Ports of the sandbox's own loopback that this process serves. */
  readonly ports?: readonly { readonly port: number; serve(socket: Duplex): void }[];
  /** Inside a writable folder, yet read-only. */
  readonly readOnly?: readonly string[];
}

/** What a command sees. Every path exists, but for those of `mounts`, `files` and `loose`. */
export interface Layout {
  readonly cwd: string;
  /** Programs and libraries, read-only. */
  readonly system: readonly string[];
  readonly read: readonly string[];
  readonly write: readonly string[];
  /** Inside `write`, yet read-only. */
  readonly locked: readonly string[];
  /** What would be locked, had the mandate not named it. */
  readonly opened: readonly string[];
  /** What would be locked, were it not a link (to this target) or missing. */
  readonly loose: Readonly<Record<string, string | null>>;
  readonly hidden: readonly string[];
  /** The git folders that the command may work in. */
  readonly repositories: readonly string[];
  /** Working trees. */
  readonly trees: readonly string[];
  readonly mounts: readonly Mount[];
  /** Read-only files with these contents, which may stand in for hidden ones. */
  readonly files: Readonly<Record<string, string | Buffer | { readonly text: string; readonly mode: number }>>;
  readonly env: Readonly<Record<string, string>>;
}

/** A list as the whole chain has it: the root grants, and a delegation that gives the list narrows it. */
function granted(chain: Chain, key: keyof Sandbox, covers: (inner: string, outer: string) => boolean): string[] {
  const within = (inner: readonly string[], outer: readonly string[]): string[] =>
    inner.filter((value) => outer.some((other) => covers(value, other)));
  return chain.slice(1).reduce(
    (sofar, { sandbox }) => {
      const own = sandbox?.[key];
      return own ? [...within(own, sofar), ...within(sofar, own)] : sofar;
    },
    [...(chain[0].sandbox?.[key] ?? [])],
  );
}

/** Those that exist and lie in none of the others. */
function outermost(paths: readonly string[]): string[] {
  const distinct = new Set(paths.filter((path) => existsSync(path)));
  const isBelowOne = (path: string): boolean =>
    path !== '/' && (distinct.has(dirname(path)) || isBelowOne(dirname(path)));
  return [...distinct].filter((path) => !isBelowOne(path));
}

/** What cannot be found cannot be covered, and a command could open it up again from inside. */
function located(path: string): string {
  try {
    return realPath(path);
  } catch (error) {
    const cause = `the sandbox cannot look at ${quoted(path, 4096)} (${visible(messageOf(error))})`;
    throw new InputError(`Nothing was run: ${cause}. Check its permissions and links.`);
  }
}

const within = (folders: readonly string[], path: string): boolean => folders.some((folder) => isInside(path, folder));

/** `guardHome` is kept out of sight, and `source` is the file that the mandate was issued from. */
export function layOut(
  chain: Chain,
  cwd: string,
  ours: { guardHome: string; source?: string },
  extras: Extras,
): Layout {
  const home = realPath(homedir());
  // Signed paths are real, so one that is now a link was swapped since, perhaps by an earlier command.
  const unmoved = (path: string): boolean => located(path) === path;
  const [mayRead, mayWrite] = [granted(chain, 'read', isInside), granted(chain, 'write', isInside)];
  const named = [ours.guardHome, ...chain.flatMap(({ sandbox }) => sandbox?.hide ?? [])].map(located);
  const open = (path: string): boolean => !within(named, path);
  const tooWide = (path: string): boolean => isInside(home, path) || path === '/tmp';
  const write = outermost(mayWrite.filter(unmoved)).filter(open);
  const read = outermost([...mayRead.filter(unmoved), ...(tooWide(cwd) ? [] : [cwd])]).filter(open);
  // A folder on PATH inside the project, such as node_modules/.bin, could have been made a link to anywhere.
  const tools = toolchains((path) => !tooWide(realPath(path)) && (tooWide(cwd) || !within([cwd, ...write], path)));
  const system = outermost([...systemPaths, ...tools]).filter(open);

  const given = [...mayRead, ...mayWrite, cwd].filter((path) => !isFile(path));
  const found = survey(outermost([...read, ...write]), { home, named: [...given, ...system] });
  const trees = found.trees.filter(open);
  // A linked worktree or a submodule keeps its history in another repository's folder.
  const attached = trees.filter((tree) => treeNamedBy(gitFolderOf(tree)) === tree && open(gitFolderOf(tree)));
  const foldersOf = (tree: string): string[] => [commonFolderOf(gitFolderOf(tree)), gitFolderOf(tree)];
  const afar = attached.flatMap(foldersOf).filter((folder) => !within([...read, ...write], folder));

  const isConcealed = (path: string): boolean => open(path) && !mayRead.includes(path);
  const secrets = found.secrets.filter(isConcealed);
  const settings = [...found.settings, ...afar.map((folder) => `${folder}/config`)].filter(isConcealed);
  const isShown = (path: string): boolean => within([...system, ...read, ...write], path);
  const { files, harmless } = standIns(secrets.filter(isShown), settings, trees);

  const gitSettings = gitSettingsOfUser(cwd);
  const hookPaths = gitSettings.flatMap(([key, value]) => (key === 'core.hookspath' ? [value] : []));
  const candidates = [...found.obeyed, ...trees.flatMap((tree) => obeyedBy(tree, hookPaths))];
  const opened = candidates.filter((path) => mayWrite.includes(path) && path !== cwd);
  const obeyed = candidates.filter((path) => !opened.includes(path) && !write.includes(path) && within(write, path));
  // The worktrees that lie elsewhere are others' work.
  const foreign = found.gitFolders.filter(
    (folder) => commonFolderOf(folder) !== folder && !within(write, treeNamedBy(folder) ?? '/'),
  );
  const fixed = [...obeyed, ...foreign, ...(ours.source ? [ours.source] : []), ...(extras.readOnly ?? [])].map(located);
  const locked = outermost(fixed.filter((path) => open(path) && within(write, path) && !write.includes(path)));
  const loose = [...obeyed, ...obeyed.map(located)].filter(
    (path) => within(write, path) && !within(locked, path) && entryAt(path)?.isSymbolicLink() !== false,
  );
  const workedIn = [
    ...found.gitFolders.filter((folder) => within(write, folder)),
    ...attached.filter((tree) => within(write, tree)).flatMap(foldersOf),
    // One among installed packages is not found by the survey, and could be swapped for a link.
    ...trees.map(gitFolderOf).filter((folder) => within(write, folder) && existsSync(`${folder}/`)),
  ];
  const repositories = [...new Set(workedIn)].filter((folder) => open(folder) && !within(locked, folder));
  // A repository that is worked in gets a copy of its settings, which git must be able to replace.
  const copied = repositories.map((folder) => `${folder}/config`);
  for (const path of copied) delete files[path];

  const shared = [...system, ...read, ...write];
  const own = Object.entries(settingsFiles(home, gitSettings)).filter(([path]) => !within(shared, path) && open(path));
  const names = granted(chain, 'env', Object.is);
  const passed = Object.entries(process.env).filter(([name, value]) => names.includes(name) || isHarmless(name, value));
  // uv would warn that it cannot link from its cache, which is another mount.
  const env = { GIT_CONFIG_SYSTEM: gitSettingsFile, UV_LINK_MODE: 'copy', ...Object.fromEntries(passed), HOME: home };
  return {
    cwd,
    system,
    read: [...read, ...outermost(afar)],
    write,
    locked,
    opened,
    loose: Object.fromEntries(loose.map((path) => [path, entryAt(path) ? readlinkSync(path) : null])),
    hidden: outermost([...named, ...secrets.filter((path) => !harmless.includes(path)), ...Object.keys(files)]),
    repositories,
    trees,
    mounts: [...cacheMounts(ours.guardHome, `${chain.at(-1)?.name}\n${cwd}`, home, shared), ...(extras.mounts ?? [])],
    files: { ...Object.fromEntries(own), ...files, ...extras.files },
    env,
  };
}

export const isWritable = ({ write }: Layout, path: string): boolean => within(write, path);

/** Whether a path lies in a folder that is brought in, be it hidden or not. */
export function isShared({ system, read, write }: Layout, path: string): boolean {
  return [...system, ...read, ...write].some((folder) => isInside(path, folder));
}

export function shows(layout: Layout, path: string): boolean {
  return isShared(layout, path) && !layout.hidden.some((folder) => isInside(path, folder));
}
