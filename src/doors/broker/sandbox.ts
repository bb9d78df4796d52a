import { type Sandboxed, type SandboxOptions, startSandbox as start } from '../../services/sandbox/start.js';

/** The broker is loaded only for a mandate that has services. */
export const openBroker: SandboxOptions['openBroker'] = async (options) =>
  (await import('./broker.js')).openBroker(options);

/** Starts a command in a sandbox that the mandate shapes, with a broker for its services. */
export function startSandbox(options: SandboxOptions): Promise<Sandboxed> {
  return start({ openBroker, ...options });
}
