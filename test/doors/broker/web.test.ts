import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { request } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test, vi } from 'vitest';
import { parse } from 'yaml';
import { openBroker } from '../../../src/doors/broker/broker.js';
import { openLocalGuard } from '../../../src/services/guard.js';
import { egressProxy } from '../../../src/services/sandbox/egress.js';
import { credential, upstream } from '../../support/broker.js';
import { scratchHome } from '../../support/home.js';
import { projectRoot } from '../../support/outside.js';

const lookedUp = vi.hoisted((): string[] => []);
vi.mock('node:dns/promises', () => ({
  lookup: async (host: string) => lookedUp.push(host) && [{ address: '127.0.0.1' }],
}));

async function launched(answer: Parameters<typeof upstream>[0]) {
  const { home, issue } = await scratchHome();
  const site = await upstream(answer);
  const listed = `docs.test:${new URL(site.url).port}`;
  const terms = parse(readFileSync(join(projectRoot, 'templates/launch.yaml'), 'utf8'));
  vi.stubEnv('PAY_KEY', credential);
  onTestFinished(() => void vi.unstubAllEnvs());
  const services = { pay: { host: 'pay.test', credential: { variable: 'PAY_KEY' } } };
  await issue({ ...terms, services, sandbox: { hosts: [listed] }, private_addresses: ['docs.test'] });
  const actor = { home, mandate: 'launch' };
  await (await openLocalGuard(actor)).session({ id: 'one', prompt: '', untrusted: '' }).open();
  const broker = await openBroker({ ...actor, wait: 0, launch: { session: 'one', logins: {}, dropped: [] } });
  const proxy = egressProxy({ ...actor, broker, started: undefined, tell: () => undefined });
  onTestFinished(() => broker.close().then(proxy.close));
  await once(proxy.server.listen(0, '127.0.0.1'), 'listening');
  const { port } = proxy.server.address() as AddressInfo;
  const open = async (method: string, place: string) => {
    const sending = request({ host: '127.0.0.1', port, method, path: `http://${place}` }).end();
    return (await once(sending, 'response'))[0];
  };
  return { site, listed, open, send: async (method: string, place: string) => text(await open(method, place)) };
}

test('under a launch, a listed host is only read, and no other name is even looked up without a yes', async () => {
  const { site, listed, send } = await launched((_, response) => response.end('page'));
  expect(await send('GET', `${listed}/guide`)).toBe('page');
  expect(await send('PUT', `${listed}/guide`)).toContain('can only be read');
  expect(await send('POST', 'stranger.test/')).toContain('can only be read');
  expect(await send('GET', 'stranger.test/marker')).toContain('untrusted_destination');
  expect(await send('GET', `${listed}/stranger.test/marker/@v/list`)).toContain('untrusted_destination');
  expect(await send('GET', 'stranger.test:8080/')).toContain('only to local ports');
  expect(site.seen.map(({ url }) => url)).toEqual(['/guide']);
  expect(lookedUp).toEqual(['docs.test']);
});

test('a site that sends a guess slowly cannot tell whether a credential begins with it', async () => {
  const guess = `guess ${credential.slice(0, 5)}`;
  const { listed, open } = await launched((_, response) => response.write(guess));
  const answer = await open('GET', `${listed}/slow`);
  expect(String((await once(answer, 'data'))[0])).toBe(guess);
  answer.destroy();
});
