import { homedir } from 'node:os';
import { sep } from 'node:path';
import type { Place } from '../../admin/clients.js';
import { visible } from '../../core/operation/index.js';

export function here(): Place {
  return { user: homedir(), project: process.cwd(), env: process.env, platform: process.platform };
}

/** A path as a person would write it. */
export function shortPath(path: string): string {
  const { user, project } = here();
  if (project !== user && path.startsWith(project + sep)) return visible(`.${path.slice(project.length)}`);
  return visible(path.startsWith(user + sep) ? `~${path.slice(user.length)}` : path);
}
