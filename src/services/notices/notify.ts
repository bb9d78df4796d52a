// When people are told. Nothing here rejects or decides; the guard does not wait for it, but `home.close()` does.

import { performance } from 'node:perf_hooks';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../core/operation/index.js';
import { rootName } from '../../core/pure.js';
import type { Home } from '../home/open.js';
import type { AnyNotice } from './messages.js';
import type { Round } from './outbox.js';
import { hasChannels } from './records.js';

/** Resolves to whether the log has channels at all. */
async function round(home: Home, name: string, what: Round): Promise<boolean> {
  const warn = (text: string): void => void process.stderr.write(`mandate: a notification was not sent: ${text}\n`);
  // A store that is away is reported by the calls that it refuses.
  if (!(await hasChannels(home, name).catch(() => false))) return false;
  try {
    for (const problem of new Set(await (await import('./outbox.js')).announce(home, rootName(name), what)))
      warn(`${problem}. It will be tried again. Check it with: mandate notify`);
  } catch (error) {
    warn(messageOf(error));
  }
  return true;
}

export async function notify(home: Home, notice: AnyNotice): Promise<void> {
  await round(home, notice.mandate, { notices: [notice] });
}

const [warningPause, leftOverPause] = [250, 10_000];

/** Gives what a guard calls after each decision. However many calls come, it looks a few times a second at most. */
export function watcher(home: Home, name: string): () => void {
  let [isWaiting, isSetUp, looked, caughtUp] = [false, true, -Infinity, -Infinity];
  async function look(): Promise<void> {
    const early = looked + warningPause - performance.now();
    if (early > 0 && (await hasChannels(home, name).catch(() => false))) await sleep(early);
    [isWaiting, looked] = [false, performance.now()];
    const leftOver = looked - caughtUp >= leftOverPause;
    if (leftOver) caughtUp = looked;
    isSetUp = await round(home, name, { warnings: true, leftOver });
  }
  return () => {
    if (isWaiting || (!isSetUp && performance.now() - looked < leftOverPause)) return;
    isWaiting = true;
    home.background(look());
  };
}

/** For a server: goes through every log until the signal, spending a twentieth of its time on that at most. */
export async function keepAnnouncing(home: Home, signal: AbortSignal): Promise<void> {
  for (let pause = 0; await sleep(pause, true, { signal, ref: false }).catch(() => false); ) {
    const began = performance.eventLoopUtilization();
    for (const log of await home.store.logs().catch(() => []))
      if (!signal.aborted) await round(home, log, { warnings: true, leftOver: true });
    pause = Math.min(600_000, Math.max(2000, 20 * performance.eventLoopUtilization(began).active));
  }
}

/** An agent whose call is held looks merely busy, so the desktop is told by default. There may be none. */
export async function notifyOfHold(home: Home, mandate: string, approval: string): Promise<void> {
  const text = `Under the mandate ${mandate}, an agent waits for you. Review its call: mandate approve ${approval}`;
  await (await import('./channels.js')).showUnasked(home, text).catch(() => undefined);
}
