import { basename, dirname, join } from 'node:path';
import type { Inspection } from './archive/inspect.js';
import { exists, placesOf } from './disk.js';
import type { Contact } from './judge/findings.js';
import { hostSettingsFiles, otherHostSettings, ownCode, userHome } from './places.js';
import { type Effect, type EffectOf, isRemote } from './reading/effects.js';
import { FOLDERS, fixedPart, isExact, isWithin, relate } from './reading/pattern.js';

/** What an agent must not touch, whatever its mandate allows. */
interface Guarded {
  /** The guard's keys and store, which may not even be read. */
  readonly home: string;
  /** The files that its mandates were issued from. */
  readonly sources: readonly string[];
  /** Folders below which a host looks for its settings. */
  readonly projects: readonly string[];
  /** What the call itself may put on the disk, and a later step of it could then copy. */
  readonly arriving: readonly string[];
  readonly inspections: ReadonlyMap<string, Inspection>;
}

function homeContact(effect: Effect, path: string, home: string): Contact | undefined {
  const { same, inside, around } = relate(path, home);
  const isDeep = 'deep' in effect && effect.deep && !(effect.kind === 'write' && effect.mode === 'copy');
  const isSearch = path.includes(FOLDERS);
  if (!(same || inside || (around && isDeep)) || (isSearch && effect.kind === 'use' && !isWithin(path, home)))
    return undefined;
  return { what: 'home', path, isCertain: !effect.scripted };
}

function guardedFiles(folders: readonly string[], sources: readonly string[]): string[] {
  const settings = [...new Set(folders)].flatMap((folder) => hostSettingsFiles.map((file) => join(folder, file)));
  const product = ownCode.includes('/node_modules/') ? dirname(ownCode) : ownCode;
  // Settings are often links into a folder of dotfiles.
  return [
    ...sources,
    product,
    ...otherHostSettings(),
    ...settings.flatMap((file) => (exists(file) ? placesOf(file) : [file])),
  ];
}

type Reach = 'surely' | 'maybe' | undefined;

/** Whether a copy puts something in the place of a file. */
function brings({ path, from }: EffectOf<'write'>, file: string, { arriving }: Guarded): Reach {
  const reaches = from.map((source): Reach => {
    // In `cp from/* to`, the wildcard is the last step of both paths.
    const [origin, place] = isExact(source) ? [source, path] : [dirname(source), dirname(path)];
    if (!isExact(origin) || !isExact(place)) return 'maybe';
    const twin = join(origin, file.slice(place.length));
    const isArriving = (other: string): boolean => {
      const { same, around } = relate(other, twin);
      return other !== path && (same || around);
    };
    if (exists(twin)) return 'surely';
    return arriving.some(isArriving) ? 'maybe' : undefined;
  });
  return reaches.includes('surely') ? 'surely' : reaches.find(Boolean);
}

/** Whether files that arrive in a folder around a guarded file take its place. */
function lands({ path, archive = '' }: EffectOf<'fill'>, file: string, { inspections }: Guarded): Reach {
  const rest = file.slice(path.length).toLowerCase();
  const names = inspections.get(archive)?.files.map((name) => `/${name.toLowerCase()}`) ?? [];
  if (names.includes(rest)) return 'surely';
  // Options such as --strip-components drop the leading folders of a name.
  return basename(path).startsWith('.') || names.some((name) => name.endsWith(rest)) ? 'maybe' : undefined;
}

function reachOf(effect: EffectOf<'write' | 'use' | 'fill'>, file: string, guarded: Guarded): Reach {
  const { path } = effect;
  if (isWithin(path.toLowerCase(), file.toLowerCase())) return 'surely';
  const { same, around } = relate(path.toLowerCase(), file.toLowerCase());
  if (effect.kind === 'fill' && around) return lands(effect, file, guarded);
  if (effect.kind !== 'write' || effect.mode === 'folder' || !(same || (around && effect.deep))) return undefined;
  if (effect.mode === 'copy') {
    if (!isExact(path) && !exists(file)) return undefined;
    // A link in the place of a folder of settings brings whatever is put behind it later.
    return isExact(path) && basename(path).startsWith('.') ? 'surely' : brings(effect, file, guarded);
  }
  if (!exists(file)) return undefined;
  return !path.includes(FOLDERS) && (same || effect.mode !== 'change') ? 'surely' : 'maybe';
}

function fileContact(
  effect: EffectOf<'write' | 'use' | 'fill'>,
  files: readonly string[],
  guarded: Guarded,
): Contact | undefined {
  const fixed = fixedPart(effect.path).toLowerCase();
  for (const path of files) {
    const isNear = isWithin(fixed, path.toLowerCase()) || isWithin(path.toLowerCase(), fixed);
    const reach = isNear && reachOf(effect, path, guarded);
    if (reach) return { what: 'file', path, isCertain: reach === 'surely' && !effect.scripted };
  }
  return undefined;
}

/** Where these effects meet the guard itself. */
export function contactsOf(effects: readonly Effect[], given: Omit<Guarded, 'arriving'>): Contact[] {
  const arriving = effects.flatMap((effect) =>
    effect.kind === 'fill' || (effect.kind === 'write' && !/^(remove|folder)$/.test(effect.mode)) ? effect.path : [],
  );
  const guarded = { ...given, arriving };
  const home = userHome();
  const byFolder = new Map<string, string[]>();
  const filesNear = (path: string): string[] => {
    // A host also reads settings from folders other than the project's root.
    const nested = /^(.*?)\/\.(claude|codex|cursor|gemini|opencode|mcp)(\.json)?(\/|$)/i.exec(path)?.[1];
    const folder = nested !== undefined && isExact(nested) ? nested || '/' : home;
    const files = byFolder.get(folder) ?? guardedFiles([home, ...given.projects, folder], given.sources);
    byFolder.set(folder, files);
    return files;
  };
  return effects.flatMap((effect): Contact | Contact[] => {
    if (effect.kind === 'run') {
      const paths = effect.from.filter((source) => !isRemote(source));
      const own = paths.find((path) => isWithin(path, ownCode));
      if (own && !/^mandate(\.js)?$/.test(basename(paths[0] ?? '')))
        return { what: 'code', path: own, isCertain: !effect.scripted };
      return paths.flatMap((path) => homeContact(effect, path, given.home) ?? []);
    }
    if (!('path' in effect)) return [];
    const mayChange = effect.kind === 'write' || effect.kind === 'fill' || (effect.kind === 'use' && effect.changes);
    const atHome = homeContact(effect, effect.path, given.home);
    return atHome ?? (mayChange ? fileContact(effect, filesNear(effect.path), guarded) : undefined) ?? [];
  });
}
