import { visible } from '../../core/operation/index.js';

/** One line for the person who runs the gateway. MCP clients keep standard error as the server's log. */
export function warn(text: string): void {
  process.stderr.write(`mandate: ${visible(text)}\n`);
}
