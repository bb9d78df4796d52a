// Git replaces a file by renaming another over it, so its folder must be writable, and then any name could be made
// there. A command therefore gets a private copy of that folder's top, around the real objects and refs. Only what the
// allow-list names is carried back.
import {
  closeSync,
  constants,
  cpSync,
  existsSync,
  fstatSync,
  lstatSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  realpathSync,
  renameSync,
  rmSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { quoted } from '../../../core/operation/index.js';
import { git, isFile } from '../system.js';
import { isPlainIndex, isPlainPlan, isStateFile, planFolders } from './metadata.js';
import { isBookkeeping, type Setting, settingsIn, withoutTokens } from './settings.js';

export interface Shadow {
  readonly real: string;
  readonly copy: string;
  /** Its working tree is out of reach, so its HEAD and index are not the command's to change. */
  readonly borrowed: boolean;
  /** Tracked files that look different inside. The copy's index tells git to leave them be. */
  readonly covered?: { readonly tree: string; readonly names: readonly string[] };
}

/** For each name, the stamps of the copy and of the real one when they last agreed. */
type Agreed = Record<string, readonly [string, string]>;

function stamp(path: string): string {
  const found = lstatSync(path, { bigint: true, throwIfNoEntry: false });
  const within = found?.isDirectory() ? readdirSync(path).map((name) => lstatSync(join(path, name)).ctimeMs) : [];
  return found ? [found.ino, found.size, found.mtimeNs, ...within].join() : '';
}

const stamps = ({ copy, real }: Shadow, name: string) => [stamp(join(copy, name)), stamp(join(real, name))] as const;
const agreedOf = ({ copy }: Shadow): Agreed => JSON.parse(readFileSync(`${copy}.agreed`, 'utf8'));

function put(path: string, text: string, temporary: string): void {
  writeFileSync(temporary, text);
  renameSync(temporary, path);
}

function carry({ copy, real, covered }: Shadow, name: string, outward: boolean): void {
  const { bytes, time } = readPlain(join(outward ? copy : real, name));
  // With no valid HEAD, git would pass this folder over and obey another.
  if (name === 'HEAD' && !/^(ref: refs\/\S+|[0-9a-f]{40,64})\n?$/.test(String(bytes))) return;
  if (outward && name === 'index') {
    writeFileSync(`${copy}.new`, bytes);
    if (!isPlainIndex(`${copy}.new`, real))
      throw new Error('its index is damaged, or names a path that git must not write');
  }
  const index = outward ? join(real, `${name}.${process.pid}.lock`) : `${copy}.new`;
  writeFileSync(index, bytes);
  // Git compares the index's own time with those of the files in it.
  utimesSync(index, time, time);
  const mark = (names: readonly string[]) =>
    git(['--git-dir', real, 'update-index', `--${outward ? 'no-' : ''}skip-worktree`, '--', ...names], covered?.tree, {
      index,
    });
  // One that is no longer tracked fails them all.
  if (name === 'index' && covered && !mark(covered.names)) for (const one of covered.names) mark([one]);
  renameSync(index, join(outward ? real : copy, name));
}

/** The command may have put a link or a pipe there. */
function readPlain(path: string): { bytes: Buffer; time: Date } {
  const file = openSync(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  try {
    const found = fstatSync(file);
    if (!found.isFile()) throw new Error('It is not a file.');
    return { bytes: readFileSync(file), time: new Date(Math.floor(found.mtimeMs)) };
  } finally {
    closeSync(file);
  }
}

/** Makes the copy, and answers with the folders that it leaves to be mounted. `sees` says what the command can read. */
export function castShadow(shadow: Shadow, ignored: readonly string[], sees: (path: string) => boolean): string[] {
  const { real, copy } = shadow;
  // An earlier command, or a clone, may have left a link to any file of the machine.
  const textOf = (path: string): string => {
    const place = isFile(path) ? realpathSync.native(path) : undefined;
    return place !== undefined && (place === path || sees(place)) ? String(readPlain(place).bytes) : '';
  };
  const [folders, agreed]: [string[], Agreed] = [[], {}];
  mkdirSync(copy);
  for (const entry of readdirSync(real, { withFileTypes: true })) {
    const { name } = entry;
    const [from, to] = [join(real, name), join(copy, name)];
    const before = stamp(from);
    if (!before || name.endsWith('.lock') || entry.isSocket() || entry.isFIFO()) continue;
    if (entry.isDirectory() && !['hooks', 'info', ...planFolders].includes(name)) folders.push(name);
    else if (name === 'index' && entry.isFile()) carry(shadow, name, false);
    else if (/^config/.test(name)) writeFileSync(to, withoutTokens(textOf(from)));
    else cpSync(from, to, { recursive: true, preserveTimestamps: true, verbatimSymlinks: true });
    agreed[name] = [stamp(to), before];
  }
  if (!lstatSync(join(copy, 'info'), { throwIfNoEntry: false })) mkdirSync(join(copy, 'info'));
  const exclude = join(copy, 'info/exclude');
  if (lstatSync(join(copy, 'info')).isDirectory()) {
    const patterns = ignored.map((path) => `/${path.replace(/[^\w/.-]/gu, '\\$&')}`);
    const own = textOf(join(real, 'info/exclude'));
    put(exclude, `${[own, ...patterns].join('\n')}\n`, `${copy}.new`);
  }
  writeFileSync(`${copy}.config`, withoutTokens(textOf(join(real, 'config'))));
  writeFileSync(`${copy}.agreed`, JSON.stringify(agreed));
  return folders;
}

/**
 * Carries each state file to the side where it has not changed. Where both have, the command's version wins while it
 * runs, since outside it is mostly a status that refreshed the index.
 */
export function reconcile(shadow: Shadow, ended = false): void {
  const { real, copy, borrowed } = shadow;
  const agreed = agreedOf(shadow);
  const before = JSON.stringify(agreed);
  const names = new Set([...readdirSync(copy), ...readdirSync(real), ...Object.keys(agreed)]);
  // The index comes last, since it is checked together with its shared part, which must not change afterwards.
  for (const name of [...names].sort((one, other) => Number(one === 'index') - Number(other === 'index'))) {
    const [inner, outer] = [join(copy, name), join(real, name)];
    if (!isStateFile(name) || (!ended && [inner, outer].some((path) => existsSync(`${path}.lock`)))) continue;
    try {
      const [now, then] = [stamps(shadow, name), agreed[name] ?? ['', '']];
      const [changedInside, changedOutside] = [now[0] !== then[0], now[1] !== then[1]];
      const isFixed = name.startsWith('sharedindex.') && now[1] !== '';
      const mayLeave = !isFixed && (!borrowed || /^(packed-refs|shallow)$/.test(name));
      const outward = changedInside && mayLeave && !(ended && changedOutside);
      if (!outward && (ended || !changedOutside)) continue;
      if (now[outward ? 0 : 1]) carry(shadow, name, outward);
      else if (name !== 'HEAD') rmSync(outward ? outer : inner, { force: true });
      agreed[name] = outward ? [now[0], stamp(outer)] : [stamp(inner), now[1]];
    } catch (error) {
      // While the command runs, the next change brings another try.
      if (ended && lstatSync(inner, { throwIfNoEntry: false })?.isFile()) throw error;
    }
  }
  if (JSON.stringify(agreed) !== before) put(`${copy}.agreed`, JSON.stringify(agreed), `${copy}.new`);
}

/** Answers with the keys whose change is not carried. */
function carrySettings({ real, copy }: Shadow): string[] {
  const given = readFileSync(`${copy}.config`);
  const left =
    lstatSync(join(copy, 'config'), { throwIfNoEntry: false })?.isFile() && readFileSync(join(copy, 'config'));
  if (!left || left.equals(given)) return [];
  const [before = [], after = before] = [settingsIn(given), settingsIn(left)];
  const last = (settings: Setting[], key: string) => settings.findLast(([other]) => other === key)?.[1];
  return [...new Set([...before, ...after].map(([key]) => key))].filter((key) => {
    const [old, value] = [last(before, key), last(after, key)];
    if (old === value) return false;
    const change = value === undefined ? ['--unset-all', '--', key] : ['--replace-all', '--', key, value];
    const repoints = key.endsWith('.url') && old !== undefined && value !== undefined;
    if (repoints || !isBookkeeping([key, value ?? old ?? ''])) return true;
    return !git(['config', '--file', join(real, 'config'), ...change]);
  });
}

/** Once no process is left inside. Answers with what the user should know. */
export function liftShadow(shadow: Shadow): string[] {
  const { real, copy, borrowed } = shadow;
  if (!existsSync(real)) return [];
  reconcile(shadow, true);
  const agreed = agreedOf(shadow);
  const changed = (name: string, side: 0 | 1): boolean => stamps(shadow, name)[side] !== (agreed[name]?.[side] ?? '');
  const dropped = [
    ...carrySettings(shadow),
    ...(changed('hooks', 0) && existsSync(join(copy, 'hooks')) ? ['hooks'] : []),
  ];
  for (const name of planFolders.filter((each) => changed(each, 0))) {
    const plan = lstatSync(join(copy, name), { throwIfNoEntry: false });
    if (borrowed || changed(name, 1) || (plan && !(plan.isDirectory() && isPlainPlan(join(copy, name))))) {
      dropped.push(name);
      continue;
    }
    rmSync(join(real, name), { recursive: true, force: true });
    if (plan) cpSync(join(copy, name), join(real, name), { recursive: true });
  }
  const list = dropped.slice(0, 8).map((name) => quoted(name));
  const more = dropped.length > list.length ? ` and ${dropped.length - list.length} more` : '';
  const advice = 'If you want them, make them outside the sandbox.';
  return list.length > 0
    ? [`Changes to ${list.join(', ')}${more} in ${quoted(real, 4096)} were not kept. ${advice}`]
    : [];
}
