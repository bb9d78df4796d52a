import { createHash, randomBytes } from 'node:crypto';
import { text } from 'node:stream/consumers';
import fc from 'fast-check';
import qs from 'qs';
import { expect, test } from 'vitest';
import { brokered } from '../../support/broker.js';

const rule = (tool: string, more = {}) => ({ server: 'api', tool, ...more });
const anything = { allow_calls: [rule('*')] };
const form = { 'content-type': 'application/x-www-form-urlencoded' };
const json = { 'content-type': 'application/json' };

const multipart = (...parts: string[]) => ({
  headers: { 'content-type': 'multipart/form-data; boundary=cut' },
  body: `${parts.map((part) => `--cut\r\nContent-Disposition: form-data; ${part}\r\n\r\nDELETE\r\n`).join('')}--cut--\r\n`,
});

const decisionsOf = async ({ receipts }) => (await receipts('agent')).filter(({ body }) => body.kind === 'decision');

test('a request that could be read in two ways is refused with a receipt, and the service never sees it', async () => {
  const api = await brokered({ ...anything, deny_calls: [rule('POST /merge', { args: { 'body.force': 'any' } })] });
  const cases: [string, object?][] = [
    ...['/a/../b', '/a/%2e%2E/b', '/a/./b', '/a//b', '/a/..;/b', '/a;v=1/b', '/a%2Fb', '/a%252Fb', '/a\\b', '/a%00']
      .concat(['/a%ff', '/a%', '/a#b', '/a?b#c', 'https://other.test/a', '/a?b=1&b=2', '/a?b=1&b[]=2', '/a?b=%ff'])
      .concat(['/a?b[1]=x', '/a?b[]=x&b[1]=y', '/a?b[][c]=x', '/a?b[=x', '/a?_method=DELETE', '/a?access_token=theirs'])
      .map((target): [string] => [`GET ${target}`]),
    ['GET /a', { headers: { host: 'other.test' } }],
    ['GET /a', { headers: { host: 'api.test:8443' } }],
    ['POST /a', { headers: { 'x-http-method-override': 'DELETE' } }],
    ['POST /a', { headers: { x_original_url: '/b' } }],
    ['POST /a', { form: '_method=DELETE' }],
    ['POST /a', { form: '.method=DELETE' }],
    ['POST /a', { json: { _method: 'DELETE' } }],
    ['POST /a', multipart('name="file"', 'name="_method"')],
    ['POST /a', multipart('name="a"; name="_method"')],
    ['POST /a', multipart("name*=utf-8''_method")],
    ['POST /a', { form: 'key=sk_live_0123456789abcdefghij' }],
    ['POST /a?amount=9999', { form: 'amount=1' }],
    ['POST /a?Amount=9999', { json: { amount: 1 } }],
    ['POST /a?amount=1', multipart('name="amount"')],
    ['POST /merge?force=true', { json: {} }],
    ['POST /a', { form: 'amount=1&amount=9999' }],
    ['POST /a', { form: '{"amount":1}' }],
    ['POST /a', { headers: json, body: '{"amount":1,"amount":9999}' }],
    ['POST /a', { headers: json, body: '{"amount":1,}' }],
    ['POST /a', { headers: json, body: Buffer.from('{"a":"\xff"}', 'latin1') }],
    ['POST /a', { headers: { 'content-type': 'application/json; charset=utf-7' }, body: '{}' }],
    ['POST /a', { headers: { 'content-type': ['text/plain', 'application/json'] }, body: '{}' }],
    ['POST /a', { headers: { 'content-type': 'text/plain; a=b, application/json' }, body: '{}' }],
    ['POST /a', { headers: { ...form, 'content-encoding': 'gzip' }, body: 'a=1' }],
  ];
  for (const [line, sending] of cases) {
    const { status, verdict } = await api.send(line, sending);
    expect([line, sending, status, verdict?.code]).toEqual([line, sending, 400, 'invalid_operation']);
  }
  expect(api.seen).toEqual([]);
  expect(await decisionsOf(api)).toHaveLength(cases.length);
  expect((await api.send('POST /a?key=name', multipart('name="file"; filename="a b.txt"'))).status).toBe(200);
  expect((await api.send('POST /merge', { headers: json, body: '\ufeff{ "a" : 1.10 }\r\n' })).status).toBe(200);
  expect(api.seen[1].body.toString()).toBe('{"a":1.10}');
});

test('what is not HTTP, or has two lengths, gets a 400 and a receipt', async () => {
  const api = await brokered(anything);
  const start = 'POST /a HTTP/1.1\r\nHost: api.test\r\n';
  const smuggled = '0\r\n\r\nDELETE /b HTTP/1.1\r\nHost: api.test\r\n\r\n';
  for (const bytes of [
    'nonsense\r\n\r\n',
    `${start}Content-Length: 50\r\nTransfer-Encoding: chunked\r\n\r\n${smuggled}`,
    `${start}Transfer-Encoding: chunked\r\n\r\nzz\r\n`,
    `${start}Host: other.test\r\nConnection: close\r\n\r\n`,
    `${start}X-Long: ${'a'.repeat(20_000)}\r\n\r\n`,
  ]) {
    const socket = await api.open();
    socket.write(bytes);
    expect(await text(socket)).toMatch(/^HTTP\/1.1 400 .*"receipt":\d+/s);
  }
  expect(api.seen).toEqual([]);
  const socket = await api.open();
  socket.write(`${start}\r\nGET /b HTTP/1.1\r\nHost: api.test\r\n\r\nnonsense\r\n\r\n`);
  expect((await text(socket)).match(/HTTP\/1.1 \d{3}/g)).toEqual(['HTTP/1.1 200', 'HTTP/1.1 200', 'HTTP/1.1 400']);
  expect((await api.send('GET /a', { headers: { connection: 'upgrade', upgrade: 'websocket' } })).status).toBe(426);
});

test('a deny rule holds under every spelling of its path, and for a body that it cannot read', async () => {
  const api = await brokered({
    allow_calls: [rule('*'), rule('* /@*%2F*')],
    deny_calls: [
      rule('POST /v1/payouts'),
      rule('* /@corp/*'),
      rule('PUT /a', { args: { 'body.force': { equals: true } } }),
    ],
  });
  const refused: [string, object?][] = [
    ...['/v1/payouts', '/v1/payouts/', '/v1/%70ayouts', '/V1/Payouts', '/%40corp%2fsecret'].map((path): [string] => [
      `POST ${path}`,
    ]),
    ['PUT /a', { body: '{"force":true}', headers: { 'content-type': 'text/plain' } }],
    ['PUT /a', { body: 'force=true' }],
    ['PUT /a', { form: 'force=true' }],
  ];
  for (const [line, sending] of refused) expect([line, (await api.send(line, sending)).status]).toEqual([line, 403]);
  await api.send('GET /%40types%2fnode');
  await api.send('PUT /a', { form: 'force=false' });
  expect(api.seen.map(({ url }) => url)).toEqual(['/@types%2Fnode', '/a']);
});

test('numeric tests read the text of a query or a form, and not a string in JSON', async () => {
  const api = await brokered({
    allow_calls: [
      rule('POST /a', { args: { 'query.limit': { max: 10, optional: true }, 'body.items.count': { in: [1, 2] } } }),
    ],
  });
  const statusOf = async (query: string, sending: object) => (await api.send(`POST /a${query}`, sending)).status;
  expect(await statusOf('?limit=10', { form: 'items[0][count]=1&items[1][count]=2' })).toBe(200);
  expect(await statusOf('', { json: { items: [{ count: 2 }] } })).toBe(200);
  for (const limit of ['11', '010', '1e9', '0x1', '1,1', ''])
    expect(await statusOf(`?limit=${limit}`, { form: 'items[count]=1' })).toBe(403);
  expect(await statusOf('', { form: 'items[0][count]=1&items[1][count]=3' })).toBe(403);
  expect(await statusOf('', { json: { items: [{ count: '2' }] } })).toBe(403);
  expect(api.seen).toHaveLength(2);
});

test('a header is sent only under a rule that names it and covers the request', async () => {
  const acl = { args: { 'headers.x-amz-acl': { equals: 'private' } } };
  const api = await brokered({
    allow_calls: [rule('PUT /named', acl), rule('PUT /either', acl), rule('PUT /either'), rule('PUT /plain')],
    deny_calls: [
      rule('*', { args: { 'headers.impersonate-user': 'any' } }),
      rule('*', { args: { 'headers.user-agent': { equals: 'evil' } } }),
    ],
  });
  const sent = async (path: string, headers: object) => {
    const { status } = await api.send(`PUT ${path}`, { headers: { 'idempotency-key': 'k', ...headers } });
    return status === 200 ? (api.seen.pop()!.headers['x-amz-acl'] ?? 'not sent') : status;
  };
  expect(await sent('/named', { 'X-Amz-Acl': 'private' })).toBe('private');
  expect(await sent('/named', { 'X-Amz-Acl': 'public-read' })).toBe(403);
  expect(await sent('/named', { 'X-Amz-Acl': ['private', 'public-read'] })).toBe(403);
  expect(await sent('/either', { 'X-Amz-Acl': 'public-read' })).toBe('not sent');
  expect(await sent('/plain', { 'X-Amz-Acl': 'public-read' })).toBe('not sent');
  expect(await sent('/plain', { 'Impersonate-User': 'root' })).toBe(403);
  expect(await sent('/plain', { 'User-Agent': 'evil' })).toBe(403);
  expect(api.told.join()).toContain('name headers.x-amz-acl');
  await api.send('PUT /plain', {
    headers: { 'idempotency-key': 'k', 'user-agent': 'kind', 'x-forwarded-host': 'other.test' },
  });
  expect(api.seen).toHaveLength(1);
  expect(api.seen[0].headers).toMatchObject({ 'idempotency-key': 'k', 'user-agent': 'kind' });
  expect(api.seen[0].headers).not.toHaveProperty('x-forwarded-host');
});

test('GraphQL is judged by the fields that would run, however the document hides them', async () => {
  const api = await brokered({
    allow_calls: [
      rule('* /graphql', { args: { 'graphql.query': { in: ['viewer'] } }, other_args: 'allow' }),
      rule('* /graphql', {
        args: {
          body: 'any',
          'graphql.mutation': { equals: 'comment' },
          'graphql.arguments.comment.input.on': { equals: 'ours' },
        },
      }),
    ],
  });
  const statusOf = async (query: unknown, more = {}) =>
    (await api.send('POST /graphql', { json: { query, ...more } })).status;
  const comment = 'mutation ($on: ID = "theirs") { comment(input: { on: $on }) { id } }';
  const both = 'query Look { viewer { id } } mutation Drop { drop { id } }';
  for (const [status, query, more] of [
    [403, 'mutation { comment: drop(input: { on: "ours" }) { id } }'],
    [403, 'mutation { comment(input: { on: "ours" }) { id } ...F } fragment F on Mutation { ... { drop ...F } }'],
    [403, 'mutation { a: comment(input: { on: "ours" }) { id } b: comment { id } }'],
    [403, comment],
    [403, both, { operationName: 'Drop' }],
    [400, both],
    [400, 'query A { viewer } mutation A { drop }', { operationName: 'A' }],
    [400, 'mutation { comment(input: { on: "theirs", on: "ours" }) }'],
    [400, '{ viewer'],
    [400, `{ viewer ${'{ a '.repeat(9000)}${'}'.repeat(9001)}`],
    [400, `query ($v: T) { ${'viewer(a: $v) '.repeat(100)} }`, { variables: { v: 'a'.repeat(100_000) } }],
    [400, undefined, { extensions: { persistedQuery: { sha256Hash: 'ab' } } }],
    [400, '{ viewer }', { id: 'stored' }],
  ] as [number, string, object][])
    expect([query?.slice(0, 99), await statusOf(query, more)]).toEqual([query?.slice(0, 99), status]);
  expect((await api.send('POST /graphql', { json: [{ query: 'mutation { drop }' }] })).status).toBe(400);
  expect((await api.send('GET /graphql?query=mutation%7Bdrop%7D')).status).toBe(403);
  expect(api.seen).toEqual([]);

  expect(await statusOf(comment, { variables: { on: 'ours' } })).toBe(200);
  expect(await statusOf(both, { operationName: 'Look', extensions: { persistedQuery: {} } })).toBe(200);
  expect(JSON.parse(api.seen[1].body.toString())).toEqual({
    query: 'query Look {\n  viewer {\n    id\n  }\n}',
    operationName: 'Look',
  });
  expect((await api.send('GET /graphql?query=%7Bviewer%7D')).status).toBe(200);
});

test('a body of another type is bound by its hash, and one that is to be parsed has a limit', async () => {
  const api = await brokered(anything);
  const body = randomBytes(3_000_000);
  await api.send('PUT /file', { body, headers: { 'content-type': 'image/png' } });
  expect(api.seen[0].body.equals(body)).toBe(true);
  expect((await decisionsOf(api))[0].detail.operation).toMatchObject({
    args: { body: `sha256:${createHash('sha256').update(body).digest('hex')}` },
    context: { facts: { host: 'api.test', content_type: 'image/png', bytes: body.length } },
  });
  const { status, verdict } = await api.send('PUT /file', { json: 'a'.repeat(9 * 2 ** 20) });
  expect([status, verdict.code, typeof verdict.receipt, api.seen.length]).toEqual([413, 'too_large', 'number', 1]);
});

test('the request that the server parses equals the operation that was judged', async () => {
  const api = await brokered(anything);
  const joined = (pieces: string[], most: number) =>
    fc.array(fc.constantFrom(...pieces), { maxLength: most }).map((all) => all.join(''));
  const odd = [
    '%2e',
    '.',
    '%2F',
    '%25',
    '%41',
    '%c3%a9',
    '%20',
    '+',
    ';',
    ':',
    '@',
    '%26',
    '%3D',
    '%23',
    '%3F',
    '=',
    '%5B',
    '"',
  ];
  const word = joined(['a', 'b', 'C', '1', 'a', 'b', ...odd], 3);
  const name = fc.tuple(
    fc.constantFrom('a', 'b', 'c', 'd', 'e', '%61', 'f+g', 'h;i'),
    joined(['', '', '[x]', '[y]', '[0]', '[1]', '[]', '%5Bx%5D'], 2),
  );
  const fields = fc
    .array(fc.tuple(name, word), { maxLength: 3 })
    .map((all) => all.map(([key, value]) => `${key.join('')}=${value}`).join('&'));
  const body = fc.oneof(
    fc.constant({}),
    fields.map((text) => ({ form: text })),
    fc.jsonValue({ maxDepth: 2 }).map((value) => ({ json: { z: value } })),
  );
  const sent: any[] = [];
  let refused = 0;
  await fc.assert(
    fc.asyncProperty(
      fc.constantFrom('POST', 'PUT', 'DELETE'),
      fc.array(word, { maxLength: 2 }),
      fields,
      body,
      async (method, path, query, sending) => {
        const { status } = await api.send(`${method} /${path.join('/')}?${query}`, sending);
        expect(api.seen).toHaveLength(status === 200 ? 1 : 0);
        if (status === 200) sent.push(api.seen.pop());
        else refused += 1;
      },
    ),
    { numRuns: 200, endOnFailure: true },
  );
  // The server's side is read by other parsers than ours: the URL standard's, qs and the native one for JSON.
  const parsed = sent.map(({ method, url, headers, body }) => {
    const { pathname, search } = new URL(`http://server${url}`);
    const parse = headers['content-type'] === 'application/json' ? JSON.parse : qs.parse;
    const args = {
      ...(search && { query: qs.parse(search.slice(1)) }),
      ...(body.length > 0 && { body: parse(`${body}`) }),
    };
    return { tool: `${method} ${pathname}`, args };
  });
  const judged = (await decisionsOf(api))
    .filter(({ body }) => body.decision === 'allow')
    .map(({ detail }) => detail.operation);
  expect(parsed).toEqual(judged.map(({ tool, args }) => JSON.parse(JSON.stringify({ tool, args }))));
  expect(Math.min(sent.length, refused)).toBeGreaterThan(40);
});
