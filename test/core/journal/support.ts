import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { table } from '../../../src/core/journal/table.js';
import { type LimitName, setLimits } from '../../../src/core/operation/limits.js';
import { SqliteStore } from '../../../src/core/store/sqlite.js';
import { initHome, openHome } from '../../../src/services/home/open.js';
import { execSql } from '../../support/sqlite.js';

export const rows = table<unknown>({ name: 'rows', retention: 'for ever' });
export const loose = table<unknown>({ name: 'kept', retention: 'for ever', unprotected: 'It is a test.' });
export const note = { mandate: 'id', kind: 'note' };

export function scratchFolder() {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'mandate-')));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

export function withLimits(limits: Partial<Record<LimitName, number>>) {
  setLimits(limits);
  onTestFinished(() => setLimits({}));
}

/** The code and the message of a failure, as one text. */
export const failureOf = (work: Promise<unknown>) =>
  work.then(
    () => 'no failure',
    ({ code, message }) => `${code}: ${message}`,
  );

/** The log `m` with one receipt, and no mandate. `reopen` gives it as another process of the same home has it. */
export async function bareLog() {
  const path = scratchFolder();
  const file = join(path, 'mandate.db');
  const clock = { now: 1000 };
  const open = async () => {
    const home = await openHome({ path, store: new SqliteStore(file, {}, true), clock: () => clock.now });
    onTestFinished(() => home.close());
    return home;
  };
  const home = await open();
  await initHome(home);
  const journal = home.journal('m');
  await journal.write((draft) => {
    draft.state = { ...draft.state, log: 'a'.repeat(64) };
    draft.append(note, { first: true });
  });
  return {
    ...{ home, journal, path, clock },
    reopen: async () => (await open()).journal('m'),
    sql: (text: string) => execSql(file, text),
  };
}
