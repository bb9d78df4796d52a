// An MCP server's entry in a client's settings, and the gateway's command line within one.
import { parseArgs } from 'node:util';
import type { JsonObject } from '../core/operation/index.js';
import { isWithin } from '../defences/shell/reading/pattern.js';
import { clients, type SettingsFile } from './clients.js';
import { listIn, objectIn } from './settings/values.js';

export interface Server {
  /** Its key in the settings. */
  readonly key: string;
  /** The name that rules know it by. */
  readonly name: string;
  readonly path: readonly string[];
  readonly entry: JsonObject;
}

export interface GatewayCommand {
  readonly mandate: string;
  readonly server?: string;
  readonly home?: string;
  /** The server's own command. */
  readonly command: readonly string[];
  readonly url?: string;
  readonly headers: readonly string[];
  readonly headersFrom: readonly string[];
  /** Whether install wrote it, and not a person. */
  readonly isInstalled: boolean;
}

/** With `project`, the servers that a file keeps for other projects are left out. */
export function serversIn({ client, servers = [] }: SettingsFile, settings: JsonObject, project?: string): Server[] {
  const paths = servers.flatMap((path) => {
    const at = path.indexOf('*');
    if (at < 0) return [path];
    // Claude Code keeps them under the root of the repository, which may be above the project.
    const folders = Object.keys(objectIn(settings, ...path.slice(0, at)));
    return folders.flatMap((folder) =>
      project === undefined || isWithin(project, folder) ? [path.with(at, folder)] : [],
    );
  });
  return paths.flatMap((path) =>
    Object.keys(objectIn(settings, ...path)).map((key) => ({
      key,
      name: clients[client].serverName?.(key) ?? key,
      path: [...path, key],
      entry: objectIn(settings, ...path, key),
    })),
  );
}

export function commandOf({ command, args }: JsonObject): string[] {
  return typeof command === 'string' && command !== '' ? [command, ...listIn(args).map(String)] : [];
}

export function urlOf({ httpUrl, url }: JsonObject): string | undefined {
  return [httpUrl, url].find((value) => typeof value === 'string');
}

/** An address as far as it is like https://mcp.example.com/v1/mcp. The rest, of its path or query, may hold a key. */
export function shownAddress(url: string): string {
  const [plain = ''] = /^https?:\/\/[\w.:[\]-]+(\/(mcp|api|v\d)?)*(?=[/?#]|$)/i.exec(url) ?? [];
  return plain === url ? url : `${plain}…`;
}

export const isDisabled = ({ disabled, enabled }: JsonObject): boolean => disabled === true || enabled === false;

const one = { type: 'string' } as const;
const many = { type: 'string', multiple: true } as const;
const options = {
  server: one,
  home: one,
  path: one,
  url: one,
  'url-from': one,
  pass: many,
  wait: one,
  reader: one,
  header: many,
  'header-from': many,
};

/** Undefined for an entry that does not start the gateway. */
export function gatewayIn(entry: JsonObject): GatewayCommand | undefined {
  const words = commandOf(entry);
  const at = words.indexOf('proxy');
  if (!/(^|[\\/])(proof-of-)?mandate(\.js|\.cmd)?$/.test(words[at - 1] ?? '')) return undefined;
  const parsed = parseArgs({ args: words.slice(at + 1), options, strict: false, allowPositionals: true });
  const [mandate = '', ...command] = parsed.positionals;
  const { server, home, url: written, 'url-from': variable } = parsed.values as Record<string, string | undefined>;
  const url = variable === undefined ? written : String(objectIn(entry, 'env')[variable] ?? `\${${variable}}`);
  const headers = parsed.values.header?.map(String) ?? [];
  const headersFrom = parsed.values['header-from']?.map(String) ?? [];
  return { mandate, server, home, url, command, headers, headersFrom, isInstalled: at === 2 && home !== undefined };
}

/** The command or the address of the real server, whether or not the gateway stands before it. */
export function targetOf(entry: JsonObject): readonly string[] {
  const { command, url } = gatewayIn(entry) ?? { command: commandOf(entry), url: urlOf(entry) };
  return command.length > 0 || url === undefined ? command : [url];
}
