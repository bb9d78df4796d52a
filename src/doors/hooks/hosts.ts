import { InputError, quoted } from '../../core/operation/index.js';
import type { Host } from './event.js';
import { withGuests } from './guests.js';
import { claudeCode, codex } from './hosts/claude-code.js';
import { copilot } from './hosts/copilot.js';
import { cursor } from './hosts/cursor.js';
import { gemini } from './hosts/gemini.js';
import { opencode } from './hosts/opencode.js';

const hosts = { 'claude-code': withGuests(claudeCode), codex, copilot, cursor, gemini, opencode };

export type HostName = keyof typeof hosts;

export const hostNames = Object.keys(hosts) as HostName[];

export function hostNamed(name: string): Host {
  const known = hostNames.find((host) => host === name.toLowerCase());
  if (!known) throw new InputError(`${quoted(name)} is not a host. The hosts are ${hostNames.join(', ')}.`);
  return hosts[known];
}
