import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { ReplayStore } from '../../verify/replays.js';
import { createFile, filesIn, loadFile } from '../guardians/files.js';

const sweepEvery = 60_000;

/** A replay store for the processes of one machine: a file for each use, which survives a restart. */
export function folderReplays(folder: string, clock: () => number = Date.now): ReplayStore {
  let swept = Number.NEGATIVE_INFINITY;
  const sweep = async (now: number): Promise<void> => {
    swept = now;
    for (const name of await filesIn(folder)) {
      const use = /^[0-9a-f]{64}\.json$/.test(name) && (await loadFile<{ keptUntil: number }>(join(folder, name)));
      if (use && use.keptUntil < now) await rm(join(folder, name), { force: true });
    }
  };
  return {
    async claim({ id, keepFor }) {
      const now = clock();
      if (now - swept >= sweepEvery) await sweep(now);
      return createFile(join(folder, `${id}.json`), { keptUntil: now + keepFor });
    },
  };
}
