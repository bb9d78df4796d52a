import { type JsonObject, messageOf } from '../../core/operation/index.js';
import { probeTool } from '../../core/pure.js';
import { planToolName } from '../../defences/provenance/plan.js';
import { resumeTool } from '../../doors/mcp/calls/resume.js';
import { McpClient } from '../../doors/mcp/client.js';
import type { OpenUpstream } from '../../doors/mcp/upstream/upstream.js';
import { readFrames, writeLine } from '../../doors/mcp/wire/lines.js';
import { type Launch, type Started, start } from './launch.js';

export interface ServerAnswer {
  /** The server's tools that an agent is shown. */
  readonly tools: readonly string[];
  readonly capabilities: JsonObject;
}

export class LoginNeeded extends Error {
  override readonly name = 'LoginNeeded';
}

function upstreamOf({ child, ended, stop }: Started): OpenUpstream {
  return (events) => {
    void readFrames(child.stdout, ({ items }) => void items.map((item) => events.message(item)));
    void ended.then(() => events.ended('It does not start.'));
    return { send: async (message) => writeLine(child.stdin, message), close: stop };
  };
}

/** Opens the server through its entry, lists its tools, and calls one that no mandate allows. */
export async function probeServer(launch: Launch, nonce: string, patience: number): Promise<ServerAnswer> {
  const started = start(launch);
  const login = new AbortController();
  started.child.stderr.on('data', () => /Log in to \S+ at /.test(started.lastWords()) && login.abort());
  const late = AbortSignal.timeout(patience);
  const client = new McpClient(upstreamOf(started), AbortSignal.any([late, login.signal]));
  try {
    const capabilities = await client.greet();
    const names = capabilities.tools ? (await client.tools()).map(({ name }) => name) : [];
    await client.ask('tools/call', { name: probeTool, arguments: { nonce } });
    return { capabilities, tools: names.filter((name) => name !== resumeTool.name && name !== planToolName) };
  } catch (error) {
    if (login.signal.aborted) throw new LoginNeeded();
    const cause = late.aborted ? `No answer within ${patience / 1000} s.` : messageOf(error);
    throw new Error(`${cause} ${started.lastWords()}`.trim());
  } finally {
    await client.close();
  }
}
