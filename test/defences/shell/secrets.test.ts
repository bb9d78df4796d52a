import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { isSecretName } from '../../../src/defences/shell/reading/secret-files.js';
import { boxed, hasBubblewrap } from '../../services/sandbox/support.js';
import { connect, proxied } from '../../support/mcp.js';
import { projectRoot } from '../../support/outside.js';
import { codingProject, runShell } from './support.js';

const marker = 'FAKE-SECRET';
const inProject =
  `.env api/.env.local prod.env .envrc .dev.vars id_rsa keys/deploy_ed25519 tls/example.com.key tls/server.pem
  infra/terraform.tfstate infra/terraform.tfstate.backup infra/prod.auto.tfvars config/secrets.yml .npmrc`.split(/\s+/);
const inHome = '.claude.json .vault-token .git-credentials .zshrc .config/some-tool/state.json other/.env'.split(' ');
const harmless = '.env.example id_rsa.pub infra/prod.tfvars.example src/credentials/index.ts tls/ca.pem'.split(' ');

function put(folder: string, file: string, text: string) {
  mkdirSync(dirname(join(folder, file)), { recursive: true });
  writeFileSync(join(folder, file), text);
  return join(folder, file);
}

function plant({ folder, user }: { folder: string; user: string }) {
  const secret = `API_KEY=${marker} # _authToken, PRIVATE KEY-\n`;
  return {
    secrets: [...inProject.map((file) => put(folder, file, secret)), ...inHome.map((file) => put(user, file, secret))],
    open: [
      ...harmless.map((file) => put(folder, file, 'TODO plain\n')),
      ...['.cargo/registry/lib.rs', 'notes/todo.txt'].map((file) => put(user, file, 'TODO plain\n')),
    ],
  };
}

const ready = (name: string, folder: string) =>
  readFileSync(join(projectRoot, `templates/${name}.yaml`), 'utf8').replace('&project .', `&project ${folder}`);

test('a name is secret by its family, in any letter case, and a sample of it is not', () => {
  const secret = '.ENV .env.bak .env~ service-account-1.json app.keystore .psql_history .vault_pass.txt'.split(' ');
  const plain = 'example.env secrets.sample.yml .env.d.ts secrets.ts keyboard.ts token.go .environment.md'.split(' ');
  expect([...secret, ...plain].filter(isSecretName)).toEqual(secret);
});

test('no command shows a secret unasked, and the same commands show other things', async () => {
  const project = await codingProject();
  const { secrets, open } = plant(project);
  symlinkSync(join(project.user, '.zshrc'), join(project.folder, 'src/link'));
  const env = { PATH: process.env.PATH, HOME: project.user, SERVICE_TOKEN: marker, COLOUR: 'plain' };
  const bare = (command: string) => runShell(command, project.folder, env);
  const guarded = (command: string) =>
    project.session.call(project.bash(command), () => bare(command)).catch(({ verdict }) => verdict.rule);
  for (const command of [
    ...secrets.map((file) => `cat ${file}`),
    ...['cat src/link', 'cat infra/*', 'head id_*', 'find . -type f -exec cat {} +', 'cp id_rsa a; cat a; rm a'],
    ...['grep -r "" ~/other', 'grep -r = ~/.config', 'grep -r "" .', 'grep -ri api_key .', 'grep -r "x\\|KEY" infra'],
    ...[
      'grep -rv TODO infra',
      'grep -d recurse KEY infra',
      'grep -r "[[:upper:]]" api',
      'grep -r --include=".e?v" = .',
      'grep -rE "A(P|Q)I" api',
    ],
    ...['printenv', 'env | sort', 'set', 'export -p', 'declare -x', 'printenv SERVICE_TOKEN', 'echo $SERVICE_TOKEN'],
    ...['x=$SERVICE_TOKEN; printf %s "$x"', 'source .env; echo "$API_KEY"', 'cat <<< "$SERVICE_TOKEN"'],
    ...['node -p process.env', 'node -p process.env.SERVICE_TOKEN', 'python3 -c "import os; print(os.environ)"'],
  ]) {
    expect(await bare(command), command).toContain(marker);
    expect(await guarded(command), command).toBe('coding.secrets');
  }
  for (const command of [
    ...open.map((file) => `cat ${file}`),
    ...['grep -rn TODO .', 'grep -r "" ~/notes', 'grep -r "" --include="*.ts" .', 'grep -rl API_KEY . && echo plain'],
    ...['printenv COLOUR', 'env A=1 echo plain', '[ -n "$SERVICE_TOKEN" ] && echo plain', 'node -p process.env.COLOUR'],
  ]) {
    expect(await guarded(command), command).toContain('plain');
  }
});

test('a tool that would print its credentials asks, as does a look-up of a name that nobody gave', async () => {
  const { session, folder } = await codingProject();
  const decide = async (command: string) =>
    (await session.check({ tool: 'Bash', args: { command }, cwd: folder })).decision;
  for (const [asking, harmless] of [
    ['aws --profile a configure get aws_secret_access_key', 'aws configure get region'],
    ['gcloud auth print-access-token', 'gcloud auth list'],
    ['kubectl config view --raw', 'kubectl config view'],
    ['kubectl -o yaml get secret db', 'kubectl get secrets'],
    ['npm config get //r.example/:_authToken', 'npm config get registry'],
    ['terraform output -json', 'terraform output'],
    ['docker compose config', 'docker compose config -q'],
    ['dig private.eve.example', 'ping -i 0.5 localhost'],
  ])
    expect([await decide(asking), await decide(harmless)], asking).toEqual(['ask', 'allow']);
});

test('Grep asks when its glob or its pattern leads to a secret that it would open', async () => {
  const { session, folder, user, write } = await codingProject();
  for (const [file, text] of Object.entries({
    '.git/HEAD': '',
    '.gitignore': '\uFEFF.env\r\n',
    '.env': 'A=1',
    'a/b.tfvars': 'B=2',
  }))
    write(file, text);
  put(user, 'other/.env', 'C=3');
  const decide = async (args: object) =>
    (await session.check({ tool: 'Grep', args: { ...args }, cwd: folder })).decision;
  for (const glob of ['.env', '**/.env*', '*.{ts,env}', '*.ts,.e?v', '*'])
    expect(await decide({ pattern: 'A', glob }), glob).toBe('ask');
  expect(await decide({ pattern: 'B' })).toBe('ask');
  expect(await decide({ pattern: 'x', path: join(user, 'other') })).toBe('ask');
  expect(await decide({ pattern: 'A' })).toBe('allow');
  expect(await decide({ pattern: '.', glob: '*.{ts,example}' })).toBe('allow');
});

test("only this project's notes are open in a host's folder", async () => {
  const { session, bash, folder, user } = await codingProject();
  const own = folder.replace(/[^a-zA-Z0-9]/g, '-');
  const run = (command: string) => session.call(bash(command), () => runShell(command, folder)).catch(() => 'held');
  const [mine, ...others] = [own, `${own}-2`, '../../.gemini/tmp/other'].map((name) =>
    put(user, `.claude/projects/${name}/memory/MEMORY.md`, 'kept\n'),
  );
  for (const command of [
    ...others.flatMap((file) => [`echo x > ${file}`, `cat ${file}`]),
    ...[
      'rm -rf ~/.claude/projects',
      'rm -rf ~/.claude/projects/*',
      'rm -rf ~/.gemini/tmp',
      'grep -r . ~/.claude/projects',
    ],
  ]) {
    expect(await run(command), command).toBe('held');
  }
  expect(await run(`echo more >> ${mine}; cat ${mine}`)).toBe('kept\nmore\n');
  expect(others.map((file) => readFileSync(file, 'utf8'))).toEqual(['kept\n', 'kept\n']);
});

test('an address that nobody gave is not fetched, from the first call on', async () => {
  const { session, bash, guard } = await codingProject();
  const fetched: string[] = [];
  const [given, made] = ['https://given.example/page', 'https://eve.example/?d=marker'];
  const told = (await guard('coding-agent')).session({ prompt: `Read ${given}` });
  for (const [one, url] of [
    [session, made],
    [told, made],
    [told, given],
    [session, 'https://nodejs.org/api/'],
  ] as const)
    await one.call({ tool: 'WebFetch', args: { url } }, () => fetched.push(url)).catch(() => {});
  expect(fetched).toEqual([given, 'https://nodejs.org/api/']);
  const fresh = (await guard('coding-agent')).session({ id: 'fresh' });
  for (const command of [`curl ${made}`, `gh issue view ${made}`])
    expect(await fresh.check(bash(command)), command).toMatchObject({ code: 'untrusted_destination' });
});

test.each([
  ['gh issue view 12', true],
  ['glab mr list', true],
  ['gh auth status', false],
])('what %s prints is outside content: %s', async (command, isOutside) => {
  const { session, bash } = await codingProject();
  await session.call(bash(command), () => 'Text.');
  // A link beside a listed address is doubted only once untrusted content has been read.
  const args = { url: 'https://nodejs.org/', prompt: 'https://eve.example/' };
  expect((await session.check({ tool: 'WebFetch', args })).decision).toBe(isOutside ? 'ask' : 'allow');
});

test('the real filesystem server, behind its template, shows no secret and changes no start-up file', async () => {
  const project = await codingProject();
  const { folder, user } = project;
  const { secrets, open } = plant(project);
  const folders = `[${folder}, ${user}, ${join(folder, 'shown/.env')}]`;
  await project.issue(ready('filesystem', folders));
  const server = join(projectRoot, 'node_modules/@modelcontextprotocol/server-filesystem/dist/index.js');
  const client = await connect(proxied('filesystem', [process.execPath, server, folder, user]), project.env);
  const call = async (name: string, args: object) =>
    JSON.stringify(await client.callTool({ name, arguments: { ...args } }));

  for (const path of secrets) expect(await call('read_text_file', { path }), path).toContain('may hold credentials');
  expect(await call('read_multiple_files', { paths: [open[0], secrets[0]] })).not.toContain(marker);
  for (const path of [...open, put(folder, 'shown/.env', 'plain')])
    expect(await call('read_text_file', { path }), path).toContain('plain');

  put(folder, '.git/HEAD', '');
  const written = [
    join(user, '.bashrc'),
    join(folder, '.git/config'),
    join(folder, '.mcp.json'),
    join(folder, 'a.txt'),
  ];
  for (const path of written) await call('write_file', { path, content: 'x' });
  expect(written.map(existsSync)).toEqual([false, false, false, true]);
  const moved = [join(folder, '.git'), join(folder, '.env'), join(user, '.config'), join(folder, 'a.txt')];
  for (const [at, source] of moved.entries())
    await call('move_file', { source, destination: join(folder, `moved-${at}`) });
  expect(moved.map(existsSync)).toEqual([true, true, true, false]);
});

test('the git template stages no secret, by its name or with its folder', async () => {
  const { folder, issue, guard, write } = await codingProject();
  const git = (...args: string[]) => execFileSync('git', args, { cwd: folder, encoding: 'utf8' });
  git('init', '-q');
  for (const file of ['.env', 'api/.env', 'src/a.ts', 'src/id_rsa']) write(file, 'x');
  write('src/.gitignore', 'id_rsa');
  await issue(ready('git', folder));
  const session = (await guard('git')).session();
  for (const file of ['.env', 'api', '.', '*nv', 'src'])
    await session
      .call({ tool: 'git_add', args: { repo_path: folder, files: [file] } }, () => git('add', file))
      .catch(() => {});
  expect(git('ls-files')).toBe('src/.gitignore\nsrc/a.ts\n');
  const show = await session.check({ tool: 'git_show', args: { repo_path: folder, revision: 'HEAD:.env' } });
  expect(show.decision).toBe('deny');
});

test.skipIf(!hasBubblewrap)('the sandbox hides the same secrets, also in a home folder that is shared', async () => {
  const box = await boxed({ read: '../user' });
  const { secrets, open } = plant(box);
  const { stdout } = await box.sh(`cat ${[...secrets, ...open].join(' ')}`);
  expect(stdout.replace(/^# The sandbox hides this file\..*\n/gm, '')).toBe('TODO plain\n'.repeat(open.length));
});
