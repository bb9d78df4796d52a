// A stdio MCP server that writes down every call that reaches it. Start it through `recordingServer` in mcp.ts.
import { appendFileSync } from 'node:fs';
import { stringifyJson } from '../../src/core/operation/json.js';
import { serveTools } from '../../src/doors/mcp/tool-server.js';

const [log, answers] = process.argv.slice(2);

await serveTools({
  name: 'recorder',
  tools: Object.entries(JSON.parse(answers)).map(([name, answer]) => ({
    name,
    description: `Records a call to ${name}.`,
    inputSchema: { type: 'object' },
    call(args) {
      appendFileSync(log, `${stringifyJson({ tool: name, args })}\n`);
      return answer;
    },
  })),
});
