import { setTimeout as sleep } from 'node:timers/promises';
import { sha256Hex } from '../../../core/pure.js';
import { listWaiting } from '../../../services/approvals/inbox.js';
import type { Home } from '../../../services/home/open.js';
import { shortKey } from '../../../verify/sentence.js';
import type { Pulse } from './answers.js';
import { keyNames } from './people.js';
import { eachLog, type Viewer } from './viewer.js';

/** A page that hears nothing for much longer than this shows that it is cut off. */
const longestWait = 5000;
const shortestPause = 300;

/** Other processes write to the store too, so the store is asked. */
async function versionOf({ store }: Home, { logs }: Viewer): Promise<string> {
  const heads = await Promise.all(logs.map((name) => store.reader(name).head()));
  return sha256Hex(JSON.stringify([logs, heads.map((head) => head?.size)])).slice(0, 16);
}

/** Answers when a log has changed since the version that the page knows, or else after a few seconds. */
export async function pulse(home: Home, viewer: Viewer, known: string, stopped: () => boolean): Promise<Pulse> {
  const started = performance.now();
  let version = await versionOf(home, viewer);
  // With very many logs, looking must not take up the node.
  const pause = Math.max(shortestPause, 20 * (performance.now() - started));
  while (version === known && performance.now() + pause < started + longestWait && !stopped()) {
    await sleep(pause);
    version = await versionOf(home, viewer);
  }
  const { items } = await eachLog(viewer.logs, async (name) => (await listWaiting(home, name)).length);
  const member = (viewer.passkey ?? viewer.employee)?.member;
  return {
    version,
    viewer: member && ((await keyNames(home))[member] ?? shortKey(member)),
    member,
    company: viewer.employee && true,
    logs: viewer.logs,
    pending: items.reduce((sum, count) => sum + count, 0),
    now: home.clock(),
  };
}
