// The tools, resources and prompts that the MCP conformance suite asks of a server, on the official SDK.
// With --http it prints its address; otherwise it serves standard input and output.
import { setTimeout as sleep } from 'node:timers/promises';
import { inputRequired, McpServer, ResourceTemplate } from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import { z } from 'zod';
import { serveOverHttp } from './http.mjs';

const text = (words) => ({ type: 'text', text: words });
const said = (value) => ({ content: [text(typeof value === 'string' ? value : JSON.stringify(value))] });
const image = { type: 'image', data: btoa('picture'), mimeType: 'image/png' };
const embedded = (uri) => ({ type: 'resource', resource: { uri, mimeType: 'text/plain', text: 'Embedded.' } });
const form = (properties) => ({ message: 'Please fill this in.', requestedSchema: { type: 'object', properties } });
const sampling = { messages: [{ role: 'user', content: text('Say something.') }], maxTokens: 50 };
const ask = (field, type = 'string') => ({ method: 'elicitation/create', params: form({ [field]: { type } }) });
const sample = { method: 'sampling/createMessage', params: sampling };
const roots = { method: 'roots/list', params: {} };
const titled = ['a', 'b'].map((value) => ({ const: value, title: value.toUpperCase() }));
const plain = { type: 'string', enum: ['a', 'b'] };

function needing(inputRequests, requestState, done = (answers) => said({ state: 'state-ok', answers })) {
  return ({ mcpReq }) => {
    if (mcpReq.inputResponses && mcpReq.requestState() !== requestState) throw new Error('The state was lost.');
    const answered = Object.keys(inputRequests).every((key) => mcpReq.inputResponses?.[key]);
    return answered ? done(mcpReq.inputResponses) : inputRequired({ inputRequests, requestState });
  };
}

const eliciting =
  (properties) =>
  async ({ mcpReq }) =>
    said(await mcpReq.elicitInput(form(properties)));

const inThreeSteps = (step) => async (context) => {
  for (const progress of [0, 50, 100]) await Promise.all([step(context.mcpReq, progress), sleep(50)]);
  return said('Done.');
};

const logging = inThreeSteps((request, progress) => request.log('info', `At ${progress}.`));

const tools = {
  test_simple_text: () => said('Some text.'),
  test_image_content: () => ({ content: [image] }),
  test_audio_content: () => ({ content: [{ type: 'audio', data: btoa('sound'), mimeType: 'audio/wav' }] }),
  test_embedded_resource: () => ({ content: [embedded('test://embedded-resource')] }),
  test_multiple_content_types: () => ({ content: [text('Three.'), image, embedded('test://mixed-content-resource')] }),
  test_error_handling: () => ({ ...said('This tool always fails.'), isError: true }),
  test_tool_with_logging: logging,
  test_logging_tool: logging,
  test_tool_with_progress: inThreeSteps(({ notify, _meta }, progress) => {
    const params = { progressToken: _meta?.progressToken, progress, total: 100 };
    return params.progressToken !== undefined && notify({ method: 'notifications/progress', params });
  }),
  test_sampling: async ({ mcpReq }) => said(await mcpReq.requestSampling(sampling)),
  test_elicitation: eliciting({ username: { type: 'string' }, email: { type: 'string' } }),
  test_elicitation_sep1034_defaults: eliciting({
    name: { type: 'string', default: 'John Doe' },
    age: { type: 'integer', default: 30 },
    score: { type: 'number', default: 95.5 },
    status: { type: 'string', enum: ['active', 'inactive', 'pending'], default: 'active' },
    verified: { type: 'boolean', default: true },
  }),
  test_elicitation_sep1330_enums: eliciting({
    untitledSingle: plain,
    titledSingle: { type: 'string', oneOf: titled },
    legacyEnum: { ...plain, enumNames: ['A', 'B'] },
    untitledMulti: { type: 'array', items: plain },
    titledMulti: { type: 'array', items: { anyOf: titled } },
  }),
  test_missing_capability: needing({ words: sample }),
  test_streaming_elicitation: needing({ user_name: ask('name') }),
  test_input_required_result_elicitation: needing({ user_name: ask('name') }),
  test_input_required_result_sampling: needing({ capital_question: sample }),
  test_input_required_result_capabilities: needing({ words: sample }),
  test_input_required_result_list_roots: needing({ client_roots: roots }),
  test_input_required_result_request_state: needing({ confirm: ask('ok', 'boolean') }, 'one'),
  test_input_required_result_tampered_state: needing({ confirm: ask('ok', 'boolean') }, 'one'),
  test_input_required_result_multiple_inputs: needing(
    { user_name: ask('name'), greeting: sample, client_roots: roots },
    'one',
  ),
  test_input_required_result_multi_round({ mcpReq }) {
    if (mcpReq.requestState() === 'two') return said('Done.');
    if (mcpReq.requestState() === 'one')
      return inputRequired({ inputRequests: { step2: ask('color') }, requestState: 'two' });
    return inputRequired({ inputRequests: { step1: ask('name') }, requestState: 'one' });
  },
};

function verify(state) {
  if (state !== 'one' && state !== 'two') throw new Error('The state was changed.');
}

function makeServer() {
  const capabilities = { logging: {}, completions: {}, resources: { subscribe: true } };
  const server = new McpServer({ name: 'conformance', version: '1' }, { capabilities, requestState: { verify } });
  const about = { description: 'For the conformance suite.' };
  for (const [name, call] of Object.entries(tools)) server.registerTool(name, about, call);
  const inputSchema = z.object({ region: z.string().meta({ 'x-mcp-header': 'Region' }) });
  server.registerTool('test_custom_headers', { ...about, inputSchema }, said);
  server.registerTool('test_trigger_tool_change', about, () => {
    http ? http.notify.toolsChanged() : server.sendToolListChanged();
    return said('Changed.');
  });
  server.registerTool('test_trigger_prompt_change', about, () => {
    http ? http.notify.promptsChanged() : server.sendPromptListChanged();
    return said('Changed.');
  });

  const contents = (more) => (uri, variables) => ({
    contents: [{ uri: uri.href, mimeType: 'text/plain', ...more(variables) }],
  });
  server.registerResource(
    'text',
    'test://static-text',
    about,
    contents(() => ({ text: 'Some text.' })),
  );
  server.registerResource(
    'binary',
    'test://static-binary',
    about,
    contents(() => ({ blob: image.data })),
  );
  const template = new ResourceTemplate('test://template/{id}/data', { list: undefined });
  server.registerResource(
    'template',
    template,
    about,
    contents(({ id }) => ({ text: `Data for ID: ${id}` })),
  );
  for (const method of ['resources/subscribe', 'resources/unsubscribe'])
    server.server.setRequestHandler(method, () => ({}));
  server.server.setRequestHandler('completion/complete', () => ({ completion: { values: [] } }));

  const prompt = (content) => ({ messages: [{ role: 'user', content }] });
  const taking = (...names) => ({
    ...about,
    argsSchema: z.object(Object.fromEntries(names.map((name) => [name, z.string()]))),
  });
  server.registerPrompt('test_simple_prompt', about, () => prompt(text('A prompt.')));
  server.registerPrompt('test_prompt_with_image', about, () => prompt(image));
  server.registerPrompt('test_prompt_with_arguments', taking('arg1', 'arg2'), (args) =>
    prompt(text(JSON.stringify(args))),
  );
  server.registerPrompt('test_prompt_with_embedded_resource', taking('resourceUri'), (args) =>
    prompt(embedded(args.resourceUri)),
  );
  server.registerPrompt(
    'test_input_required_result_prompt',
    about,
    needing({ user_context: ask('context') }, undefined, () => prompt(text('A prompt.'))),
  );
  return server;
}

const http = process.argv.includes('--http') && (await serveOverHttp(makeServer));
if (http) console.log(http.url);
else serveStdio(makeServer);
