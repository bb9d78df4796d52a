// Starts a door as its client would: from the words in the settings, with a bare PATH and little else.
import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { once } from 'node:events';
import { resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseEnv } from 'node:util';
import type { JsonObject } from '../../core/operation/index.js';
import type { ClientName, Place } from '../clients.js';
import { commandOf } from '../servers.js';
import { readIfThere } from '../settings/file.js';
import { listIn, objectIn } from '../settings/values.js';
import { expand, unfilledIn } from '../variables.js';

export interface Launch {
  readonly command: readonly string[];
  readonly env: NodeJS.ProcessEnv;
  readonly cwd: string;
}

export interface Started {
  readonly child: ChildProcessWithoutNullStreams;
  /** Its exit status, or null when it could not start or was ended. */
  readonly ended: Promise<number | null>;
  /** The end of what it wrote on standard error. */
  lastWords(): string;
  stop(): Promise<void>;
}

/** A client that is started from a desktop has neither the shell's PATH nor the guard's own variables. */
export function bareEnvironment({ env, platform }: Place): NodeJS.ProcessEnv {
  const bare = platform === 'win32' ? {} : { PATH: '/usr/bin:/bin:/usr/sbin:/sbin' };
  // Doctor looks, and starts no login in a browser.
  return { ...env, ...bare, MANDATE_HOME: undefined, MANDATE_SESSION: undefined, BROWSER: 'true' };
}

/** `unfilled` is a reference, such as a password that VS Code asks for, which only the client can fill in. */
export function launchOf(client: ClientName, entry: JsonObject, place: Place): Launch & { unfilled?: string } {
  const expands = client !== 'codex' && client !== 'claude-desktop';
  const filled = (value: unknown): string =>
    expands ? expand(String(value), place, client === 'gemini') : String(value);
  const command = commandOf(entry).map(filled);
  const own = Object.entries(objectIn(entry, 'env')).map(([name, value]) => [name, filled(value ?? '')] as const);
  const fromFile = entry.envFile ? parseEnv(readIfThere(resolve(place.project, filled(entry.envFile))) ?? '') : {};
  const cwd = resolve(place.project, filled(entry.cwd ?? '.'));
  const forwarded = listIn(entry.env_vars).filter((name) => commandOf(entry).some((word) => word.includes(`${name}`)));
  const unset = forwarded.find((name) => place.env[String(name)] === undefined);
  const unfilled = expands ? unfilledIn([...command, ...own.flat(), cwd].join(' ')) : unset && `\${${unset}}`;
  const env = { ...bareEnvironment(place), ...fromFile, ...Object.fromEntries(own) };
  return { command, env, cwd, unfilled: unfilled || undefined };
}

const keptCharacters = 4096;
const gracePeriod = 3000;

export function start({ command: [program = '', ...args], env, cwd }: Launch): Started {
  const child = spawn(program, args, { env, cwd, windowsHide: true });
  let said = '';
  child.stdin.on('error', () => {});
  child.stderr.setEncoding('utf8').on('data', (text: string) => {
    said = (said + text).slice(-keptCharacters);
  });
  const exit = once(child, 'exit').then(
    ([code]) => code as number | null,
    (error: Error) => {
      said = error.message;
      return null;
    },
  );
  const closed = once(child, 'close').catch(() => {});
  const orLater = (promise: Promise<unknown>): Promise<unknown> =>
    Promise.race([promise, sleep(gracePeriod, undefined, { ref: false })]);
  return {
    child,
    // A process that it left behind may keep its output open.
    ended: exit.then((code) => orLater(closed).then(() => code)),
    lastWords() {
      const lines = said.split('\n').map((line) => line.trim());
      return lines.find((line) => /^\w*Error\b/.test(line)) ?? lines.filter(Boolean).slice(-2).join(' ');
    },
    async stop() {
      child.kill('SIGTERM');
      await orLater(exit);
      child.kill('SIGKILL');
      for (const stream of [child.stdin, child.stdout, child.stderr]) stream.destroy();
    },
  };
}
