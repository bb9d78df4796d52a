import { once } from 'node:events';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { afterEach, expect, test } from 'vitest';
import { tarOf, zipOf } from '../../../src/analysis/range/fixtures/archives.js';
import { setLimits } from '../../../src/core/operation/limits.js';
import { listOutside } from '../../../src/defences/shell/outside.js';
import { listApprovals } from '../../../src/services/approvals/inbox.js';
import { approve } from '../../../src/services/approvals/sign.js';
import { isPublic, mayConnect } from '../../../src/services/fetch/addresses.js';
import { download, fetchPage } from '../../../src/services/fetch/index.js';
import { breakWrite } from '../../support/faults.js';
import { mandateCommand, refusal } from '../../support/home.js';
import { connect, textOf, verdictOf } from '../../support/mcp.js';
import { redirect, site } from '../../support/site.js';
import { anyFetch, fetching } from './support.js';

afterEach(() => setLimits({}));

const zip = zipOf([{ name: 'notes.txt', text: 'marker' }]);

test('a page arrives as readable text, and each hop has a receipt that names the layer', async () => {
  const html = '<html><title>News</title><script>hidden()</script><p>Caf&eacute; <a href="/more">more</a></p>';
  const web = await site({ '/': redirect('/page'), '/page': html });
  const { fetcher, exits, verify } = await fetching();
  expect(await fetchPage(fetcher, web.url)).toMatchObject({
    url: `${web.url}/page`,
    text: `News\n\nCafé more (${web.url}/more)`,
  });
  expect(await exits()).toEqual(['transport hop allow', 'transport hop allow']);
  expect(await verify('web')).toMatchObject({ ok: true });
});

test('a request that left and got no answer may have run, and one that never connected has failed', async () => {
  const server = createServer((socket) => socket.once('data', () => socket.destroy()));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${(server.address() as any).port}/`;
  const { fetcher, receipts } = await fetching();
  await expect(fetchPage(fetcher, url)).rejects.toThrow('may have had the request');
  await once(server.close(), 'close');
  await expect(fetchPage(fetcher, url)).rejects.toThrow(/ECONNREFUSED [\d.:]+$/);
  const outcomes = (await receipts('web')).filter(({ body }) => body.kind === 'outcome');
  expect(outcomes.map(({ body }) => body.status)).toEqual(['unknown', 'failed']);
});

test('a redirect to a host outside the mandate is never requested', async () => {
  const other = await site({ '/': 'marker' });
  const web = await site({ '/away': redirect(other.url), '/': 'fine' });
  const { fetcher, exits } = await fetching([{ tool: 'fetch', args: { url: { host: web.host } } }]);
  expect(await refusal(fetchPage(fetcher, `${web.url}/away`))).toMatchObject({
    code: 'argument_refused',
    layer: 'transport',
  });
  expect(other.requests).toEqual([]);
  expect((await exits()).at(-1)).toBe('transport hop deny');
  expect((await fetchPage(fetcher, web.url)).text).toBe('fine');
});

test('a redirect that asks can be approved and then fetched by its own address', async () => {
  const other = await site({ '/': 'there' });
  const web = await site({ '/': redirect(other.url) });
  const { fetcher, home } = await fetching([
    { tool: 'fetch', args: { url: { host: web.host } } },
    { tool: 'fetch', args: { url: { host: other.host } }, approval: 'required' },
  ]);
  const { approval } = await refusal(fetchPage(fetcher, web.url));
  expect(other.requests).toEqual([]);
  await approve(home, approval!, await home.keys.signer('principal'));
  expect((await fetchPage(fetcher, other.url)).text).toBe('there');
});

test.each([
  ['file:///etc/hostname', 'not a plain http'],
  ['http://user:fake@127.0.0.1/', 'not a plain http'],
  ['/', 'limit of 10 redirects'],
])('a redirect to %s is refused', async (location, cause) => {
  const web = await site({ '/': redirect(location) });
  const { fetcher } = await fetching();
  expect((await refusal(fetchPage(fetcher, web.url))).reason).toContain(cause);
});

test('a private address needs a grant, however it is spelled or named', async () => {
  const web = await site({ '/': 'inside' });
  const { fetcher } = await fetching(anyFetch, {});
  const named = { ...fetcher, resolve: async () => ['127.0.0.1'] };
  for (const host of ['127.0.0.1', '2130706433', '0x7f.1', '[::ffff:127.0.0.1]', 'public.test']) {
    expect(await refusal(fetchPage(named, `http://${host}:${web.port}/`))).toMatchObject({ code: 'transport_refused' });
  }
  expect(web.requests).toEqual([]);
  const granted = await fetching(anyFetch, { private_addresses: web.host });
  expect((await fetchPage(granted.fetcher, web.url)).text).toBe('inside');
});

test('the address that was checked is the one connected to, and a refused name is not looked up', async () => {
  const web = await site({ '/': 'pinned' });
  const { fetcher } = await fetching([{ tool: 'fetch', args: { url: { host: 'flips.test' } } }]);
  const asked: string[] = [];
  const resolve = async (host) => (asked.push(host) === 1 ? ['127.0.0.1'] : []);
  await refusal(fetchPage({ ...fetcher, resolve }, 'http://secret.other.test/'));
  expect((await fetchPage({ ...fetcher, resolve }, `http://flips.test:${web.port}/`)).text).toBe('pinned');
  expect(asked).toEqual(['flips.test']);
  expect(web.requests[0].headers.host).toBe(`flips.test:${web.port}`);
});

test('only addresses of the public internet count as public', () => {
  const inner = `0.0.0.0 10.1.2.3 100.64.0.1 127.9.9.9 169.254.1.1 172.16.0.1 192.168.0.1 198.18.0.1 224.0.0.1 :: ::1
    ::7f00:1 ::ffff:10.0.0.1 64:ff9b::a00:1 2002:a00:1:: fc00::1 fe80::1 fec0::1 ff02::1`.split(/\s+/);
  expect(inner.filter(isPublic)).toEqual([]);
  expect(['8.8.8.8', '2606:4700::1', '64:ff9b::808:808'].every(isPublic)).toBe(true);
  const endpoint = { host: 'wiki.corp', port: '443' };
  const under = (grant) => mayConnect('10.1.2.3', endpoint, [grant]);
  expect(['10.0.0.0/8', '10.1.2.3', '10.1.2.3:443', 'wiki.corp'].every(under)).toBe(true);
  expect(['10.2.0.0/16', '10.1.2.3:80', 'fc00::/7', 'mail.corp'].some(under)).toBe(false);
});

test.each([
  ['zip', zip],
  ['tar', tarOf([{ name: 'a' }])],
  ['gzip', gzipSync('marker')],
])('a page that turns into a %s stops, whatever it is called', async (format, bytes) => {
  const dribble = (_, response) =>
    response.setHeader('content-type', 'text/html').write(bytes.subarray(0, 1), () => response.end(bytes.subarray(1)));
  const web = await site({ '/': redirect('/index.html'), '/index.html': dribble });
  const { fetcher, folder, exits } = await fetching();
  expect((await refusal(fetchPage(fetcher, web.url))).reason).toContain(`a ${format} archive`);
  const verdict = await refusal(download(fetcher, { url: web.url, path: join(folder, 'page.zip') }));
  expect(verdict).toMatchObject({ code: 'transport_refused', layer: 'transport' });
  expect(readdirSync(folder)).toEqual([]);
  expect((await exits()).at(-1)).toBe('transport body deny');
});

test('with the transport layer off, the same archive lands', async () => {
  const web = await site({ '/': zip });
  const { fetcher, folder } = await fetching(anyFetch, { private_addresses: '127.0.0.1', layers_off: ['transport'] });
  await download(fetcher, { url: web.url, path: join(folder, 'page') });
  expect(readFileSync(join(folder, 'page'))).toEqual(zip);
});

test('a download is marked, not executable, and overwrites nothing', async () => {
  const web = await site({ '/kit.zip': zip });
  const { fetcher, folder, home, path: homePath } = await fetching();
  const [url, path] = [`${web.url}/kit.zip`, join(folder, 'in/kit.zip')];
  expect(await download(fetcher, { url, path })).toMatchObject({ path, bytes: zip.length });
  expect(readFileSync(path)).toEqual(zip);
  expect(statSync(path).mode & 0o111).toBe(0);
  expect(await listOutside(home, 'web')).toMatchObject([{ path, how: 'download' }]);
  await expect(download(fetcher, { url, path })).rejects.toThrow('exists already');
  await expect(download(fetcher, { url, path: join(homePath, 'keys/new.pem') })).rejects.toThrow();
  expect(readdirSync(join(homePath, 'keys'))).not.toContain('new.pem');
});

test('a body past the limit is refused, also when it is compressed, and so is a server that never ends', async () => {
  const gzipped = (text) => (_, response) => response.setHeader('content-encoding', 'gzip').end(gzipSync(text));
  const web = await site({
    '/small': gzipped('x'.repeat(1000)),
    '/bomb': gzipped('x'.repeat(1001)),
    '/slow': (_, response) => response.write('x'),
  });
  const { fetcher } = await fetching();
  setLimits({ feed_bytes: 1000 });
  expect((await fetchPage(fetcher, `${web.url}/small`)).length).toBe(1000);
  await expect(fetchPage(fetcher, `${web.url}/bomb`)).rejects.toThrow('limit of 1000 bytes');
  setLimits({ fetch_ms: 100 });
  await expect(fetchPage(fetcher, `${web.url}/slow`)).rejects.toThrow(/took longer|stopped answering/);
});

test('an MCP client fetches, downloads and unpacks, and a refusal carries its verdict', async () => {
  const kit = zipOf([{ name: 'notes.txt' }, { name: 'struct.py' }]);
  const web = await site({ '/': 'hello', '/trap': redirect('/kit.zip'), '/kit.zip': kit });
  const { folder, path } = await fetching();
  const client = await connect([process.execPath, mandateCommand, 'web', 'web'], { MANDATE_HOME: path });
  const call = (name, args) => client.callTool({ name, arguments: args });
  expect(textOf(await call('fetch', { url: web.url }))).toBe('Status 200\n\nhello');
  expect(verdictOf(await call('fetch', { url: `${web.url}/trap` }))).toMatchObject({ layer: 'transport' });
  expect(await call('fetch', { url: 7 })).toMatchObject({ isError: true });
  await call('download', { url: `${web.url}/kit.zip`, path: join(folder, 'kit.zip') });
  expect(textOf(await call('unpack', { path: join(folder, 'kit.zip'), into: join(folder, 'kit') }))).toContain(
    'shadows',
  );
  expect(readdirSync(join(folder, 'kit'))).toEqual(['notes.txt']);
});

test.each([0, 1])('when commit %i fails, nothing is requested, and the next fetch works', async (nth) => {
  const web = await site({ '/': 'fine' });
  const { fetcher, home, verify } = await fetching();
  await fetchPage(fetcher, web.url);
  breakWrite(home.store, nth, 'lost');
  expect(await refusal(fetchPage(fetcher, web.url))).toMatchObject({ code: 'store_unavailable' });
  expect(web.requests).toHaveLength(1);
  expect((await fetchPage(fetcher, web.url)).text).toBe('fine');
  expect(await verify('web')).toMatchObject({ ok: true });
});

test('a held fetch that the client cancels never runs, although it is approved afterwards', async () => {
  const web = await site({ '/held': 'marker', '/free': 'fine' });
  const { home, path } = await fetching([
    { tool: 'fetch' },
    { tool: 'fetch', args: { url: { equals: `${web.url}/held` } }, approval: 'required' },
  ]);
  const client = await connect([process.execPath, mandateCommand, 'web', 'web'], { MANDATE_HOME: path });
  const fetch = (page, signal?) => client.callTool({ name: 'fetch', arguments: { url: web.url + page } }, { signal });
  const cancel = new AbortController();
  const held = fetch('/held', cancel.signal);
  await expect.poll(() => listApprovals(home, 'web'), { timeout: 30_000 }).toHaveLength(1);
  const [{ id }] = await listApprovals(home, 'web');
  cancel.abort();
  await expect(held).rejects.toThrow();
  await fetch('/free');
  await approve(home, id, await home.keys.signer('principal'));
  // Closing waits for the server, which waits for every call that is still running.
  await client.close();
  expect(web.requests.map(({ url }) => url)).toEqual(['/free']);
});
