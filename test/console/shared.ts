import { afterAll, beforeAll } from 'vitest';
import { worstCaseOf } from '../../src/analysis/drafting/worst-case.js';
import { consoleExtension, signInLink } from '../../src/doors/server/console/index.js';
import { consoleOrigin } from '../../src/doors/server/console/tokens.js';
import { startServer } from '../../src/doors/server/start.js';
import { formatInvitation } from '../../src/services/sign-in/invitation.js';
import { invite } from '../../src/services/sign-in/invite.js';
import { type Scratch, scratchHome } from '../support/home.js';

/** One home and one server for a suite, whose tests each issue mandates of their own. */
export function useConsole() {
  let server: Awaited<ReturnType<typeof startServer>>;
  const start = async (port?: number) => {
    server = await startServer({ home: site.home, port, extension: consoleExtension(site.home, worstCaseOf) });
    site.url = consoleOrigin(server.url);
  };
  const site = {
    url: '',
    link: () => signInLink(site.home, site.url),
    invitation: async (mandates: string[]) => {
      const member = (await site.home.keys.signer('principal')).did;
      return formatInvitation((await invite(site.home, { member, url: site.url, mandates })).link);
    },
    stop: () => server.close(),
    start: () => start(Number(new URL(site.url).port)),
  } as Scratch & { url: string; link(): string; invitation(mandates: string[]): Promise<string>; stop(); start() };
  beforeAll(async () => {
    Object.assign(site, await scratchHome({ keep: true }));
    await Promise.all([site.home.keys.ensure('principal'), site.home.keys.ensure('notary')]);
    await start();
  });
  afterAll(async () => {
    await server.close();
    await site.dispose();
  });
  return site;
}
