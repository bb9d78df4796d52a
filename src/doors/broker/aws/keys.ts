// The user's keys and region, and the signature that the keys make.
import { join } from 'node:path';
import aws4 from 'aws4';
import { z } from 'zod';
import { InputError } from '../../../core/operation/index.js';
import { homeIn, settingIn, textOf } from '../find-registries.js';
import { bodyOf } from '../http/body.js';
import type { Outgoing } from '../http/dialect.js';
import type { Endpoint } from './endpoint.js';

const printed = z.object({
  AccessKeyId: z.string().regex(/^[\w+=.@-]+$/),
  SecretAccessKey: z.string().min(1),
  SessionToken: z.string().nullish(),
  Expiration: z.string().nullish(),
});

export type Keys = z.infer<typeof printed>;

/** The credential is what `aws configure export-credentials` prints, or a secret key whose id is in the environment. */
export function keysIn(credential: string, variable: string, env = process.env): Keys {
  const [AccessKeyId, SessionToken] = [env.AWS_ACCESS_KEY_ID?.trim(), env.AWS_SESSION_TOKEN?.trim()];
  try {
    const beside = { AccessKeyId, SecretAccessKey: credential, SessionToken };
    return printed.parse(credential.startsWith('{') ? JSON.parse(credential) : beside);
  } catch {
    const store = `mandate secret set ${variable} -- aws configure export-credentials`;
    throw new InputError(`${variable} needs its key's id. Set AWS_ACCESS_KEY_ID too, or run \`${store}\`.`);
  }
}

export const profileIn = (env: NodeJS.ProcessEnv): string => env.AWS_PROFILE || 'default';

/** The lines of the profile in use, in the user's `config` or `credentials`. */
export function profileLines(file: 'config' | 'credentials', env: NodeJS.ProcessEnv): string {
  const named = file === 'config' ? env.AWS_CONFIG_FILE : env.AWS_SHARED_CREDENTIALS_FILE;
  const sections = textOf(named || join(homeIn(env), '.aws', file)).split(/^[ \t]*(?=\[)/m);
  return sections.find((one) => /^\[\s*(?:profile\s+)?([^\]]*?)\s*\]/.exec(one)?.[1] === profileIn(env)) ?? '';
}

export const regionIn = (env: NodeJS.ProcessEnv): string =>
  env.AWS_REGION ||
  env.AWS_DEFAULT_REGION ||
  settingIn(profileLines('config', env), (key) => key.toLowerCase() === 'region') ||
  'us-east-1';

/** `upstream` is where it really goes, since a signature covers the host and the whole path. */
export function signed(outgoing: Outgoing, { service, region }: Endpoint, keys: Keys, upstream?: string): Outgoing {
  const { method, target } = outgoing;
  const { host, pathname } = new URL(upstream ?? `https://${outgoing.host}`);
  const given = { 'x-amz-content-sha256': bodyOf('').sha256, ...outgoing.headers };
  const { headers } = aws4.sign(
    { service, region, method, host, path: pathname.replace(/\/$/, '') + target, headers: given },
    {
      accessKeyId: keys.AccessKeyId,
      secretAccessKey: keys.SecretAccessKey,
      sessionToken: keys.SessionToken || undefined,
    },
  );
  return { ...outgoing, headers: headers as Record<string, string> };
}
