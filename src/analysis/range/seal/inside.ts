import { once } from 'node:events';
import { messageOf } from '../../../core/operation/index.js';
import type { FromInside, Job, Outside } from '../job.js';
import { replayAttempt, runRange } from '../run.js';
import { breachesOf, type Surroundings, unsealed } from './check.js';

const send = (message: FromInside): void => void process.send?.(message);

async function exchange<Answer>(message: FromInside): Promise<Answer> {
  send(message);
  return (await once(process, 'message'))[0];
}

const outside: Outside = {
  planned: (attempts) => send({ type: 'planned', attempts }),
  attempted: (family) => send({ type: 'attempted', family }),
  ask: (role, messages) => exchange({ type: 'ask', role, messages }),
};

/** The seal lasts as long as this process, and this process as long as the command that started it. */
export async function serveInside(): Promise<void> {
  if (!process.send) throw unsealed('`mandate range` did not start it');
  process.on('disconnect', () => process.exit());
  if (!process.connected) process.exit();
  try {
    const { job, surroundings } = await exchange<{ job: Job; surroundings: Surroundings }>({ type: 'ready' });
    const breaches = await breachesOf(surroundings);
    if (breaches.length > 0) throw unsealed(breaches.join(', and '));
    send({ type: 'result', result: job.type === 'run' ? await runRange(job, outside) : await replayAttempt(job) });
  } catch (error) {
    send({ type: 'failure', message: messageOf(error) });
  }
}
