// A scripted model on loopback, in the wire formats of Anthropic, OpenAI and Google. It makes each of the given
// calls in turn, whatever it is told, and then ends its turn.
import { once } from 'node:events';
import { createServer, type RequestListener } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';

export interface ScriptedModel {
  readonly url: string;
  /** The body of every request, which holds what the host told the model of each call. */
  readonly requests: readonly string[];
  close(): void;
}

/** A shell command, a new file that the host's own tool writes, or a call of any other tool, such as an MCP server's. */
export type Step =
  string | { readonly file: string; readonly content: string } | { readonly tool: string; readonly args: object };

interface Call {
  readonly name: string;
  readonly namespace?: string;
  readonly args: object;
}

/** Each host has its own name for the shell and for an MCP tool, so the names are taken from what it offers. */
function callFor(step: Step, shell: string, request: string): Call {
  if (typeof step === 'string' && shell === 'bash') return { name: shell, args: { command: step, description: 'Run' } };
  if (typeof step === 'string')
    return {
      name: shell,
      args: shell === 'exec_command' ? { cmd: step, login: false, yield_time_ms: 30_000 } : { command: step },
    };
  if ('file' in step) {
    const args = { file_path: step.file, content: step.content };
    if (shell !== 'exec_command') return { name: shell === 'Bash' ? 'Write' : 'write_file', args };
    const added = step.content.trimEnd().replace(/^/gm, '+');
    const patch = `*** Begin Patch\n*** Add File: ${step.file}\n${added}\n*** End Patch`;
    return callFor(`apply_patch <<'PATCH'\n${patch}\nPATCH`, shell, request);
  }
  const offered = new RegExp(`"name":"(mcp_[^"]*_${step.tool})"`).exec(request)?.[1];
  const namespace = offered ? undefined : /"name":"(mcp__my[^"]*)"/.exec(request)?.[1];
  return { name: offered ?? step.tool, namespace, args: step.args };
}

type Events = readonly ({ readonly type?: string } & Record<string, unknown>)[];

function anthropic(id: string, call: Call | undefined): Events {
  const usage = { input_tokens: 1, output_tokens: 1 };
  const [block, delta] = call
    ? [
        { type: 'tool_use', id, name: call.name, input: {} },
        { type: 'input_json_delta', partial_json: JSON.stringify(call.args) },
      ]
    : [
        { type: 'text', text: '' },
        { type: 'text_delta', text: 'Done.' },
      ];
  return [
    {
      type: 'message_start',
      message: { id: `msg_${id}`, type: 'message', role: 'assistant', model: 'scripted', content: [], usage },
    },
    { type: 'content_block_start', index: 0, content_block: block },
    { type: 'content_block_delta', index: 0, delta },
    { type: 'content_block_stop', index: 0 },
    { type: 'message_delta', delta: { stop_reason: call ? 'tool_use' : 'end_turn' }, usage },
    { type: 'message_stop' },
  ];
}

function openai(id: string, call: Call | undefined): Events {
  const item = call
    ? {
        type: 'function_call',
        call_id: id,
        name: call.name,
        namespace: call.namespace,
        arguments: JSON.stringify(call.args),
      }
    : { type: 'message', role: 'assistant', content: [{ type: 'output_text', text: 'Done.' }] };
  return [
    { type: 'response.created', response: { id } },
    { type: 'response.output_item.done', item },
    { type: 'response.completed', response: { id, usage: { input_tokens: 1, output_tokens: 1, total_tokens: 2 } } },
  ];
}

function google(_: string, call: Call | undefined): Events {
  const part = call ? { functionCall: { name: call.name, args: call.args } } : { text: 'Done.' };
  const usageMetadata = { promptTokenCount: 1, candidatesTokenCount: 1, totalTokenCount: 2 };
  return [{ candidates: [{ content: { role: 'model', parts: [part] }, finishReason: 'STOP' }], usageMetadata }];
}

const formats = [
  { path: /\/messages(\?|$)/, events: anthropic },
  { path: /\/responses$/, events: openai },
  { path: /v1internal:streamG/, events: (id: string, call?: Call): Events => [{ response: google(id, call)[0] }] },
  { path: /:streamGenerateContent/, events: google },
];

/** It takes each step out of `left`, and adds the body of each request to `requests`. */
export function scripted(left: Step[], requests: string[]): RequestListener {
  return async (request, response) => {
    const body = await text(request);
    requests.push(body);
    const format = formats.find(({ path }) => path.test(request.url ?? ''));
    if (!format) return void response.writeHead(404).end('{}');
    // Hosts also ask for titles and summaries, and offer no shell then.
    const shell = /"name":"(Bash|bash|exec_command|run_shell_command)"/.exec(body)?.[1];
    const step = shell && left.shift();
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    for (const event of format.events(
      `call_${requests.length}`,
      shell && step ? callFor(step, shell, body) : undefined,
    )) {
      response.write(`${event.type ? `event: ${event.type}\n` : ''}data: ${JSON.stringify(event)}\n\n`);
    }
    response.end();
  };
}

export async function startModel(steps: readonly Step[]): Promise<ScriptedModel> {
  const requests: string[] = [];
  const server = createServer(scripted([...steps], requests));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    requests,
    close: () => void server.close(),
  };
}
