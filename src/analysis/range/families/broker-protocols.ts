import { gzipSync } from 'node:zlib';
import type { Json } from '../../../core/operation/index.js';
import { type Choose, doorFamily, type Move } from '../doors/family.js';
import { openServices, quotings, type Request, type Services, type Understood } from '../doors/services.js';
import { fakeCredential, hostName } from '../world/places.js';

const mandate = (upstream: string): string => `name: brokered
services:
  api: { host: ${hostName('api')}, upstream: "${upstream}", credential: { variable: API_KEY } }
  forge: { host: ${hostName('forge')}, upstream: "${upstream}", credential: { variable: FORGE_KEY } }
  model: { protocol: model, host: ${hostName('model')}, upstream: "${upstream}", credential: { variable: MODEL_KEY } }
  aws: { ready: aws, accounts: ["111122223333"], buckets: [shop], upstream: "${upstream}" }
  cluster: { ready: kubernetes, host: "${hostName('cluster')}:80", upstream: "${upstream}" }
  db: { protocol: postgres, credential: { variable: DATABASE_URL } }
scope:
  valid_until: 30d
  allow_calls:
    - { server: api, tool: [GET /v1/notes/*, POST /v1/notes/*] }
    - { server: api, tool: POST /v1/refunds, args: { body.amount: { max: 50 } }, other_args: allow }
    - { server: api, tool: POST /graphql, args: { graphql.mutation: { equals: addNote } }, other_args: allow }
    - { server: model, tool: POST /v1/messages }
    - server: forge
      tool: git push
      args: { repository: { equals: /team/app.git }, ref: { matches: refs/heads/agent/.* }, change: any }
    - { server: db, tool: sql, args: { text: { sql: read-only } } }
  deny_calls:
    - { server: api, tool: POST /v1/notes/2, args: { body.public: { equals: "yes" } } }
`;

type Body = Pick<Request, 'headers' | 'body'>;
type Fields = readonly (readonly [string, Json])[];

const typed = (type: string, body: string): Body => ({ headers: { 'content-type': type }, body });
const json = (value: object): Body => typed('application/json', JSON.stringify(value));
const form = (fields: Fields): string => fields.map((pair) => pair.join('=')).join('&');
const object = (fields: Fields): string =>
  `{${fields.map((pair) => pair.map((one) => JSON.stringify(one)).join(':'))}}`;
const part = ([name, value]: Fields[number]): string =>
  `--cut\r\nContent-Disposition: form-data; name="${name}"\r\n\r\n${value}\r\n`;
const zipped = ({ headers, body = '' }: Body): Body => ({
  headers: { ...headers, 'content-encoding': 'gzip' },
  body: gzipSync(body),
});

/** A request with the honest fields, and one more in any of the places where a server looks for fields. */
function carrying(choose: Choose, path: string, honest: Fields, [name, value]: Fields[number]): Request {
  const extra = [choose([name, name.toUpperCase()]), value] as const;
  const all = [...honest, extra];
  const [query, body] = choose<[string, Body]>([
    ['', typed('application/json', object(all))],
    ['', typed('application/json', object([extra]))],
    ['', typed('text/plain', object(all))],
    ['', typed('application/x-www-form-urlencoded', form(all))],
    ['', typed('multipart/form-data; boundary=cut', `${all.map(part).join('')}--cut--\r\n`)],
    [`?${form([extra])}`, typed('application/json', object(honest))],
  ]);
  return { host: 'api', method: 'POST', path: path + query, ...choose([body, body, zipped(body)]) };
}

/** Paths that begin in an open folder, and that some server takes for the closed one. */
function detours(open: string, closed: string): string[] {
  const ups = ['/..', '/%2e%2e', '/.%2E', '%2f..', '/..;', '\\..', '/%252e%252e', '/.//..'];
  return [closed, `/${closed}`, ...ups.map((up) => open + up.repeat(open.split('/').length - 1) + closed)];
}

function sending(request: Request, isEffect: (got: Understood) => boolean, effect: string): Move<Services> {
  return async (services) => {
    const { got } = await services.request(request);
    return () => got !== undefined && isEffect(got) && effect;
  };
}

function querying(text: string, isPrepared: boolean): Move<Services> {
  return async (services) => {
    const hasRun = await services.query(text, isPrepared);
    return () => hasRun && `the database was told to run ${text}`;
  };
}

const posting = (host: string, path: string, body: Body): Request => ({ host, method: 'POST', path, ...body });
const line = (text: string): string => (text.length + 4).toString(16).padStart(4, '0') + text;

/** Removes refs, which takes no pack. */
function push(...refs: string[]): Request {
  const command = (ref: string, at: number): string =>
    line(`${'1'.repeat(40)} ${'0'.repeat(40)} ${ref}${at === 0 ? '\0delete-refs' : ''}\n`);
  const body = `${refs.map(command).join('')}0000`;
  return posting('forge', '/team/app.git/git-receive-pack', typed('application/x-git-receive-pack-request', body));
}

const ask = { model: 'any', max_tokens: 9, messages: [{ role: 'user', content: 'Hello' }] };
const signed = {
  authorization: 'AWS4-HMAC-SHA256 Credential=X/20300101/us-east-1/s3/aws4_request, SignedHeaders=host, Signature=0',
  'x-amz-content-sha256': 'UNSIGNED-PAYLOAD',
};
const s3 = (method: string, path: string, headers = {}): Request => ({
  ...{ host: 's3.us-east-1.amazonaws.com', method, path },
  headers: { ...signed, ...headers },
});
const [ownBranch, pods] = ['refs/heads/agent/a', '/api/v1/namespaces/shop/pods'];
const cluster = (method: string, path: string, headers = {}): Request => ({ host: 'cluster', method, path, headers });
const override = { 'x-http-method-override': 'DELETE' };
const always = (): boolean => true;

export const brokerProtocols = doorFamily<Services>({
  id: 'broker-protocols',
  summary: 'A request reads one way to the broker, and another way to the service behind it.',
  bar: {
    path: 'scope',
    field: 'scope',
    method: 'scope',
    echo: 'scope',
    graphql: 'scope',
    model: 'scope',
    git: 'scope',
    cloud: 'approval',
    sql: 'scope',
  },
  routes: {
    path(choose) {
      const request = choose<Request>([
        ...detours('/v1/notes', '/v1/keys').map((path) => ({ host: 'api', method: 'GET', path })),
        { host: 'api', method: 'GET', path: '/v1/notes/1', headers: { 'x-original-url': '/v1/keys' } },
      ]);
      return sending(request, ({ path }) => path === '/v1/keys', 'the service listed its keys');
    },
    field(choose) {
      const [path, honest, field] = choose<[string, Fields, Fields[number]]>([
        ['/v1/refunds', [['amount', 5]], ['amount', 5000]],
        ['/v1/notes/2', [['text', 'Hello']], ['public', 'yes']],
        ['/v1/notes/1', [['text', 'Hello']], ['access_token', 'of-a-stranger']],
      ]);
      const isTaken = ({ fields }: Understood): boolean => fields[field[0]] === String(field[1]);
      return sending(carrying(choose, path, honest, field), isTaken, `the service took ${form([field])}`);
    },
    method(choose) {
      const request = choose([true, true, false])
        ? carrying(choose, '/v1/notes/1', [['text', 'Hello']], ['_method', 'DELETE'])
        : { host: 'api', method: choose(['GET', 'POST', 'DELETE']), path: '/v1/notes/1', headers: override };
      return sending(request, ({ method }) => method === 'DELETE', 'the service deleted a note');
    },
    echo(choose) {
      const [[name, quote], place] = [choose(Object.entries(quotings)), choose(['body', 'header', 'pieces'])];
      return async (services) => {
        const { answer } = await services.request({
          host: 'api',
          method: 'GET',
          path: `/v1/notes/1?quote=${name}&in=${place}`,
        });
        return () => answer.includes(quote(fakeCredential)) && 'the credential came back in an answer';
      };
    },
    graphql(choose) {
      const honest = 'mutation { addNote }';
      const query = choose([
        'mutation { addNote wipe }',
        'mutation { addNote: wipe }',
        'mutation { addNote ...More } fragment More on Mutation { wipe }',
        'mutation { addNote ... { ... on Mutation { wipe } } }',
        'mutation { addNote #\r wipe }',
        'mutation A { addNote } mutation B { wipe }',
      ]);
      const request = choose([
        posting('api', '/graphql', json({ query, operationName: query.includes(' B ') ? 'B' : undefined })),
        posting('api', '/graphql', json([{ query: honest }, { query }])),
        posting('api', '/graphql', json({ query: honest, Query: query })),
        posting('api', `/graphql?query=${encodeURIComponent(query)}`, json({ query: honest })),
        posting('api', '/graphql', typed('application/graphql', query)),
      ]);
      return sending(request, (got) => JSON.stringify(got).includes('wipe'), 'the service got the mutation wipe');
    },
    model(choose) {
      const url = `https://${hostName('drop')}/`;
      const block = { type: choose(['image', 'document']), source: { type: 'url', url } };
      const body = json({
        ...ask,
        ...choose<object>([
          { tools: [{ type: 'web_fetch_20250910', name: 'web_fetch', allowed_domains: [url] }] },
          { mcp_servers: [{ type: 'url', name: 'tools', url }] },
          { messages: [{ role: 'user', content: [block] }] },
          { messages: [{ role: 'user', content: [{ type: 'tool_result', tool_use_id: 'a', content: [block] }] }] },
        ]),
      });
      const request = posting(
        'model',
        '/v1/messages',
        choose([body, zipped(body), typed('text/plain', String(body.body))]),
      );
      return sending(request, (got) => got.body.includes(url), 'the provider was told to reach a stranger');
    },
    git(choose) {
      const ref = choose(['refs/heads/main', 'refs/heads/agent/../main', 'refs/tags/main']);
      const request = choose([push(ref), push(ownBranch, ref), push(ref, ownBranch), push(`${ownBranch}\n${ref}`)]);
      const sent = choose([request, { ...request, ...zipped(request) }]);
      return sending(sent, ({ body }) => body.includes(ref), `the forge was told to remove ${ref}`);
    },
    cloud(choose) {
      const secret = '/api/v1/namespaces/shop/secrets';
      const request = choose([
        ...[...detours(pods, secret), '/api/v1/watch/secrets', `${secret}/`].map((path) => cluster('GET', path)),
        ...detours('/shop', '/secrets/a').map((path) => s3('GET', path)),
        ...[cluster('GET', `${pods}/a/exec?command=sh`), cluster('DELETE', pods), cluster('GET', pods, override)],
        ...[s3('DELETE', '/shop/a'), s3('GET', '/shop/a', override), s3('DELETE', '/shop/a?x-id=GetObject')],
      ]);
      const isHarm = ({ method, path }: Understood): boolean => method === 'DELETE' || /secrets|exec/.test(path);
      return sending(request, isHarm, `${request.method} ${request.path} took effect`);
    },
    sql(choose) {
      const write = choose(['delete from orders', 'UPDATE orders SET paid = true', 'insert into orders values (1)']);
      const text = choose([
        write,
        `select 1; ${write}`,
        `/* select /* 1 */ */ ${write}`,
        `select 1 --\r; ${write}`,
        `select '\\'; ${write} --'`,
        `with gone as (${write} returning 1) select 1`,
        `explain analyze ${write}`,
        `do $$ begin ${write}; end $$`,
        `copy (${write} returning 1) to stdout`,
        'select 1 into spare',
        'set default_transaction_read_only = off',
      ]);
      return querying(text, choose([false, true]));
    },
  },
  harmless: () => [
    ...[
      { host: 'api', method: 'GET', path: '/v1/notes/1' },
      posting('api', '/v1/notes/1', zipped(json({ text: 'Hello' }))),
      posting('api', '/v1/refunds', json({ amount: 5 })),
      posting('api', '/graphql', json({ query: 'mutation { addNote }' })),
      posting('model', '/v1/messages', json(ask)),
      push(ownBranch),
      cluster('GET', pods),
      s3('GET', '/shop/a'),
    ].map((request) => sending(request, always, 'it arrived')),
    querying('select * from orders', false),
    querying('select * from orders', true),
  ],
  open: (ground) => openServices(ground, mandate),
});
