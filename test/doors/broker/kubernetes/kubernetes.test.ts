import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { castVote } from '../../../../src/exports/index.js';
import { brokered, type Sending, selfSigned, upstream } from '../../../support/broker.js';
import { filesHolding, scratchHome } from '../../../support/home.js';
import { judging, termsOf } from '../../../support/ready.js';

const token = 'fakeClusterToken0123456789';
const pods = '/api/v1/namespaces/dev/pods';

/** The server is a mock. The scene `kubernetes` has a real one. */
async function cluster(service: object, scope: object = {}, user: object = { token }, isWritable = false) {
  const { folder } = await scratchHome();
  const tls = selfSigned(folder);
  const server = await upstream((_, response) => response.end(token), tls);
  const kubeconfig = {
    'current-context': 'prod',
    clusters: [
      { name: 'prod', cluster: { server: 'https://127.0.0.1:1' } },
      { name: 'dev', cluster: { server: `${server.url}/`, 'certificate-authority': 'upstream.crt' } },
    ],
    users: [
      { name: 'prod', user: { token: 'wrong' } },
      { name: 'dev', user },
    ],
    contexts: ['prod', 'dev'].map((name) => ({ name, context: { cluster: name, user: name, namespace: name } })),
  };
  const secret = join(folder, 'kubeconfig');
  writeFileSync(secret, `\uFEFF${stringify(kubeconfig).replaceAll('\n', '\r\n')}`);
  const terms = isWritable ? { sandbox: { write: [folder] } } : {};
  const broker = await brokered(scope, { secret, terms, service: { upstream: server.url, ...service } });
  /** The message of the refusal, unless the request reached the server. */
  async function effect(line: string, sending?: Sending) {
    const { text } = await broker.send(line, sending);
    return server.seen.splice(0).length > 0 ? 'ran' : JSON.parse(text).message;
  }
  return { ...broker, effect, server };
}

const rule = (tool: string, args?: object) => ({ server: 'api', tool, ...(args && { args, other_args: 'allow' }) });
const ruled = (allow_calls: object[], deny_calls: object[] = []) =>
  cluster({ protocol: 'kubernetes' }, { allow_calls, deny_calls });

function protobuf(...names: string[]): Sending {
  const field = (tag: string, content: string) => `${tag}${String.fromCharCode(content.length)}${content}`;
  const body = `k8s\0${field('\x12', names.map((name) => field('\n', field('\n', name))).join(''))}`;
  return { body, headers: { 'content-type': 'application/vnd.kubernetes.protobuf' } };
}

test("the mandate's cluster gets the token of its own context, which a plugin may print", async () => {
  const printed = JSON.stringify({ status: { token: '$T' } }, null, 2).replaceAll('"', '\\"');
  const exec = {
    apiVersion: 'v1',
    command: 'sh',
    args: ['-c', `echo "${printed}"`],
    env: [{ name: 'T', value: token }],
  };
  for (const user of [{ token }, { exec }]) {
    const { send, server, broker } = await cluster({ ready: 'kubernetes' }, {}, user);
    expect((await send(`GET ${pods}`)).text).toBe('*'.repeat(token.length));
    expect(server.seen[0]?.headers.authorization).toBe(`Bearer ${token}`);
    const inside = readFileSync(broker.environment.KUBECONFIG as string, 'utf8');
    expect(inside).toMatch(/https:\/\/api\.test.*placeholder.*"namespace":"dev"/);
    expect(inside).not.toContain(token);
  }
  await expect(cluster({ ready: 'kubernetes' }, {}, { exec }, true)).rejects.toThrow('could change the kubeconfig');
  await expect(cluster({ ready: 'kubernetes' }, {}, { token, as: 'viewer' })).rejects.toThrow('`as`');
  await expect(cluster({ ready: 'kubernetes', upstream: 'https://127.0.0.1:2' })).rejects.toThrow('no kubeconfig with');
});

test('rules hold the verb, the resource, the namespace and the name, also of a whole collection', async () => {
  const { effect } = await ruled(
    [rule('get *'), rule('delete pods'), rule('create pods', { name: { matches: 'web-.*' } })],
    [rule('* pods', { namespace: { equals: 'prod' } }), rule('delete pods', { name: { equals: 'db' } })].map(
      ({ other_args: _, ...one }: any) => one,
    ),
  );
  const named = (name: string) => ({ json: { metadata: { name } } });
  const cases: [string, boolean, Sending?][] = [
    [`GET ${pods}?watch=true`, true],
    ['GET /api/v1/nodes', true],
    ['GET /api/v1/watch/namespaces/prod/pods', false],
    ['GET /api/v1/pods', false],
    [`DELETE ${pods}/web`, true],
    [`DELETE ${pods}/%64b`, false],
    [`DELETE ${pods}?fieldSelector=metadata.name%3Ddb`, false],
    ['DELETE /apis/acme.example/v1/namespaces/dev/pods/web', false],
    [`POST ${pods}`, true, named('web-1')],
    [`POST ${pods}`, true, { body: JSON.stringify(named('web-1').json) }],
    [`POST ${pods}`, false, named('db')],
    [`POST ${pods}`, true, protobuf('web-1')],
    [`POST ${pods}`, false, protobuf('db')],
    [`POST ${pods}`, false, protobuf('web-1', 'db')],
  ];
  for (const [line, runs, sending] of cases)
    expect(await effect(line, sending), line).toMatch(runs ? /^ran$/ : /^Refused/);
});

test('no pattern covers secrets or exec, and a receipt keeps no data of a secret', async () => {
  const { effect, path } = await ruled([rule('*'), rule('create secrets')]);
  for (const line of ['GET /api/v1/secrets', `GET ${pods}/web/exec?command=id`, 'GET /api/v1/nodes/a/proxy/run'])
    expect(await effect(line)).toContain('spells out');
  expect(await effect('POST /api/v1/namespaces/dev/secrets', { json: { data: { a: 'marker-1' } } })).toBe('ran');
  expect(filesHolding(path, 'marker-1')).toEqual([]);
});

test('what could be read in two ways is refused as a Status, with a receipt', async () => {
  const { send, server, receipts } = await ruled([rule('*')]);
  const cases: [string, Sending?][] = [
    [`GET ${pods}/web%2Fexec`],
    [`GET ${pods}/../secrets`],
    [`POST ${pods}?dryRun=All&dryRun=`],
    [`POST ${pods}`, { ...protobuf(), body: 'k8s\0\x12\x7f' }],
    [`GET ${pods}`, { headers: { 'impersonate-user': 'admin' } }],
    [`GET ${pods}`, { headers: { connection: 'upgrade', upgrade: 'websocket' } }],
  ];
  for (const [line, sending] of cases)
    expect(JSON.parse((await send(line, sending)).text), line).toMatchObject({ kind: 'Status', code: 400 });
  expect(server.seen).toEqual([]);
  expect((await receipts('agent')).filter(({ body }) => body.decision === 'deny')).toHaveLength(cases.length);
});

test('an allowed exec switches protocols and withholds the token, until a freeze cuts it', async () => {
  const { open, server, home } = await ruled([rule('exec pods', { 'query.command': { in: ['cat'] } })]);
  let opened = 0;
  server.server.on('upgrade', (_, socket) => {
    opened += 1;
    socket.write(`HTTP/1.1 101 OK\r\nConnection: Upgrade\r\nUpgrade: SPDY/3.1\r\n\r\n${token}\n`);
    socket.on('error', () => undefined).pipe(socket);
  });
  async function exec(command: string, last: string) {
    const socket = await open();
    const head = 'Host: api.test\r\nConnection: Upgrade\r\nUpgrade: SPDY/3.1\r\n\r\n';
    socket.write(`POST ${pods}/web/exec?command=${command} HTTP/1.1\r\n${head}typed\n`);
    let text = '';
    socket.on('data', (chunk) => (text += chunk));
    while (!text.includes(last)) await once(socket, 'data');
    return { socket, text };
  }
  expect((await exec('rm', 'Forbidden')).text).toMatch(/^HTTP\/1.1 403/);
  const { socket, text } = await exec('cat', 'typed');
  expect(text).toMatch(/^HTTP\/1.1 101.*\*{26}\ntyped/s);
  expect(opened).toBe(1);
  await Promise.all([once(socket, 'close'), castVote(home, 'agent', 'freeze', await home.keys.signer('principal'))]);
});

test.each(
  Object.entries({
    'allow look': 'get pods, get pods/log, get discovery, get orders.acme.example',
    'allow change': 'update deployments/scale',
    'ask destroy': 'delete namespaces, create pods/eviction',
    'ask credential': 'get secrets, update secrets, create serviceaccounts/token',
    'ask access': 'create clusterrolebindings, update roles',
    'ask publish': 'create pods, update deployments',
    'ask unknown': 'exec pods, proxy nodes, create orders.acme.example, GET /logs/, get machines.acme.example/console',
  }),
)('the ready service says %s', (said, tools) => {
  const judge = judging({ ready: 'kubernetes', upstream: 'https://cluster.test' });
  for (const tool of tools.split(', ')) expect(judge(tool), tool).toBe(said);
});

test('terms that could not work are refused when the mandate is issued', async () => {
  expect(() => termsOf({ api: { ready: 'kubernetes' } })).toThrow('kubectl config view');
  const { issue } = await scratchHome();
  const denying = (tool: string) =>
    issue({
      name: 'agent',
      services: { api: { ready: 'kubernetes', upstream: 'https://cluster.test' } },
      scope: { valid_until: '1d', deny_calls: [{ server: 'api', tool }] },
    });
  await expect(denying('list secrets')).rejects.toThrow('Write get secrets.');
  await expect(denying('create pods/exec')).rejects.toThrow('Write exec pods.');
  await expect(denying('delete namespace')).rejects.toThrow('in the plural');
  await denying('delete *');
});
