import { existsSync, readdirSync, rmdirSync, rmSync } from 'node:fs';
import { dirname } from 'node:path';
import { InputError } from '../../core/operation/index.js';
import { replaceFile } from '../../services/files/replace.js';
import type { ClientName } from '../clients.js';
import { readIfThere } from '../settings/file.js';
import { ignore } from './git.js';
import { backUp, type InstallRecord, readRecord, writeRecord } from './records.js';

/** What happens to one server or hook. */
export interface Step {
  /** Absent for the hook. */
  readonly server?: string;
  readonly action: 'guard' | 'update' | 'keep' | 'leave' | 'restore';
  readonly detail?: string;
}

export interface FileChange {
  readonly file: string;
  readonly client?: ClientName;
  /** Undefined where there is no file. */
  readonly before?: string;
  readonly after?: string;
  readonly steps: readonly Step[];
  /** Undefined once nothing of the guard is left in the file. */
  readonly record?: InstallRecord;
}

export const changesFile = ({ before, after }: FileChange): boolean => before !== after;

export function applyChange(home: string, { file, before, after, record }: FileChange): void {
  if (readIfThere(file) !== before) throw new InputError('it changed in the meantime. Close the client and try again');
  const earlier = readRecord(home, file);
  const madeFolder = earlier?.madeFolder || !existsSync(dirname(file));
  if (before !== undefined) backUp(home, file);
  // Uninstall finds a file by its record, so the record is there for as long as the guard may be in the file.
  if (record) writeRecord(home, file, { ...record, madeFolder });
  try {
    if (after === undefined) rmSync(file);
    else replaceFile(file, after);
  } catch (error) {
    writeRecord(home, file, earlier);
    throw error;
  }
  const isPrivate = before === undefined || file.endsWith('.local.json');
  if (record?.location.scope === 'project' && isPrivate) ignore(file);
  if (after === undefined && madeFolder && readdirSync(dirname(file)).length === 0) rmdirSync(dirname(file));
  if (!record) writeRecord(home, file, undefined);
}
