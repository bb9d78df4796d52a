import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { table } from '../../core/pure.js';
import type { Home } from '../home/open.js';
import type { Message } from './messages.js';

/** The settings live in the home, where an agent may not write, and never in a mandate or the environment. */
export const notifySettingsFile = (home: Home): string => join(home.path, 'notify.yaml');

export const channelTable = table<{ readonly origin?: string; readonly box: string }>({
  name: 'notice-channels',
  retention: 'until it is replaced',
});

export interface Sending {
  /** The channels that have it. */
  readonly sent: readonly string[];
  readonly attempts: number;
  /** Nobody tries before then: a node is at work on it, or the last attempt failed. */
  readonly next: number;
  readonly until: number;
}

const untilItLapses = {
  retention: 'while what it tells of is news',
  isSpent: ({ until }: { until: number }, { now }: { now: number }): boolean => until <= now,
  unprotected: 'It decides no call.',
};

/** By the notice's id. */
export const sendings = table<Sending>({ name: 'notice', ...untilItLapses });
/** The notices that some channel still lacks. */
export const unsent = table<Message>({ name: 'notice-unsent', ...untilItLapses });

export async function hasChannels(home: Home, name: string): Promise<boolean> {
  if (existsSync(notifySettingsFile(home))) return true;
  return (await home.journal(name).read((view) => view.get(channelTable, ''))) !== undefined;
}
