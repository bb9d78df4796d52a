// Looks on the disk for the secrets that a call would show.
import { dirname, join } from 'node:path';
import { limit, quoted } from '../../core/operation/index.js';
import type { Coding } from '../../core/pure.js';
import { entriesOf, exists, isFolder, placesOf, textOf } from './disk.js';
import type { Effect, EffectOf } from './reading/effects.js';
import { baseName, fixedPart, isExact, isWithin, matchesName, relate, shown } from './reading/pattern.js';
import { excludes, isIgnored, mayPrint, namesOf } from './reading/search.js';
import {
  credentialFiles,
  dependsOnText,
  holdsSecret,
  isInPackage,
  isSecretName,
  isSecretPath,
  type Whereabouts,
} from './reading/secret-files.js';

/** These show nothing of a file, and a copy keeps the name that makes it a secret. */
const showsNothing = /^(wc|file|cksum|md5|\w+sum|cp|mv|ln|rsync|ditto|docker|podman|docker-compose)$/;

export const mayHold = (path: string): string => `${quoted(shown(path))} may hold credentials.`;

export function isSecret(path: string, where: Whereabouts, isAFolder = isFolder(path)): boolean {
  if (isSecretPath(path, isAFolder, where)) return true;
  if (isAFolder || !dependsOnText(path) || where.named.includes(path)) return false;
  const text = textOf(path);
  return text === undefined ? exists(path) : holdsSecret(text);
}

/** The lines that hold for a folder's entries, and those that hold further down. */
function ignoreLines(folder: string, above: readonly string[] | undefined): string[] | undefined {
  const inherited = exists(join(folder, '.git')) ? [] : above?.filter((line) => !line.startsWith('/'));
  const own = inherited && (textOf(join(folder, '.gitignore')) ?? '').split('\n').map((line) => line.trim());
  return own && [...inherited, ...own.filter(Boolean)];
}

const ignoreLinesAbove = (folder: string): string[] | undefined =>
  folder === '/' ? undefined : ignoreLines(dirname(folder), ignoreLinesAbove(dirname(folder)));

/** Why a wildcard or a search reaches a secret, if it does. `counts` can let one pass. */
export function sweep(
  { path, deep, search = {} }: Pick<EffectOf<'read'>, 'path' | 'deep' | 'search'>,
  where: Whereabouts,
  counts: (file: string) => boolean = () => true,
): string | undefined {
  const only = search.only?.flatMap(namesOf);
  const root = fixedPart(path);
  const queue = [{ folder: root, above: search.skipsIgnored ? ignoreLinesAbove(root) : undefined }];
  for (const { folder, above } of queue) {
    if (queue.length > limit('search_folders'))
      return `${quoted(root)} has too many folders to tell whether credentials are among them (search_folders). Name a smaller one.`;
    if (isInPackage(folder, where)) continue;
    const lines = search.skipsIgnored ? ignoreLines(folder, above) : undefined;
    const goesByName = !isSecretPath(join(folder, '.any'), false, where) && !isWithin(folder, '/proc');
    for (const entry of entriesOf(folder)) {
      const { name } = entry;
      // Most entries are plain files, which are ruled out here, before the slower tests.
      if (goesByName && entry.isFile() && !isSecretName(name) && !dependsOnText(`/${name}`)) continue;
      const found = join(folder, name);
      const isSubfolder = entry.isDirectory();
      const isLink = entry.isSymbolicLink();
      const places = isLink ? placesOf(found) : [found];
      if (!isSubfolder && !places.some((place) => isSecret(place, where, isLink && isFolder(place)))) continue;
      const { same, inside, around } = relate(path, found);
      if (!(same || (isSubfolder && inside) || (deep && around)) || excludes(search.except ?? [], name)) continue;
      // A glob that names a file brings it in, hidden or ignored as it may be.
      const isWanted = only?.some((one) => matchesName(one, name.toLowerCase()));
      const rules = lines?.map((line) => line.replace(isSubfolder ? /^\/|\/$/g : /^\//, '')) ?? [];
      const isSkipped = (search.skipsHidden && name.startsWith('.')) || isIgnored(rules, name);
      if (!same && !inside && isSkipped && !isWanted) continue;
      if (!isSubfolder && isWanted !== false && counts(found)) return mayHold(found);
      if (isSubfolder && name !== '.git' && (inside || deep)) queue.push({ folder: found, above: lines });
    }
  }
  return undefined;
}

/** The places that even a program which is only handed their name may not have. */
function reachesCredentials(effect: EffectOf<'read' | 'use'>, coding: Coding, home: string): boolean {
  const { path } = effect;
  return [...credentialFiles.map((file) => join(home, file)), ...(coding.secrets ?? [])].some((secret) =>
    (exists(secret) ? placesOf(secret) : [secret]).some((place) => {
      const { same, inside, around } = relate(path, place);
      const isSwept = around && effect.kind === 'read' && effect.deep;
      return isWithin(path, place) || ((same || inside || isSwept) && exists(place));
    }),
  );
}

function readSecret(effect: EffectOf<'read'>, coding: Coding, where: Whereabouts): string | undefined {
  const { path, deep, search = {} } = effect;
  const isAFolder = isFolder(path);
  if (isSecret(path, where, isAFolder)) return mayHold(path);
  const aimedAt = search.only?.find((glob) =>
    namesOf(glob).some((name) => isSecretName(shown(name).replace(/\*$/, ''))),
  );
  if (aimedAt !== undefined && search.patterns?.length !== 0) return mayHold(aimedAt);
  const name = baseName(path).toLowerCase();
  if (name.startsWith('.') && !isExact(name) && matchesName(name, '.env')) return mayHold(path);
  if (isExact(path) && !(deep && isAFolder)) return undefined;
  if (!coding.project.some((folder) => isWithin(path, folder))) {
    return search.patterns?.length === 0 ? undefined : sweep(effect, where);
  }
  // Most projects hold a secret and most searches of them are harmless, so there it takes a line that would be shown.
  if (search.patterns?.length === 0 || showsNothing.test(effect.program)) return undefined;
  return sweep(effect, where, (file) => {
    const text = textOf(file);
    return text === undefined || mayPrint(search, text);
  });
}

/** Why an effect of a shell command or of a file tool may show a secret. */
export function secretShown(effect: Effect, coding: Coding, where: Whereabouts): string | undefined {
  if (effect.scripted) return undefined;
  if (effect.kind === 'reveal')
    return `${quoted(effect.program)} would show ${effect.what}, which may hold credentials.`;
  if (effect.kind !== 'read' && effect.kind !== 'use') return undefined;
  const { path } = effect;
  if (reachesCredentials(effect, coding, where.home)) return mayHold(path);
  if (effect.kind === 'read') return readSecret(effect, coding, where);
  // A program may be handed the project's own secrets, as in `--env-file .env`, and no others.
  const isForeign = effect.runs && !coding.project.some((folder) => isWithin(path, folder));
  return isForeign && exists(path) && isSecret(path, where) ? mayHold(path) : undefined;
}
