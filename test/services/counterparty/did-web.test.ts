import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { createServer as createSilentServer } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { didWeb, present } from '../../../src/exports/index.js';
import { scratchHome } from '../../support/home.js';
import { hasProgram } from '../../support/outside.js';
import { buyerHome } from './support.js';

async function listening(server) {
  const sockets = [];
  await once(server.on('connection', (socket) => sockets.push(socket)).listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return { port: server.address().port, sockets };
}

test('a name that leads to a private address is not contacted, and a silent host is given up on', async () => {
  const { port, sockets } = await listening(createSilentServer());
  const domain = `acme.example:${port}`;
  for (const address of ['127.0.0.1', '::ffff:127.0.0.1']) {
    await expect(didWeb({ resolve: async () => [address] })(domain)).rejects.toThrow('not at a public address');
  }
  expect(sockets).toEqual([]);

  const allowed = didWeb({ resolve: async () => ['127.0.0.1'], privateAddresses: ['127.0.0.1'] });
  await expect(allowed(domain)).rejects.toThrow(/too long|aborted/);
  await expect(allowed(domain)).rejects.toThrow(/too long|aborted/);
  expect(sockets).toHaveLength(1);
});

test('strangers cannot have more than a few look-ups running', async () => {
  const lookUp = didWeb({ resolve: () => new Promise(() => {}) });
  for (let at = 0; at < 16; at++) lookUp(`host${at}.example`).catch(() => {});
  await expect(lookUp('acme.example')).rejects.toThrow('Too many');
});

test.skipIf(!hasProgram('openssl'))('a domain that serves the document over TLS is shown, and only then', async () => {
  const seller = await scratchHome();
  const [key, cert] = ['key.pem', 'cert.pem'].map((name) => join(seller.folder, name));
  const subject = ['-subj', '/CN=localhost', '-addext', 'subjectAltName=DNS:localhost'];
  const files = ['-nodes', '-keyout', key, '-out', cert];
  execFileSync('openssl', ['req', '-x509', '-newkey', 'ed25519', ...subject, ...files], { stdio: 'ignore' });
  let reply;
  const tls = { key: readFileSync(key), cert: readFileSync(cert) };
  const { port, sockets } = await listening(createServer(tls, ({ url }, response) => reply(response, url)));
  const buyer = await buyerHome({ domain: `localhost:${port}` });
  const document = (await buyer.cli(['did-web', 'buyer'])).stdout;
  const file = seller.write(
    'p.json',
    JSON.stringify(await present(buyer.home, 'buyer', { audience: 'shop', challenge: 'c' })),
  );
  const verify = ['verify-mandate', file, '--principal', buyer.principal.did, '--audience', 'shop', '--challenge', 'c'];
  const shown = async (
    flags = ['--did-web', '--private-address', 'localhost'],
    env: object = { NODE_EXTRA_CA_CERTS: cert },
  ) => {
    const { code, stdout } = await seller.cli([...verify, ...flags], { env });
    expect(code).toBe(0);
    return stdout.includes('localhost');
  };

  reply = (response, url) => response.end(url === '/.well-known/did.json' ? document : '');
  expect([await shown(['--did-web']), sockets.length]).toEqual([false, 0]);
  expect([await shown(), await shown(undefined, {})]).toEqual([true, false]);
  reply = (response, url) =>
    (url === '/moved' ? response : response.writeHead(302, { location: '/moved' })).end(document);
  expect(await shown()).toBe(false);
  reply = (response) => response.end(document + ' '.repeat(65_536));
  expect(await shown()).toBe(false);
});
