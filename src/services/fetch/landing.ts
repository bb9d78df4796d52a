import { mkdir, mkdtemp, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { realPath } from '../../core/index.js';
import { InputError, type Operation, quoted } from '../../core/operation/index.js';
import { isInside } from '../../core/pure.js';
import type { Actor } from './exits.js';

/** Where a path argument of a released operation really leads, provided that this is still what the guard saw. */
export function landingPlace({ home }: Actor, { args, context }: Operation, argument: string): string {
  const path = String(args[argument]);
  const place = realPath(path, context.cwd);
  if (context.paths?.[path]?.includes(place) === false) {
    throw new InputError(`${quoted(path)} was moved while it was being checked. Try again.`);
  }
  if (isInside(place, realPath(home.path))) {
    throw new InputError(`${quoted(path)} is inside the guard's own folder. Choose another place.`);
  }
  return place;
}

/** Runs `fill` with a private folder beside `place`, so that a failure leaves nothing half written. */
export async function staged<Value>(place: string, fill: (stage: string) => Promise<Value>): Promise<Value> {
  await mkdir(dirname(place), { recursive: true });
  const stage = await mkdtemp(join(dirname(place), '.mandate-'));
  try {
    return await fill(stage);
  } finally {
    await rm(stage, { recursive: true, force: true });
  }
}
