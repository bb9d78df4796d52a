import { join } from 'node:path';
import { Client as ClientV2, StreamableHTTPClientTransport as HttpV2 } from '@modelcontextprotocol/client';
import { StdioClientTransport as StdioV2 } from '@modelcontextprotocol/client/stdio';
import { Client as ClientV1 } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport as StdioV1 } from '@modelcontextprotocol/sdk/client/stdio.js';
import { StreamableHTTPClientTransport as HttpV1 } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import * as v1 from '@modelcontextprotocol/sdk/types.js';
import { expect, onTestFinished, test } from 'vitest';
import { proxied } from '../../support/mcp.js';
import { projectRoot } from '../../support/outside.js';
import { homeWith, listening, newRevision, until, withToken } from './support.js';

const everything = [
  process.execPath,
  join(projectRoot, 'node_modules/@modelcontextprotocol/server-everything/dist/index.js'),
];
const info = { name: 'test', version: '1' };
const capabilities = { sampling: {}, elicitation: { form: {} }, roots: {} };
const answers = [
  [
    'sampling/createMessage',
    v1.CreateMessageRequestSchema,
    { model: 'scripted', role: 'assistant', content: { type: 'text', text: 'Hello.' } },
  ],
  ['elicitation/create', v1.ElicitRequestSchema, { action: 'accept', content: { name: 'Ada' } }],
  ['roots/list', v1.ListRootsRequestSchema, { roots: [{ uri: 'file:///project', name: 'project' }] }],
] as const;

const sdks = {
  v1: { Client: ClientV1, Stdio: StdioV1, Http: HttpV1, options: {} },
  v2: { Client: ClientV2, Stdio: StdioV2, Http: HttpV2, options: newRevision },
};

async function clientOf(sdk, where, env = {}) {
  const { Client, Stdio, Http, options } = sdks[sdk];
  const client = new Client(info, { ...options, capabilities });
  for (const [method, schema, answer] of answers)
    client.setRequestHandler(sdk === 'v1' ? schema : method, () => answer);
  onTestFinished(() => client.close());
  await client.connect(
    typeof where === 'string'
      ? new Http(new URL(where), withToken)
      : new Stdio({ command: where[0], args: where.slice(1), env, stderr: 'ignore' }),
  );
  return client;
}

const calls = {
  echo: { message: 'héllo \u2028 "there"' },
  'get-sum': { a: 1.5, b: 2 },
  'get-annotated-message': { messageType: 'error', includeImage: true },
  'get-resource-links': { count: 2 },
  'get-resource-reference': { resourceType: 'Text', resourceId: 1 },
  'get-structured-content': { location: 'Chicago' },
  'get-tiny-image': {},
  'get-roots-list': {},
  'gzip-file-as-resource': { name: 'a.gz', data: 'data:text/plain,hello', outputType: 'resource' },
  'trigger-sampling-request': { prompt: 'Hi' },
  'trigger-elicitation-request': {},
  'trigger-long-running-operation': { duration: 0.1, steps: 2 },
  'no-such-tool': {},
};

async function tour(client) {
  // The server adds the tools that need the client's capabilities just after the handshake.
  await until(async () => expect(JSON.stringify(await client.listTools())).toContain('trigger-sampling-request'));
  const seen: Record<string, unknown> = {
    server: [client.getServerVersion(), client.getServerCapabilities(), client.getInstructions()],
    tools: await client.listTools(),
    prompts: await client.listPrompts(),
    resources: await client.listResources(),
    templates: await client.listResourceTemplates(),
    read: await client.readResource({ uri: 'demo://resource/static/document/features.md' }),
    unreadable: await client.readResource({ uri: 'demo://none' }).catch(({ code, message }) => ({ code, message })),
    prompt: await client.getPrompt({ name: 'args-prompt', arguments: { city: 'Oslo' } }),
    completion: await client.complete({
      ref: { type: 'ref/prompt', name: 'completable-prompt' },
      argument: { name: 'department', value: 'E' },
    }),
    level: await client.setLoggingLevel('error'),
    ping: await client.ping(),
    invalid: await client.callTool({ name: 'get-sum', arguments: { a: 'one' } }),
  };
  for (const [name, args] of Object.entries(calls)) seen[name] = await client.callTool({ name, arguments: args });
  return JSON.parse(JSON.stringify(seen).replace(/created at [^"]+/g, 'created at some time'));
}

test.each(['v1', 'v2'])('server-everything answers an SDK %s client the same through the gateway', async (sdk) => {
  const { env } = await homeWith();
  const [direct, overStdio, overHttp] = await Promise.all([
    clientOf(sdk, everything).then(tour),
    clientOf(sdk, proxied('m', everything), env).then(tour),
    listening(env, '--', ...everything)
      .then((url) => clientOf(sdk, url))
      .then(tour),
  ]);

  expect(Object.keys(calls).filter((name) => direct[name].isError)).toEqual(['no-such-tool']);
  expect(overStdio).toEqual(direct);
  expect(overHttp).toEqual(direct);
});

test('a call that runs as a task is settled when its result is fetched', async () => {
  const home = await homeWith('allow_calls: [{ tool: simulate-research-query }]');
  const client = await clientOf('v1', proxied('m', everything), home.env);
  const params = { name: 'simulate-research-query', arguments: { topic: 'owls' }, task: { ttl: 60_000 } };

  const { task } = await client.request({ method: 'tools/call', params }, v1.CreateTaskResultSchema);
  expect(await home.unsettled()).toBe(1);
  const result = await client.experimental.tasks.getTaskResult(task.taskId, v1.CallToolResultSchema);

  expect(result.content[0].text).toContain('owls');
  expect(await home.unsettled()).toBe(0);
});
