import { spawn, spawnSync } from 'node:child_process';
import { statSync } from 'node:fs';
import type { Server } from 'node:net';
import { dirname } from 'node:path';
import type { Writable } from 'node:stream';
import { Failure } from '../../core/operation/errors.js';
import { visible } from '../../core/operation/text.js';
import { isInside } from '../../core/policy/value-tests.js';
import type { Engine, Launch } from './engine.js';
import { isFile, isShared } from './layout.js';
import { endOf, familyOf, type Process } from './processes.js';

const proxyPort = 63128;
const firstPin = 4;

// Root keeps its capabilities unless they are dropped, and could then undo the mounts.
const isolation = '--unshare-all --cap-drop ALL --die-with-parent --new-session'.split(' ');

/**
 * Runs first, inside the new network namespace: it opens the proxy's port, hands the listening socket out over
 * descriptor 3 and exits. So no relay stays behind, and no socket of the host is mounted.
 */
const openPort = `const server = require('net').createServer().listen(${proxyPort}, '127.0.0.1', () => process.send('', server));
process.on('message', () => process.exit());`;

const prelude =
  '/usr/bin/env -i NODE_CHANNEL_FD=3 "$0" -e "$1" </dev/null && shift && unset NODE_CHANNEL_FD NODE_CHANNEL_SERIALIZATION_MODE && exec "$@" 3>&-';

function mounts({ layout, pins }: Launch): string[] {
  const { cwd, system, read, write, locked, hidden, env } = layout;
  const writable = (path: string): boolean => write.some((folder) => isInside(path, folder));
  // A mount point cannot be renamed, which keeps a folder from being swapped for one without its locks.
  const anchors = new Set<string>();
  for (const path of [...locked, ...hidden]) {
    for (let up = dirname(path); writable(up) && up !== '/' && !write.includes(up); up = dirname(up)) anchors.add(up);
  }
  const emptied = (path: string): string[] =>
    statSync(path).isDirectory() ? ['--tmpfs', path] : ['--dev-bind', '/dev/null', path];
  const steps: (readonly [place: string, options: string[]])[] = [
    ['/proc', ['--proc', '/proc']],
    ['/dev', ['--dev', '/dev']],
    ['/tmp', ['--tmpfs', '/tmp']],
    ...(env.HOME && env.HOME !== '/' ? [[env.HOME, ['--tmpfs', env.HOME]] as [string, string[]]] : []),
    ...[...system, ...read].filter((path) => !writable(path)).map((path) => bound('--ro-bind', path)),
    ...[...write, ...anchors].map((path) => bound('--bind', path)),
    ...locked.map((path) => bound('--ro-bind', path)),
    ...hidden.filter((path) => isShared(layout, path)).map((path): [string, string[]] => [path, emptied(path)]),
  ];
  const outerFirst = steps.sort(([a], [b]) => a.length - b.length).flatMap(([, options]) => options);
  const pinned = pins.flatMap(({ path, mode }, at) => [
    '--perms',
    `0${mode.toString(8)}`,
    '--ro-bind-data',
    `${firstPin + at}`,
    path,
  ]);
  return [...outerFirst, ...pinned, '--dir', cwd, '--remount-ro', '/', '--chdir', cwd];
}

function bound(option: string, path: string): [string, string[]] {
  return [path, [option, path, path]];
}

function proxyVariables({ proxyLoopback }: Launch): Record<string, string> {
  const address = `http://127.0.0.1:${proxyPort}`;
  const direct = proxyLoopback ? '' : 'localhost,127.0.0.1,::1';
  const lower = { http_proxy: address, https_proxy: address, all_proxy: address, no_proxy: direct };
  const upper = Object.entries(lower).map(([name, value]) => [name.toUpperCase(), value]);
  return { ...lower, ...Object.fromEntries(upper), NODE_USE_ENV_PROXY: '1' };
}

function findBubblewrap(): string {
  // PATH is not asked: it often starts in the project, where an earlier command could have left a bwrap of its own.
  const program = ['/usr/bin/bwrap', '/usr/local/bin/bwrap', '/run/current-system/sw/bin/bwrap'].find(isFile);
  if (!program) {
    const install = '`apt install bubblewrap`, `dnf install bubblewrap` or `pacman -S bubblewrap`';
    throw new Failure('no_sandbox', `Nothing was run: the sandbox needs bubblewrap. Install it with ${install}.`);
  }
  const trial = spawnSync(program, [...isolation, '--ro-bind', '/', '/', '--proc', '/proc', '/bin/sh', '-c', ':']);
  if (trial.status === 0) return program;
  const cause = visible(trial.error?.message ?? String(trial.stderr).trim());
  throw new Failure('no_sandbox', `Nothing was run: bubblewrap cannot start (${cause}). It needs user namespaces.`);
}

export function bubblewrap(): Engine {
  const program = findBubblewrap();
  return async (launch) => {
    const { command, layout, pins, stdio, proxy } = launch;
    const inside = ['/bin/sh', '-c', prelude, process.execPath, openPort, ...command];
    const child = spawn(program, [...isolation, ...mounts(launch), '--', ...inside], {
      env: { ...layout.env, ...proxyVariables(launch) },
      stdio: [...stdio, 'ipc', ...pins.map(() => 'pipe' as const)],
      detached: true,
    });
    for (const [at, { bytes }] of pins.entries()) {
      // A bubblewrap that stops early says why by itself.
      (child.stdio[firstPin + at] as Writable).on('error', () => undefined).end(bytes);
    }
    let init: Process[] = [];
    child.once('message', (_, port) => {
      init = familyOf(child.pid as number).filter(({ parent }) => parent === child.pid);
      proxy.listen(port as Server);
      child.send('', () => child.connected && child.disconnect());
    });
    // Bubblewrap exits with the command, a moment before the rest. A namespace's first process is the last to go.
    return { child, cleanUp: () => endOf(init) };
  };
}
