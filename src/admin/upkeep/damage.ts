import { Snapshot, type Source } from '../../core/journal/snapshot.js';
import { deleteRow, type Write } from '../../core/journal/table.js';
import { Failure } from '../../core/operation/errors.js';

export const isTampered = (read: Promise<unknown>): Promise<boolean> =>
  read.then(
    () => false,
    (error) => (error instanceof Failure && error.code === 'store_tampered') || Promise.reject(error),
  );

/** A deletion of each protected row that is missing, edited or an older copy. */
export async function damagedRows(source: Source): Promise<Write[]> {
  const [view, limit, damaged] = [new Snapshot(source), 256, [] as Write[]];
  for (const name of Object.keys(view.state.tables ?? {})) {
    const table = { name, retention: '' };
    for (let after: string | undefined = ''; after !== undefined; ) {
      const entries = await view.indexOf(name).list({ after, limit });
      for (const [key] of (await isTampered(view.list(table, { after, limit }))) ? entries : [])
        if (await isTampered(view.get(table, key))) damaged.push(deleteRow(table, key));
      after = entries[limit - 1]?.[0];
    }
  }
  return damaged;
}
