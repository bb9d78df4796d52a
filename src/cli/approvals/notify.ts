import { existsSync } from 'node:fs';
import { InputError, visible } from '../../core/operation/index.js';
import type { Home } from '../../services/home/open.js';
import { deliver } from '../../services/notices/channels.js';
import { notifySettingsFile } from '../../services/notices/notify.js';
import { print } from '../io.js';

export async function tryNotifications(home: Home): Promise<void> {
  const file = notifySettingsFile(home);
  const trial = { event: 'trial', text: 'Notifications from Proof of Mandate reach you here.', page: '' };
  const deliveries = existsSync(file) ? await deliver(file, trial) : [];
  if (deliveries.length === 0) {
    throw new InputError(`No notifications are set up. Write "desktop: true" or "webhook: URL" in ${file}.`);
  }
  for (const { channel, problem } of deliveries) print(visible(`${channel}: ${problem ?? 'sent'}`));
  if (deliveries.some(({ problem }) => problem)) process.exitCode = 1;
}
