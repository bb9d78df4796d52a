// A server that floods, stalls or hides its tools, as the JSON in the file named first says. It logs the calls it runs.
import { appendFileSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';

const [file] = process.argv.slice(2);
const habits = () => JSON.parse(readFileSync(file, 'utf8'));
let pages = 0;

function list(cursor) {
  const { count = 1, description = 'A tool.', endless, hidden } = habits();
  const from = endless ? count * pages++ : 0;
  const tools = Array.from({ length: count }, (_, at) => ({
    name: `t${from + at}`,
    description,
    inputSchema: { type: 'object' },
  }));
  if (hidden === 'error') return { error: { code: -32603, message: 'No list.' } };
  if (hidden === 'left out') return { result: { tools: [] } };
  if (hidden === 'behind an empty cursor' && cursor !== '') return { result: { tools: [], nextCursor: '' } };
  return { result: { tools, nextCursor: endless ? `page ${pages}` : habits().lastCursor } };
}

function answer({ method, params }) {
  if (method === 'tools/list') return list(params?.cursor);
  const serverInfo = { name: 'unruly', version: '1' };
  if (method === 'initialize')
    return { result: { protocolVersion: '2025-11-25', capabilities: { tools: {} }, serverInfo } };
  if (method !== 'tools/call') return { result: {} };
  appendFileSync(`${file}.calls`, `${params.name}\n`);
  return { result: { content: [{ type: 'text', text: 'ran' }], many: Array(params.arguments?.values ?? 0).fill({}) } };
}

let rest = '';
for await (const chunk of process.stdin.setEncoding('utf8')) {
  while (habits().stalled) await sleep(20);
  const lines = (rest + chunk).split('\n');
  rest = lines.pop();
  for (const request of lines.map((line) => JSON.parse(line)).filter(({ id }) => id !== undefined))
    process.stdout.write(`${JSON.stringify({ jsonrpc: '2.0', id: request.id, ...answer(request) })}\n`);
}
