import { mkdirSync, rmSync } from 'node:fs';
import { clientNamed } from '../../admin/clients.js';
import { planUninstall } from '../../admin/install/uninstall.js';
import { homePath } from '../../core/home-path.js';
import { socketIn } from '../../doors/hooks/resident/identity.js';
import { print } from '../io.js';
import { applyAll, conclude, countOf, isAgreed, show } from './changes.js';
import type { InstallFlags } from './install.js';
import { here } from './place.js';

/** It never opens the store, so that a broken one cannot keep a person from their tools. */
export async function uninstall(mandate: string | undefined, flags: InstallFlags): Promise<void> {
  const home = homePath();
  const selection = { mandate, clients: flags.client?.map(clientNamed), servers: flags.server };
  const { changes, problems } = planUninstall(home, here(), selection);
  show(changes, flags);
  const isDue = changes.length > 0 && (await isAgreed(flags));
  if (isDue) mkdirSync(home, { recursive: true, mode: 0o700 });
  const made = isDue ? applyAll(home, changes, problems) : [];
  // The resident guard ends without its socket. Hooks that remain start another.
  if (made.length > 0) rmSync(socketIn(home), { force: true });
  if (!flags.json && changes.length === 0) print('Nothing to undo.');
  if (!flags.json && made.length > 0)
    print(`Restored ${countOf(made)}. Restart your clients. Mandates, keys and receipts stay.`);
  conclude(changes, made, problems, flags);
}
