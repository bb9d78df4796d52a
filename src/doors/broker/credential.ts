import { execFile } from 'node:child_process';
import { InputError, quoted } from '../../core/operation/index.js';
import { readSecret } from './secrets.js';
import type { Withholder } from './withhold.js';

export interface Credential {
  value(): Promise<string>;
  /** The service did not accept it. If a command printed it, the next request gets a new one. */
  refused(): void;
}

const commandTime = 30_000;
const rerunAfter = 10_000;

/** It is the same in every run, and so says nothing of the credential. */
export const placeholderFor = (variable: string): string => `mandate_placeholder_${variable}`;

export const missingCredential = (service: string, variable: string): string =>
  `The service ${service} needs ${variable}. Set it, or store it with \`mandate secret set ${variable}\`.`;

/** A credential as a person pastes it or a program prints it. No message quotes it. */
export function cleanCredential(text: string, source: string): string {
  // JSON means the same on one line.
  const value = /^\s*\{/.test(text) ? text.trim().replace(/[\r\n]\s*/g, '') : text.trim();
  if (!value) throw new InputError(`${source} is empty.`);
  if (!/^[ -~]{1,16384}$/.test(value))
    throw new InputError(`${source} is not a credential: it must be one line of ASCII, of up to 16,384 characters.`);
  return value;
}

/** It runs in the guard's home, where an agent can leave no settings for it to obey. */
export function printedBy([program = '', ...words]: readonly string[], home: string, variables = {}): Promise<string> {
  const settings = { cwd: home, timeout: commandTime, env: { ...process.env, ...variables } };
  return new Promise<string>((resolve, reject) => {
    const child = execFile(program, words, settings, (error, printed) => {
      if (!error) return resolve(printed);
      const cause = error.killed ? `took over ${commandTime / 1000} seconds` : `failed (${error.code})`;
      reject(new InputError(`The command ${quoted(program, 4096)} ${cause}. Run it yourself to see why.`));
    });
    child.stdin?.end();
  }).then((printed) => cleanCredential(printed, `What ${quoted(program, 4096)} printed`));
}

/** The environment wins over the home. Undefined when neither has it. */
export async function findCredential(
  home: string,
  variable: string,
  withholder: Withholder,
): Promise<Credential | undefined> {
  const given = process.env[variable];
  const secret = given?.trim() && given !== placeholderFor(variable) ? { value: given } : readSecret(home, variable);
  if (!secret) return undefined;
  const obtain = async (): Promise<string> => {
    const value = 'value' in secret ? cleanCredential(secret.value, variable) : await printedBy(secret.command, home);
    withholder.add(value);
    return value;
  };
  let current = Promise.resolve(await obtain());
  let obtained = -Infinity;
  return {
    value: () => current,
    refused() {
      if (performance.now() - obtained < rerunAfter) return;
      obtained = performance.now();
      const earlier = current;
      current = obtain().catch(() => earlier);
    },
  };
}
