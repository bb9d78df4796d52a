// The services of a launch: the agent's model, the registries, documentation, and what the person takes of the rest.
import { isDeepStrictEqual } from 'node:util';
import type { Chain } from '../../core/index.js';
import { InputError, type JsonObject, quoted } from '../../core/operation/index.js';
import { sha256Hex } from '../../core/pure.js';
import { type Credential, cleanCredential, placeholderFor } from '../../doors/broker/credential.js';
import { documentationHosts, findReadyServices } from '../../doors/broker/find-ready.js';
import { keepSecret, readSecret } from '../../doors/broker/secrets.js';
import type { Access } from './agents/agent.js';
import { loginCredential, readJson } from './login.js';
import type { Services } from './mandate.js';
import type { Offers } from './offers.js';
import { findProgram, leadsInto } from './project.js';

export interface Chosen extends Access {
  /** Undefined when the broker finds it by itself. */
  readonly credential?: Credential;
}

/** The first way for which this machine has a credential. */
export function chooseAccess(accesses: readonly Access[], home: string, tell: (message: string) => void) {
  return accesses.flatMap((access): Chosen[] => {
    const { variable, key, login } = access;
    const given = process.env[variable]?.trim();
    if ((given && given !== placeholderFor(variable)) || readSecret(home, variable)) return [access];
    if (key) {
      const value = async (): Promise<string> => cleanCredential(key, `${variable} in the agent's settings`);
      return [{ ...access, credential: { value, refused: () => undefined } }];
    }
    const tokens = login?.tokensIn(readJson(login.file));
    return login && tokens ? [{ ...access, credential: loginCredential(login, tokens, tell) }] : [];
  })[0];
}

export function termsOf({ service, variable, header, upstream }: Access): JsonObject {
  return { ready: service, credential: { variable, ...(header && { header }) }, ...(upstream && { upstream }) };
}

/** What can only be read is taken unasked, since without a registry no work can be done. */
export async function servicesFor(home: string, project: string, access: Access | undefined, offers: Offers) {
  const services: Services = access ? { [access.service]: termsOf(access) } : {};
  for (const { name, terms, summary, secret, pins } of await findReadyServices({ home, project })) {
    if (name in services) continue;
    const isRead = summary.includes(', to read');
    services[name] = undefined;
    // The same variable may name another database tomorrow, which only the summary shows.
    if (!isRead && !(await offers.accepts(name, summary, sha256Hex(JSON.stringify([terms, summary]))))) continue;
    if (secret && !isDeepStrictEqual(readSecret(home, secret.variable), secret.secret))
      await keepSecret(home, secret.variable, async () => secret.secret);
    services[name] = { ...terms, ...(await pins?.()) } as JsonObject;
  }
  return { ...services, docs: { ready: 'read-only', host: documentationHosts } };
}

/** The broker runs such a command outside, and again while the agent is at work. */
export function refuseCommandsWithin([{ services = {} }]: Chain, home: string, writable: readonly string[]): void {
  for (const variable of Object.values(services).flatMap(({ credential }) => credential?.variable ?? [])) {
    const secret = readSecret(home, variable);
    const [program = '', ...words] = secret && 'command' in secret ? secret.command : [];
    const found = findProgram(program, home, process.env.PATH) ?? program;
    const word = [found, ...words].find((one) => leadsInto(one, writable));
    if (word === undefined) continue;
    const cause = `the command that prints ${variable} uses ${quoted(word, 4096)}, which the agent could change`;
    throw new InputError(
      `Nothing was started: ${cause}. Move it out, and run \`mandate secret set ${variable}\` again.`,
    );
  }
}
