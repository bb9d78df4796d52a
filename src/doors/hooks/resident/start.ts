import { spawn } from 'node:child_process';
import { limit } from '../../../core/operation/index.js';
import { bundleBeside, identityOf, lastingPart } from './identity.js';

/** Exits with 0 once a resident guard listens. The identity is taken before its code is loaded, so it is never newer. */
export function startResident([mounts = '', node = '', script = '']: readonly string[]): void {
  const { env } = process;
  const words = [bundleBeside(script), 'resident', identityOf({ mounts, node, script, env })];
  const guard = spawn(process.execPath, ['--max-semi-space-size=2', ...words], {
    cwd: '/',
    env: lastingPart(env),
    detached: true,
    stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
  });
  guard.on('message', () => process.exit(0)).on('exit', () => process.exit(1));
  // One that is late finds nobody to tell, and ends.
  setTimeout(() => process.exit(1), (Number(env.MANDATE_LIMIT_HOOK_MS) || limit('hook_ms')) / 4);
}
