import { once } from 'node:events';
import { chmodSync, existsSync, mkdirSync, symlinkSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { describe, expect, onTestFinished, test } from 'vitest';
import { startSandbox } from '../../../src/doors/broker/sandbox.js';
import { hasProgram } from '../../support/outside.js';
import { boxed, hasBubblewrap, patiently } from './support.js';

/** Speaks first, as many databases do, and answers once the client has finished. */
async function database() {
  const server = createServer({ allowHalfOpen: true }, (socket) => {
    let heard = '';
    socket.on('data', (chunk) => (heard += chunk)).on('end', () => socket.end(heard));
    socket.write('hello ');
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return (server.address() as { port: number }).port;
}

describe.skipIf(!hasBubblewrap || !['socat', 'curl'].every(hasProgram))('in a sandbox', () => {
  test("caches last from one command to the next, and are not the user's own", async () => {
    const { sh, write, user } = await boxed();
    const caches = ['.npm', '.cache/pip', '.cargo/registry', 'go/pkg/mod'];
    for (const cache of [...caches, 'go/bin']) write(`../user/${cache}/theirs`, '');
    const PATH = `${user}/go/bin:${process.env.PATH}`;
    await sh(`cd; for cache in ${caches.join(' ')}; do mkdir -p $cache; touch $cache/ours; done`, { PATH });
    expect((await sh(`cd; for cache in ${caches.join(' ')}; do ls $cache; done`, { PATH })).stdout).toBe(
      'ours\n'.repeat(4),
    );
    expect(caches.filter((cache) => existsSync(join(user, cache, 'ours')))).toEqual([]);
  });

  test("a program linked from the home folder runs, with the user's registry and without their token", async () => {
    const { run, write, user } = await boxed();
    const program = write(
      '../user/.local/share/tools/fmt/bin/fmt',
      '#!/bin/sh\ncat "$(dirname "$(readlink -f "$0")")/../lib/part" ~/.npmrc',
    );
    chmodSync(program, 0o755);
    write('../user/.local/share/tools/fmt/lib/part', 'library ');
    write('../user/.npmrc', '\uFEFFregistry=https://mirror.test/\r\n//mirror.test/:_authToken=FAKE-SECRET\r\n');
    mkdirSync(join(user, '.local/bin'));
    symlinkSync(program, join(user, '.local/bin/my-fmt'));
    const result = await run(['my-fmt'], { PATH: `${user}/.local/bin:${process.env.PATH}` });
    expect(result).toEqual({ code: 0, stdout: 'library registry=https://mirror.test/', stderr: '' });
  });

  test('a local database is reached by a grant, and other refusals say how to allow them', async () => {
    const [granted, other] = [await database(), await database()];
    const { sh, exits, write } = await boxed({ hosts: `localhost:${granted}` });
    const diary = write('../user/diary', '');
    const ask = (port: number) => `echo query | socat -t 60 - TCP:127.0.0.1:${port}`;
    const { stdout, stderr } = await sh(`${ask(granted)}; ${ask(other)}; echo done >/dev/stderr`);
    expect(stdout).toBe('hello query\n');
    expect(stderr).toContain(`add localhost:${other} to sandbox.hosts`);
    expect(stderr).toMatch(/^done$/m);
    expect(await exits()).toContain('runtime connect allow');
    expect((await sh(`cat ${diary}; touch new`)).stderr).toMatch(/diary" is outside the sandbox.*sandbox\.write/s);
  });

  test.each(['127.0.0.1', '0.0.0.0'])(
    'a server on %s is reached from outside until the command ends',
    async (address) => {
      const told: string[] = [];
      const script = `require('http').createServer((_, r) => r.end('page')).listen(18473, '${address}'); process.stdin.on('data', () => process.exit())`;
      const command = [process.execPath, '-e', script];
      const sandbox = await startSandbox({
        ...(await boxed()).actor,
        command,
        publishes: true,
        tell: (one) => told.push(one),
      });
      await expect.poll(() => told.join(), patiently).toContain('The server on port 18473 is at');
      const url = told[0].split(' ').at(-1)!;
      expect(await (await fetch(url)).text()).toBe('page');
      sandbox.stdin!.end('\n');
      await Promise.all([text(sandbox.stdout!), sandbox.exited]);
      await expect(fetch(url)).rejects.toThrow();
    },
  );
});
