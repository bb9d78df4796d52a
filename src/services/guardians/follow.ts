import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { Failure, quoted } from '../../core/operation/index.js';
import { type Checkpoint, type Did, sha256Hex } from '../../core/pure.js';
import { parseCheckpoint } from '../../verify/checkpoint.js';
import { type Established, establish, reasonOf } from '../../verify/evidence.js';
import { type Fork, growthOf, type Observation } from '../../verify/growth.js';
import type { Home } from '../home/open.js';
import { createFile, filesIn, loadFile } from './files.js';

export class ForkFound extends Error {
  constructor(
    readonly fork: Fork,
    readonly file: string,
  ) {
    super(`The log has forked: its notary signed two histories. The evidence is in ${file}.`);
  }
}

export interface Watch {
  readonly name: string;
  readonly principals: readonly Did[];
  /** Asks the log for its head, with a proof from the size that was last seen. */
  observe(since: number): Promise<Observation>;
}

interface Seen {
  readonly turn: number;
  readonly note: string;
  readonly head: Checkpoint;
}

const turnsIn = async (folder: string): Promise<number[]> =>
  (await filesIn(folder)).map((name) => Number.parseInt(name, 10)).filter(Number.isInteger);

async function lastSeen(folder: string): Promise<Seen | undefined> {
  const turn = Math.max(0, ...(await turnsIn(folder)));
  if (turn === 0) return undefined;
  const saved = await loadFile<{ note: string }>(join(folder, `${turn}.json`));
  if (!saved) return lastSeen(folder);
  const head = parseCheckpoint(saved.note);
  if (!head) throw new Failure('store_tampered', `The last head that was seen, in ${folder}, is damaged.`);
  return { turn, note: saved.note, head };
}

/** A compare-and-swap: of two processes that start from one head, only one moves on, so they cannot vouch for a fork. */
async function advance(folder: string, turn: number, note: string): Promise<boolean> {
  if (!(await createFile(join(folder, `${turn}.json`), { note }))) return false;
  const turns = await turnsIn(folder);
  if (turns.some((other) => other > turn)) return false;
  for (const old of turns.filter((other) => other < turn)) await rm(join(folder, `${old}.json`), { force: true });
  return true;
}

function checked(observation: Observation, { name, principals }: Watch, now: number): Established {
  let established: Established;
  try {
    established = establish(observation, principals, now);
  } catch (error) {
    throw new Failure('invalid_statement', `What the log showed is not valid. ${reasonOf(error)}`);
  }
  if (established.mandate.name === name) return established;
  throw new Failure('invalid_statement', `The log showed ${quoted(established.mandate.name)}, not ${quoted(name)}.`);
}

/**
 * Follows a log for one key. Each call resolves only if the log has grown consistently from the last head that this
 * key saw, and only once the new head is on disk. After a fork, every call rejects until a person steps in.
 */
export function follow(home: Home, key: Did, watch: Watch): () => Promise<Established> {
  const folderOf = (log: string): string => join(home.path, 'watched', sha256Hex(`${key} ${log}`).slice(0, 32));
  let log: string | undefined;

  async function look(): Promise<Established | undefined> {
    // Read before asking: a head that another process stores meanwhile would make an honest answer look rolled back.
    const seen = log === undefined ? undefined : await lastSeen(folderOf(log));
    const observation = await watch.observe(seen?.head.size ?? 0);
    const established = checked(observation, watch, home.clock());
    if (established.head.log !== log) {
      log = established.head.log;
      return undefined;
    }
    const folder = folderOf(log);
    const forkFile = join(folder, 'fork.json');
    const growth = seen ? growthOf(seen.head, established.head, observation.earlier) : 'grew';
    if (seen && growth === 'forked') {
      const { head: shown, earlier } = observation;
      await createFile(forkFile, {
        log,
        notary: established.root.notary,
        seen: seen.note,
        shown,
        earlier,
      } satisfies Fork);
    }
    const fork = await loadFile<Fork>(forkFile);
    if (fork) throw new ForkFound(fork, forkFile);
    if (growth !== 'grew') {
      const sizes = `It held ${seen?.head.size} receipts and now shows ${established.head.size}`;
      const cause =
        growth === 'shrank'
          ? `: it was rolled back, or this head is old. If you restored it yourself, remove ${folder}.`
          : `, with no valid proof between them. Ask for one from size ${seen?.head.size}.`;
      throw new Failure('store_tampered', `The log has not grown consistently. ${sizes}${cause}`);
    }
    const unchanged = seen?.head.size === established.head.size;
    return unchanged || (await advance(folder, (seen?.turn ?? 0) + 1, observation.head)) ? established : undefined;
  }

  return async () => {
    for (let attempt = 0; attempt < 5; attempt += 1) {
      const established = await look();
      if (established) return established;
    }
    throw new Failure(
      'overloaded',
      'Another process follows this log with the same key and keeps overtaking this one.',
    );
  };
}
