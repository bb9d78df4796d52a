// Git appends to a log, and writes much else in its folder, through any link that it finds there.
import { existsSync, readdirSync, readlinkSync } from 'node:fs';
import { join } from 'node:path';

/** Those by which a user keeps packs or large files on another disk, with their targets. */
export function storageLinksOf(repositories: readonly string[]): Record<string, string> {
  const folders = repositories
    .flatMap((real) => [join(real, 'objects'), join(real, 'lfs')])
    .filter((path) => existsSync(`${path}/`));
  const links = folders.flatMap((folder) =>
    readdirSync(folder, { withFileTypes: true }).flatMap((entry) =>
      entry.isSymbolicLink() ? [join(folder, entry.name)] : [],
    ),
  );
  return Object.fromEntries(links.map((path) => [path, readlinkSync(path)]));
}
