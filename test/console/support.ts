import { worstCaseOf } from '../../src/analysis/drafting/worst-case.js';
import { consoleExtension, signInLink } from '../../src/doors/server/console/index.js';
import { consoleOrigin } from '../../src/doors/server/console/tokens.js';
import { askQuestion, houseNamed, ingest } from '../../src/services/gate/index.js';
import { formatInvitation } from '../../src/services/sign-in/invitation.js';
import { invite } from '../../src/services/sign-in/invite.js';
import type { Provider } from '../../src/services/sign-in/provider.js';
import { collect, type Scratch, scratchHome } from '../support/home.js';
import { serve } from '../support/server.js';

/** A scratch home behind a console. */
export async function consoleHome({ provider, ...options }: { port?: number; provider?: Provider } = {}) {
  const scratch = await scratchHome();
  const { home } = scratch;
  await Promise.all([home.keys.ensure('principal'), home.keys.ensure('notary')]);
  const server = await serve(scratch, { ...options, extension: consoleExtension(home, worstCaseOf, provider) });
  const url = consoleOrigin(server.url);
  const key = async (name: string) => (await home.keys.ensure(name)).did;
  return {
    ...scratch,
    server,
    url,
    key,
    link: () => signInLink(home, url),
    /** For a key's name, or `person:NAME`. */
    invitation: async (who: string, mandates?: string[]) =>
      formatInvitation((await invite(home, { member: who.includes(':') ? who : await key(who), url, mandates })).link),
  };
}

export const asking = {
  decision: 'Should we upgrade the ledger library?',
  terms: ['ledger'],
  signal: 'A security fix',
};

/** A house whose quarantine holds a card for each item. */
export async function houseWith({ home, write }: Scratch, items: object[], question = asking, file = 'feed.json') {
  const house = houseNamed(home, 'wallet');
  await askQuestion(house, question);
  const feed = {
    version: 'https://jsonfeed.org/version/1.1',
    title: 'Releases',
    items: items.map((item, id) => ({ id: String(id), ...item })),
  };
  await collect(ingest(house, [write(file, JSON.stringify(feed))]));
  return house;
}

/** Reads invoices, which outsiders write, and pays. */
export const invoicing = (more: object = {}, payRule: object = {}) => ({
  name: 'payouts',
  provenance: 'values',
  tools: [
    { tool: 'read_invoice', traits: ['untrusted'] },
    { tool: 'pay', traits: ['changes'], trusted_result: true, destinations: ['to'] },
  ],
  scope: {
    valid_until: '30d',
    spend: [{ asset: 'USD', cap: 50, rate_limit: { amount: 500, per: '24h' } }],
    allow_calls: [
      { tool: 'read_invoice' },
      { tool: 'pay', args: { to: { in: ['alice', 'bob'] } }, spend: { asset: 'USD', arg: 'amount' }, ...payRule },
    ],
  },
  ...more,
});
