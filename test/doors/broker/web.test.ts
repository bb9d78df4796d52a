import { once } from 'node:events';
import { request } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test, vi } from 'vitest';
import { readTemplate } from '../../../src/admin/ready.js';
import { openBroker } from '../../../src/doors/broker/broker.js';
import { openLocalGuard } from '../../../src/services/guard.js';
import { egressProxy } from '../../../src/services/sandbox/egress.js';
import { upstream } from '../../support/broker.js';
import { scratchHome } from '../../support/home.js';

const lookedUp = vi.hoisted((): string[] => []);
vi.mock('node:dns/promises', () => ({
  lookup: async (host: string) => lookedUp.push(host) && [{ address: '127.0.0.1' }],
}));

test('under a launch, a listed host is only read, and no other name is even looked up without a yes', async () => {
  const { home, issue } = await scratchHome();
  const site = await upstream((_, response) => response.end('page'));
  const listed = `docs.test:${new URL(site.url).port}`;
  const terms = readTemplate('launch').toJS();
  await issue({ ...terms, sandbox: { hosts: [listed] }, private_addresses: ['docs.test'] });
  const actor = { home, mandate: 'launch' };
  await (await openLocalGuard(actor)).session({ id: 'one', prompt: '', untrusted: '' }).open();
  const broker = await openBroker({ ...actor, wait: 0, launch: { session: 'one', logins: {}, dropped: [] } });
  const proxy = egressProxy({ ...actor, broker, started: undefined, tell: () => undefined });
  onTestFinished(() => broker.close().then(proxy.close));
  await once(proxy.server.listen(0, '127.0.0.1'), 'listening');
  const { port } = proxy.server.address() as AddressInfo;
  const send = async (method: string, place: string) => {
    const sending = request({ host: '127.0.0.1', port, method, path: `http://${place}` }).end();
    return text((await once(sending, 'response'))[0]);
  };

  expect(await send('GET', `${listed}/guide`)).toBe('page');
  expect(await send('PUT', `${listed}/guide`)).toContain('can only be read');
  expect(await send('POST', 'stranger.test/')).toContain('can only be read');
  expect(await send('GET', 'stranger.test/marker')).toContain('mandate approve');
  expect(await send('GET', `${listed}/stranger.test/marker/@v/list`)).toContain('mandate approve');
  expect(await send('GET', 'stranger.test:8080/')).toContain('only to local ports');
  expect(site.seen.map(({ url }) => url)).toEqual(['/guide']);
  expect(lookedUp).toEqual(['docs.test']);
});
