// Under `launch`, the task is the launch, since code inside can forge a prompt.
import { InputError, messageOf, quoted } from '../../core/operation/index.js';
import type { Home } from '../home/open.js';
import { changesOf } from './changes.js';
import { findTask } from './find.js';
import { dropAbandoned } from './retention.js';
import { attemptSnapshot, record, retainOf, type TaskPlace } from './tasks.js';
import { readable, type Snapshot } from './tree.js';
import { describeChanges } from './words.js';

export interface LaunchOptions extends TaskPlace {
  readonly home: Home;
  readonly command: readonly string[];
  tell?(message: string): void;
  /** Between snapshots, in milliseconds. */
  readonly interval?: number;
}

export interface LaunchTask {
  /** What the snapshot does not hold, and the sandbox must therefore keep from changing. */
  readonly unheld: readonly string[];
  /** Takes the last snapshot, and gives what the task changed in a few lines. */
  end(): Promise<string[]>;
}

/** A mount needs a name that is text, so in place of any other the nearest such folder is given. */
function mountsFor({ gaps }: Snapshot): string[] {
  const nameable = (path: string): string =>
    Buffer.from(readable(path)).toString('latin1') === path
      ? readable(path)
      : nameable(path.slice(0, path.lastIndexOf('/')));
  return [...new Set(gaps.flatMap(([path, why]) => (why === 'changing' ? [] : nameable(path))))];
}

/** Rejects when there can be no snapshot, and nothing may then be started. */
export async function beginLaunch(options: LaunchOptions): Promise<LaunchTask> {
  const { home, mandate, project, command, tell, interval = 300_000 } = options;
  const since = Date.now();
  dropAbandoned(home.path);
  const slow = setTimeout(
    () => tell?.(`Taking a snapshot of ${quoted(project, 4096)}. The first takes the longest.`),
    2000,
  );
  const first = await attemptSnapshot(options, { reason: 'task', retain: await retainOf(options) }).finally(() =>
    clearTimeout(slow),
  );
  if (!first.snapshot) throw new InputError(`Nothing was run, since it could not be undone. ${first.problem}`);
  const like = first.snapshot;
  const task = await record(options, { action: 'begin', snapshot: like.hash }, { project, since, command });

  const unheld = mountsFor(like);
  const named =
    unheld
      .slice(0, 5)
      .map((path) => quoted(path, 4096))
      .join(', ') + (unheld.length > 5 ? ` and ${unheld.length - 5} more` : '');
  if (named)
    tell?.(`Read-only here, since too large or closed for a snapshot (snapshot_file_bytes, snapshot_bytes): ${named}.`);

  let [last, trouble] = [like.hash, ''];
  async function again(action: 'snapshot' | 'end'): Promise<void> {
    const taken = await attemptSnapshot(options, { reason: 'passing', like });
    if (!taken.snapshot && taken.problem !== trouble) {
      trouble = taken.problem;
      tell?.(`No further snapshot can be taken. The first is kept. ${trouble}`);
    }
    const snapshot = taken.snapshot?.hash;
    if (action === 'end' || (snapshot && snapshot !== last)) await record(options, { action, task, snapshot });
    last = snapshot ?? last;
  }
  let running: Promise<unknown> | undefined;
  const timer = setInterval(() => {
    running ??= again('snapshot')
      .catch((error) => tell?.(`A snapshot failed: ${messageOf(error)}`))
      .finally(() => {
        running = undefined;
      });
  }, interval).unref();

  return {
    unheld,
    async end() {
      clearInterval(timer);
      await running;
      try {
        await again('end');
        return describeChanges(await changesOf(home, await findTask(home, mandate, task)), { isShort: true });
      } catch (error) {
        return [`What the task changed cannot be shown: ${messageOf(error)}`];
      }
    },
  };
}
