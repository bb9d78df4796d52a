// Credentials that the home keeps, one file each, which only its owner can read.
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { InputError, quoted } from '../../core/operation/index.js';
import { replaceFile } from '../../services/files/replace.js';

const stored = z.union([
  z.strictObject({ value: z.string() }),
  z.strictObject({ command: z.array(z.string()).min(1) }),
]);

/** The credential itself, or the command that prints it. */
export type Secret = z.infer<typeof stored>;

const folderIn = (home: string): string => join(home, 'secrets');

function fileOf(home: string, variable: string): string {
  // What was given is not quoted, since it may be the credential.
  if (!/^[A-Za-z_]\w{0,127}$/.test(variable))
    throw new InputError('A secret is named like an environment variable, such as PAY_KEY, with no value after it.');
  return join(folderIn(home), `${variable}.json`);
}

export function readSecret(home: string, variable: string): Secret | undefined {
  const file = fileOf(home, variable);
  if (!existsSync(file)) return undefined;
  const text = readFileSync(file, 'utf8');
  try {
    return stored.parse(JSON.parse(text));
  } catch {
    throw new InputError(`${quoted(file, 4096)} is damaged. Store it again with \`mandate secret set ${variable}\`.`);
  }
}

/** `obtain` runs only once the name is known to be sound, so that nobody types a credential in vain. */
export async function keepSecret(home: string, variable: string, obtain: () => Promise<Secret>): Promise<void> {
  const file = fileOf(home, variable);
  const secret = await obtain();
  mkdirSync(folderIn(home), { recursive: true, mode: 0o700 });
  replaceFile(file, `${JSON.stringify(secret)}\n`);
}

export function removeSecret(home: string, variable: string): void {
  const file = fileOf(home, variable);
  if (!existsSync(file))
    throw new InputError(`This home keeps no ${variable}. \`mandate secret list\` shows what it keeps.`);
  rmSync(file);
}

export function secretNames(home: string): string[] {
  const files = existsSync(folderIn(home)) ? readdirSync(folderIn(home)) : [];
  return files.flatMap((file) => /^(\w+)\.json$/.exec(file)?.[1] ?? []).sort();
}
