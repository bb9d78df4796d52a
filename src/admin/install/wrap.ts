// Puts the gateway into one server's entry, and takes it out again.
import { existsSync, statSync } from 'node:fs';
import { delimiter, dirname, isAbsolute, join } from 'node:path';
import { isJsonList, type JsonObject } from '../../core/operation/index.js';
import { isGuardsOwn } from '../../doors/mcp/credentials.js';
import { SavedLogin } from '../../doors/mcp/oauth/saved.js';
import type { ClientName, Place } from '../clients.js';
import type { Launcher } from '../launcher.js';
import { commandOf, type GatewayCommand, gatewayIn, type Server, shownAddress, urlOf } from '../servers.js';
import { listIn, objectIn, withFilled, without } from '../settings/values.js';

const urlVariable = 'MANDATE_SERVER_URL';
const movedVariable = /^MANDATE_(HEADER_\d+|SERVER_URL)$/;

const ownLoginKeys = ['oauth', 'auth', 'scopes', 'oauth_resource'];
/** Some clients refuse an entry that has both a command and one of these. */
const remoteKeys = [
  ...['url', 'httpUrl', 'headers', 'http_headers', 'env_http_headers', 'bearer_token_env_var'],
  ...ownLoginKeys,
];

/** Codex gives a server only a few variables unless it is told. The gateway needs these for a network and a login. */
const networkVariables = ['HTTPS_PROXY', 'NO_PROXY', 'NODE_EXTRA_CA_CERTS', 'BROWSER', 'DISPLAY', 'WAYLAND_DISPLAY'];

/** Cursor splits a command at its blanks, and the gateway does not. A path may have blanks of its own. */
function holdsArguments(command: string): boolean {
  const [first = '', ...rest] = command.trim().split(/\s+/);
  return rest.length > 0 && (!/[\\/]/.test(first) || (existsSync(first) && statSync(first).isFile()));
}

/** Why the gateway cannot stand before this server without breaking it. */
export function obstacleTo(entry: JsonObject, { home }: Launcher): string | undefined {
  if (entry.args !== undefined && !isJsonList(entry.args)) return 'its args are not a list';
  const [program] = commandOf(entry);
  if (program !== undefined)
    return holdsArguments(program) ? 'its command holds arguments. Move them to args, and install again' : undefined;
  const url = urlOf(entry);
  if (url === undefined) return 'it has neither a command nor an address';
  const type = String(entry.type ?? (entry.httpUrl ? 'http' : '')).toLowerCase();
  if (type === 'sse' || (type === '' && /\/sse\/?(\?|$)/.test(url)))
    return 'it uses the older SSE transport. Give it the address for Streamable HTTP';
  if (!/^(https?:\/\/|\$)/i.test(url)) return 'the gateway speaks only HTTP to a remote server';
  if (Object.keys(entry).some((key) => /helper|authProvider|^bearer_token$/i.test(key)))
    return 'only the client can make its credentials';
  const hasOwnLogin = ownLoginKeys.some((key) => /client_?id/i.test(Object.keys(objectIn(entry, key)).join()));
  if (hasOwnLogin && !(URL.canParse(url) && existsSync(new SavedLogin(home, new URL(url)).file)))
    return 'it has an OAuth client of its own. Run `mandate login ADDRESS --client-id ID`, then install again';
  return undefined;
}

/** Node's folder, since `npx` and most servers' scripts look for it, and the one in which the program is found now. */
function searchPath(program: string, { node }: Launcher, { env }: Place): string {
  const found = env.PATH?.split(delimiter).find((folder) => isAbsolute(folder) && existsSync(join(folder, program)));
  return [...new Set([dirname(node), ...(found && !/[\\/]/.test(program) ? [found] : [])])].join(delimiter);
}

/** An address that may hold a key leaves the command line for the environment. */
function withPrivateAddress(entry: JsonObject): JsonObject {
  const args = listIn(entry.args);
  const at = args.indexOf('--url');
  const url = gatewayIn(entry)?.url;
  if (url === undefined || at < 0 || shownAddress(url) === url) return entry;
  const env = { ...objectIn(entry, 'env'), [urlVariable]: url };
  return { ...entry, args: args.toSpliced(at, 2, '--url-from', urlVariable), env };
}

/** Header values travel in the environment, so the client still fills them in and no process list shows them. */
function wrapRemote(client: ClientName, entry: JsonObject, start: readonly string[]): JsonObject {
  const written = Object.entries({ ...objectIn(entry, 'headers'), ...objectIn(entry, 'http_headers') });
  const env = Object.fromEntries(written.map(([, value], at) => [`MANDATE_HEADER_${at + 1}`, value]));
  const named = Object.entries(objectIn(entry, 'env_http_headers'));
  const sources = [...written.map(([name], at) => [name, Object.keys(env)[at]]), ...named];
  const token = entry.bearer_token_env_var;
  const [command = '', ...args] = [
    ...[...start, '--url', urlOf(entry) ?? ''],
    ...sources.flatMap(([name, variable]) => ['--header-from', `${name}=${variable}`]),
    ...(token ? ['--header', `Authorization: Bearer \${${token}}`] : []),
  ];
  const forwarded = [...(token ? [token] : []), ...named.map(([, variable]) => variable), ...networkVariables];
  return {
    ...without(entry, remoteKeys),
    ...('type' in entry && { type: 'stdio' }),
    command,
    args,
    ...(written.length > 0 && { env: { ...objectIn(entry, 'env'), ...env } }),
    ...(client === 'codex' && { env_vars: forwarded }),
  };
}

export function wrap(
  client: ClientName,
  server: Server,
  mandate: string,
  launcher: Launcher,
  place: Place,
): JsonObject {
  const { name, entry } = server;
  const start = [launcher.script, 'proxy', mandate, '--server', name, '--home', launcher.home];
  const [program] = commandOf(entry);
  if (program === undefined) return withPrivateAddress(wrapRemote(client, entry, [launcher.node, ...start]));
  // What the entry sets, its author meant for the server.
  const own = [...Object.keys(objectIn(entry, 'env')), ...listIn(entry.env_vars).map(String)].filter(isGuardsOwn);
  const args = [
    ...start,
    ...own.flatMap((variable) => ['--pass', variable]),
    '--path',
    searchPath(program, launcher, place),
    '--',
    program,
    ...listIn(entry.args),
  ];
  return { ...entry, command: launcher.node, args };
}

/** Points an entry that install wrote at this installation and this mandate. Options that a person added stay. */
export function repoint(entry: JsonObject, mandate: string, { node, script, home }: Launcher): JsonObject {
  const args = listIn(entry.args).with(0, script).with(2, mandate);
  const moved = args.with(args.indexOf('--home') + 1, home);
  const at = args.indexOf('--path') + 1;
  if (at === 0) return withPrivateAddress({ ...entry, command: node, args: moved });
  const folders = String(args[at]).split(delimiter);
  const path = folders.map((folder) => (folder === dirname(String(entry.command)) ? dirname(node) : folder));
  return { ...entry, command: node, args: moved.with(at, path.join(delimiter)) };
}

function unwrapRemote(client: ClientName, entry: JsonObject, gateway: GatewayCommand): JsonObject {
  const env = objectIn(entry, 'env');
  const sources = gateway.headersFrom.map((source) => source.split('=') as [string, string]);
  const written = sources.flatMap(([name, variable]) => (variable in env ? [[name, env[variable]]] : []));
  const named = sources.filter(([, variable]) => !(variable in env));
  const token = /^Authorization: Bearer \$\{(\w+)\}$/m.exec(gateway.headers.join('\n'))?.[1];
  const remote = {
    ...without(entry, ['command', 'args', 'env_vars']),
    ...('type' in entry && { type: 'http' }),
    [client === 'gemini' && !('type' in entry) ? 'httpUrl' : 'url']: gateway.url ?? '',
    ...(token && { bearer_token_env_var: token }),
  };
  return withFilled(remote, {
    env: without(
      env,
      Object.keys(env).filter((variable) => movedVariable.test(variable)),
    ),
    [client === 'codex' ? 'http_headers' : 'headers']: Object.fromEntries(written),
    env_http_headers: Object.fromEntries(named),
  });
}

/** Works from the entry alone, so it keeps what a person has changed since, and needs nothing from the home. */
export function unwrap(client: ClientName, entry: JsonObject, gateway: GatewayCommand): JsonObject {
  if (gateway.url !== undefined) return unwrapRemote(client, entry, gateway);
  const [command = '', ...args] = listIn(entry.args).slice(-gateway.command.length);
  return withFilled({ ...entry, command }, { args });
}
