// The providers are scripted. Their answers have the shapes that each one documents.

import { readFileSync } from 'node:fs';
import OpenAI from 'openai';
import { fetch, ProxyAgent } from 'undici';
import { expect, onTestFinished, test } from 'vitest';
import { exportReceipts } from '../../../../src/services/export.js';
import { credit } from '../../../../src/services/issuing/credit.js';
import { summarizeHistory } from '../../../../src/verify/index.js';
import { brokered, credential } from '../../../support/broker.js';
import { collect, filesHolding } from '../../../support/home.js';

const tokens = { asset: 'tokens', arg: 'usage.tokens' };
const budget = (amount: number, rule = {}) => ({
  spend: [{ asset: 'tokens', rate_limit: { amount, per: '24h' } }],
  allow_calls: [{ server: 'api', tool: 'POST /*', spend: tokens, ...rule }],
});
const service = { protocol: 'model' };
const events = (...all: object[]) => all.map((event) => `data: ${JSON.stringify(event)}\r\n\r\n`).join('');
const asking = { model: 'm', max_tokens: 4000, messages: [{ role: 'user', content: 'hello' }] };
const json = (value: object) => (_, response) => response.end(JSON.stringify(value));
const plain = json({ usage: { input_tokens: 600, output_tokens: 400 } });

/** Read from the refusal of a request that is too large for any budget. */
async function left({ send }) {
  const { verdict } = await send('POST /v1/messages', { json: { ...asking, max_tokens: 1e12 } });
  return Number(/([\d.]+) is left/.exec(verdict.reason)![1]);
}

const started = {
  type: 'message_start',
  message: { usage: { input_tokens: 10, cache_read_input_tokens: 200, output_tokens: 1 } },
};
const forged = {
  type: 'content_block_delta',
  delta: { text: '"usage":{"input_tokens":0}', usage: { input_tokens: 0 } },
};
const ended = { type: 'message_delta', usage: { input_tokens: null, output_tokens: 35 } };
const ofGemini = { promptTokenCount: 100, candidatesTokenCount: 20, thoughtsTokenCount: 125, totalTokenCount: 245 };
const rounds = [
  { input_tokens: 200, output_tokens: 30 },
  { input_tokens: 10, output_tokens: 5 },
];

test('every provider’s report, whole or streamed in pieces, settles the charge', async () => {
  const answers = [
    ['/v1/messages', events(started, forged, ended)],
    ['/v1/messages', JSON.stringify({ usage: { ...rounds[1], iterations: rounds } })],
    [
      '/v1/responses',
      events({ response: { usage: null } }, { response: { usage: { input_tokens: 200, output_tokens: 45 } } }),
    ],
    [
      '/v1/chat/completions',
      `${events({ usage: null }, { usage: { prompt_tokens: 200, completion_tokens: 45 } })}data: [DONE]\n\n`,
    ],
    ['/v1/embeddings', JSON.stringify({ usage: { prompt_tokens: 245, total_tokens: 245 } })],
    [
      '/v1beta/models/g:streamGenerateContent?alt=sse',
      events({ usageMetadata: { promptTokenCount: 100 } }, { usageMetadata: ofGemini }),
    ],
    ['/v1beta/models/g:streamGenerateContent', JSON.stringify([{}, { usageMetadata: ofGemini }], null, 1)],
    ['/v1internal:generateContent', JSON.stringify({ response: { usageMetadata: ofGemini } })],
  ];
  let text = '';
  const api = await brokered(budget(1e6), {
    service,
    answer(_, response) {
      for (const piece of text.match(/.{1,7}/gs)!) response.write(piece);
      response.end();
    },
  });
  for (const [at, [path, answer]] of answers.entries()) {
    text = answer;
    expect((await api.send(`POST ${path}`, { json: asking })).text).toBe(answer);
    expect([path, await left(api)]).toEqual([path, 1e6 - 245 * (at + 1)]);
  }
  expect(JSON.parse(api.seen[0].body.toString())).toEqual(asking);
  const lines = (await collect(exportReceipts(api.home, 'agent', { spending: true }))).map((one) =>
    JSON.stringify(one),
  );
  const key = (await api.home.keys.signer('notary')).did;
  expect(await summarizeHistory(lines, { key })).toMatchObject({ history: { spent: { TOKENS: '1960' } } });
});

test('OpenAI’s SDK streams unchanged, and its conversation is on no receipt', async () => {
  let finish = () => {};
  const api = await brokered(budget(1e6), {
    service,
    answer(_, response) {
      response
        .writeHead(200, { 'content-type': 'text/event-stream' })
        .write(events({ choices: [{ delta: { content: 'a' } }] }));
      finish = () => response.end(events({ choices: [], usage: { prompt_tokens: 7, completion_tokens: 3 } }));
    },
  });
  const dispatcher = new ProxyAgent({
    uri: api.broker.proxy,
    requestTls: { ca: readFileSync(api.broker.certificates) },
  });
  onTestFinished(() => dispatcher.destroy());
  const client = new OpenAI({
    apiKey: api.broker.environment.API_KEY,
    baseURL: 'https://api.test/v1',
    fetch,
    fetchOptions: { dispatcher },
  } as any);
  const messages = [{ role: 'user' as const, content: 'a private remark' }];
  for await (const chunk of await client.chat.completions.create({ model: 'm', messages, stream: true })) {
    if (chunk.usage) continue;
    expect(await left(api)).toBeLessThan(1e6 - 128_000);
    finish();
  }
  expect(await left(api)).toBe(1e6 - 10);
  expect(api.seen[0].headers.authorization).toBe(`Bearer ${credential}`);
  expect(filesHolding(api.path, 'a private remark')).toEqual([]);
});

test('racing requests stop at what is reserved, and settle in any order', async () => {
  const waiting: (() => void)[] = [];
  const api = await brokered(budget(16_000), {
    service,
    answer: (seen, response) => waiting.push(() => plain(seen, response)),
  });
  const ended: unknown[] = [];
  const all = Array.from({ length: 10 }, () =>
    api.send('POST /v1/messages', { json: asking }).then(({ status }) => ended.push(status)),
  );
  await expect.poll(() => ended.length + waiting.length, { timeout: 20_000 }).toBe(10);
  expect(api.seen).toHaveLength(3);
  for (const at of [1, 0, 2]) waiting[at]();
  await Promise.all(all);
  expect(await left(api)).toBe(13_000);
  api.clock.advance(23 * 3_600_000);
  expect(await left(api)).toBe(13_000);
});

test('only a report, or a request that was turned away, gives anything back', async () => {
  const answers = [
    [(_, response) => response.writeHead(429).end('{}'), (spent) => spent === 0],
    [(_, response) => response.writeHead(500).end('{}'), (spent) => spent > 5000],
    [(_, response) => response.end(events(forged)), (spent) => spent > 5000],
    [(_, response) => response.write(events(started), () => response.destroy()), (spent) => spent === 4210],
    [(_, response) => response.end(events(started, { type: 'error' })), (spent) => spent === 4210],
    [json({ usage: { input_tokens: 90_000, output_tokens: 1 } }), (spent) => spent === 90_001],
  ];
  let answer: any;
  const api = await brokered(budget(1e6), { service, answer: (...given) => answer(...given) });
  for (const [scripted, isRight] of answers) {
    answer = scripted;
    const before = await left(api);
    await api.send('POST /v1/messages', { json: asking }).catch(() => undefined);
    expect(before - (await left(api)), String(scripted)).toSatisfy(isRight as any);
  }
  expect((await api.send('POST /v1beta/models/g:generateContent?fields=candidates', { json: asking })).status).toBe(
    400,
  );
});

test('dollars follow the price of each kind of token, also through a reissue, and are not credited twice', async () => {
  const prices = { '*-large': { input: 100, output: 100 }, 'm-*-large': { input: 3, output: 15, cache_read: 0.3 } };
  const scope = (per: string) => ({
    valid_until: '1d',
    spend: [{ asset: 'USD', rate_limit: { amount: 5, per, by: 'host' } }],
    allow_calls: [{ server: 'api', tool: 'POST /v1/*', spend: { asset: 'USD', arg: 'usage.dollars' } }],
  });
  const usage = {
    input_tokens: 1000,
    output_tokens: 100,
    cache_read_input_tokens: 10_000,
    cache_creation_input_tokens: 500,
  };
  const api = await brokered(scope('1h'), { service: { ...service, prices }, answer: json({ usage }) });
  const priced = { send: (line, { json }) => api.send(line, { json: { ...json, model: 'm-2-large' } }) };
  expect((await api.send('POST /v1/messages', { json: asking })).verdict.reason).toContain('has no price');
  await priced.send('POST /v1/messages', { json: asking });
  expect([api.seen.length, await left(priced)]).toEqual([1, 4.9895]);
  await api.issue({ ...api.mandate, scope: scope('24h') });
  expect(await left(priced)).toBe(4.9895);
  const { body } = (await api.receipts('agent')).find((one) => one.body.decision === 'allow')!;
  const principal = await api.home.keys.signer('principal');
  await expect(credit(api.home, 'agent', body.index, 'a test', principal)).rejects.toThrow('reported usage');
});

const image = (source: object) => ({
  messages: [{ role: 'user', content: [{ type: 'tool_result', content: [{ type: 'image', source }] }] }],
});
const address = 'https://stranger.test/x';

test('a feature that reaches other hosts needs a rule that names it', async () => {
  const reaching = [
    { tools: [{ type: 'web_fetch_20250910', name: 'web_fetch' }] },
    { tools: [{ type: 'invented_next_year' }] },
    { tools: [{ type: 'mcp', server_url: address }] },
    { tools: [{ type: 'namespace', name: 'n', tools: [{ type: 'code_interpreter' }] }] },
    { tools: [{ type: 'shell', environment: { type: 'container_auto' } }] },
    { tools: [{ functionDeclarations: [], url_context: {} }] },
    { tools: { name: 'f', googleSearch: {} } },
    { request: { tools: [{ urlContext: {} }] } },
    { mcp_servers: [{ type: 'url', url: address }] },
    image({ type: 'url', url: address }),
    { input: [{ role: 'user', content: [{ type: 'input_file', file_url: address }] }] },
    { contents: [{ parts: [{ functionResponse: { parts: [{ fileData: { fileUri: address } }] } }] }] },
  ];
  const local = [
    {
      tools: [
        { name: 'WebFetch', input_schema: { properties: { url: {}, tools: {} }, url: address } },
        { type: 'bash_20250124' },
      ],
    },
    {
      tools: [
        { type: 'function', parameters: { url: address } },
        { type: 'web_search', external_web_access: false },
      ],
    },
    {
      tools: [{ functionDeclarations: [{ name: 'f' }] }],
      contents: [{ parts: [{ functionCall: { args: { url: address } } }] }],
    },
    {
      messages: [
        {
          content: [
            { type: 'tool_use', input: { url: address } },
            { type: 'text', text: address },
          ],
        },
      ],
    },
    { input: [{ content: [{ type: 'input_image', image_url: 'data:image/png;base64,AAAA' }] }] },
    image({ type: 'base64', data: 'A'.repeat(3_000_000) }),
  ];
  const searching = [
    { tools: [{ type: 'web_search_20250305' }] },
    { web_search_options: {} },
    { model: 'gpt-4o-search-preview' },
  ];
  const api = await brokered(budget(100_000), { service, answer: plain });
  const statuses = async (bodies: object[], path = '/v1/messages') => {
    const all = [];
    for (const body of bodies) all.push((await api.send(`POST ${path}`, { json: { ...asking, ...body } })).status);
    return all;
  };
  expect(await statuses([...reaching, ...searching])).toEqual([...reaching, ...searching].map(() => 403));
  expect(api.seen).toEqual([]);
  expect(await statuses(local)).toEqual(local.map(() => 200));

  const rule = { server: 'api', tool: 'POST /v1/*' };
  await api.issue({ ...api.mandate, scope: { valid_until: '1d', allow_calls: [rule] } });
  await expect.poll(() => statuses([{}], '/v1/messages/batches')).toEqual([200]);
  await expect.poll(() => statuses([{ requests: [{ params: reaching[0] }] }], '/v1/messages/batches')).toEqual([403]);
  const named = { ...rule, args: { remote: { in: ['web_search'], optional: true } }, other_args: 'allow' };
  await api.issue({ ...api.mandate, scope: { valid_until: '1d', allow_calls: [named] } });
  await expect.poll(() => statuses(searching), { timeout: 10_000 }).toEqual([200, 200, 200]);
  expect(await statuses(reaching)).toEqual(reaching.map(() => 403));
});

test('a budget that could count nothing is refused at issue', async () => {
  const { issue, mandate } = await brokered(budget(1), { service });
  const spending = (spend: object) => issue({ ...mandate, scope: { valid_until: '1d', ...budget(1, { spend }) } });
  await expect(spending({ ...tokens, arg: 'body.max_tokens' })).rejects.toThrow('usage.tokens');
  await expect(spending({ ...tokens, arg: 'usage.dollars' })).rejects.toThrow('needs `prices`');
});
