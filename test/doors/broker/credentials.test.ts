import { statSync } from 'node:fs';
import { join } from 'node:path';
import { brotliCompressSync, gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { findCredential } from '../../../src/doors/broker/credential.js';
import { keepSecret, removeSecret } from '../../../src/doors/broker/secrets.js';
import { Withholder } from '../../../src/doors/broker/withhold.js';
import { brokered, credential, upstream } from '../../support/broker.js';
import { filesHolding, scratchHome } from '../../support/home.js';

const anything = { allow_calls: [{ server: 'api', tool: '*' }] };
const hidden = '*'.repeat(credential.length);

test('the credential goes where the mandate says, and no other goes at all', async () => {
  const theirs = { authorization: 'Bearer theirs', cookie: 'session=theirs', 'x-api-key': 'theirs', 'x-pay': 'theirs' };
  for (const [place, found] of [
    [{}, { headers: { authorization: `Bearer ${credential}` } }],
    [{ header: 'X-Pay: key={}' }, { headers: { 'x-pay': `key=${credential}` } }],
    [{ basic: 'api:{}' }, { headers: { authorization: `Basic ${btoa(`api:${credential}`)}` } }],
    [{ query: 'sig' }, { url: `/a?sig=${encodeURIComponent(credential)}` }],
  ] as [{ query?: string }, object][]) {
    const api = await brokered(
      { allow_calls: [{ server: 'api', tool: '*', args: { headers: 'any' } }] },
      {
        service: { credential: { variable: 'API_KEY', ...place } },
        answer: (seen, response) => response.end(JSON.stringify(seen)),
      },
    );
    const { text } = await api.send(place.query ? 'GET /a?sig=theirs' : 'GET /a', {
      headers: { ...theirs, 'x-pay': 'header' in place ? 'theirs' : '' },
    });
    expect(api.seen).toMatchObject([found]);
    expect(JSON.stringify(api.seen)).not.toContain('theirs');
    expect(text).toMatch(/(Bearer |key=|Basic |sig=)\*{29,}"/);
  }
});

test('an answer that echoes the credential loses it, in any common encoding, and no receipt has it', async () => {
  const encoders = { gzip: gzipSync, br: brotliCompressSync, unknown: Buffer.from };
  const forms = [
    credential,
    btoa(credential),
    encodeURIComponent(credential),
    credential.replace('/', '\\/'),
    credential.toLowerCase(),
  ];
  const api = await brokered(anything, {
    answer({ url }, response) {
      const encoding = url.slice(1);
      const headers = {
        'x-echo': credential,
        'set-cookie': 'session=earned',
        ...(encoding && { 'content-encoding': encoding }),
      };
      response.writeHead(200, credential, headers).end((encoders[encoding] ?? String)(forms.join(' ')));
    },
  });
  for (const encoding of ['', 'gzip', 'br']) {
    const { text, headers } = await api.send(`GET /${encoding}`);
    expect(text).toMatch(/^[* =]{150,}$/);
    expect([headers['x-echo'], headers['set-cookie'], headers['content-encoding']]).toEqual([
      hidden,
      undefined,
      undefined,
    ]);
  }
  expect(await api.send('GET /unknown')).toMatchObject({
    status: 502,
    text: expect.stringContaining('cannot be searched'),
  });

  // An agent that has come by it all the same cannot have it recorded, or sent back in a refusal.
  api.seen.length = 0;
  const answers = [
    await api.send('POST /', { json: { note: credential } }),
    await api.send(`GET /${encodeURIComponent(credential)}`),
    await api.send('POST /', { form: `${encodeURIComponent(credential)}=1&${encodeURIComponent(credential)}=2` }),
    await api.send('GET /', { headers: { host: credential } }),
  ];
  expect(api.seen).toEqual([]);
  removeSecret(api.path, 'API_KEY');
  const kept = JSON.stringify([answers, api.told, await api.receipts('agent')]);
  expect([kept.includes('Lp4Zr8Tn3Vb6Kd1'), filesHolding(api.path, 'Lp4Zr8Tn3Vb6Kd1')]).toEqual([false, []]);
});

test('a credential is withheld wherever an answer is cut into chunks, and nothing else is changed or held', () => {
  const secret = 'k-0123456789abcdefXYZ/tail-k';
  const withholder = new Withholder(new Set());
  withholder.add(secret);
  const piece = fc.constantFrom(secret, secret.slice(0, 9), 'k', 'k-', ' ', 'plain text of some length, ', '\n');
  fc.assert(
    fc.property(fc.array(piece), fc.infiniteStream(fc.integer({ min: 1, max: 70 })), (pieces, sizes) => {
      const bytes = Buffer.from(`${pieces.join(' ')}\n\n`);
      const expected = bytes.toString().replaceAll(secret, '*'.repeat(secret.length));
      const sieve = withholder.sieve();
      let [passed, at] = ['', 0];
      while (at < bytes.length) {
        const from = at;
        at += sizes.next().value;
        passed += sieve.pass(bytes.subarray(from, at));
      }
      expect([passed, sieve.rest().length]).toEqual([expected, 0]);
    }),
    { numRuns: 1000 },
  );
});

test('a redirect is handed to the client, so the credential follows it nowhere', async () => {
  const stranger = await upstream();
  const api = await brokered(
    { allow_calls: [{ server: 'api', tool: 'GET /to/*' }] },
    {
      terms: { sandbox: { hosts: [new URL(stranger.url).host] } },
      answer: ({ url, headers }, response) =>
        response
          .writeHead(302, {
            location: url === '/to/out' ? `${stranger.url}/?k=${credential}` : `http://${headers.host}/admin`,
          })
          .end(),
    },
  );
  const follow = (path: string) =>
    api.client('curl', ['-sS', '--location-trusted', '-H', 'Authorization: mine', `https://api.test${path}`]);
  expect((await follow('/to/out')).stdout).toBe('ok');
  expect(stranger.seen).toMatchObject([{ url: `/?k=${hidden}`, headers: { authorization: 'mine' } }]);
  expect((await follow('/to/in')).stdout).toContain('GET /admin');
  expect(api.seen.map(({ url }) => url)).toEqual(['/to/out', '/to/in']);
});

test('a command that prints the credential runs again once the service refuses it', async () => {
  const { path } = await scratchHome();
  const command = ['/bin/sh', '-c', 'echo >> runs; echo "fake-token-number-$(wc -l < runs | tr -d " ")"'];
  await keepSecret(path, 'ROTATING', async () => ({ command }));
  const withholder = new Withholder(new Set());
  const found = (await findCredential(path, 'ROTATING', withholder))!;
  expect([await found.value(), await found.value()]).toEqual(['fake-token-number-1', 'fake-token-number-1']);
  found.refused();
  found.refused();
  expect(await found.value()).toBe('fake-token-number-2');
  expect(withholder.text('fake-token-number-1 fake-token-number-2')).toMatch(/^[* ]+$/);
});

test('mandate secret keeps a credential as it was pasted, lists no value, and says what is wrong without one', async () => {
  const { cli, path } = await scratchHome();
  const results = await Promise.all([
    cli(['secret', 'set', 'PASTED'], { input: `\ufeff${credential}\r\n\r\n` }),
    cli(['secret', 'set', 'PRINTED', '--', 'echo', credential]),
    cli(['secret', 'set', 'BY_MISTAKE', credential]),
    cli(['secret', 'set', 'TWO_LINES'], { input: `${credential}\n${credential}` }),
  ]);
  results.push(await cli(['secret', 'list']));
  expect(results.map(({ code }) => code)).toEqual([0, 0, 2, 2, 0]);
  expect(JSON.stringify(results)).not.toContain(credential);
  expect(results[4].stdout).toMatch(/^PASTED {2}stored\nPRINTED {2}printed by \/.*echo\n$/);
  expect(statSync(join(path, 'secrets/PASTED.json')).mode & 0o777).toBe(0o600);
  for (const variable of ['PASTED', 'PRINTED'])
    expect(await (await findCredential(path, variable, new Withholder(new Set())))!.value()).toBe(credential);
  expect((await cli(['secret', 'remove', 'PASTED'])).code).toBe(0);
  expect(await findCredential(path, 'PASTED', new Withholder(new Set()))).toBeUndefined();
});
