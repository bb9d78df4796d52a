import { existsSync } from 'node:fs';
import { Failure, messageOf } from '../../../core/operation/index.js';
import { serverUrl } from '../target.js';
import { Endpoint, headerOf } from '../upstream/endpoint.js';
import { loadOAuth } from './credentials.js';
import { type Login, SavedLogin } from './saved.js';

export interface OwnClient {
  readonly clientId?: string;
  readonly clientMetadata?: string;
  readonly callbackPort: number;
}

/** A server says where to log in only when it turns a request away. */
async function challengeOf(url: URL): Promise<string> {
  const endpoint = new Endpoint({ url }, () => {});
  try {
    const reply = await endpoint.exchange({
      method: 'POST',
      headers: { accept: 'application/json, text/event-stream', 'content-type': 'application/json' },
      body: JSON.stringify({ jsonrpc: '2.0', id: 0, method: 'ping' }),
      signal: AbortSignal.timeout(30_000),
      repeatable: true,
    });
    await reply.body.dump();
    return headerOf(reply, 'www-authenticate');
  } finally {
    await endpoint.close();
  }
}

/** Logs in ahead of time, so that a gateway finds the token when it starts. */
export async function logInTo(
  homePath: string,
  address: string,
  own: OwnClient,
  show: (page: URL) => void,
): Promise<void> {
  const saved = new SavedLogin(homePath, serverUrl(address));
  const { clientId, clientMetadata, callbackPort } = own;
  const client = clientId ? { client_id: clientId, client_secret: process.env.MANDATE_OAUTH_CLIENT_SECRET } : undefined;
  // Waiting for the browser does not by itself keep a process running.
  const waiting = setInterval(() => {}, 60_000);
  try {
    await (await loadOAuth()).logIn(saved, await challengeOf(saved.url), show, {
      client,
      clientMetadataUrl: clientMetadata,
      callbackPort,
      ownClient: Boolean(client),
    });
  } catch (error) {
    const advice = client
      ? ''
      : ' If the server does not register clients by itself, pass --client-metadata, or register one and pass --client-id.';
    throw new Failure('key_unavailable', `The login failed. ${messageOf(error)}${advice}`);
  } finally {
    clearInterval(waiting);
  }
}

interface Revocable {
  readonly revocation_endpoint?: string;
}

/** Ends a login at its authorization server, if that offers a way (RFC 7009). Its access tokens go with the refresh token. */
async function revoke({ tokens, client, discovery }: Login, signal: AbortSignal): Promise<boolean> {
  if (!tokens) return true;
  const metadata: (Revocable & { issuer: string }) | undefined = discovery?.authorizationServerMetadata;
  if (!metadata || !client) return false;
  const { refuseUnencrypted } = await loadOAuth();
  const ask = (address: string, init?: RequestInit): Promise<Response> => {
    refuseUnencrypted(new URL(address));
    return fetch(address, { ...init, signal, redirect: 'error' });
  };
  // The SDK leaves this endpoint out of what it keeps of an OpenID provider's metadata.
  const openId = `${metadata.issuer.replace(/\/$/, '')}/.well-known/openid-configuration`;
  const endpoint =
    metadata.revocation_endpoint ?? ((await (await ask(openId)).json()) as Revocable).revocation_endpoint;
  if (!endpoint) return false;
  const { client_id, client_secret } = client;
  const body = new URLSearchParams({ token: tokens.refresh_token ?? tokens.access_token, client_id });
  const basic = client_secret && btoa([client_id, client_secret].map(encodeURIComponent).join(':'));
  const headers: Record<string, string> = basic ? { authorization: `Basic ${basic}` } : {};
  return (await ask(endpoint, { method: 'POST', headers, body })).ok;
}

/** Deletes the login. Resolves to false when its tokens may still be good at the server. */
export async function logOutOf(homePath: string, address: string): Promise<boolean> {
  const saved = new SavedLogin(homePath, serverUrl(address));
  if (!existsSync(saved.file)) return true;
  return saved.alone(async (signal) => {
    try {
      return await revoke(saved.read(), signal);
    } catch {
      return false;
    } finally {
      saved.forget();
    }
  });
}
