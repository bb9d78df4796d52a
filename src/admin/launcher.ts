import { join } from 'node:path';
import { ownCode } from '../defences/shell/places.js';

/** How a client starts the guard. Every path is absolute, since a client started from a desktop has a bare PATH. */
export interface Launcher {
  readonly node: string;
  readonly script: string;
  readonly home: string;
}

export function ownLauncher(home: string): Launcher {
  return { node: process.execPath, script: join(ownCode, 'mandate.js'), home };
}
