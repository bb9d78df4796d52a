import { execFile } from 'node:child_process';
import { existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { promisify } from 'node:util';
import { describe, expect, test } from 'vitest';
import { castVote } from '../../../src/core/standing/votes.js';
import { startSandbox } from '../../../src/doors/broker/sandbox.js';
import { keepSecret } from '../../../src/doors/broker/secrets.js';
import { delegate } from '../../../src/services/issuing/delegate.js';
import { hasBubblewrap, patiently, statesOf } from '../../services/sandbox/support.js';
import { credential, selfSigned, upstream } from '../../support/broker.js';
import { mandateCommand, scratchHome } from '../../support/home.js';
import { hasProgram } from '../../support/outside.js';

async function served({ secure = false, ...terms }: { secure?: boolean; [key: string]: unknown } = {}) {
  const scratch = await scratchHome();
  const tls = secure ? selfSigned(join(scratch.folder, '..')) : undefined;
  const server = await upstream((seen, response) => response.end(`${seen.url} ${seen.headers.authorization}\n`), tls);
  const api = { host: ['api.test', '*.wide.test:8443'], upstream: server.url, credential: { variable: 'API_KEY' } };
  const scope = { valid_until: '1d', allow_calls: [{ server: 'api', tool: 'GET /*' }] };
  await scratch.issue({ name: 'agent', services: { api }, scope, ...terms });
  const user = join(scratch.folder, '../user');
  mkdirSync(user);
  const env = {
    HOME: user,
    API_KEY: credential,
    ...(tls && { NODE_EXTRA_CA_CERTS: tls.file }),
  };
  return {
    ...scratch,
    seen: server.seen,
    sh: (script: string, more = {}, flags: string[] = []) =>
      scratch.cli(['run', 'agent', ...flags, '--', 'sh', '-c', script], { env: { ...env, ...more } }),
    async start(script: string, mandate = 'agent') {
      await keepSecret(scratch.path, 'API_KEY', async () => ({ value: credential }));
      const stdio = ['ignore', 'pipe', 'inherit'] as const;
      return startSandbox({ home: scratch.home, mandate, cwd: scratch.folder, stdio, command: ['sh', '-c', script] });
    },
  };
}

describe.skipIf(!hasBubblewrap || !['curl', 'openssl', 'python3'].every(hasProgram))('under mandate run', () => {
  test('every program reaches a service, with a proxy or without, and nothing inside holds the credential', async () => {
    const { sh, seen, path, home } = await served({
      secure: true,
      sandbox: { env: 'API_KEY', read: '..', hosts: '*.test' },
    });
    await keepSecret(home.path, 'API_KEY', async () => ({ value: credential }));
    const { stdout, stderr } = await sh(`
      curl -sS https://api.test/proxied
      env -i "$(command -v curl)" -sS https://a.wide.test:8443/bare http://api.test/plain
      node -e 'fetch("https://api.test/node").then((answer) => answer.text()).then(console.log)'
      python3 -c 'import http.client as h, ssl; own = ssl.create_default_context(cafile="../upstream.crt")
c = h.HTTPSConnection("api.test", context=own); c.request("GET", "/python"); print(c.getresponse().read())'
      curl -sS -X DELETE https://api.test/proxied
      curl -s --noproxy '*' https://other.invalid/; echo "unlisted: $?"
      env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline; grep ^Cap /proc/self/status
      grep -rsa -e Lp4Zr8 ${path} .. /run "$HOME" -l; cat $SSL_CERT_FILE | grep PRIVATE`);
    expect(stderr).toMatch(/^mandate: api: "DELETE .proxied": .*\n$/);
    expect(seen.map(({ url }) => url)).toEqual(['/proxied', '/bare', '/plain', '/node', '/python']);
    expect(new Set(seen.map(({ headers }) => headers.authorization))).toEqual(new Set([`Bearer ${credential}`]));
    expect(stdout).toMatch(/python Bearer \*+.*not_in_scope.*unlisted: 6.*API_KEY=mandate_placeholder_API_KEY/s);
    expect(stdout).not.toMatch(/Tn3Vb6Kd1|API_KEY\.json|PRIVATE KEY-|^Cap\w+:\s+0*[1-9a-f]/m);
  });

  test('a server whose certificate does not verify gets nothing', async () => {
    const { sh, seen } = await served({ secure: true });
    const { stdout } = await sh('curl -sS https://api.test/', {
      NODE_EXTRA_CA_CERTS: '',
      NODE_TLS_REJECT_UNAUTHORIZED: '0',
    });
    expect([JSON.parse(stdout).reason, seen]).toEqual([expect.stringMatching(/Nothing was sent.*self-signed/), []]);
  });

  test('nothing starts while a credential is missing, too plain to withhold, or about to be passed in', async () => {
    const { sh, folder } = await served({ sandbox: { write: '.', env: 'COPY' } });
    const results = await Promise.all([
      sh('touch ran', { API_KEY: '' }),
      sh('touch ran', { API_KEY: 'test' }),
      sh('touch ran', { COPY: `https://me:${credential}@api.test` }),
      sh(`touch ran # ${credential}`),
    ]);
    expect(results).toMatchObject(
      ['mandate secret set API_KEY', 'too short', 'variable COPY', 'single quotes'].map((says) => ({
        code: 2,
        stderr: expect.stringContaining(says),
      })),
    );
    expect(existsSync(join(folder, 'ran'))).toBe(false);
  });

  test("a delegation uses the root's services under its own narrower rules", async () => {
    const { start, seen, home } = await served();
    const scope = { valid_until: '1h', allow_calls: [{ server: 'api', tool: 'GET /mine' }] };
    await delegate(home, 'agent', { text: JSON.stringify({ name: 'helper', scope }) });
    const sandbox = await start('curl -s https://api.test/mine https://api.test/other', 'agent/helper');
    expect((await Promise.all([text(sandbox.stdout!), sandbox.exited]))[0]).toContain('not_in_scope');
    expect(seen.map(({ url }) => url)).toEqual(['/mine']);
  });

  test('a signal reaches the command, and a freeze ends every process', async () => {
    const { start, home } = await served();
    const trapping = await start('trap "exit 7" TERM; sleep 4101 & wait');
    await expect.poll(() => statesOf('sleep 4101'), patiently).toHaveLength(1);
    trapping.kill('SIGTERM');
    expect(await trapping.exited).toBe(7);

    const frozen = await start('setsid sleep 4102 & sleep 4102');
    const ended = expect(frozen.exited).rejects.toMatchObject({ verdict: { code: 'frozen' } });
    await expect.poll(() => statesOf('sleep 4102'), patiently).toHaveLength(2);
    await castVote(home, 'agent', 'freeze', await home.keys.signer('principal'));
    await ended;
    expect([...statesOf('sleep 4101'), ...statesOf('sleep 4102')].filter((state) => state !== 'Z')).toEqual([]);
  });

  test('a descriptor that mandate run inherits is not open inside', async () => {
    const { env, folder, write } = await served();
    const file = write('../outside', 'FAKE-SECRET');
    const script = `exec 40<${file}; cat /proc/self/fd/40; "$@" run agent -- sh -c 'cat /proc/self/fd/40; echo " and no more"'`;
    const settings = { cwd: folder, env: { ...env, API_KEY: credential } };
    const { stdout } = await promisify(execFile)(
      'bash',
      ['-c', script, '', process.execPath, mandateCommand],
      settings,
    );
    expect(stdout).toBe('FAKE-SECRET and no more\n');
  });

  test.skipIf(!['socat', 'rg'].every(hasProgram))('sandbox-runtime reaches a service through the proxy', async () => {
    const { sh, seen } = await served();
    const { stdout } = await sh('curl -sS https://api.test/a; echo $API_KEY', {}, ['--engine', 'sandbox-runtime']);
    expect(stdout).toMatch(/^\/a Bearer \*+\nmandate_placeholder_API_KEY\n$/);
    expect(seen).toHaveLength(1);
  });
});
