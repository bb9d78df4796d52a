// What `hook.sh` sends: fields that each end in a zero byte, an empty one after the environment, and then the event.
import type { Readable } from 'node:stream';
import { readInput } from '../input.js';
import type { Caller } from './identity.js';

export interface Request extends Caller {
  readonly cwd: string;
  /** The arguments of `mandate hook`. */
  readonly args: string[];
  /** Equal for two requests only if their folder and environment are. */
  readonly surroundings: string;
  readonly event: Buffer;
}

/** More than a system lets one process hand to another. */
const roomForEnvironment = 8 << 20;

/** Undefined where the client could not send all of it, as with an `env` that has no `-0`. */
export async function readRequest(from: Readable): Promise<Request | undefined> {
  const body = await readInput(from, roomForEnvironment);
  // The shell keeps no zero byte in a variable, so the event has none.
  const end = body.lastIndexOf(0);
  const [cwd = '', mounts = '', node = '', script = '', , ...rest] = body.toString('utf8', 0, end).split('\0');
  const [args, variables] = [rest.slice(0, 4), rest.slice(4, -1)];
  if (variables.length === 0 || rest.at(-1) !== '') return undefined;
  const env = Object.fromEntries(variables.map((variable) => variable.split(/=(.*)/s, 2)));
  const surroundings = [cwd, ...variables].join('\0');
  return { cwd, mounts, node, script, args, env, surroundings, event: body.subarray(end + 1) };
}
