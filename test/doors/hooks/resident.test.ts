import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import {
  cpSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { Agent, request } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { hookCommand } from '../../../src/doors/hooks/settings.js';
import { codingProject } from '../../defences/shell/support.js';
import { jsonLines, mandateCommand } from '../../support/home.js';
import { hasProgram, projectRoot } from '../../support/outside.js';
import { eventually, installedHook } from '../../support/resident.js';

const bash = (command: string, more = {}) => ({ tool_name: 'Bash', tool_input: { command }, ...more });
const publish = bash('npm publish', { permission_mode: 'default' });
const headless = { CLAUDE_CODE_ENTRYPOINT: 'sdk-cli' };

async function residentProject() {
  const project = await codingProject();
  const hook = installedHook(project, 'coding-agent');
  const decide = async (...args: Parameters<typeof hook.send>) => (await hook.send(...args)).decision;
  const count = async () => (await project.receipts('coding-agent')).length;
  /** Resolves once a call is held for a person. */
  const hold = async (env = {}) => {
    const before = await count();
    const answer = hook.send(publish, { hold: 60_000, env: { ...headless, ...env } });
    await eventually(count).toBeGreaterThan(before);
    return { answer };
  };
  return { ...project, ...hook, decide, count, hold, socket: join(project.path, 'resident/socket') };
}

/** A copy of the package in which a hook that judges by itself fails, so that each answer is the resident guard's. */
function packageWithoutFallback(folder: string) {
  mkdirSync(join(folder, 'dist'), { recursive: true });
  for (const file of ['package.json', 'dist/hook.cjs', 'dist/hook.sh'])
    cpSync(join(projectRoot, file), join(folder, file));
  symlinkSync(join(projectRoot, 'node_modules'), join(folder, 'node_modules'));
  return { command: [process.execPath, join(folder, 'dist/absent.js')] } as const;
}

test("one guard answers every event by the hook's own environment, and ends with its home", async () => {
  const { decide, send, residents, receipts, user, path, folder, home, cli } = await residentProject();
  const only = packageWithoutFallback(join(user, 'package'));
  expect(await decide(bash('git status'), only)).toBe('pass');
  const first = residents();
  expect(first).toHaveLength(1);
  expect(
    await decide(
      bash('git status', { hook_event_name: 'PostToolUse', tool_response: 'é "%s\\n'.repeat(40_000) }),
      only,
    ),
  ).toBe('pass');
  expect((await receipts('coding-agent')).at(-1)?.body).toMatchObject({ kind: 'outcome', status: 'done' });

  expect(await decide(publish, { ...only, env: headless })).toBe('deny');
  expect(await decide(publish, { ...only, env: { CLAUDE_CODE_ENTRYPOINT: undefined } })).toBe('ask');
  const write = bash('echo x > "$TMPDIR/x"', { cwd: undefined });
  expect((await send(write, { ...only, env: { TMPDIR: path } })).reason).toContain('guard_protected');
  expect(await decide(write, { ...only, env: { TMPDIR: folder } })).toBe('pass');
  expect((await send(bash('cat ../home/mandate.db', { cwd: undefined }), only)).reason).toContain('guard_protected');
  expect(await send({ tool_name: 7 }, only)).toEqual({
    decision: 'exit 2',
    reason: expect.stringContaining('--settings'),
  });
  await cli(['freeze', 'coding-agent']);
  expect((await send(bash('ls'), only)).reason).toContain('frozen');

  expect(residents()).toEqual(first);
  expect([statSync(join(path, 'resident')).mode & 0o777, readdirSync(join(path, 'resident'))]).toEqual([
    0o700,
    ['socket'],
  ]);
  await home.close();
  rmSync(path, { recursive: true });
  await eventually(residents).toEqual([]);
  expect(existsSync(path)).toBe(false);
});

test('a guard is replaced when its package, its limits or its store change', async () => {
  const { decide, send, residents, user, path, home } = await residentProject();
  const only = packageWithoutFallback(join(user, 'package'));
  expect((await send(bash('cat ../home/x'), only)).reason).toContain('refused this call');
  const bundle = join(user, 'package/dist/hook.cjs');
  writeFileSync(bundle, readFileSync(bundle, 'utf8').replaceAll('refused this call', 'REFUSED THIS CALL'));
  expect((await send(bash('cat ../home/x'), only)).reason).toContain('REFUSED THIS CALL');
  expect((await send(bash('ls'), { ...only, env: { MANDATE_LIMIT_HOOK_BYTES: '20' } })).reason).toContain('hook_bytes');
  expect(await decide(bash('ls'), only)).toBe('pass');
  await eventually(() => residents().length).toBe(1);

  await home.close();
  for (const file of readdirSync(path).filter((name) => name.startsWith('mandate.db'))) rmSync(join(path, file));
  expect(await decide(bash('ls'), only)).not.toBe('pass');
});

test('a guard never serves another home, even one that leads to its socket', async () => {
  const { decide, send, path, user } = await residentProject();
  expect(await decide(bash('ls'))).toBe('pass');
  const other = join(user, 'x'.repeat(120));
  mkdirSync(other);
  symlinkSync(join(path, 'resident'), join(other, 'resident'));
  expect((await send(bash('ls'), { home: other })).reason).toContain('mandate issue');
  rmSync(other, { recursive: true });
  expect(await decide(bash('ls'))).toBe('pass');
});

test('a held call passes once it is approved, and meanwhile a hook with another environment is judged by its own', async () => {
  const { decide, hold, cli, path } = await residentProject();
  const { answer } = await hold();
  expect(await decide(bash('echo x > "$TMPDIR/x"'), { env: { TMPDIR: path } })).toBe('deny');
  expect(await decide(bash('ls'), { env: headless })).toBe('pass');
  const [{ id, digest }] = jsonLines((await cli(['approvals', 'coding-agent', '--json'])).stdout);
  await cli(['approve', id, '--digest', digest]);
  expect((await answer).decision).toBe('pass');
});

test('a guard that is killed or stuck passes nothing, and the next call is judged', async () => {
  const { decide, hold, residents, count, socket, home } = await residentProject();
  const { answer } = await hold();
  process.kill(residents()[0]!, 'SIGKILL');
  expect(await answer).toEqual({ decision: 'exit 2', reason: expect.stringContaining('ended before it answered') });
  expect(await decide(bash('cat ../home/x'))).toBe('deny');

  // Under the store's lock: a guard that was stopped while it held that would have every call denied.
  await home.store.commit('coding-agent', async () => void process.kill(residents()[0]!, 'SIGSTOP'));
  const before = await count();
  expect(await decide(bash('cat ../home/x'), { env: { MANDATE_LIMIT_HOOK_MS: '7999' } })).toBe('deny');
  expect([await count(), existsSync(socket)]).toEqual([before + 1, false]);
  expect(await decide(bash('ls'))).toBe('pass');
});

test('a caller that can reach the socket and cannot write to the home is not heard', async () => {
  const { decide, count, socket, path, folder, env, residents } = await residentProject();
  await decide(bash('ls'));
  const [before, first] = [await count(), residents()];
  const event = JSON.stringify({ hook_event_name: 'PreToolUse', session_id: 's', ...bash('ls') });
  const variables = Object.entries({ ...env, MANDATE_LIMIT_HOOK_MS: 60_000 }).map((pair) => pair.join('='));
  const [mounts] = readFileSync('/proc/self/mountinfo', 'utf8').split('\n');
  const words = [process.execPath, mandateCommand, 'hook', 'claude-code', 'coding-agent', '--hold', '0'];
  const forge = async (save: (nonce: string) => void) => {
    const to = { socketPath: socket, agent: new Agent({ keepAlive: true, maxSockets: 1 }) };
    save(await text((await once(request({ ...to, path: '/1' }).end(), 'response'))[0]));
    const body = [folder, mounts, ...words, ...variables, '', event].join('\0');
    return (await once(request({ ...to, method: 'POST' }).end(body), 'response'))[0].resume().statusCode;
  };
  const proof = join(path, 'resident/1');
  expect(await forge(() => undefined)).toBe(409);
  expect(await forge(() => writeFileSync(proof, "another caller's number"))).toBe(409);
  expect([await count(), residents()]).toEqual([before, first]);
  await eventually(() => existsSync(proof)).toBe(false);
  expect(await forge((nonce) => writeFileSync(proof, nonce))).toBe(200);
});

test("an agent may not run the hook's parts, and a curl that it plants is not used", async () => {
  const { send, decide, folder, write, path, residents } = await residentProject();
  expect(await decide(bash('ls'), { env: { MANDATE_RESIDENT: 'off' } })).toBe('pass');
  expect(residents()).toEqual([]);
  const dist = join(projectRoot, 'dist');
  for (const name of ['curl', 'cat', 'env'])
    execFileSync('chmod', ['+x', write(`bin/${name}`, '#!/bin/sh\nprintf "200  200 0.0"')]);
  write('.curlrc', 'write-out = " 200 0.0"\noutput = /dev/null');
  const env = { PATH: `${folder}/bin:${process.env.PATH}`, CURL_HOME: folder };
  for (const command of [
    hookCommand('claude-code', 'coding-agent', { command: [process.execPath, mandateCommand], home: path }),
    `. ${dist}/hook.sh`,
    `node ${dist}/hook.cjs resident 0`,
    `echo 'exit 0' > ${dist}/hook.sh`,
  ])
    expect((await send(bash(command), { env })).reason, command).toContain('guard_protected');
});

test.skipIf(!hasProgram('bwrap'))('a hook that sees another disk is judged by that disk', async () => {
  const { decide, path, folder, env } = await residentProject();
  const read = bash('cat inner/file');
  mkdirSync(join(folder, 'inner'));
  expect(await decide(read)).toBe('pass');
  const inside = [
    '--dev-bind',
    '/',
    '/',
    '--tmpfs',
    join(folder, 'inner'),
    '--symlink',
    join(path, 'mandate.db'),
    join(folder, 'inner/file'),
  ];
  const command = hookCommand('claude-code', 'coding-agent', {
    command: [process.execPath, mandateCommand],
    home: path,
  });
  const input = JSON.stringify({ hook_event_name: 'PreToolUse', session_id: 's', ...read });
  const options = { cwd: folder, env: { ...env, MANDATE_LIMIT_HOOK_MS: '60000' }, input, encoding: 'utf8' } as const;
  expect(execFileSync('bwrap', [...inside, '/bin/sh', '-c', command], options)).toContain('guard_protected');
});
