// A host lets a tool run when its hook takes too long, and no timer fires during code that never yields. So each
// long stretch of work has a limit of its own, past which the call is denied.
import { runInNewContext } from 'node:vm';
import { Failure } from '../../core/operation/errors.js';
import { limit } from '../../core/operation/limits.js';

const tooLong = (): Failure =>
  new Failure('overloaded', 'The command takes too long to check. Split it into smaller ones.');

/** For pure work that cannot watch the time itself: some input keeps the parser busy for minutes. */
export function interruptible<Result>(work: () => Result): Result {
  try {
    return runInNewContext('work()', { work }, { timeout: Math.ceil(limit('hook_ms') / 2) });
  } catch (error) {
    throw (error as NodeJS.ErrnoException).code === 'ERR_SCRIPT_EXECUTION_TIMEOUT' ? tooLong() : error;
  }
}

/** Like `flatMap`, within a fifth of the hook's deadline in processor time, which a busy machine does not use up. */
export function inTime<Item, Result>(
  items: readonly Item[],
  each: (item: Item) => Result | readonly Result[],
): Result[] {
  const start = process.cpuUsage();
  return items.flatMap((item) => {
    const { user, system } = process.cpuUsage(start);
    if ((user + system) / 1000 > limit('hook_ms') / 5) throw tooLong();
    return each(item);
  });
}
