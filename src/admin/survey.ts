import { existsSync } from 'node:fs';
import { dirname } from 'node:path';
import { type JsonObject, messageOf } from '../core/operation/index.js';
import type { Place, SettingsFile } from './clients.js';
import { readIfThere } from './settings/file.js';
import { parseSettings } from './settings/rewrite.js';

export interface Settings extends SettingsFile {
  /** Undefined when the file does not exist. */
  readonly text?: string;
  readonly value: JsonObject;
}

/** A file that is left untouched, and why. */
export interface Problem {
  readonly file: string;
  readonly cause: string;
}

/** Does the task for each file. One that fails is noted in `problems`, and does not stop the others. */
export function forEachFile<File extends { readonly file: string }, Result>(
  files: readonly File[],
  problems: Problem[],
  task: (file: File) => Result | undefined,
): Result[] {
  return files.flatMap((file) => {
    try {
      const result = task(file);
      return result === undefined ? [] : [result];
    } catch (error) {
      problems.push({ file: file.file, cause: messageOf(error) });
      return [];
    }
  });
}

export function readSettings(files: readonly SettingsFile[], problems: Problem[]): Settings[] {
  return forEachFile(files, problems, (location) => {
    const text = readIfThere(location.file);
    return { ...location, text, value: parseSettings(location.file, text ?? '') };
  });
}

/** Whether a client has left a settings file, or a folder of its own for one. */
export function isInUse(own: readonly Settings[], { user, project }: Place): boolean {
  return own.some(
    ({ file, text }) => text !== undefined || (![user, project].includes(dirname(file)) && existsSync(dirname(file))),
  );
}
