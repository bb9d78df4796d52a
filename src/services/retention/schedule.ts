import type { View } from '../../core/index.js';
import { table } from '../../core/pure.js';

/** Times, and the index of the first receipt that `retain` has not dealt with. */
export const upkeep = table<number>({ name: 'upkeep', retention: 'until it is replaced' });

/** Whether a job was last begun at least so long ago. A clock that was put back makes it due too. */
export async function isDue(view: View, job: string, interval: number): Promise<boolean> {
  return Math.abs(view.clock - ((await view.get(upkeep, job)) ?? -Infinity)) >= interval;
}
