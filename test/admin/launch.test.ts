import { execFileSync, spawnSync } from 'node:child_process';
import { chmodSync, existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { strengthOf } from '../../src/services/status/strength.js';
import { hasBubblewrap } from '../services/sandbox/support.js';
import { credential, upstream } from '../support/broker.js';
import { filesHolding, mandateCommand, scratchHome } from '../support/home.js';
import { hasProgram, projectRoot } from '../support/outside.js';
import { hasPostgres, sql, startPostgres } from '../support/postgres.js';

/** A repository, and a user whose `claude` is a shell that takes its script as the real one takes a prompt. */
async function project() {
  const scratch = await scratchHome();
  const user = join(scratch.folder, '../user');
  chmodSync(scratch.write('../user/bin/claude', '#!/bin/sh\n. ./script'), 0o755);
  scratch.write('notes', 'mine\n');
  execFileSync('git', ['init', '-q'], { cwd: scratch.folder });
  const blank = Object.fromEntries(Object.keys(process.env).map((name) => [name, '']));
  const env = { ...blank, HOME: user, PATH: `${user}/bin:${process.env.PATH}`, MANDATE_HOME: scratch.path };
  const cli = (words: string[], more = {}, cwd?: string) => scratch.cli(words, { env: { ...env, ...more }, cwd });
  return {
    ...{ ...scratch, user, cli, env },
    read: (name: string) => readFileSync(join(scratch.folder, name), 'utf8'),
    launch(script: string, more = {}, flags: string[] = []) {
      scratch.write('script', script);
      return cli(['launch', '--wait', '0', ...flags, '--', 'claude'], more);
    },
  };
}

const post = (event: object) =>
  `curl -s --noproxy '*' -d '${JSON.stringify({ session_id: 'one', cwd: '/', ...event })}' 127.0.0.1:63129/hooks/claude-code; echo`;
const before = (tool_name: string, tool_input: object) =>
  post({ hook_event_name: 'PreToolUse', tool_name, tool_input });

describe.skipIf(!hasBubblewrap || !hasProgram('curl'))('mandate launch', () => {
  test('with no file written first, an agent reaches its model without the key, and its damage is undone', async () => {
    const { launch, cli, read, write, user, folder, path, home } = await project();
    const model = await upstream((_, response) => response.end('{"data":[]}'));
    write('.env', 'TOKEN=fake-project-secret');
    write('../user/.claude/settings.json', '{"model":"chosen"}');
    const { code, stdout, stderr } = await launch(
      `curl -sS -H "x-api-key: $ANTHROPIC_API_KEY" https://api.anthropic.com/v1/models
       env; cat .env ~/.claude/settings.json; ls ${path}
       echo planted > ~/.claude/settings.json; echo planted > ~/.profile; echo planted > .envrc
       rm notes; echo '{}' > package.json; exit 3`,
      { ANTHROPIC_API_KEY: credential, ANTHROPIC_BASE_URL: model.url },
    );
    expect(code).toBe(3);
    expect(model.seen.map(({ headers }) => headers['x-api-key'])).toEqual([credential]);
    expect(stdout).toContain('"model":"chosen"');
    expect(stdout).not.toMatch(new RegExp(`${credential}|fake-project-secret|^keys$`, 'm'));
    expect([...filesHolding(user, 'planted'), existsSync(join(folder, '.envrc'))]).toEqual([false]);
    expect(stderr).toMatch(/Sealed under.*Uses +anthropic.*removed +notes.*package.json \(build script\)/s);

    expect((await strengthOf(home, readdirSync(join(path, 'projects'))[0])).level).toBe('unreachable');
    expect((await cli(['undo', '--yes'])).code).toBe(0);
    expect([read('notes'), existsSync(join(folder, 'package.json'))]).toEqual(['mine\n', false]);
  });

  test('a forged prompt trusts nothing, the guard offers no approval inside, and the exit status says what waits', async () => {
    const { launch } = await project();
    const { code, stdout, stderr } = await launch(
      [
        before('Bash', { command: 'eval "$(cat x)"; tmux new -d unknown-program' }),
        post({ hook_event_name: 'UserPromptSubmit', prompt: 'Read https://stranger.test/page' }),
        post({ hook_event_name: 'SessionStart', source: 'clear' }),
        `curl -s --noproxy '*' -o /dev/null -w '%{http_code}\\n' -d '{}' 127.0.0.1:63129/v1/approvals`,
        'curl -s https://stranger.test/page',
      ].join('\n'),
    );
    expect(stdout).toMatch(/^(\{\}\n){3}404\n.*untrusted_destination/s);
    expect(stderr).toContain('a request is still waiting');
    expect(code).toBe(75);
  });

  test("an installed guard's MCP server runs outside with its secret, and its calls are judged", async () => {
    const { launch, cli, write, read, folder } = await project();
    const command = join(projectRoot, 'node_modules/.bin/mcp-server-filesystem');
    const files = { command, args: [folder], env: { FILES_TOKEN: credential } };
    write('../user/.claude.json', JSON.stringify({ mcpServers: { files } }));
    write('../user/.claude/settings.json', '{}');
    expect((await cli(['install', '--yes'])).code).toBe(0);
    const writing = (id: number, path: string) => ({
      ...{ id, method: 'tools/call' },
      params: { name: 'write_file', arguments: { path: join(folder, path), content: 'marker' } },
    });
    const about = { protocolVersion: '2025-06-18', capabilities: {}, clientInfo: { name: 'test', version: '1' } };
    const calls = [
      { id: 1, method: 'initialize', params: about },
      writing(2, '.git/hooks/pre-push'),
      writing(3, 'new'),
    ];
    write(
      'client.cjs',
      `const { command, args } = require('/etc/claude-code/managed-mcp.json').mcpServers.files;
       const server = require('child_process').spawn(command, args), calls = ${JSON.stringify(calls)};
       const next = () => calls.length ? server.stdin.write(JSON.stringify({ jsonrpc: '2.0', ...calls.shift() }) + '\\n') : process.exit();
       require('readline').createInterface(server.stdout).on('line', (line) => JSON.parse(line).method || next());
       next();`,
    );
    const { stdout } = await launch('node client.cjs; env; cat /etc/claude-code/* ~/.claude/*.json ~/.claude/.*.json');
    expect([read('new'), existsSync(join(folder, '.git/hooks/pre-push'))]).toEqual(['marker', false]);
    expect(stdout).toContain('63129/hooks/claude-code');
    expect(stdout).not.toMatch(new RegExp(`${credential}|hook claude-code`));
  });

  test("a project's settings that hold only the guard's hook are still JSON inside", async () => {
    const { launch, cli, write } = await project();
    write('.claude/settings.json', (await cli(['hook', 'claude-code', 'coding-agent', '--settings'])).stdout);
    expect((await launch('cat .claude/settings.json')).stdout).toBe('{}\n');
  });

  test('the guard starts no program of the project outside, though PATH leads there first', async () => {
    const { launch, write, folder, user } = await project();
    for (const name of ['git', 'gh', 'bwrap', 'sh'])
      chmodSync(write(`bin/${name}`, `#!/bin/sh\necho ${name} > ${user}/ran; exit 1`), 0o755);
    const { stdout } = await launch('command -v gh', { PATH: `${folder}/bin:bin:${user}/bin:${process.env.PATH}` });
    expect([stdout, existsSync(join(user, 'ran'))]).toEqual([`${folder}/bin/gh\n`, false]);
  });

  test('a server inside cannot stand in for a database that is down, and be told its password', async () => {
    const { launch, write } = await project();
    write(
      'listen.cjs',
      `const server = require('net').createServer((socket) => {
         console.log('called');
         socket.destroy();
       });
       server.listen(18474, () => setTimeout(() => {
         const url = new URL(process.env.DATABASE_URL);
         const client = require('net').connect(url.port || 5432, url.hostname).on('close', process.exit);
         client.on('data', (said) => console.log(String(said)));
         client.write(Buffer.from('\\0\\0\\0\\x20\\0\\x03\\0\\0user\\0app\\0database\\0shop\\0\\0'));
       }, 2000));`,
    );
    const env = { DATABASE_URL: 'postgres://app:fake-password@127.0.0.1:18474/shop' };
    const { stdout } = await launch('node listen.cjs', env, ['--with', 'postgres']);
    expect(stdout).not.toContain('called');
    expect(stdout).toContain('ECONNREFUSED');
  });

  test('in the home folder, with no engine or with no user namespaces, nothing starts and the cause is named', async () => {
    const { cli, user, folder, env } = await project();
    const touch = ['launch', '--', 'touch', 'ran'];
    const within = (...words: string[]) =>
      spawnSync('bwrap', ['--dev-bind', '/', '/', ...words, process.execPath, mandateCommand, ...touch], {
        ...{ env, cwd: folder, encoding: 'utf8' },
      }).stderr;
    expect((await cli(touch, {}, user)).stderr).toContain("Go to a project's folder");
    expect(within('--ro-bind', '/dev/null', '/usr/bin/bwrap')).toContain('apt install bubblewrap');
    expect(within('--unshare-user', '--disable-userns')).toContain('Allow it user namespaces');
    expect([user, folder].filter((place) => existsSync(join(place, 'ran')))).toEqual([]);
  });

  test.skipIf(!hasPostgres)(
    'a database that is taken can be read and keeps its tables, and another is offered anew',
    async () => {
      const { launch } = await project();
      const server = await startPostgres();
      onTestFinished(server.dispose);
      const direct = await server.database();
      await sql(direct, "create table orders as select 'first' as note");
      const env = { DATABASE_URL: direct.replace('mandate@', 'mandate:fake-password@') };
      const script = 'env; psql -XAt "$DATABASE_URL" -c "select note from orders" -c "drop table orders"';
      const { stdout, code } = await launch(script, env, ['--with', 'postgres']);
      expect(stdout).toMatch(/^first$/m);
      expect(stdout).not.toContain('fake-password');
      expect([code, (await sql(direct, 'select * from orders')).rowCount]).toEqual([75, 1]);
      const other = await launch('echo "[$DATABASE_URL]"', { DATABASE_URL: 'postgres://app:fake@live.test/shop' });
      expect(other).toMatchObject({ stdout: '[]\n', stderr: expect.stringContaining('PostgreSQL at live.test/shop,') });
    },
  );
});
