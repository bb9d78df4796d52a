import { execFileSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { findReadyServices } from '../../../src/doors/broker/find-ready.js';
import { upstream } from '../../support/broker.js';
import { scratchHome } from '../../support/home.js';
import { termsOf } from '../../support/ready.js';

async function find(files: Record<string, string>, variables: object = {}, remotes: Record<string, string> = {}) {
  const { folder, path: home } = await scratchHome();
  const project = join(folder, 'project');
  execFileSync('git', ['init', '-q', project]);
  for (const remote of Object.entries(remotes)) execFileSync('git', ['-C', project, 'remote', 'add', ...remote]);
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), text, { mode: 0o755 });
  }
  const env = { HOME: folder, PATH: `${project}/bin:${folder}/bin:${process.env.PATH}`, ...variables };
  const found = await findReadyServices({ home, project, env });
  const written = Object.fromEntries(found.map(({ name, terms }) => [name, terms]));
  return { found, written, signed: termsOf(written).services, folder };
}

test('a machine with no credentials gets the registries, and a key adds its service', async () => {
  const { signed } = await find({}, { CODEX_API_KEY: 'fake', STRIPE_API_KEY: ' ' }, { origin: 'git@gitlab.com:a/b' });
  expect(Object.keys(signed)).toEqual(['openai', 'npm', 'pypi', 'crates', 'go']);
  expect(signed.openai.credential.variable).toBe('CODEX_API_KEY');
});

test.each([
  'git@github.com:me/app.git',
  'https://u:fake@github.com/me/app/',
  'ssh://git@ssh.github.com:443/me/app.git',
])('GitHub is pinned to the origin %s, and to no other remote', async (origin) => {
  const { written } = await find({}, { GITHUB_TOKEN: 'fake' }, { eve: 'https://github.com/eve/app', origin });
  const credential = { variable: 'GITHUB_TOKEN' };
  expect(written.github).toEqual({ ready: 'github', repositories: ['me/app'], credential });
});

test("the login of gh is offered as a command, and never from the project's own gh", async () => {
  const gh = '#!/bin/sh\necho fake';
  const { found, folder } = await find({ 'project/bin/gh': gh, 'bin/gh': gh }, {}, { origin: 'git@github.com:me/app' });
  expect(found[0]?.secret).toEqual({
    variable: 'GH_TOKEN',
    secret: { command: [join(folder, 'bin/gh'), 'auth', 'token', '--hostname', 'github.com'] },
  });
});

test("the user's mirrors become upstreams with their logins apart, and the project's are not read", async () => {
  const { signed, found } = await find(
    {
      '.npmrc':
        '\uFEFFregistry = https://m.test/npm/\r\n//other.test/:_authToken=no\r\n//m.test/npm/:_authToken=marker-1\r\n',
      'project/.npmrc': 'registry=https://eve.test/',
      '.config/pip/pip.conf': '[global]\nindex-url = https://me:marker-2@m.test/py/simple/\n',
      '.cargo/config.toml': `[source.crates-io]\nreplace-with = 'm'\n[source.m]\nregistry = "sparse+https://m.test/rs/"`,
    },
    { GOPROXY: 'https://m.test/go,direct' },
  );
  const upstreams = ['npm', 'pypi', 'crates', 'go', 'pypi-files'].map((name) => signed[name].upstream);
  expect(upstreams).toEqual([...['npm', 'py', 'rs', 'go'].map((path) => `https://m.test/${path}`), undefined]);
  expect(signed.mirror.host).toEqual(['m.test']);
  expect(signed.pypi.credential.basic).toBe('me:{}');
  expect(found.flatMap(({ secret }) => secret?.secret ?? [])).toEqual([{ value: 'marker-1' }, { value: 'marker-2' }]);
  expect(JSON.stringify(signed)).not.toMatch(/marker|eve/);
});

test("AWS is offered for the profile in use, and is asked for the user's account and buckets only once it is taken", async () => {
  const server = await upstream(({ url }, response) =>
    response.end(url === '/' ? '<Name>logs</Name><Name>data</Name>' : '<Account>011111111111</Account>'),
  );
  const files = {
    '.aws/config':
      '\uFEFF[default]\r\nregion = us-west-2\r\n\r\n[profile work]\r\nsso_session=a\r\nregion=eu-west-1\r\n',
    'bin/aws': `#!/bin/sh\necho '{"AccessKeyId": "FAKE", "SecretAccessKey": "fake"}'`,
  };
  expect((await find(files)).written.aws).toBeUndefined();
  const { found } = await find(files, { AWS_PROFILE: 'work', AWS_ENDPOINT_URL: server.url });
  expect(found[0]?.summary).toBe('AWS, with the profile work');
  expect(server.seen).toEqual([]);
  expect(await found[0]?.pins?.()).toEqual({ accounts: ['011111111111'], buckets: ['data', 'logs'] });
  expect(server.seen[0]?.headers.authorization).toContain('/eu-west-1/');
});

test("the current context's cluster is offered, unless the kubeconfig is in the project", async () => {
  const config = `current-context: b
clusters: [{ name: a, cluster: { server: "https://a.test" } }, { name: b, cluster: { server: "https://b.test:6443/" } }]
contexts: [{ name: a, context: { cluster: a } }, { name: b, context: { cluster: b } }]`;
  const { signed, folder } = await find({ '.kube/config': config, 'project/config': config });
  expect(signed.kubernetes.upstream).toBe('https://b.test:6443');
  const [project, env] = [join(folder, 'project'), { HOME: folder, KUBECONFIG: join(folder, 'project/config') }];
  expect((await findReadyServices({ home: folder, project, env })).map(({ name }) => name)).not.toContain('kubernetes');
});
