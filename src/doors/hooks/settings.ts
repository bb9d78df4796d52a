import { dirname, join } from 'node:path';
import { quote } from 'shlex';
import { limit } from '../../core/operation/index.js';
import { ownCode } from '../../defences/shell/places.js';
import type { HookSettings } from './event.js';
import { hostNamed } from './hosts.js';

export interface HookOptions {
  /** Default: this Node and this installation's light entry point. */
  readonly command?: readonly [node: string, script: string];
  /** The guard's home. Only a command that names it uses the resident guard. */
  readonly home?: string;
  /** How long to hold a call while a person decides, in milliseconds: see `HookCall`. */
  readonly wait?: number;
  readonly hold?: number;
}

const usualHold = 60_000;

const inSeconds = (time: number): string => (time ? `${Math.ceil(time / 1000)}s` : '0');

/** The shell command that a host runs. Hosts let a tool run after any failure but exit status 2. */
export function hookCommand(host: string, mandate: string, { command, home, wait, hold }: HookOptions = {}): string {
  const [node, script] = command ?? [process.execPath, join(ownCode, 'hook.cjs')];
  const words = [
    ...(home ? ['/bin/sh', join(dirname(script), 'hook.sh')] : []),
    node,
    script,
    'hook',
    host,
    mandate,
    wait === undefined ? '--hold' : '--wait',
    inSeconds(wait ?? hold ?? usualHold),
  ];
  return `${home ? `MANDATE_HOME=${quote(home)} ` : ''}${words.map(quote).join(' ')} || exit 2`;
}

/** What to merge into a host's settings, and into which file below the project or the user's home folder. */
export function hookSettings(
  host: string,
  mandate: string,
  options: HookOptions = {},
): { file: string; settings: HookSettings } {
  const { settingsFile, settings } = hostNamed(host);
  // The host's time-out would let the tool run, so ours must come well before it.
  const seconds = Math.ceil((3 * limit('hook_ms') + (options.wait ?? options.hold ?? usualHold)) / 1000);
  return { file: settingsFile, settings: settings(hookCommand(host, mandate, options), seconds) };
}
