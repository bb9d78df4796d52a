// An agent's MCP servers. One runs outside, behind the gateway and with its secrets, unless it comes from the project.
import { spawn } from 'node:child_process';
import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { type Duplex, pipeline } from 'node:stream';
import { isDeepStrictEqual } from 'node:util';
import { type JsonObject, quoted } from '../../core/operation/index.js';
import { sha256Hex } from '../../core/pure.js';
import type { Place } from '../clients.js';
import { readRecord } from '../install/records.js';
import { obstacleTo, unwrap, wrap } from '../install/wrap.js';
import type { Launcher } from '../launcher.js';
import { readyFor } from '../ready.js';
import { commandOf, gatewayIn, isDisabled, type Server, serversIn, shownAddress, targetOf, urlOf } from '../servers.js';
import { listIn, objectIn } from '../settings/values.js';
import type { Settings } from '../survey.js';
import { expand } from '../variables.js';
import { picked } from './agents/agent.js';
import { findProgram, leadsInto } from './project.js';
import { withoutSecrets } from './settings.js';

export interface Outside {
  readonly mandate: string;
  /** The gateway's words after Node. */
  readonly words: readonly string[];
  readonly env: Readonly<Record<string, string>>;
}

export interface Placed extends Server {
  readonly file: string;
  /** Its entry inside. */
  readonly inside: JsonObject;
  readonly outside?: Outside;
}

export interface Placing {
  readonly place: Place;
  readonly launcher: Launcher;
  readonly mandate: string;
  readonly writable: readonly string[];
  readonly port: number;
  /** Whether the person takes an offer. `terms` is what the answer is bound to. */
  accepts(name: string, question: string, terms: string): Promise<boolean>;
}

/** What the agent's own program obeys in an entry. The rest says how the server is reached. */
const ofClient =
  /^(enabled|disabled|required|trust|description|timeout|\w+_timeout_\w+|(enabled|disabled)_tools|(in|ex)cludeTools|tools|default_tools_approval_mode)$/;

/** Joins its standard streams to the guard, which starts the gateway. */
const thinClient = `const [port, path] = process.argv.slice(1);
const socket = require('net').connect(+port, '127.0.0.1').on('close', () => process.exit());
socket.write('GET ' + path + ' HTTP/1.1\\r\\nhost: guard\\r\\nconnection: upgrade\\r\\nupgrade: mcp\\r\\n\\r\\n');
socket.once('data', () => process.stdin.pipe(socket).pipe(process.stdout));`;

/** The filesystem server's arguments are folders to serve, and nothing in them is run. */
function wordsRun(entry: JsonObject, place: Place): string[] {
  const words = targetOf(entry).map((word) => expand(word, place, true).replace(/^~(?=\/)/, place.user));
  const last = words.findIndex((_, at) => readyFor(words.slice(0, at + 1), place)?.template === 'filesystem');
  return last < 0 ? words : words.slice(0, last + 1);
}

function comesFromProject(entry: JsonObject, { place, writable }: Placing): boolean {
  if (commandOf(entry).length === 0) return false;
  const words = wordsRun(entry, place);
  const [program = ''] = words;
  const found = /^https?:/.test(program) ? program : findProgram(program, place.project, place.env.PATH);
  const ofGateway = gatewayIn(entry) ? commandOf(entry).slice(2, -targetOf(entry).length) : [];
  const others = [...Object.values(objectIn(entry, 'env')), entry.cwd ?? ''];
  const pieces = [...ofGateway.filter((word) => word.includes('/')), ...words.slice(1)].flatMap((word) =>
    word.split(/[\s=]+/),
  );
  const local = pieces.map((word) => resolve(place.project, word)).filter((path, at) => pieces[at] && existsSync(path));
  const named = [...ofGateway, ...words, ...local, ...others.map((value) => expand(String(value), place, true))];
  // One that only the project's own PATH has is not found here.
  return (
    (found === undefined && !gatewayIn(entry)) || [found ?? '', ...named].some((word) => leadsInto(word, writable))
  );
}

/** The gateway is always this installation's, whatever program the entry names for it. */
function outsideFor(server: Server, { client }: Settings, { launcher, mandate, place }: Placing): Outside {
  const entry = gatewayIn(server.entry) ? server.entry : wrap(client, server, mandate, launcher, place);
  const words = commandOf(entry);
  const fill = (word: string): string => expand(word, place, client === 'gemini');
  const filled = words.slice(words.indexOf('proxy')).map(fill);
  // The server does not start in the project, so a folder that it is to serve is spelled out.
  const isFolderToServe = (word: string, at: number): boolean =>
    filled.slice(0, at - 1).includes('--') && word !== '' && existsSync(resolve(place.project, word));
  return {
    mandate: gatewayIn(entry)?.mandate ?? mandate,
    words: [
      launcher.script,
      ...filled.map((word, at) => (isFolderToServe(word, at) ? resolve(place.project, word) : word)),
    ],
    env: Object.fromEntries(Object.entries(objectIn(entry, 'env')).map(([name, value]) => [name, fill(String(value))])),
  };
}

/** A project's file may have come with a clone, so its server gets out only by a person's word, or by `mandate install`. */
async function isVouchedFor({ key, entry }: Server, { scope, file }: Settings, placing: Placing): Promise<boolean> {
  const installed = readRecord(placing.launcher.home, file)?.entries ?? [];
  if (scope === 'user' || installed.some(({ after }) => isDeepStrictEqual(after, entry))) return true;
  const needsOutside = urlOf(entry) !== undefined || JSON.stringify(entry).includes('${');
  if (!needsOutside && isDeepStrictEqual(withoutSecrets(entry), entry)) return false;
  const what = urlOf(entry) ? shownAddress(urlOf(entry) ?? '') : withoutSecrets(commandOf(entry)).join(' ');
  const variables = [...Object.keys(objectIn(entry, 'env')), ...(JSON.stringify(entry).match(/\$\{?\w+\}?/g) ?? [])];
  const given = variables.length > 0 ? `, with ${quoted(variables.join(' '), 4096)}` : '';
  const question = `the project's MCP server ${quoted(what, 4096)}${given}, run outside the sandbox`;
  return placing.accepts(key, question, sha256Hex(JSON.stringify(entry)));
}

/** A later file's server takes the place of an earlier one's of the same key. */
export async function placeServers(files: readonly Settings[], placing: Placing): Promise<Placed[]> {
  const { launcher, place, port } = placing;
  const placed: Placed[] = [];
  const turnedOff = files.flatMap(({ value }) =>
    [value, objectIn(value, 'projects', place.project)].flatMap((own) => [
      ...listIn(own.disabledMcpjsonServers),
      ...listIn(own.disabledMcpServers),
    ]),
  );
  for (const settings of files) {
    for (const server of serversIn(settings, settings.value, place.project)) {
      const { entry, key } = server;
      if (turnedOff.includes(key)) continue;
      const gateway = gatewayIn(entry);
      const staysInside =
        isDisabled(entry) ||
        (!gateway && obstacleTo(entry, launcher) !== undefined) ||
        comesFromProject(entry, placing) ||
        !(await isVouchedFor(server, settings, placing));
      const inside = staysInside
        ? withoutSecrets(gateway ? unwrap(settings.client, entry, gateway) : entry)
        : {
            ...picked(entry, ofClient),
            command: launcher.node,
            args: ['-e', thinClient, `${port}`, `/mcp/${placed.length}`],
          };
      const outside = staysInside ? undefined : outsideFor(server, settings, placing);
      placed.push({ ...server, file: settings.file, inside, outside });
    }
  }
  return placed;
}

/** The gateway ends with its input. What it prints besides may hold a secret, and goes nowhere. */
export function joinGateway({ words, env }: Outside, socket: Duplex, folder: string, session: string): void {
  const gateway = spawn(process.execPath, words, {
    cwd: folder,
    env: { ...process.env, ...env, MANDATE_SESSION: session },
    stdio: ['pipe', 'pipe', 'ignore'],
    // Ctrl-C in the terminal is the agent's.
    detached: true,
  });
  gateway.on('error', () => socket.destroy());
  socket.on('close', () => gateway.stdin.end());
  socket.write('HTTP/1.1 101 Switching Protocols\r\nconnection: upgrade\r\nupgrade: mcp\r\n\r\n');
  pipeline(socket, gateway.stdin, () => undefined);
  pipeline(gateway.stdout, socket, () => socket.destroy());
}
