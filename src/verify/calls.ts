// A call in a few words, for a sentence or a list. Nobody approves on these alone.
import { isJsonObject, isRequest, type Json, type JsonObject, quoted, stringifyJson } from '../core/operation/index.js';
import type { ReceiptBody } from '../core/pure.js';

const longestArguments = 100;
const mostNamed = 3;

const textsOf = (value: Json | undefined): string[] => [value ?? []].flat().filter((one) => typeof one === 'string');

function listed(items: readonly string[]): string {
  const more = items.length > mostNamed ? ` and ${items.length - mostNamed} more` : '';
  return items.slice(0, mostNamed).join(', ') + more;
}

const named = (value: Json | undefined): string => listed(textsOf(value).map((text) => quoted(text, longestArguments)));

function briefly(args: Json | undefined): string {
  const text = args ? stringifyJson(args) : '{}';
  return text === '{}' ? '' : ` ${text.length > longestArguments ? `${text.slice(0, longestArguments)}…` : text}`;
}

function ofHost(tool: string, args: JsonObject): string | undefined {
  const doing = (verb: string, what: string): string | undefined => (what ? `${verb} ${what}` : undefined);
  const file = named(args.file_path);
  switch (tool) {
    case 'Bash':
      return doing(
        'running',
        args.command === undefined ? '' : quoted(textsOf(args.command).join(' '), 2 * longestArguments),
      );
    case 'Read':
      return doing('reading', file);
    case 'Write':
      return doing('writing', file);
    case 'Edit':
      return doing('editing', file);
    case 'Delete':
      return doing('deleting', file);
    case 'Grep':
    case 'Glob':
      return doing(`searching ${named(args.path) || 'files'} for`, named(args.pattern));
    default:
      return undefined;
  }
}

function ofService(tool: string, args: JsonObject, server: string): string | undefined {
  const repository = named(args.repository);
  if (isRequest(tool)) return `sending ${server} the request ${tool}${briefly(args)}`;
  if (tool === 'git fetch' && repository) return `fetching ${repository} from ${server}`;
  if (tool === 'sql' && typeof args.text === 'string')
    return `running the SQL ${quoted(args.text, 2 * longestArguments)} on ${server}`;
  if (tool !== 'git push' || !repository) return undefined;
  const changes = textsOf(args.change);
  const refs = textsOf(args.ref).map((ref, at) => `${quoted(ref, longestArguments)} (${changes[at]})`);
  return `pushing ${listed(refs)} to ${repository} on ${server}`;
}

/** Completes "Allowed …". Undefined for a tool that has no words of its own. */
export function deedIn(tool: string, args: JsonObject, server?: string): string | undefined {
  if (tool === 'WebFetch' && named(args.url)) return `fetching ${named(args.url)}`;
  return server === undefined ? ofHost(tool, args) : ofService(tool, args, server);
}

export function callOf({ tool: inPublic, server }: ReceiptBody, detail?: JsonObject): string {
  // Only the values have the whole path of a request.
  const { tool = inPublic, args } = isJsonObject(detail?.operation) ? detail.operation : {};
  if (!tool) return 'a malformed call';
  const at = server ? String(server) : undefined;
  const deed = isJsonObject(args) ? deedIn(String(tool), args, at) : undefined;
  return deed ?? `${at ? `${at}/` : ''}${tool}${briefly(args)}`;
}
