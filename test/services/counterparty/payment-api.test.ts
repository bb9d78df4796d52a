import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { realpathSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { routes } from '../../../examples/payment-api/routes.js';
import { signerFromSeed } from '../../../src/core/keys/signer.js';
import { castVote, issueMandate, openPermitFetch, present } from '../../../src/exports/index.js';
import { packEnvelope } from '../../../src/verify/permits/envelope.js';
import { signMessage } from '../../../src/verify/permits/message-signature.js';
import { refusal, scratchHome } from '../../support/home.js';
import { hasProgram, projectRoot } from '../../support/outside.js';
import { background, eventually } from './support.js';

const example = (file) => join(projectRoot, 'examples/payment-api', file);

async function shop() {
  const scratch = await scratchHome();
  const { principal } = await issueMandate(scratch.home, { file: example('buyer.yaml') });
  // Node's permission model lets the seller read the project's code and nothing else, so not the agent's home.
  const flag = process.allowedNodeEnvironmentFlags.has('--permission') ? '--permission' : '--experimental-permission';
  const confined = [
    flag,
    '--no-warnings',
    ...(process.allowedNodeEnvironmentFlags.has('--allow-net') ? ['--allow-net'] : []),
  ];
  const readable = [projectRoot, realpathSync(join(projectRoot, 'node_modules'))].map(
    (path) => `--allow-fs-read=${path}/*`,
  );
  const seller = (...args) =>
    background(
      process.execPath,
      [...confined, ...readable, example('server.js'), '--principal', principal, '--port', '0', ...args],
      { env: {} },
    ).printed(/^http/);
  const prepare = async (audience, lifetime = 240_000) => {
    const { fetch } = await openPermitFetch({
      mandate: 'buyer',
      home: scratch.home,
      audience,
      routes,
      lifetime,
      fetch: async (request) => request as any,
    });
    const body = JSON.stringify({ to: 'alice', amount: 20 });
    const { url, method, headers } = (await fetch('/payments', { method: 'POST', body })) as any;
    return { url, method, headers, body };
  };
  return { ...scratch, seller, prepare };
}

async function send({ url, ...init }) {
  const response = await fetch(url, init);
  return `${response.status} ${(await response.json()).reason ?? ''}`.trim();
}

const ledger = async (address) => (await fetch(`${address}/ledger`)).json();

test('the example API serves a permitted payment once, and nothing else', async () => {
  const { seller, prepare, home } = await shop();
  const address = await seller();
  const request = await prepare(address);
  const thief = signerFromSeed();
  const stolen = async (permit) => {
    const copy = { ...request, headers: new Headers(request.headers) };
    copy.headers.set('mandate-permit', permit);
    await signMessage(copy, thief, Date.now());
    return copy;
  };

  expect(await send({ ...request, body: JSON.stringify({ to: 'mallory', amount: 20 }) })).toMatch(
    /^401 .*another body/,
  );
  expect(await send(await stolen(request.headers.get('mandate-permit')))).toMatch(/^401 .*not signed/);
  const presentation = await present(home, 'buyer', { audience: address });
  expect(await send(await stolen(await packEnvelope(presentation as any)))).toMatch(/^401 The permit is malformed/);
  expect(await ledger(address)).toEqual([]);

  expect(await send(request)).toBe('201');
  expect(await send(request)).toMatch(/^401 .*used already/);

  const last = await prepare(address, 500);
  const expiredBy = Date.now() + 500;
  await castVote(home, 'buyer', 'freeze', await home.keys.signer('principal'));
  expect(await refusal(prepare(address))).toMatchObject({ code: 'frozen' });
  await eventually(() => expect(Date.now()).toBeGreaterThan(expiredBy));
  expect(await send(last)).toMatch(/^401 The permit expired/);
  expect(await ledger(address)).toMatchObject([{ to: 'alice', amount: '20' }]);
});

test("the example's agent pays", async () => {
  const { seller, env } = await shop();
  const address = await seller();
  await promisify(execFile)(process.execPath, [example('pay.js'), address, 'bob', '7.50'], { env });
  expect(await ledger(address)).toMatchObject([{ to: 'bob', amount: '7.50' }]);
});

test('the whole story plays with one command, and each step ends as it should', { timeout: 600_000 }, async () => {
  const { env } = await scratchHome();
  const { stdout } = await promisify(execFile)(process.execPath, [example('play.js')], { env });
  const steps = [
    /201 .*\n.*40 USD used/,
    /409 .*\n.*40 USD used/,
    /no key for the arbiter/,
    /bond is locked for another/,
    /claims 40 USD over receipt \d+: open/,
    /The bond holds 40 USD/,
    /leaves nothing to withdraw/,
    /Sent 42 USD/,
    /seller holds 42 USD/,
    /Spent +40 USD\n +Claims +1 opened, 1 lost/,
  ];
  expect(stdout).toMatch(new RegExp(steps.map(({ source }) => source).join('[^]*')));
});

test.skipIf(!hasProgram('redis-server'))('two nodes that share Redis serve a permit once between them', async () => {
  const { seller, prepare, folder } = await shop();
  const probe = createServer().listen(0, '127.0.0.1');
  await once(probe, 'listening');
  const { port } = probe.address() as any;
  await once(probe.close(), 'close');
  const redis = background('redis-server', ['--bind', '127.0.0.1', '--port', String(port), '--save', ''], {
    cwd: folder,
  });
  await redis.printed(/Ready to accept/);
  const audience = 'https://pay.example';
  const nodes = await Promise.all(
    [1, 2].map(() => seller('--audience', audience, '--redis', `redis://127.0.0.1:${port}`)),
  );
  const request = await prepare(audience);
  const answers = await Promise.all([...nodes, ...nodes].map((node) => send({ ...request, url: `${node}/payments` })));
  expect(answers.map((answer) => answer.slice(0, 3)).sort()).toEqual(['201', '401', '401', '401']);
  expect((await Promise.all(nodes.map(ledger))).flat()).toHaveLength(1);
});
