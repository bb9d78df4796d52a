import { InputError, visible } from '../../core/operation/index.js';
import type { Home } from '../../services/home/open.js';
import { channelsOf } from '../../services/notices/channels.js';
import { notifySettingsFile } from '../../services/notices/records.js';
import { readNotifySettings } from '../../services/notices/settings.js';
import { channelsFor } from '../../services/notices/shared.js';
import { print } from '../io.js';

/** Makes this home's file, if it has one, the fleet's, and tries each channel. */
export async function tryNotifications(home: Home): Promise<void> {
  const file = notifySettingsFile(home);
  let settings = await readNotifySettings(file);
  for (const log of await home.store.logs()) settings = await channelsFor(home, log, true);
  const text = 'Notifications from Proof of Mandate reach you here.';
  const channels = channelsOf(home, settings, { id: 'trial', event: 'trial', text, page: '', until: 0 });
  if (channels.length === 0) {
    throw new InputError(`No notifications are set up. Write "desktop: true" or "webhook: URL" in ${file}.`);
  }
  const problems = await Promise.all(channels.map((channel) => channel.send()));
  for (const [at, { label }] of channels.entries()) print(visible(`${label}: ${problems[at] ?? 'sent'}`));
  if (problems.some(Boolean)) process.exitCode = 1;
}
