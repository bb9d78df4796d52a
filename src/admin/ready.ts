// Which ready mandate fits a server, by the package or the address that it is started from.
import { resolve } from 'node:path';
import { type Document, parseDocument } from 'yaml';
import { isProject, type Place } from './clients.js';
import { templateText } from './templates.js';
import { expand, unfilledIn } from './variables.js';

export interface Ready {
  readonly template: string;
  /** The folders that the server was given, for the template's `&project`. */
  readonly folders: readonly string[];
}

// The container images of the filesystem and git servers are left out: their paths are not this machine's.
const signs: Readonly<Record<string, RegExp>> = {
  filesystem: /(@modelcontextprotocol\/|(^|\/)mcp-)server-filesystem(?![\w-])/,
  fetch: /(^|\/)mcp[-_]server[-_]fetch(?![\w-])|^mcp\/fetch(?![\w-])/,
  git: /(^|\/)mcp[-_]server[-_]git(?![\w-])/,
  memory: /(@modelcontextprotocol\/|(^|\/)mcp-)server-memory(?![\w-])|^mcp\/memory(?![\w-])/,
  github: /(^|\/)github-mcp-server(?![\w-])|^https:\/\/api\.githubcopilot\.com\/mcp/,
  playwright: /@playwright\/mcp(?![\w-])|(^|\/)playwright-mcp$|^mcr\.microsoft\.com\/playwright\/mcp/,
};

export function readyFor(target: readonly string[], place: Place): Ready | undefined {
  for (const [template, sign] of Object.entries(signs)) {
    const at = target.findLastIndex((word) => sign.test(word));
    if (at < 0) continue;
    const given = target
      .slice(at + 1)
      .map((word) => expand(word.replace(/^--repository=/, ''), place, true).replace(/^~(?=\/|$)/, () => place.user))
      .filter((word) => !word.startsWith('-') && !unfilledIn(word))
      .map((word) => resolve(place.project, word));
    // The filesystem server also serves the project that its client has open.
    const open = given.length === 0 || (template === 'filesystem' && isProject(place)) ? [place.project] : [];
    return { template, folders: [...new Set([...given, ...open])] };
  }
  return undefined;
}

export function readTemplate(name: string): Document {
  return parseDocument(templateText(name));
}
