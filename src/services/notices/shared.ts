// The channels that every node uses. They are kept in each log, so they move, and are backed up, with it.

import { createCipheriv, createDecipheriv, createHash, randomBytes } from 'node:crypto';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { randomHex, rootName, utf8 } from '../../core/pure.js';
import type { Home } from '../home/open.js';
import { channelTable, notifySettingsFile } from './records.js';
import { type NotifySettings, readNotifySettings } from './settings.js';

/** A program or a desktop belongs to one machine, and nothing in the store may name what a node runs. */
type Shared = Pick<NotifySettings, 'webhook' | 'slack' | 'public_url'>;

/** A webhook's address is a secret, and a backup is not encrypted. Every node has the notary's key. */
async function keyOf({ keys }: Home): Promise<Buffer> {
  const signature = await (await keys.signer('notary')).sign(utf8('proof-of-mandate/notice-channels'));
  return createHash('sha256').update(signature).digest();
}

function encrypt(key: Buffer, text: string): string {
  const nonce = randomBytes(12);
  const cipher = createCipheriv('aes-256-gcm', key, nonce);
  const body = Buffer.concat([cipher.update(text), cipher.final()]);
  return Buffer.concat([nonce, cipher.getAuthTag(), body]).toString('base64');
}

function decrypt(key: Buffer, box: string): string | undefined {
  const bytes = Buffer.from(box, 'base64');
  try {
    const cipher = createDecipheriv('aes-256-gcm', key, bytes.subarray(0, 12)).setAuthTag(bytes.subarray(12, 28));
    return Buffer.concat([cipher.update(bytes.subarray(28)), cipher.final()]).toString();
  } catch {
    return undefined;
  }
}

/** Tells the home whose file was shared from one that merely has none, as after a restore. */
function originOf(home: Home, make: boolean): string | undefined {
  const file = join(home.path, 'notify.id');
  if (make && !existsSync(file)) writeFileSync(file, randomHex(16));
  return existsSync(file) ? readFileSync(file, 'utf8') : undefined;
}

/**
 * This home's channels joined with the log's. The log's follow the file that they came from; with `takeOver`, that is
 * this home's from now on.
 */
export async function channelsFor(home: Home, name: string, takeOver = false): Promise<NotifySettings> {
  const [file, journal, key] = [notifySettingsFile(home), home.journal(name), await keyOf(home)];
  const own = await readNotifySettings(file);
  const { webhook, slack, public_url } = own;
  const row = await journal.read((view) => view.get(channelTable, ''));
  const text = row && decrypt(key, row.box);
  const isOurs = (text === undefined || takeOver) && existsSync(file);
  if (isOurs || (row && row.origin === originOf(home, false))) {
    const written = webhook.length + slack.length > 0 ? JSON.stringify({ webhook, slack, public_url }) : undefined;
    if (written !== text || (written && takeOver))
      await journal.write((draft) =>
        written
          ? draft.put(channelTable, '', { origin: originOf(home, true), box: encrypt(key, written) })
          : draft.delete(channelTable, ''),
      );
    return own;
  }
  if (row && text === undefined)
    throw new Error('the channels were saved under an earlier notary. Run `mandate notify` where notify.yaml is');
  const shared = JSON.parse(text ?? '{}') as Partial<Shared>;
  const joined = (list: 'webhook' | 'slack'): string[] => [...new Set([...own[list], ...(shared[list] ?? [])])];
  return { ...own, webhook: joined('webhook'), slack: joined('slack'), public_url: public_url ?? shared.public_url };
}

/** A new mandate gets the channels that the others have. */
export async function inheritChannels(home: Home, name: string): Promise<void> {
  const other = (await home.store.logs()).find((log) => log !== rootName(name));
  const row = other === undefined ? undefined : await home.journal(other).read((view) => view.get(channelTable, ''));
  if (row) await home.journal(name).write((draft) => draft.put(channelTable, '', row));
  if (existsSync(notifySettingsFile(home))) await channelsFor(home, name);
}
