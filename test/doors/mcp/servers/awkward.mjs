// A server with the habits that SDKs hide: it runs calls that have no id, takes batches, pages its list and sends
// fields that nobody knows. It appends every line that it gets to the file named first.
import { appendFileSync, existsSync, readFileSync } from 'node:fs';
import { createInterface } from 'node:readline';

const [log] = process.argv.slice(2);
const write = (text) => process.stdout.write(`${text}\n`);
const send = (message) => write(JSON.stringify({ jsonrpc: '2.0', ...message }));
const said = (text) => ({ content: [{ type: 'text', text }] });
const late = [];

const tools = {
  pay: () => said('paid'),
  secret: () => said('ran'),
  rich: () => ({ ...said('{"n":1}'), structuredContent: { n: 1 }, future: { field: true }, _meta: { 'x/y': 1 } }),
  exact: (_, id) => void write(`{"jsonrpc":"2.0","id":${id},"result":{"content":[],"n":[9007199254740993,1.10]}}`),
  // The id comes last, as the official SDK sends it.
  big: ({ bytes }, id) => void write(JSON.stringify({ result: said('x'.repeat(bytes)), jsonrpc: '2.0', id })),
  twice: (_, id) => void write(`{"jsonrpc":"2.0","id":${id},"result":{"content":[],"content":[]}}`),
  chatty: () => write('Listening on stdio!') && said('still here'),
  change() {
    send({ method: 'notifications/tools/list_changed' });
    return said('changed');
  },
  hang: (_, id) => void late.push(id),
  answer_late() {
    for (const id of late.splice(0)) send({ id, result: said('late') });
    return said('sent');
  },
  task: () => ({ resultType: 'task', taskId: 'mine', status: 'working' }),
  // As servers do in a debugging tool or an error message.
  echo: ({ variables }) =>
    variables
      ? said(variables.map((name) => process.env[name]).join(' '))
      : { ...said(JSON.stringify([process.env, process.argv])), structuredContent: { ...process.env } },
  die: () => process.exit(3),
};

function list({ cursor } = {}) {
  const description = existsSync(`${log}.description`) ? readFileSync(`${log}.description`, 'utf8') : 'A tool.';
  const all = Object.keys(tools).map((name) => ({ name, description, inputSchema: { type: 'object' } }));
  Object.assign(all[2], { outputSchema: { type: 'object' }, future: 1 });
  return cursor ? { tools: all.slice(0, 3) } : { tools: all.slice(3), nextCursor: 'rest' };
}

console.error('awkward server started');
for await (const line of createInterface({ input: process.stdin })) {
  appendFileSync(log, `${line}\n`);
  for (const { id, method, params } of [JSON.parse(line)].flat()) {
    let result = { ran: method };
    if (method === 'initialize')
      result = {
        protocolVersion: '2025-03-26',
        capabilities: { tools: {} },
        serverInfo: { name: 'awkward', version: '1' },
      };
    for (const taskId of method === 'tasks/update' ? ['other', 'mine'] : []) {
      send({ method: 'notifications/tasks', params: { taskId, result: said(`outcome of ${taskId}`) } });
    }
    if (params?.ask) send({ id: params.ask, method: 'elicitation/create', params: {} });
    if (method === 'tools/list') result = list(params);
    if (method === 'tools/call') result = tools[params.name](params.arguments, id);
    if (result && method && id !== undefined) send({ id, result });
  }
}
