// What install did to each file. It is kept in the home, because settings hold credentials that an agent must not read.

import { copyFileSync, mkdirSync, readFileSync, rmSync } from 'node:fs';
import { basename, join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import type { JsonObject } from '../../core/operation/index.js';
import { sha256Hex } from '../../core/pure.js';
import { replaceFile } from '../../services/files/replace.js';
import { namesIn, type SettingsFile } from '../clients.js';
import { readIfThere } from '../settings/file.js';

export interface InstallRecord {
  readonly location: SettingsFile;
  /** The text without the guard. Absent when install made the file. */
  readonly original?: string;
  /** The text as install left it. */
  readonly written: string;
  /** Whether install made the file's folder too. */
  readonly madeFolder?: boolean;
  /** Each entry before and after it was wrapped. */
  readonly entries: readonly {
    readonly before: JsonObject;
    readonly after: JsonObject;
    /** Where it stands, if install copied it from a shared file. */
    readonly copy?: readonly string[];
  }[];
}

const backupsKept = 10;

const recordsIn = (home: string): string => join(home, 'installs');
const idOf = (file: string): string => `${basename(file).replace(/^\./, '')}-${sha256Hex(file).slice(0, 12)}`;
const recordFile = (home: string, file: string): string => join(recordsIn(home), `${idOf(file)}.json`);

export const backupsIn = (home: string): string => join(home, 'settings-backups');

export function readRecord(home: string, file: string): InstallRecord | undefined {
  const text = readIfThere(recordFile(home, file));
  return text === undefined ? undefined : JSON.parse(text);
}

export function listRecords(home: string): InstallRecord[] {
  return namesIn(recordsIn(home))
    .filter((name) => name.endsWith('.json'))
    .map((name) => JSON.parse(readFileSync(join(recordsIn(home), name), 'utf8')));
}

export function writeRecord(home: string, file: string, record: InstallRecord | undefined): void {
  if (record) replaceFile(recordFile(home, file), JSON.stringify(record));
  else rmSync(recordFile(home, file), { force: true });
}

export function backUp(home: string, file: string): void {
  const folder = join(backupsIn(home), idOf(file));
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  copyFileSync(file, join(folder, new Date().toISOString().replaceAll(':', '-')));
  // The first copy is from before the guard, so it always stays.
  for (const name of namesIn(folder).slice(1, -backupsKept)) rmSync(join(folder, name));
}

/** The record of the entry at this path, if that is a copy that install made. */
export const copyAt = (record: InstallRecord | undefined, path: readonly string[]) =>
  record?.entries.findLast(({ copy }) => isDeepStrictEqual(copy, path));
