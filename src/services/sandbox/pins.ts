import { readFileSync, statSync } from 'node:fs';
import { basename, delimiter, resolve } from 'node:path';
import { realPath } from '../../core/index.js';
import { InputError, quoted } from '../../core/operation/index.js';
import { isInside, sha256Hex } from '../../core/pure.js';
import { type Layout, shows } from './layout.js';
import { isFile } from './system.js';

/** A file as it was read once. The sandbox shows these bytes at its path, whatever happens to the file. */
export interface Pin {
  readonly path: string;
  readonly bytes: Buffer;
  readonly sha256: string;
  readonly mode: number;
}

const interpreter = /^((ba|da|z|k)?sh|node|deno|bun|tsx|python[\d.]*|ruby|perl|php)$/;

function findProgram(name: string, cwd: string): string | undefined {
  const folders = name.includes('/') ? [cwd] : (process.env.PATH ?? '').split(delimiter);
  return folders.map((folder) => resolve(cwd, folder, name)).find(isFile);
}

/** The real paths of the command's program and of an interpreter's script, but for those of the system. */
export function filesRunBy([name = '', ...args]: readonly string[], layout: Layout): string[] {
  const { cwd, read, write } = layout;
  const program = findProgram(name, cwd);
  if (!program) throw new InputError(`There is no program ${quoted(name)} to run.`);
  const inline = args.findIndex((word) => /^(-[a-z]*[cem]|-p|--eval|--print)$/.test(word));
  const words = interpreter.test(basename(name)) ? args.slice(0, inline < 0 ? undefined : inline) : [];
  const script = words.map((word) => resolve(cwd, word)).find(isFile);
  const files = [program, ...(script ? [script] : [])].map((path) => realPath(path));
  const isMounted = (file: string): boolean => layout.mounts.some(({ path, from }) => !from && isInside(file, path));
  const unseen = files.find((path) => !shows(layout, path) && !isMounted(path));
  if (unseen) throw new InputError(`${quoted(unseen, 4096)} is outside the sandbox. Add its folder to sandbox.read.`);
  return files.filter((path) => [...read, ...write].some((folder) => isInside(path, folder)));
}

/** Undefined when there is no regular file. */
export function pin(path: string): Pin | undefined {
  if (!isFile(path)) return undefined;
  const bytes = readFileSync(path);
  return { path, bytes, sha256: sha256Hex(bytes), mode: statSync(path).mode & 0o555 };
}
