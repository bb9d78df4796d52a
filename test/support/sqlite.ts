import { DatabaseSync } from '@photostructure/sqlite';

/** Edits a database behind the guard's back. */
export function execSql(file: string, sql: string) {
  const database = new DatabaseSync(file);
  database.exec(sql);
  database.close();
}
