import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { worstCaseOf } from '../../src/analysis/drafting/worst-case.js';
import { consoleExtension } from '../../src/doors/server/console/index.js';
import { consoleOrigin } from '../../src/doors/server/console/tokens.js';
import { chainStatus } from '../../src/services/chain/status.js';
import { formatInvitation } from '../../src/services/sign-in/invitation.js';
import { invite } from '../../src/services/sign-in/invite.js';
import { funded, sharedChain } from '../services/chain/support.js';
import { serve } from '../support/server.js';
import { enrol, hasChromium, press, see, useChromium } from './browser.js';

describe.skipIf(!hasChromium)('in Chromium', () => {
  const [open, chain] = [useChromium(), sharedChain()];

  test('a passkey’s freeze reaches the account through the breaker, or the page says that it is still live', async () => {
    const set = await funded(chain, (file) => {
      file.guardians.quorum = 1;
    });
    const { home, wallet, file } = set;
    const server = await serve(set as any, { extension: consoleExtension(home, worstCaseOf) });
    const { link } = await invite(home, { member: file.guardians.members[0], url: consoleOrigin(server.url) });
    const page = await enrol(await open(formatInvitation(link)));
    const state = async () => (await chainStatus(wallet)).state;

    await press(page, 'Freeze');
    await see(page, 'the account is still live: whoever');
    expect(await state()).toBe('live');

    vi.stubEnv('MANDATE_RPC_URL', chain.rpc);
    onTestFinished(() => void vi.unstubAllEnvs());
    await press(page, 'Unfreeze');
    await see(page, 'Unfrozen.');
    await press(page, 'Freeze');
    await expect.poll(state, { timeout: 60_000 }).toBe('frozen');
    await expect.poll(() => page.getByText('the account is still live: whoever').count(), { timeout: 60_000 }).toBe(0);
  });
});
