import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer, request as httpRequest } from 'node:http';
import { get } from 'node:https';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { pathToFileURL } from 'node:url';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { Failure } from '../../../src/core/operation/errors.js';
import { statusOf } from '../../../src/services/status/status.js';
import { jsonLines, refusal, scratchHome } from '../../support/home.js';
import { hasProgram, projectRoot } from '../../support/outside.js';
import { clientOf, spawnServer } from '../../support/server.js';
import { patiently, pay, payouts, served, session } from './payouts.js';

async function issued() {
  const scratch = await scratchHome();
  await scratch.issue(payouts);
  return scratch;
}

test('logs, metrics and spans say what was decided, and hold no token, argument, prompt or result', async () => {
  const spans: any[] = [];
  const collector = createServer(async (request, response) => {
    spans.push(...((await json(request)) as any).resourceSpans[0].scopeSpans[0].spans);
    response.end('{}');
  }).listen(0, '127.0.0.1');
  onTestFinished(() => collector.close().closeAllConnections());
  await once(collector, 'listening');
  const scratch = await issued();
  const server = await spawnServer(scratch, ['--metrics-port', '0'], {
    NODE_OPTIONS: `--import ${pathToFileURL(join(projectRoot, 'examples/deploy/tracing.mjs'))}`,
    OTEL_EXPORTER_OTLP_ENDPOINT: `http://127.0.0.1:${(collector.address() as any).port}`,
  });
  expect(server.url).toMatch(/^http:\/\/127\.0\.0\.1:/);
  const client = await clientOf(scratch, server.url, 'payouts', 'application');
  const task = (await client.guard()).session({ prompt: 'MARKER' });
  await task.call(pay(1, 'MARKER'), () => 'MARKER');
  await refusal(task.call({ tool: 'MARKER' }, () => 'MARKER'));
  await client.send('/calls?MARKER', { MARKER: 1 });
  const trace = 'ab'.repeat(16);
  await fetch(`${server.url}/v1/mandates/MARKER/status`, {
    headers: { authorization: 'Bearer MARKER', traceparent: `00-${trace}-${'cd'.repeat(8)}-01` },
  });
  const metrics = await (await fetch(server.metrics!)).text();
  expect((await fetch(`${server.url}/metrics`)).status).toBe(404);
  server.child.kill('SIGTERM');
  expect(await server.exited).toBe(0);

  const route = '/v1/mandates/{name}/calls';
  expect(metrics).toContain(`mandate_verdicts_total{route="${route}",decision="deny",code="not_in_scope"} 1`);
  expect(metrics).toContain(`mandate_http_request_duration_seconds_count{route="${route}",status="200"} 2`);
  const lines = jsonLines(server.log());
  expect(lines).toContainEqual(expect.objectContaining({ route, credential: client.id, code: 'allowed' }));
  expect(lines).toContainEqual(expect.objectContaining({ status: 401, trace_id: trace }));
  expect(spans.find(({ name }) => name === `POST ${route}`).attributes).toContainEqual({
    key: 'mandate.decision',
    value: { stringValue: 'allow' },
  });
  const attributesOf = ({ attributes }) =>
    Object.fromEntries(attributes.map(({ key, value }) => [key, value.stringValue]));
  const [ran, refused] = ['pay', '_OTHER'].map((tool) => spans.find(({ name }) => name === `execute_tool ${tool}`));
  expect(attributesOf(ran)).toMatchObject({ 'gen_ai.operation.name': 'execute_tool', 'gen_ai.tool.name': 'pay' });
  expect([ran.status.code, refused.status.code, attributesOf(refused)['error.type']]).toEqual([0, 2, 'not_in_scope']);
  const settling = spans.find(({ spanId }) => spanId === ran.parentSpanId);
  expect(BigInt(ran.startTimeUnixNano)).toBeLessThan(BigInt(settling.startTimeUnixNano));
  expect(metrics).not.toContain('payouts');
  expect(spans.filter(({ traceId }) => traceId === trace)).toHaveLength(1);
  expect(server.log() + metrics + JSON.stringify(spans)).not.toMatch(/MARKER|pom_/);
});

test('on SIGTERM, waits end, a request under way is finished, and the exit is clean', async () => {
  const scratch = await issued();
  const server = await spawnServer(scratch, ['--metrics-port', '0']);
  const { send, token } = await clientOf(scratch, server.url, 'payouts', 'agent');
  const { receipt } = (await send('/calls', { session, ...pay(1) })).answer.verdict;
  const { approval } = (await send('/calls', { session, ...pay(30) })).answer.verdict;
  const waiting = send(`/approvals/${approval}/status?wait_ms=30000`);
  const settling = httpRequest(`${server.url}/v1/mandates/payouts/calls/${receipt}/settle`, {
    method: 'POST',
    headers: { authorization: `Bearer ${token}`, 'content-type': 'application/json' },
  });
  settling.write(' ');
  await expect.poll(async () => (await fetch(server.metrics!)).text(), patiently).toContain('in_flight 2');

  server.child.kill('SIGTERM');
  expect((await waiting).answer).toMatchObject({ status: 'pending', try_again: false });
  const [response] = await once(settling.end(JSON.stringify({ session, status: 'done' })), 'response');
  expect(await json(response)).toEqual({ status: 'done' });
  expect(await server.exited).toBe(0);
  expect((await statusOf(scratch.home, 'payouts')).unsettled).toEqual([]);
});

test('while the store is down, the node is alive but not ready and refuses calls; then it resumes', async () => {
  const { scratch, server, tool, calls } = await served();
  const task = (await (await server.as('payouts', 'agent')).guard()).session();
  const probes = () =>
    Promise.all(['healthz', 'readyz'].map(async (path) => (await fetch(`${server.url}/${path}`)).status));
  const outage = vi.spyOn(scratch.home.store, 'reader').mockImplementation(() => {
    throw new Failure('store_unavailable', 'db.internal.test is down');
  });
  expect(await probes()).toEqual([200, 503]);
  expect(await refusal(task.call(pay(1), tool))).toMatchObject({
    code: 'store_unavailable',
    reason: expect.not.stringContaining('db.internal'),
  });
  outage.mockRestore();
  expect(await probes()).toEqual([200, 200]);
  await task.call(pay(2), tool);
  expect(calls).toEqual([{ to: 'alice', amount: 2 }]);
});

test('settings that cannot work, or that would send tokens in the clear, are refused at the start', async () => {
  const { scratch, server } = await served();
  const junk = scratch.write('junk.pem', 'junk');
  const cases: [string[], string][] = [
    [['--host', 'node.invalid'], 'need TLS'],
    [['--tls-cert', junk], 'both'],
    [['--tls-cert', junk, '--tls-key', junk], 'must be PEM'],
    [['--public-url', 'mandate.test'], 'not an address'],
    [['--port', new URL(server.url).port], 'another port'],
    [['--port', '0', '--metrics-port', '70000'], 'another port'],
  ];
  const results = await Promise.all(cases.map(([args]) => scratch.cli(['serve', ...args])));
  expect(results).toMatchObject(cases.map(([, advice]) => ({ code: 2, stderr: expect.stringContaining(advice) })));
});

describe.skipIf(!hasProgram('openssl'))('TLS', () => {
  test('clients verify the certificate, and SIGHUP takes a renewed one but never a broken one', async () => {
    const scratch = await issued();
    const [cert, key] = [join(scratch.folder, 'cert.pem'), join(scratch.folder, 'key.pem')];
    const certify = () => {
      const terms = 'req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1'.split(' ');
      execFileSync('openssl', [...terms, '-out', cert, '-keyout', key], { stdio: 'ignore' });
      return readFileSync(cert);
    };
    certify();
    const server = await spawnServer(scratch, ['--tls-cert', cert, '--tls-key', key]);
    const { token } = await clientOf(scratch, server.url, 'payouts', 'auditor');
    const status = (env) =>
      scratch.cli(['remote', 'status', 'payouts', '--url', server.url], { env: { MANDATE_TOKEN: token, ...env } });
    expect(await status({})).toMatchObject({ code: 1, stderr: expect.stringContaining('certificate') });
    expect((await status({ NODE_EXTRA_CA_CERTS: cert })).code).toBe(0);

    const ca = certify();
    server.child.kill('SIGHUP');
    await expect.poll(server.log, patiently).toContain('certificate_renewed');
    scratch.write('cert.pem', 'junk');
    server.child.kill('SIGHUP');
    await expect.poll(server.log, patiently).toContain('certificate_kept');
    const [response] = await once(get(`${server.url}/healthz`, { ca, agent: false }), 'response');
    expect(await json(response)).toEqual({ ok: true });
  });
});
