// OpenID Connect's code flow. Nothing is kept between its two steps but one secret, which the browser holds.
import * as oidc from 'openid-client';
import { Failure, InputError, messageOf, quoted, visible } from '../../core/operation/index.js';
import { personPrefix, sha256Hex } from '../../core/pure.js';
import type { Employee } from './membership.js';

export interface Provider {
  readonly issuer: string;
  readonly client: string;
  readonly secret?: string;
}

/** Asked anew at each step, so that a provider that is down matters only then. */
function discover({ issuer, client, secret }: Provider): Promise<oidc.Configuration> {
  const execute = [
    oidc.enableNonRepudiationChecks,
    ...(issuer.startsWith('http:') ? [oidc.allowInsecureRequests] : []),
  ];
  const authentication = secret ? oidc.ClientSecretBasic(secret) : oidc.None();
  return oidc.discovery(new URL(issuer), client, undefined, authentication, { execute, timeout: 8 });
}

function explain({ issuer }: Provider): (error: unknown) => never {
  return (error) => {
    const said = (error as { error?: unknown }).error;
    const cause = typeof said === 'string' ? `it answered ${quoted(said)}` : visible(messageOf(error));
    throw new Failure('unauthorized', `Signing in at ${issuer} failed: ${cause}. Try again.`);
  };
}

/** These travel in addresses. Whoever has only seen those cannot finish the sign-in. */
const derivedFrom = (secret: string): { state: string; nonce: string } => ({
  state: sha256Hex(`state\n${secret}`),
  nonce: sha256Hex(`nonce\n${secret}`),
});

export async function beginSignIn(provider: Provider, origin: string): Promise<{ url: string; secret: string }> {
  const configuration = await discover(provider).catch(explain(provider));
  const secret = oidc.randomPKCECodeVerifier();
  // No standard names a scope for groups, and some providers refuse one that they do not know.
  const offered = configuration.serverMetadata().scopes_supported ?? [];
  const url = oidc.buildAuthorizationUrl(configuration, {
    redirect_uri: `${origin}/`,
    scope: ['openid', ...['email', 'groups'].filter((scope) => offered.includes(scope))].join(' '),
    code_challenge: await oidc.calculatePKCECodeChallenge(secret),
    code_challenge_method: 'S256',
    ...derivedFrom(secret),
  });
  return { url: url.href, secret };
}

async function claimsAt(provider: Provider, returned: URL, secret: string): Promise<oidc.IDToken> {
  const configuration = await discover(provider);
  const { state, nonce } = derivedFrom(secret);
  const checks = { pkceCodeVerifier: secret, expectedState: state, expectedNonce: nonce };
  const tokens = await oidc.authorizationCodeGrant(configuration, returned, checks);
  // With a nonce expected, the library has refused an answer that lacks an ID token.
  const claims = tokens.claims() as oidc.IDToken;
  if (claims.groups !== undefined || !configuration.serverMetadata().userinfo_endpoint) return claims;
  return { ...claims, ...(await oidc.fetchUserInfo(configuration, tokens.access_token, claims.sub)) };
}

/** `returned` is the address that the provider sent the browser back to. */
export async function finishSignIn(provider: Provider, returned: URL, secret: string, at: number): Promise<Employee> {
  const { sub, email, email_verified, groups } = await claimsAt(provider, returned, secret).catch(explain(provider));
  // People can often type any address into their own profile.
  const name = email_verified === true && typeof email === 'string' ? email : sub;
  if (!/^[!-~]{1,255}$/.test(name))
    throw new InputError(`The provider calls you ${quoted(name)}. A name here is ASCII, without spaces.`);
  return {
    member: personPrefix + name.toLowerCase(),
    issuer: provider.issuer,
    account: sha256Hex(`${provider.issuer}\n${sub}`).slice(0, 32),
    groups: [...new Set([groups].flat().filter((group) => typeof group === 'string'))],
    at,
  };
}
