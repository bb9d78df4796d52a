import { accessSync, constants, type Dirent, existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { realPath } from '../../core/index.js';
import { InputError, quoted } from '../../core/operation/index.js';
import { credentialFiles, isInPackage, type Whereabouts } from '../../defences/shell/reading/secret-files.js';
import { isSecret } from '../../defences/shell/secrets.js';

function entriesOf(folder: string): Dirent[] | undefined {
  try {
    const entries = readdirSync(folder, { withFileTypes: true });
    accessSync(folder, constants.X_OK);
    return entries;
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code === 'EACCES') return undefined;
    // A name that is not UTF-8 is listed under one that does not exist.
    if ((code === 'ENOENT' || code === 'ENOTDIR') && !folder.includes('\uFFFD')) return [];
    throw new InputError(
      `Nothing was run: ${quoted(folder, 4096)} cannot be searched for secrets (${code}). Rename it.`,
    );
  }
}

/** The usual credential files, and sockets and pipes, which lead out of a sandbox even when they are read-only. */
export function findSecrets(folders: readonly string[], where: Whereabouts): string[] {
  const usual = credentialFiles.map((name) => join(where.home, name));
  const found = usual.filter((path) => existsSync(path)).map((path) => realPath(path));
  const waiting = [...folders];
  for (let folder = waiting.pop(); folder !== undefined; folder = waiting.pop()) {
    const entries = entriesOf(folder);
    // Its owner could open it up again from inside.
    if (!entries) found.push(folder);
    for (const entry of entries ?? []) {
      if (entry.isSymbolicLink()) continue;
      const isRepository = entry.name === '.git' && entry.isDirectory();
      const path = join(folder, entry.name, isRepository ? 'config' : '');
      const isFolder = entry.isDirectory() && !isRepository;
      if (entry.isSocket() || entry.isFIFO() || isSecret(path, where, isFolder)) found.push(path);
      else if (isFolder && !isInPackage(path, where)) waiting.push(path);
    }
  }
  return found;
}
