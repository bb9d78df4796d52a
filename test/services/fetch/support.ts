import { scratchHome } from '../../support/home.js';

export const anyFetch = [{ tool: 'fetch' }, { tool: 'download' }, { tool: 'unpack' }];

export async function fetching(allow_calls: object[] = anyFetch, more: object = { private_addresses: '127.0.0.1' }) {
  const scratch = await scratchHome();
  await scratch.issue({ name: 'web', scope: { valid_until: '1d', allow_calls }, ...more });
  const fetcher = { home: scratch.home, mandate: 'web', session: (await scratch.guard('web')).session() };
  return { ...scratch, fetcher, exits: () => exitsOf(scratch, 'web') };
}

/** The exit receipts, each as `layer event decision`. */
export async function exitsOf(scratch, name) {
  const bodies = (await scratch.receipts(name)).map(({ body }) => body).filter(({ kind }) => kind === 'exit');
  return bodies.map(({ layer, event, decision }) => `${layer} ${event} ${decision}`);
}
