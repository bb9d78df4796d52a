import { validateHeaderName, validateHeaderValue } from 'node:http';
import { basename, delimiter } from 'node:path';
import { InputError, quoted } from '../../core/operation/index.js';
import { sha256Hex } from '../../core/pure.js';
import { credentialsIn, credentialsInAddress, credentialsInCommand, isGuardsOwn } from './credentials.js';
import { processUpstream } from './upstream/process.js';
import type { OpenUpstream } from './upstream/upstream.js';

/** Which server to guard, as the person named it. */
export interface TargetOptions {
  readonly command: readonly string[];
  readonly url?: string;
  readonly header?: readonly string[];
  /** Each is `Name=VARIABLE`. */
  readonly headerFrom?: readonly string[];
  readonly sandbox?: boolean;
  /** The guard's own variables that the server gets all the same. */
  readonly pass?: readonly string[];
  /** Folders to add to the server's `PATH`. A client that is started from a desktop has few on its own. */
  readonly path?: string;
}

export function serverUrl(text: string): URL {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (!url || !/^https?:$/.test(url.protocol)) throw new InputError('The address must start with https:// or http://.');
  if (url.username || url.password) throw new InputError('Give credentials in --header, not in the address.');
  return url;
}

/** `Name: value`, in which `${VARIABLE}` is read from the environment so that no secret shows in a process list. */
function parseHeader(text: string, secrets: Set<string>): [string, string] {
  const [, name = '', written = ''] = /^\s*([^:]*?)\s*:(.*)$/s.exec(text) ?? [];
  const value = written.trim().replace(/\$\{(\w+)\}/g, (_, variable: string) => {
    const secret = process.env[variable]?.trim();
    if (!secret) throw new InputError(`The --header ${quoted(name)} needs ${variable}, which is not set.`);
    secrets.add(secret);
    return secret;
  });
  try {
    validateHeaderName(name);
    validateHeaderValue(name, value);
  } catch {
    throw new InputError("Write each --header on one line, as 'Name: value'.");
  }
  return [name.toLowerCase(), value];
}

function headerFromVariable(text: string): string {
  const [, name, variable] = /^([^=]+)=(\w+)$/.exec(text) ?? [];
  if (!name || !variable) throw new InputError('Write each --header-from as Name=VARIABLE.');
  const value = process.env[variable];
  if (value === undefined) throw new InputError(`The header ${quoted(name)} needs ${variable}, which is not set.`);
  return `${name}: ${value}`;
}

interface Place {
  readonly homePath: string;
  readonly mandate: string;
  /** Receives the credentials that the gateway holds for the server. */
  readonly secrets: Set<string>;
}

async function remoteTarget(
  address: string,
  { header = [], headerFrom = [] }: TargetOptions,
  { homePath, secrets }: Place,
): Promise<OpenUpstream> {
  const url = serverUrl(address);
  const written = [...header, ...headerFrom.map(headerFromVariable)];
  const headers = Object.fromEntries(written.map((text) => parseHeader(text, secrets)));
  for (const secret of [...credentialsInAddress(url), ...credentialsIn(Object.entries(headers))]) secrets.add(secret);
  const [{ httpUpstream }, { OAuthCredentials }, { SavedLogin }] = await Promise.all([
    import('./upstream/http.js'),
    import('./oauth/credentials.js'),
    import('./oauth/saved.js'),
  ]);
  const hold = (secret: string): void => void secrets.add(secret);
  const credentials =
    'authorization' in headers ? undefined : new OAuthCredentials(new SavedLogin(homePath, url), hold);
  return httpUpstream({ url, headers, credentials });
}

function localTarget({ command, sandbox, path, pass = [] }: TargetOptions, { mandate, secrets }: Place): OpenUpstream {
  for (const secret of [...credentialsIn(Object.entries(process.env)), ...credentialsInCommand(command)])
    secrets.add(secret);
  const sandboxed = sandbox ? [process.execPath, process.argv[1] as string, 'run', mandate, '--'] : [];
  const searched = path && { PATH: [process.env.PATH, path].filter(Boolean).join(delimiter) };
  // The sandbox's launcher needs the store, and passes on only what the mandate names.
  const passed = sandbox ? [...pass, 'MANDATE_DATABASE_URL'] : pass;
  const inherited = Object.entries(process.env).filter(([name]) => !isGuardsOwn(name) || passed.includes(name));
  const env = { ...Object.fromEntries(inherited), ...searched };
  return processUpstream([...sandboxed, ...command], env);
}

/** For an approver to read. The full command or address may hold a credential, so only its hash is there. */
export function identityOf({ command, url }: TargetOptions): string {
  const where = url === undefined ? basename(command[0] ?? '') : serverUrl(url).origin;
  return `${where} #${sha256Hex(JSON.stringify(url ?? command)).slice(0, 16)}`;
}

export async function openTarget(options: TargetOptions, place: Place): Promise<OpenUpstream> {
  const { command, url, header, headerFrom, sandbox } = options;
  if (url !== undefined && command.length > 0)
    throw new InputError('Give either --url or a command after --, not both.');
  if (url === undefined && command.length === 0)
    throw new InputError("Give the server's command after --, or its address in --url.");
  if (url === undefined && (header?.length || headerFrom?.length))
    throw new InputError('--header is for a server at --url.');
  if (url !== undefined && sandbox) throw new InputError('--sandbox is for a server that the gateway starts.');
  return url === undefined ? localTarget(options, place) : remoteTarget(url, options, place);
}
