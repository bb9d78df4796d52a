// One walk of the shared folders, for all that needs more care than they get.
import { accessSync, constants, type Dirent, existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { realPath } from '../../core/index.js';
import { InputError, quoted } from '../../core/operation/index.js';
import {
  credentialFiles,
  dependsOnText,
  isInPackage,
  isSecretName,
  isSecretPath,
  type Whereabouts,
} from '../../defences/shell/reading/secret-files.js';
import { isSecret } from '../../defences/shell/secrets.js';
import { isGitFolder } from './git/metadata.js';
import { isObeyed } from './keep/obeyed.js';
import { isServerList } from './stand-ins.js';

export interface Survey {
  /** The usual credential files, and sockets and pipes, which lead out of a sandbox even when they are read-only. */
  readonly secrets: string[];
  /** Those of agents and of git, which may hold tokens among much else. */
  readonly settings: string[];
  readonly obeyed: string[];
  readonly gitFolders: string[];
  /** The folders that hold a `.git`. */
  readonly trees: string[];
}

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

export function survey(folders: readonly string[], where: Whereabouts): Survey {
  const usual = credentialFiles.map((name) => join(where.home, name));
  const secrets = usual.filter((path) => existsSync(path)).map((path) => realPath(path));
  const found: Survey = { secrets, settings: [], obeyed: [], gitFolders: [], trees: [] };
  const waiting = [...folders];
  for (let folder = waiting.pop(); folder !== undefined; folder = waiting.pop()) {
    const entries = entriesOf(folder);
    // Its owner could open it up again from inside.
    if (!entries) secrets.push(folder);
    const isGit = entries !== undefined && isGitFolder(folder, entries);
    if (isGit) found.gitFolders.push(folder);
    const goesByName = !isSecretPath(join(folder, '.any'), false, where);
    for (const entry of entries ?? []) {
      const { name } = entry;
      // Most entries are plain files, which are ruled out here, before the slower tests.
      const isPlain = entry.isFile() && name[0] !== '.' && !/(mcp|settings|local)\.json$|^config/.test(name);
      if (isPlain && goesByName && !isObeyed(name) && !isSecretName(name) && !dependsOnText(`/${name}`)) continue;
      // A command can give any folder git's shape, but cannot rename one that holds a secret.
      if (isGit && /\.git(\/|$)/.test(folder) && /^(objects|refs|logs|lfs|rr-cache)$/.test(name)) continue;
      const [path, isFolder] = [join(folder, name), entry.isDirectory()];
      if (name === '.git') found.trees.push(folder);
      if (isObeyed(name) || (name === '.git' && !isFolder)) found.obeyed.push(path);
      if (entry.isSymbolicLink()) continue;
      if (entry.isSocket() || entry.isFIFO() || isSecret(path, where, isFolder)) secrets.push(path);
      else if (isFolder && !isInPackage(path, where)) waiting.push(path);
      else if (!isFolder && (isServerList(path) || (isGit && name === 'config'))) found.settings.push(path);
    }
  }
  return found;
}
