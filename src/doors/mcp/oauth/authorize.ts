import {
  auth,
  computeScopeUnion,
  extractWWWAuthenticateParams,
  type OAuthClientProvider,
} from '@modelcontextprotocol/client';
import { quoted } from '../../../core/operation/index.js';
import { isLoopback } from '../../../core/pure.js';
import { type Callback, listenForCallback } from './browser.js';
import type { Login, SavedLogin } from './saved.js';

// Discovery, registration, PKCE and the token requests are the MCP SDK's. It loads only to log in or to refresh.

export function refuseUnencrypted(url: URL): void {
  if (url.protocol === 'https:' || (url.protocol === 'http:' && isLoopback(url.hostname))) return;
  throw new Error(`A login needs https, and ${quoted(url.origin === 'null' ? url.protocol : url.origin)} is not.`);
}

/** Works on a copy, and saves it only with new tokens, so a login that is abandoned leaves the old one whole. */
function providerFor(
  saved: SavedLogin,
  start: Login,
  callback: Pick<Callback, 'url' | 'state'>,
  show: (page: URL) => void,
): OAuthClientProvider {
  let login = start;
  let verifier = '';
  const change = (more: Login): void => {
    login = { ...login, ...more };
  };
  return {
    redirectUrl: callback.url,
    clientMetadataUrl: start.clientMetadataUrl,
    clientMetadata: {
      client_name: 'Proof of Mandate',
      redirect_uris: [callback.url],
      grant_types: ['authorization_code', 'refresh_token'],
      response_types: ['code'],
      token_endpoint_auth_method: 'none',
    },
    state: () => callback.state,
    clientInformation: () => login.client,
    saveClientInformation: (client) => change({ client }),
    discoveryState: () => login.discovery,
    saveDiscoveryState: (discovery) => change({ discovery }),
    codeVerifier: () => verifier,
    saveCodeVerifier(value) {
      verifier = value;
    },
    tokens: () => login.tokens,
    saveTokens(tokens) {
      const life = tokens.expires_in && tokens.expires_in * 1000;
      change({ tokens, renewAt: life ? Date.now() + Math.max(life / 2, life - 60_000) : undefined });
      saved.write(login);
    },
    redirectToAuthorization: show,
  };
}

/** Renews the access token without the person. False when the authorization server will not. */
export async function refresh(saved: SavedLogin, signal: AbortSignal): Promise<boolean> {
  const provider = providerFor(saved, saved.read(), { url: 'http://127.0.0.1/callback', state: '' }, () => {});
  const fetchFn = (url: string | URL, init?: RequestInit): Promise<Response> => fetch(url, { ...init, signal });
  return (await auth(provider, { serverUrl: saved.url, fetchFn }).catch(() => undefined)) === 'AUTHORIZED';
}

/** Has the person log in. `challenge` is the server's `WWW-Authenticate` header, and `show` gets the page to open. */
export async function logIn(
  saved: SavedLogin,
  challenge: string,
  show: (page: URL) => void,
  own?: Login,
): Promise<void> {
  refuseUnencrypted(saved.url);
  const before = own ?? saved.read();
  const { callbackPort, ownClient } = before;
  const clientMetadataUrl = before.clientMetadataUrl ?? (process.env.MANDATE_OAUTH_CLIENT_METADATA || undefined);
  const callback = await listenForCallback(callbackPort ?? 0);
  try {
    // A client that we registered is bound to the port of that day, so it is registered anew.
    const start = { callbackPort, ownClient, clientMetadataUrl, client: ownClient ? before.client : undefined };
    const provider = providerFor(saved, start, callback, (page) => {
      refuseUnencrypted(page);
      show(page);
    });
    const asked = extractWWWAuthenticateParams(new Response(null, { headers: { 'www-authenticate': challenge } }));
    const scope = asked.scope && computeScopeUnion(before.tokens?.scope, asked.scope);
    const options = { serverUrl: saved.url, resourceMetadataUrl: asked.resourceMetadataUrl, scope };
    await auth(provider, options);
    const answer = await callback.answer();
    const authorizationCode = answer.get('code');
    if (!authorizationCode) throw new Error(`The login was refused: ${quoted(answer.get('error') ?? 'no code')}.`);
    await auth(provider, { ...options, authorizationCode, iss: answer.get('iss') ?? undefined });
  } finally {
    callback.close();
  }
}
