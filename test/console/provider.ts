import { once } from 'node:events';
import { createServer } from 'node:http';
import Provider from 'oidc-provider';
import { onTestFinished } from 'vitest';

export const client = { client: 'console', secret: 'fake-client-secret' };

/** A real OpenID provider. Whoever `directory.atKeyboard` names signs in at once. */
export async function openIdProvider(settings: object = {}) {
  const server = createServer();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const issuer = `http://127.0.0.1:${server.address().port}`;
  const directory = { atKeyboard: '', people: {} as Record<string, object> };
  const stop = () => server.close().closeAllConnections();
  onTestFinished(stop);

  function register(consoleUrl: string) {
    const provider = new Provider(issuer, {
      clients: [{ client_id: client.client, client_secret: client.secret, redirect_uris: [`${consoleUrl}/`] }],
      claims: { email: ['email', 'email_verified'], groups: ['groups'] },
      cookies: { keys: ['fake-cookie-key'] },
      ttl: { AccessToken: 600, IdToken: 600, Grant: 600, Interaction: 600, Session: 600 },
      findAccount: (_, sub) => ({
        accountId: sub,
        claims: () => ({ sub, email: `${sub}@example.com`, email_verified: true, ...directory.people[sub] }),
      }),
      features: { devInteractions: { enabled: false } },
      ...settings,
    });
    server.on('request', async (request, response) => {
      if (!request.url!.startsWith('/interaction/')) return provider.callback()(request, response);
      const { params } = await provider.interactionDetails(request, response);
      const accountId = directory.atKeyboard;
      const grant = new provider.Grant({ accountId, clientId: params.client_id });
      grant.addOIDCScope(params.scope);
      const consent = { grantId: await grant.save() };
      await provider.interactionFinished(request, response, { login: { accountId }, consent });
    });
  }

  /** Follows redirects as a browser would, and returns the query that comes back to the console. */
  async function visit(page: string, who: string) {
    directory.atKeyboard = who;
    const cookies = new Map();
    while (page.startsWith(issuer)) {
      const response = await fetch(page, { redirect: 'manual', headers: { cookie: [...cookies.values()].join('; ') } });
      for (const cookie of response.headers.getSetCookie()) cookies.set(cookie.split('=')[0], cookie.split(';')[0]);
      page = new URL(response.headers.get('location')!, page).href;
    }
    return new URL(page).search;
  }
  return { issuer, directory, register, visit, stop };
}
