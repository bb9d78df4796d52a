import { Failure } from '../../core/operation/index.js';
import type { Guard } from '../../core/pure.js';
import { connect, type RemoteOptions } from './connection.js';
import { RemoteSession } from './session.js';

export type RemoteGuardOptions = Omit<RemoteOptions, 'url'> & { readonly url?: string };

/**
 * A guard behind `mandate serve`, so that this process holds no key and no store. `url` and `token` default to
 * `MANDATE_URL` and `MANDATE_TOKEN`. It rejects a token that the server does not know; with any other fault it opens,
 * and denies each call with the cause.
 */
export async function openRemoteGuard(options: RemoteGuardOptions): Promise<Guard> {
  const { url = process.env.MANDATE_URL ?? '', token = process.env.MANDATE_TOKEN } = options;
  const api = connect({ ...options, url, token });
  await api.get('/chain').catch((error: unknown) => {
    if (error instanceof Failure && error.code === 'unauthorized') throw error;
  });
  return {
    mandate: options.mandate,
    session: (start = {}) => new RemoteSession(api, start),
    toolsInScope: async (tools, server) => (await api.post<{ tools: string[] }>('/tools', { tools, server })).tools,
    close: () => Promise.resolve(),
  };
}
