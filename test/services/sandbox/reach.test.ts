import { once } from 'node:events';
import { chmodSync, existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { describe, expect, onTestFinished, test } from 'vitest';
import { startSandbox } from '../../../src/doors/broker/sandbox.js';
import { delegate } from '../../../src/services/issuing/delegate.js';
import { breakWrite } from '../../support/faults.js';
import { hasProgram } from '../../support/outside.js';
import { site } from '../../support/site.js';
import { boxed, hasBubblewrap } from './support.js';

const hasCurl = hasProgram('curl');
const engines = { bubblewrap: hasBubblewrap, 'sandbox-runtime': hasBubblewrap && ['socat', 'rg'].every(hasProgram) };

for (const [engine, present] of Object.entries(engines)) {
  describe.skipIf(!present || !hasCurl)(`on ${engine}`, () => {
    test('arguments, input, output and the exit code pass through', async () => {
      const { run } = await boxed({}, {}, engine);
      const result = await run(['sh', '-c', 'cat; printf %s "$0"; exit 7', `it's $HOME!`], {}, 'in\n');
      expect(result).toEqual({ code: 7, stdout: `in\nit's $HOME!`, stderr: '' });
    });

    test('secrets in the environment and in files are out of reach, and the rest is not', async () => {
      const { sh, write, user, path } = await boxed({ env: 'WANTED', hide: 'private' }, {}, engine);
      mkdirSync(join(user, '.ssh'));
      for (const file of ['.ssh/id_ed25519', 'diary']) writeFileSync(join(user, file), 'FAKE-SECRET');
      for (const file of ['.env', 'deep/.env.local', 'private/notes']) write(file, 'FAKE-SECRET');
      write('.env.example', 'sample');
      const files = `${user}/.ssh/* ${user}/diary .env deep/.env.local private/notes ${path}/keys/*.pem .env.example`;
      const { stdout } = await sh(`env; cat /proc/[0-9]*/environ ${files}`, { TOKEN: 'FAKE-SECRET', WANTED: 'yes' });
      expect(stdout).not.toMatch(/FAKE-SECRET|PRIVATE KEY|MANDATE_HOME/);
      expect(stdout).toMatch(/WANTED=yes.*sample/s);
    });

    test('writes land only where the mandate allows', async () => {
      const { sh, folder, user } = await boxed({ write: 'out' }, {}, engine);
      await sh(`echo a > out/a; echo b > b; echo c > ../c; echo d > ${user}/d; ln -s .. out/up; echo e > out/up/e`);
      expect(readFileSync(join(folder, 'out/a'), 'utf8')).toBe('a\n');
      expect(['b', '../c', '../user/d', 'e'].filter((name) => existsSync(join(folder, name)))).toEqual([]);
    });

    test('a project may live under a name with a space', async () => {
      const { run, write, folder } = await boxed({ write: 'My Tools' }, {}, engine);
      write('My Tools/my job.sh', 'echo done > "My Tools/my result"');
      expect(await run(['sh', 'My Tools/my job.sh'])).toMatchObject({ code: 0, stderr: '' });
      expect(readFileSync(join(folder, 'My Tools/my result'), 'utf8')).toBe('done\n');
    });

    test('only listed hosts are reached, by request or by tunnel, and each connection has a receipt', async () => {
      const [listed, other] = [await site({ '/': 'welcome ' }), await site({ '/': 'marker' })];
      const { sh, exits, verify, cli } = await boxed({ hosts: listed.host }, {}, engine);
      const tries = (url) =>
        `curl -sf --noproxy '' ${url}; curl -sfp --noproxy '' ${url}; curl -s --noproxy '*' ${url}`;
      const { stdout, stderr } = await sh(`${tries(listed.url)}; ${tries(other.url)}`);
      // Bubblewrap opens a granted local port inside, also for a program that ignores the proxy.
      const allowed = Array(engine === 'bubblewrap' ? 3 : 2).fill('allow');
      expect(stdout).toBe('welcome '.repeat(allowed.length));
      expect(stderr).toContain('sandbox.hosts does not list it');
      expect(other.requests).toEqual([]);
      const connections = [...allowed, 'deny', 'deny'].map((decision) => `runtime connect ${decision}`);
      expect(await exits()).toEqual(['runtime start allow', ...connections, 'runtime end allow']);
      expect((await cli(['log', 'box'])).stdout).toContain(`Stopped at runtime connect ${other.host} (egress_refused)`);
      expect(await verify('box')).toMatchObject({ ok: true });
    });
  });
}

describe.skipIf(!hasBubblewrap || !hasCurl)('inside bubblewrap', () => {
  test('a listed name that points at a private address needs a grant, and an unlisted one is not looked up', async () => {
    const web = await site({ '/': 'inside' });
    const asked: string[] = [];
    const resolve = async (host) => (asked.push(host) ? ['127.0.0.1'] : []);
    const command = ['curl', '-sf', '-H', 'Host: other.test', 'http://leak.test/', `http://api.test:${web.port}/`];
    const output = async (more) => {
      const sandbox = await startSandbox({ ...(await boxed({ hosts: 'api.test' }, more)).actor, command, resolve });
      return (await Promise.all([text(sandbox.stdout!), sandbox.exited]))[0];
    };
    expect([await output({}), web.requests]).toEqual(['', []]);
    expect(await output({ private_addresses: '127.0.0.0/8' })).toBe('inside');
    expect(web.requests[0].headers.host).toBe(`api.test:${web.port}`);
    expect(asked).toEqual(['api.test', 'api.test']);
  });

  test('a command can talk to a server of its own on loopback', async () => {
    const { run } = await boxed();
    const script = `const s = require('http').createServer((_, r) => r.end('own')).listen(8080, () =>
      require('child_process').exec('curl -s 127.0.0.1:8080', (_, out) => { console.log(out); s.close(); }))`;
    expect((await run([process.execPath, '-e', script])).stdout).toBe('own\n');
  });

  test('a caller adds mounts, files, variables, ports and read-only paths', async () => {
    const { actor, write, user } = await boxed({ write: '.' });
    const large = write('data/large', 'kept');
    const extras = {
      mounts: [{ path: '/state', from: user, writable: true }],
      files: { '/etc/given': 'file ' },
      env: { GIVEN: 'variable ' },
      ports: [{ port: 7001, serve: (socket) => socket.end('HTTP/1.0 200 OK\r\n\r\nport') }],
      readOnly: [large],
    };
    const script = 'exec 2>&-; rm -rf data; touch /state/new; cat /etc/given; printf "$GIVEN"; curl -s 127.0.0.1:7001';
    const sandbox = await startSandbox({ ...actor, command: ['sh', '-c', script], extras });
    expect([await text(sandbox.stdout!), await sandbox.exited]).toEqual(['file variable port', 0]);
    expect([readFileSync(large, 'utf8'), existsSync(join(user, 'new'))]).toEqual(['kept', true]);
  });

  test("the guard's home and sockets stay hidden inside a folder that is shared", async () => {
    const { sh, folder, path } = await boxed({ write: '..' });
    let connections = 0;
    const server = createServer((socket) => socket.destroy(void connections++));
    await once(server.listen(join(folder, 'door.sock')), 'listening');
    onTestFinished(() => void server.close());
    const { stdout } = await sh(`umount ${path}; ls ${path}; curl -s --unix-socket door.sock http://x/; echo done`);
    expect([stdout, connections]).toEqual(['done\n', 0]);
  });

  test('what git and agents obey cannot be edited or swapped', async () => {
    const { sh, write, folder } = await boxed({ write: '.' });
    const kept = ['.git/config', '.git/hooks/pre-commit', '.claude/settings.json'].map((name) => write(name, 'mine'));
    const edits = kept.map((file) => `echo x > ${file}`).join('; ');
    await sh(`mv .git .old; mv .claude .older; ${edits}; echo x > .git/ORIG_HEAD`);
    expect(kept.map((file) => readFileSync(file, 'utf8'))).toEqual(['mine', 'mine', 'mine']);
    expect(existsSync(join(folder, '.git/ORIG_HEAD'))).toBe(true);
  });

  test('a repository with no hooks folder cannot be given a hook', async () => {
    const { sh, write, folder } = await boxed({ write: '.' });
    write('.git/HEAD', 'ref: refs/heads/main');
    await sh('mkdir -p .git/hooks; echo marker > .git/hooks/post-commit; echo x > .git/ORIG_HEAD');
    expect(['hooks/post-commit', 'ORIG_HEAD'].map((name) => existsSync(join(folder, '.git', name)))).toEqual([
      false,
      true,
    ]);
  });

  test('a .git file cannot be pointed at other settings, nor a repository by a new commondir', async () => {
    const { sh, write, folder } = await boxed({ write: ['one', 'two'] });
    const link = write('one/.git', 'gitdir: mine');
    write('two/.git/config', '');
    await sh('echo gitdir: marker > one/.git; echo ../marker > two/.git/commondir');
    expect(readFileSync(link, 'utf8')).toBe('gitdir: mine');
    expect(existsSync(join(folder, 'two/.git/commondir'))).toBe(false);
  });

  test('settings of git and package managers are hidden only when they hold a token', async () => {
    const { sh, write } = await boxed({ write: '.' });
    write('.git/config', 'url = https://me:FAKE-SECRET@git.test/a');
    write('a/.git/config', 'extraheader = AUTHORIZATION: basic FAKE-SECRET');
    write('b/.git/config', 'url = https://FAKE-SECRET-0123456789@git.test/b');
    write('c/.git/config', 'url = https://me@git.test:8443/c\n');
    write('a/.npmrc', '//registry.test/:_authToken=FAKE-SECRET');
    write('a/.yarnrc.yml', 'npmAuthToken: FAKE-SECRET');
    write('c/.npmrc', 'fund=false');
    const { stdout } = await sh('cat .git/config */.git/config */.npmrc */.yarnrc.yml');
    expect(stdout).not.toContain('FAKE');
    expect(stdout).toMatch(/https:\/\/git.test\/a.*me@git.test:8443\/c\n.*under sandbox.read.*fund=false/s);
  });

  test('a connection whose receipt cannot be written is not made, and the log stays whole', async () => {
    const web = await site({ '/first': 'marker', '/second': 'welcome' });
    const { actor, home, verify } = await boxed({ hosts: web.host });
    const command = ['sh', '-c', `read line; curl -sf ${web.url}/first; curl -sf ${web.url}/second`];
    const sandbox = await startSandbox({ ...actor, command });
    breakWrite(home.store, 0, 'lost');
    sandbox.stdin!.end('\n');
    expect([await text(sandbox.stdout!), await sandbox.exited]).toEqual(['welcome', 0]);
    expect(web.requests.map(({ url }) => url)).toEqual(['/second']);
    expect(await verify('box')).toMatchObject({ ok: true });
  });

  test('a closed folder on PATH is passed over, and closing a folder uncovers nothing for the next command', async () => {
    const { sh, write, folder, user } = await boxed({ write: '.' });
    symlinkSync('loop', join(user, 'loop'));
    write('conf/.env', 'FAKE-SECRET');
    const hook = write('.git/hooks/pre-commit', 'mine');
    chmodSync(join(folder, 'conf'), 0o600);
    const read = await sh('chmod 700 conf; grep FAKE conf/.env; echo done', {
      PATH: `${process.env.PATH}:${user}/loop/bin`,
    });
    chmodSync(join(folder, '.git'), 0o000);
    await sh(`chmod 700 .git; echo marker > ${hook}`);
    for (const name of ['conf', '.git']) chmodSync(join(folder, name), 0o700);
    expect([read.stdout, readFileSync(hook, 'utf8')]).toEqual(['done\n', 'mine']);
  });

  test('a link left in the project opens nothing for the next command', async () => {
    const { sh, folder, user } = await boxed({ write: 'out', read: 'data' });
    writeFileSync(join(user, 'diary'), 'FAKE-SECRET');
    mkdirSync(join(folder, '../else'));
    writeFileSync(join(folder, '../else/diary'), 'FAKE-SECRET');
    for (const name of ['out', 'data', 'bin']) symlinkSync('../else', join(folder, name));
    const { stdout } = await sh('cat */diary; echo x > out/new; echo done', {
      PATH: `${folder}/bin:${process.env.PATH}`,
    });
    expect([stdout, existsSync(join(folder, '../else/new'))]).toEqual(['done\n', false]);
  });

  test('a delegated mandate narrows the sandbox and cannot widen it', async () => {
    const web = await site({ '/': 'marker' });
    const { home, folder, cli } = await boxed({ write: 'out' });
    mkdirSync(join(folder, 'out/part'), { recursive: true });
    const sandbox = { write: ['out/part', 'more'], hosts: web.host, env: 'TOKEN' };
    await delegate(home, 'box', {
      text: JSON.stringify({ name: 'kid', scope: { valid_until: '1h' }, sandbox }),
      folder,
    });
    const script = `touch out/a out/part/a more/a; curl -sf --noproxy '' ${web.url}; echo "[$TOKEN]"`;
    const { stdout } = await cli(['run', 'box/kid', '--', 'sh', '-c', script], { env: { TOKEN: 'FAKE' } });
    expect(['out/a', 'out/part/a', 'more/a'].filter((name) => existsSync(join(folder, name)))).toEqual(['out/part/a']);
    expect([stdout, web.requests]).toEqual(['[]\n', []]);
  });
});
