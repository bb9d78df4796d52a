import { setTimeout as sleep } from 'node:timers/promises';
import { decideExit, type Exit } from '../../core/index.js';
import { deny, type Verdict } from '../../core/operation/index.js';
import { verdictFor } from '../../core/pure.js';
import { type Actor, readTerms } from '../fetch/exits.js';
import { familyOf, signalEach, stopFamily } from './processes.js';

export interface Supervision extends Actor {
  readonly leader: number;
  readonly started: number | undefined;
  /** Aborted once the command has ended. */
  readonly ended: AbortSignal;
  tell(message: string): void;
  /** Ends the open connections. */
  cut(): void;
  /** Called at each look that finds the mandate live. */
  whileLive(): void;
}

const pollInterval = 200;

/** Processes can wake each other, or have a timer wake them. This many polls that find one awake end the sandbox. */
const mostWakings = 10;

/** Holds the processes to the mandate's state. Resolves to the refusal for which they must be ended, if one comes. */
export async function supervise(supervision: Supervision): Promise<Verdict | undefined> {
  const { leader, started, ended, tell } = supervision;
  const record = (event: Exit['event'], verdict?: Verdict): Promise<Verdict> =>
    decideExit(supervision, { layer: 'runtime', event, after: started }, {}, () => verdict);
  let wakings: number | undefined;
  try {
    for (; !ended.aborted; await sleep(pollInterval, undefined, { signal: ended })) {
      const { stopped } = await readTerms(supervision);
      if (stopped && stopped.code !== 'suspended') return stopped;
      if (stopped && wakings === undefined) {
        // The second pass catches a child that was forked during the first.
        if (stopFamily(leader) > 0) stopFamily(leader);
        supervision.cut();
        wakings = 0;
        await record('pause', stopped);
        tell(`Paused. ${stopped.reason}`);
      } else if (stopped && wakings !== undefined) {
        wakings += Math.min(stopFamily(leader), 1);
        if (wakings >= mostWakings) return deny('suspended', `The command would not stay paused. ${stopped.reason}`);
      } else if (wakings !== undefined) {
        if ((await record('resume')).decision !== 'allow') continue;
        wakings = undefined;
        signalEach(familyOf(leader), 'SIGCONT');
        tell('The lease is renewed, and the command goes on.');
      } else supervision.whileLive();
    }
  } catch (error) {
    if (!ended.aborted) return verdictFor(error);
  }
  return undefined;
}
