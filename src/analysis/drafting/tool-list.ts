import { InputError, messageOf } from '../../core/operation/index.js';
import type { Definition } from '../../doors/mcp/catalog.js';
import { McpClient } from '../../doors/mcp/client.js';
import type { OpenUpstream } from '../../doors/mcp/upstream/upstream.js';

/** `npx` may have to download the server first. */
const patience = 120_000;

/** Starts the server, asks for its tools and ends it. No tool is called. */
export async function listServerTools(upstream: OpenUpstream): Promise<Definition[]> {
  const signal = AbortSignal.timeout(patience);
  const client = new McpClient(upstream, signal);
  try {
    await client.greet();
    return await client.tools();
  } catch (error) {
    const cause = signal.aborted ? `It did not answer within ${patience / 1000} seconds.` : messageOf(error);
    throw new InputError(`The server did not list its tools. ${cause}`);
  } finally {
    await client.close();
  }
}
