import { existsSync, mkdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { realPath } from '../../core/index.js';
import { isInside } from '../../core/pure.js';
import type { Layout } from './layout.js';

/**
 * Only what exists can be locked, and a repository with no hooks folder would run the hooks of one that appears.
 * Gives each writable repository an empty one, and says whether any was made.
 */
export function makeHookFolders({ cwd, write }: Layout): boolean {
  const writable = [...new Set([cwd, ...write])].filter((path) => write.some((folder) => isInside(path, folder)));
  const made = writable.filter((folder) => {
    const hooks = join(folder, '.git/hooks');
    if (!existsSync(join(dirname(hooks), 'HEAD')) || existsSync(hooks) || realPath(hooks) !== hooks) return false;
    try {
      mkdirSync(hooks);
      return true;
    } catch {
      // The repository is not this user's to change. A folder that appears all the same is reported at the end.
      return false;
    }
  });
  return made.length > 0;
}
