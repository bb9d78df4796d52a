import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../../core/operation/index.js';
import type { Credentials } from '../upstream/endpoint.js';
import { warn } from '../warn.js';
import { openInBrowser } from './browser.js';
import type { SavedLogin } from './saved.js';

/** Less than the minute after which clients give up, so that the agent learns why. */
const patience = 45_000;

export async function loadOAuth(): Promise<typeof import('./authorize.js')> {
  try {
    return await import('./authorize.js');
  } catch (error) {
    throw new Error(`Logging in needs the optional package @modelcontextprotocol/client: ${messageOf(error)}`);
  }
}

/** An OAuth login that the gateway keeps fresh. The page to log in on goes to the person, never to the agent. */
export class OAuthCredentials implements Credentials {
  private refreshing: Promise<boolean> | undefined;
  private loggingIn: Promise<void> | undefined;

  /** `hold` is told each secret before it is used. */
  constructor(
    private readonly saved: SavedLogin,
    private readonly hold: (secret: string) => void,
  ) {}

  async token(): Promise<string | undefined> {
    let login = this.saved.read();
    if (login.renewAt !== undefined && login.renewAt <= Date.now() && (await this.refresh(login.tokens?.access_token)))
      login = this.saved.read();
    const { access_token, refresh_token } = login.tokens ?? {};
    for (const secret of [access_token, refresh_token]) if (secret) this.hold(secret);
    return access_token;
  }

  async renew(refused: string | undefined, challenge: string): Promise<void> {
    // Another request, or another gateway, may have renewed it already.
    const renewed = (): boolean => this.saved.read().tokens?.access_token !== refused;
    if (renewed() || (!challenge.includes('insufficient_scope') && (await this.refresh(refused))) || renewed()) return;
    this.loggingIn ??= this.logIn(challenge).finally(() => {
      this.loggingIn = undefined;
    });
    const failure = await Promise.race([
      this.loggingIn.then(() => undefined, messageOf),
      sleep(patience, 'Nobody has logged in yet.', { ref: false }),
    ]);
    if (failure === undefined) return;
    const advice = 'Ask the user to run `mandate login` with its address, or to give the gateway a --header.';
    throw new Error(`The MCP server at ${this.saved.url.origin} needs a login. ${failure} ${advice}`);
  }

  private async refresh(stale: string | undefined): Promise<boolean> {
    if (!this.saved.read().tokens?.refresh_token) return false;
    // Many servers take a second use of a refresh token for theft, and revoke the login.
    this.refreshing ??= loadOAuth()
      .then(({ refresh }) =>
        this.saved.alone(
          async (signal) => this.saved.read().tokens?.access_token !== stale || refresh(this.saved, signal),
        ),
      )
      .finally(() => {
        this.refreshing = undefined;
      });
    return this.refreshing;
  }

  private async logIn(challenge: string): Promise<void> {
    await (await loadOAuth()).logIn(this.saved, challenge, (page) => {
      warn(`Log in to ${this.saved.url.origin} at ${page.href}`);
      openInBrowser(page);
    });
  }
}
