// A backup is an age file, so that `age --decrypt` opens it even without this program.

import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Decrypter, Encrypter } from 'age-encryption';
import { InputError, messageOf } from '../core/operation/index.js';
import type { Did } from '../core/pure.js';
import { replaceFile } from '../services/files/replace.js';
import { writeWhole } from '../services/files/write-whole.js';
import { type KeyRing, signerFromFile } from '../services/home/key-ring.js';

const format = 'proof-of-mandate/keys/v1';

const registerOf = (keys: KeyRing): string => join(keys.folder, 'backed-up.json');

async function noteBackedUp(keys: KeyRing, names: readonly string[]): Promise<void> {
  const dids = await Promise.all(names.map(async (name) => (await keys.signer(name)).did));
  try {
    replaceFile(registerOf(keys), JSON.stringify(dids));
  } catch {
    // In a home that cannot be written the backup is good all the same, and `doctor` only goes on asking for one.
  }
}

/** The names of the keys that the latest backup does not hold. */
export async function keysWithoutBackup(keys: KeyRing): Promise<string[]> {
  const saved = existsSync(registerOf(keys)) ? (JSON.parse(readFileSync(registerOf(keys), 'utf8')) as Did[]) : [];
  return (await keys.list()).filter(({ did }) => !saved.includes(did)).map(({ name }) => name);
}

/** `lock` is an age recipient, or else a passphrase. Returns the names of the keys. */
export async function backUpKeys(
  keys: KeyRing,
  file: string,
  lock: { recipient: string } | { passphrase: string },
): Promise<string[]> {
  const names = keys.names();
  if (names.length === 0) throw new InputError('This home has no keys yet.');
  const contents = Object.fromEntries(names.map((name) => [name, readFileSync(keys.fileOf(name), 'utf8')]));
  await writeWhole(file, async (write, earlier) => {
    // It may hold keys that this home has lost, and being encrypted it cannot be compared.
    if (earlier) throw new InputError('It exists, and a backup of keys replaces nothing. Give another name.');
    const encrypter = new Encrypter();
    if ('recipient' in lock) encrypter.addRecipient(lock.recipient);
    else encrypter.setPassphrase(lock.passphrase);
    await write(await encrypter.encrypt(JSON.stringify({ format, keys: contents })));
  });
  await noteBackedUp(keys, names);
  return names;
}

async function decrypt(file: string, secret: string): Promise<Record<string, string>> {
  try {
    const decrypter = new Decrypter();
    const identity = /^AGE-SECRET-KEY-\S+/m.exec(secret)?.[0];
    if (identity) decrypter.addIdentity(identity);
    else decrypter.addPassphrase(secret);
    const backup = JSON.parse(await decrypter.decrypt(readFileSync(file), 'text')) as {
      format: string;
      keys: Record<string, string>;
    };
    if (backup.format !== format) throw new Error('it is not a backup of keys');
    return backup.keys;
  } catch (error) {
    throw new InputError(`The backup could not be opened: ${messageOf(error)}. Check the passphrase or the identity.`);
  }
}

/** Adds the keys that the home lacks, and returns their names. `secret` is the passphrase or an age identity file's text. */
export async function restoreKeys(keys: KeyRing, file: string, secret: string): Promise<string[]> {
  const saved = Object.entries(await decrypt(file, secret));
  for (const [name, contents] of saved) {
    if (keys.has(name) && (await keys.signer(name)).did !== (await signerFromFile(contents)).did) {
      throw new InputError(
        `This home has another key named ${name}, so nothing was restored. Use an empty MANDATE_HOME.`,
      );
    }
  }
  const missing = saved.filter(([name]) => !keys.has(name));
  for (const [name, contents] of missing) await keys.create(name, contents);
  await noteBackedUp(
    keys,
    saved.map(([name]) => name),
  );
  return missing.map(([name]) => name);
}
