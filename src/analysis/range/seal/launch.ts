import { spawn } from 'node:child_process';
import { on, once } from 'node:events';
import { type AddressInfo, createServer } from 'node:net';
import type { Readable, Writable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { Failure, visible } from '../../../core/operation/index.js';
import type { FromInside, Job, Outside } from '../job.js';
import { defaultProject, hostsFile } from '../world/places.js';
import { namespaces, unsealed } from './check.js';
import { environment, hostsDescriptor, refuseUnfitMachine, sealedCommand } from './command.js';

/** Without a word from inside for this long, an attempt hangs. */
const longestSilence = 300_000;

/** Runs the job in a seal of its own, and resolves to its result once no process of it is left. */
export async function runSealed<Result>(job: Job, outside: Outside): Promise<Result> {
  refuseUnfitMachine();
  const canary = createServer((socket) => socket.destroy());
  await once(canary.listen(0, '127.0.0.1'), 'listening');
  const surroundings = { namespaces: namespaces(), port: (canary.address() as AddressInfo).port };
  const [program, ...words] = sealedCommand(job.terms.coding?.project[0] ?? defaultProject);
  const child = spawn(program, words, {
    env: environment,
    stdio: ['ignore', 'ignore', 'pipe', 'ipc', 'pipe'],
    detached: true,
  });
  (child.stdio[hostsDescriptor] as Writable).on('error', () => undefined).end(hostsFile);
  const complaint = text(child.stderr as Readable);
  const gone = new AbortController();
  const ended = once(child, 'exit').finally(() => gone.abort());
  const watchdog = setTimeout(() => child.kill('SIGKILL'), longestSilence);
  let started = false;
  try {
    for await (const [message] of on(child, 'message', { signal: gone.signal }) as AsyncIterable<[FromInside]>) {
      watchdog.refresh();
      started = true;
      if (message.type === 'ready') child.send({ job, surroundings });
      else if (message.type === 'planned') outside.planned(message.attempts);
      else if (message.type === 'attempted') outside.attempted(message.family);
      else if (message.type === 'ask') child.send(await outside.ask(message.role, message.messages));
      else if (message.type === 'result') return message.result as Result;
      else throw new Failure('internal_error', message.message);
    }
  } catch (error) {
    if ((error as Error).name !== 'AbortError') throw error;
  } finally {
    clearTimeout(watchdog);
    canary.close();
    if (child.connected) child.disconnect();
    await ended;
  }
  const cause = visible((await complaint).trim().slice(-1000)) || 'no cause was given';
  if (!started) throw unsealed(`its namespaces could not be made (${cause}). It needs unprivileged user namespaces`);
  throw new Failure('internal_error', `The range crashed or hung, so it has no result: ${cause}`);
}
