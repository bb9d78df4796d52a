import { limit, quoted } from '../../../core/operation/index.js';
import { tooLarge, UnsafeArchive, visitEntries } from './entries.js';
import { findShadows, type Shadow } from './shadows.js';

export interface Listing {
  /** The regular files, as paths that stay inside the folder. */
  readonly files: readonly string[];
  /** Links, devices and the like. */
  readonly irregular: readonly string[];
  readonly shadows: readonly Shadow[];
}

const longestName = 1024;

/** An entry's name as a relative path. Backslashes count as separators, as they would on Windows. */
export function pathInside(name: string): string {
  const parts = name.split(/[/\\]/).filter((part) => part !== '' && part !== '.');
  if (/^([/\\]|[a-z]:)/i.test(name) || parts.includes('..')) {
    throw new UnsafeArchive(`The entry ${quoted(name)} would land outside the folder.`);
  }
  if (/[\p{Cc}\p{Bidi_Control}]/u.test(name) || name.length > longestName) {
    throw new UnsafeArchive(`The name ${quoted(name)} has control characters or is over ${longestName} long.`);
  }
  return parts.join('/');
}

/** Lists an archive without writing anything. Throws `UnsafeArchive` as soon as it passes a limit or escapes. */
export async function listArchive(path: string, shownAs: string = path): Promise<Listing> {
  const files = new Set<string>();
  const irregular: string[] = [];
  let [entries, bytes] = [0, 0];
  await visitEntries(
    path,
    ({ name, type, size }) => {
      entries += 1;
      bytes += size;
      if (entries > limit('archive_entries')) {
        throw new UnsafeArchive(`It has more than the limit of ${limit('archive_entries')} entries.`);
      }
      if (bytes > limit('archive_bytes')) throw tooLarge();
      const inside = pathInside(name);
      if (type === 'folder') return;
      if (files.has(inside)) throw new UnsafeArchive(`It holds ${quoted(name)} twice, so one copy hides the other.`);
      if (type === 'file' && inside) files.add(inside);
      else irregular.push(inside);
    },
    shownAs,
  );
  return { files: [...files], irregular, shadows: findShadows([...files]) };
}

export function describeShadow({ name, shadows }: Shadow): string {
  return `${quoted(name)} shadows ${shadows}.`;
}

export interface Inspection {
  /** What speaks against unpacking the archive with an ordinary tool, one sentence each. */
  readonly problems: readonly string[];
  readonly files: readonly string[];
}

/** Throws if the file is no archive. */
export async function inspectArchive(path: string): Promise<Inspection> {
  try {
    const { files, irregular, shadows } = await listArchive(path);
    const links = irregular.map((name) => `${quoted(name)} is a link or a device.`);
    return { problems: [...shadows.filter(({ active }) => active).map(describeShadow), ...links], files };
  } catch (error) {
    if (error instanceof UnsafeArchive) return { problems: [error.message], files: [] };
    throw error;
  }
}
