import { generateKeyPairSync, randomBytes, sign } from 'node:crypto';
import { join } from 'node:path';
import { DatabaseSync } from '@photostructure/sqlite';

/** The least that a durable call can cost: two fully synced one-row commits and two signatures. */
export function durableFloor(folder: string): { call(): void; close(): void } {
  const database = new DatabaseSync(join(folder, 'floor.db'));
  database.exec('PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL');
  database.exec('CREATE TABLE entries (body BLOB, signature BLOB)');
  const insert = database.prepare('INSERT INTO entries VALUES (?, ?)');
  const { privateKey } = generateKeyPairSync('ed25519');
  const body = randomBytes(400);
  const commit = (): unknown => insert.run(body, sign(null, body, privateKey));
  return {
    call() {
      commit();
      commit();
    },
    close: () => void database.close(),
  };
}
