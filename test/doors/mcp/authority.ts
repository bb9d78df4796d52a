import { once } from 'node:events';
import { createServer } from 'node:http';
import { McpServer } from '@modelcontextprotocol/server';
import Provider from 'oidc-provider';
import { expect, onTestFinished } from 'vitest';
import { serveOverHttp } from './servers/http.mjs';
import { until } from './support.js';

/** A real authorization server, at which the user is always willing, and an MCP server that demands its tokens. */
export async function protectedServer(clients: object[] = [], discovery = {}) {
  const authority = createServer();
  await once(authority.listen(0, '127.0.0.1'), 'listening');
  const issuer = `http://127.0.0.1:${authority.address().port}`;
  const seen = { logins: 0, tokens: [] as string[], clients: [] as string[] };
  const delays = { token: async () => {} };
  const provider = new Provider(issuer, {
    clients,
    discovery,
    scopes: ['tools', 'offline_access'],
    cookies: { keys: ['fake-cookie-key'] },
    ttl: { AccessToken: 3600, RefreshToken: 3600, Grant: 3600, Interaction: 600, Session: 600 },
    findAccount: (_, accountId) => ({ accountId, claims: () => ({ sub: accountId }) }),
    issueRefreshToken: () => true,
    features: {
      devInteractions: { enabled: false },
      registration: { enabled: true },
      revocation: { enabled: true },
      resourceIndicators: { useGrantedResource: () => true, getResourceServerInfo: () => ({ scope: 'tools' }) },
    },
  });
  authority.on('request', async (request, response) => {
    if (request.url === '/token') await delays.token();
    if (!request.url!.startsWith('/interaction/')) return provider.callback()(request, response);
    const { params } = await provider.interactionDetails(request, response);
    const grant = new provider.Grant({ accountId: 'user', clientId: params.client_id });
    grant.addOIDCScope(params.scope);
    grant.addResourceScope(params.resource, 'tools');
    seen.logins++;
    seen.clients.push(params.client_id);
    await provider.interactionFinished(request, response, {
      login: { accountId: 'user' },
      consent: { grantId: await grant.save() },
    });
  });

  const makeServer = () => {
    const server = new McpServer({ name: 'private', version: '1' });
    server.registerTool('whoami', {}, () => ({ content: [{ type: 'text', text: 'user' }] }));
    return server;
  };
  const http = await serveOverHttp(makeServer, {
    async intercept({ url, headers }) {
      if (url.endsWith('/about')) return Response.json({ resource: http.url, authorization_servers: [issuer] });
      const token = headers.get('authorization')?.replace('Bearer ', '') ?? '';
      if ((await provider.AccessToken.find(token))?.aud === http.url) return void seen.tokens.push(token);
      const challenge = `Bearer resource_metadata="${new URL('/about', url)}", scope="tools"`;
      return new Response(null, { status: 401, headers: { 'www-authenticate': challenge } });
    },
  });
  onTestFinished(async () => {
    authority.close().closeAllConnections();
    await http.close();
  });
  return {
    url: http.url,
    seen,
    delays,
    isGood: async (token) => Boolean(await provider.AccessToken.find(token)),
    revoke: async (token) => (await provider.AccessToken.find(token)).destroy(),
  };
}

/** Does what the user's browser would with the page that a command printed. */
export async function visit(output: () => string) {
  await until(() => expect(output()).toMatch(/ at http:\/\/127\.0\.0\.1:\d+\/auth\S+/));
  const cookies = new Map();
  for (let page = / at (http\S+)/.exec(output())![1]; ; ) {
    const response = await fetch(page, { redirect: 'manual', headers: { cookie: [...cookies.values()].join('; ') } });
    for (const cookie of response.headers.getSetCookie()) cookies.set(cookie.split('=')[0], cookie.split(';')[0]);
    if (!response.headers.has('location')) return response.text();
    page = new URL(response.headers.get('location')!, page).href;
  }
}
