import { basename, dirname, join } from 'node:path';
import { quoted } from '../../core/operation/text.js';
import { ask, deny, type Verdict } from '../../core/operation/verdict.js';
import type { Inspections } from './composition.js';
import { exists, placesOf } from './disk.js';
import { hostSettingsFiles, otherHostSettings, ownCode, userHome } from './places.js';
import { type Effect, type EffectOf, isRemote } from './reading/effects.js';
import { FOLDERS, isExact, isWithin, relate, shown } from './reading/pattern.js';

/** What an agent must not touch, whatever its mandate allows. */
export interface Guarded {
  /** The guard's keys and store, which may not even be read. */
  readonly home: string;
  /** The files that its mandates were issued from. */
  readonly sources: readonly string[];
  /** Folders below which a host looks for its settings. */
  readonly projects: readonly string[];
  /** What the call itself may put on the disk, and a later step of it could then copy. */
  readonly arriving: readonly string[];
  readonly inspections: Inspections;
}

/** Where the call may merely reach a guarded file, a person can tell; where it names one, nobody is asked. */
function refusal(isCertain: boolean, reason: string): Verdict {
  const advice = isCertain ? 'Do not try another way; tell the user what you need.' : 'Name the files that you mean.';
  return (isCertain ? deny : ask)('guard_protected', `${reason} ${advice}`, { layer: 'protection' });
}

function homeObjection(effect: Effect, path: string, home: string): Verdict | undefined {
  const { same, inside, around } = relate(path, home);
  const isDeep = 'deep' in effect && effect.deep && !(effect.kind === 'write' && effect.mode === 'copy');
  const isSearch = path.includes(FOLDERS);
  if (!(same || inside || (around && isDeep)) || (isSearch && effect.kind === 'use' && !isWithin(path, home)))
    return undefined;
  return refusal(
    !effect.scripted,
    `${quoted(shown(path))} reaches the guard's own keys and store, which are closed to the agent.`,
  );
}

function guardedFiles(path: string, { sources, projects }: Guarded): string[] {
  // A host also reads settings from folders other than the project's root.
  const nested = /^(.*?)\/\.(claude|codex|cursor|gemini|mcp)(\.json)?(\/|$)/i.exec(path)?.[1];
  const folders = new Set([
    userHome(),
    ...projects,
    ...(nested !== undefined && isExact(nested) ? [nested || '/'] : []),
  ]);
  const settings = [...folders].flatMap((folder) => hostSettingsFiles.map((file) => join(folder, file)));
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

function changeObjection(effect: EffectOf<'write' | 'use' | 'fill'>, guarded: Guarded): Verdict | undefined {
  for (const file of guardedFiles(effect.path, guarded)) {
    const reach = reachOf(effect, file, guarded);
    if (!reach) continue;
    const isCertain = reach === 'surely' && !effect.scripted;
    return refusal(isCertain, `This could change ${quoted(file)}, which is part of the guard or sets its rules.`);
  }
  return undefined;
}

export function protectionObjection(effect: Effect, guarded: Guarded): Verdict | undefined {
  if (effect.kind === 'control') {
    return refusal(!effect.scripted, `${quoted(effect.command)} is for people, and the agent may not run it.`);
  }
  if (effect.kind === 'run') {
    const paths = effect.from.filter((source) => !isRemote(source));
    const isDisguised =
      paths.some((path) => isWithin(path, ownCode)) && !/^mandate(\.js)?$/.test(basename(paths[0] ?? ''));
    if (isDisguised) return refusal(!effect.scripted, "This runs the guard's own code under another name.");
    return paths.map((path) => homeObjection(effect, path, guarded.home)).find(Boolean);
  }
  if (!('path' in effect)) return undefined;
  const mayChange = effect.kind === 'write' || effect.kind === 'fill' || (effect.kind === 'use' && effect.changes);
  return homeObjection(effect, effect.path, guarded.home) ?? (mayChange ? changeObjection(effect, guarded) : undefined);
}
