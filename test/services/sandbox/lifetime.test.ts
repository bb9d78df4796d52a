import { spawn } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { closeSync, constants, existsSync, openSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { describe, expect, onTestFinished, test } from 'vitest';
import { sha256Hex } from '../../../src/core/keys/bytes.js';
import { renew } from '../../../src/core/standing/lease.js';
import { startSandbox } from '../../../src/doors/broker/sandbox.js';
import { jsonLines, mandateCommand, refusal } from '../../support/home.js';
import { connect, recordingServer, textOf } from '../../support/mcp.js';
import { hasProgram } from '../../support/outside.js';
import { boxed, hasBubblewrap, patiently, statesOf } from './support.js';

const uniqueSleep = () => `sleep 300.${randomInt(1e9)}`;
const detached = (command) => `(setsid nohup ${command} >/dev/null 2>&1 &)`;

describe.skipIf(!hasBubblewrap || !['ps', 'setsid', 'python3'].every(hasProgram))('a sandbox', () => {
  async function started(box, script, more = {}) {
    const sandbox = await startSandbox({ ...box.actor, command: ['sh', '-c', script], ...more });
    onTestFinished(async () => {
      sandbox.kill('SIGKILL');
      await sandbox.exited.catch(() => undefined);
    });
    return sandbox;
  }

  test('leaves no detached process behind', async () => {
    const sleep = uniqueSleep();
    const sandbox = await started(await boxed(), `${detached(sleep)}; read line`);
    await expect.poll(() => statesOf(sleep), patiently).toHaveLength(1);
    sandbox.stdin!.end('\n');
    expect(await sandbox.exited).toBe(0);
    await expect.poll(() => statesOf(sleep), patiently).toEqual([]);
  });

  test('has ended only once the last process has', async () => {
    const box = await boxed({ write: '.' });
    // A process with much memory is slow to die, and holds its files until then.
    box.write(
      'hold.py',
      "import os, time\nos.open('held', os.O_RDWR)\nkept = b'x' * 10**9\nprint(flush=True)\ntime.sleep(300)",
    );
    const sandbox = await started(box, 'mkfifo held; (setsid python3 hold.py &); read line');
    await once(sandbox.stdout!, 'data');
    const reach = () => closeSync(openSync(join(box.folder, 'held'), constants.O_WRONLY | constants.O_NONBLOCK));
    reach();
    sandbox.stdin!.end('\n');
    await sandbox.exited;
    expect(reach).toThrow('ENXIO');
  });

  test('ends on a freeze, and does not start while frozen', async () => {
    const [box, sleep] = [await boxed({ write: '.' }), uniqueSleep()];
    const ended = refusal((await started(box, `trap '' TERM; ${detached(sleep)}; ${sleep}`)).exited);
    await expect.poll(() => statesOf(sleep), patiently).toHaveLength(2);
    await box.cli(['freeze', 'box']);
    expect(await ended).toMatchObject({ code: 'frozen', layer: 'runtime' });
    await expect.poll(() => statesOf(sleep), patiently).toEqual([]);
    expect(await box.sh('touch marker')).toMatchObject({ code: 1, stderr: expect.stringContaining('frozen') });
    expect(existsSync(join(box.folder, 'marker'))).toBe(false);
  });

  test('pauses when the lease lapses, and goes on when it is renewed', async () => {
    const [box, sleep] = [await boxed({}, { heartbeat: '1h' }), uniqueSleep()];
    const sandbox = await started(box, `${detached(sleep)}; read line; echo "$line"`);
    await expect.poll(() => statesOf(sleep), patiently).toEqual(['S']);
    box.clock.advance(3_600_001);
    await expect
      .poll(() => [...statesOf(sleep), ...statesOf(`sh -c ${detached(sleep)}`)], patiently)
      .toEqual(['T', 'T']);
    sandbox.stdin!.end('awake\n');
    await renew(box.home, 'box', await box.home.keys.signer('principal'));
    expect([await text(sandbox.stdout!), await sandbox.exited]).toEqual(['awake\n', 0]);
    expect((await box.exits()).slice(1, 3)).toEqual(['runtime pause deny', 'runtime resume allow']);
  });

  test('is ended if a timer keeps waking it from a pause', async () => {
    const box = await boxed({}, { heartbeat: '1h' });
    box.write(
      'wake.py',
      `import ctypes, signal, struct, time
libc, timer = ctypes.CDLL(None), ctypes.c_void_p()
signal.signal(signal.SIGCONT, lambda *_: None)
# A stop discards a pending wake-up, and a repeating timer then ends. So each has a timer of its own.
for tenths in range(1, 1000):
    libc.timer_create(1, struct.pack('qii48x', 0, signal.SIGCONT, 0), ctypes.byref(timer))
    libc.timer_settime(timer, 0, struct.pack('4q', 0, 0, tenths // 10, tenths % 10 * 10**8), None)
print(flush=True)
time.sleep(300)`,
    );
    const sandbox = await started(box, 'python3 wake.py');
    await once(sandbox.stdout!, 'data');
    box.clock.advance(3_600_001);
    expect((await refusal(sandbox.exited)).reason).toContain('would not stay paused');
  });

  test.each(['SIGTERM', 'SIGKILL'] as const)('dies when its supervisor gets %s', async (signal) => {
    const [{ env, folder }, sleep] = [await boxed(), uniqueSleep()];
    const script = `trap 'echo cleaned; exit 3' TERM; ${detached(sleep)}; ${sleep} & wait`;
    const child = spawn(process.execPath, [mandateCommand, 'run', 'box', '--', 'sh', '-c', script], {
      env,
      cwd: folder,
    });
    const output = text(child.stdout);
    await expect.poll(() => statesOf(sleep), patiently).toHaveLength(2);
    child.kill(signal);
    expect(await output).toBe(signal === 'SIGTERM' ? 'cleaned\n' : '');
    await expect.poll(() => statesOf(sleep), patiently).toEqual([]);
  });

  test('runs the bytes that were checked, although the file is rewritten meanwhile', async () => {
    const box = await boxed({ write: '.' });
    const script = box.write('job.sh', 'echo checked');
    const check = () => ({ [script]: sha256Hex('echo checked') });
    const sandbox = await started(box, 'read line; sh job.sh', { check });
    writeFileSync(script, 'echo swapped');
    sandbox.stdin!.end('\n');
    expect(await text(sandbox.stdout!)).toBe('checked\n');
    const verdict = await refusal(startSandbox({ ...box.actor, command: ['sh', 'job.sh'], check }));
    expect(verdict).toMatchObject({ code: 'content_refused', layer: 'runtime' });
  });

  test('runs an approved script once, and not after an edit', async () => {
    const scope = { valid_until: '1d', allow_calls: [{ tool: 'sandbox_run', approval: 'required' }] };
    const { run, write, cli, folder } = await boxed({ write: '.' }, { scope });
    const attempt = (source) => write('job.sh', source) && run(['sh', 'job.sh']);
    await attempt('echo approved >> log');
    const [{ id, digest }] = jsonLines((await cli(['approvals', 'box', '--json'])).stdout);
    await cli(['approve', id, '--digest', digest]);
    expect((await attempt('echo edited >> log')).code).toBe(1);
    expect((await attempt('echo approved >> log')).code).toBe(0);
    expect((await attempt('echo approved >> log')).code).toBe(1);
    expect(readFileSync(join(folder, 'log'), 'utf8')).toBe('approved\n');
  });

  test('wraps an upstream MCP server', async () => {
    const server = recordingServer({ ping: 'pong' });
    const scope = { valid_until: '1d', allow_calls: [{ tool: 'ping' }] };
    const { path, exits } = await boxed({ write: join(server.command[1], '..') }, { scope });
    const proxy = [process.execPath, mandateCommand, 'proxy', 'box', '--sandbox', '--', ...server.command];
    const client = await connect(proxy, { MANDATE_HOME: path });
    expect(textOf(await client.callTool({ name: 'ping', arguments: {} }))).toBe('pong');
    expect([server.calls().length, await exits()]).toEqual([1, ['runtime start allow']]);
  });

  test('ends a wrapped server that ignores the end of its input once the client closes', async () => {
    const [{ env, folder }, sleep] = [await boxed(), uniqueSleep()];
    const server = ['sh', '-c', `trap '' TERM; ${detached(sleep)}; ${sleep}`];
    const args = [mandateCommand, 'proxy', 'box', '--sandbox', '--', ...server];
    const gateway = spawn(process.execPath, args, { env, cwd: folder });
    await expect.poll(() => statesOf(sleep), patiently).toHaveLength(2);
    gateway.stdin.end();
    await once(gateway, 'exit');
    await expect.poll(() => statesOf(sleep), patiently).toEqual([]);
  });

  test('runs nothing where there is no engine, and says what to install', async () => {
    const { env, folder } = await boxed({ write: '.' });
    const without = ['--dev-bind', '/', '/', '--ro-bind', '/dev/null', '/usr/bin/bwrap'];
    const child = spawn(
      'bwrap',
      [...without, process.execPath, mandateCommand, 'run', 'box', '--', 'touch', 'marker'],
      {
        env,
        cwd: folder,
      },
    );
    expect(await text(child.stderr)).toMatch(/Nothing was run.*apt install bubblewrap/);
    expect(existsSync(join(folder, 'marker'))).toBe(false);
  });
});
