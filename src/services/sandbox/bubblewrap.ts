import { type IOType, spawn, spawnSync } from 'node:child_process';
import type { Socket } from 'node:dgram';
import { closeSync, openSync, readdirSync, readFileSync } from 'node:fs';
import type { Server } from 'node:net';
import type { Readable, Writable } from 'node:stream';
import { realPath } from '../../core/index.js';
import { Failure, visible } from '../../core/operation/index.js';
import { type Brokered, proxyVariables } from './brokered.js';
import type { Engine, Launch, Port } from './engine.js';
import { shows } from './layout.js';
import { filesOf, mountOptions, type Shown } from './mounts.js';
import { portsFor, resolverFiles } from './ports.js';
import { endOf } from './processes.js';
import { isFile, systemProgram } from './system.js';
import { systemBundles, trustIn } from './trust.js';

const proxyPort = 63128;
const [infoDescriptor, firstFile] = [4, 5];

// Root keeps its capabilities unless they are dropped, and could then undo the mounts.
const isolation = '--unshare-all --cap-drop ALL --die-with-parent --new-session'.split(' ');

/**
 * Ports below 1024 take a capability, which the command must not have. So for a broker, a first bubblewrap makes the
 * network and opens them, and a second one makes the sandbox within that network.
 */
const networkOnly = `--unshare-user --unshare-net --uid 0 --gid 0 --cap-drop ALL --cap-add CAP_NET_BIND_SERVICE
  --cap-add CAP_SETFCAP --die-with-parent --dev-bind / / --chdir /`.split(/\s+/);

/**
 * Runs first, inside the new network namespace: it opens each port, hands the listening socket out over descriptor 3
 * and exits. So no relay stays behind, and no socket of the host is mounted.
 */
const openPorts = (
  ports: readonly Port[],
): string => `${JSON.stringify(ports)}.forEach(({ address, port, udp }, at) => {
  const opened = udp ? require('dgram').createSocket('udp4').bind(port, address) : require('net').createServer().listen(port, address);
  opened.on('listening', () => process.send(at, opened));
});
process.on('message', () => process.exit());`;

const prelude =
  '/usr/bin/env -i NODE_CHANNEL_FD=3 "$0" -e "$1" </dev/null && shift && unset NODE_CHANNEL_FD NODE_CHANNEL_SERIALIZATION_MODE && exec "$@" 3>&-';

/** The broker's certificates stand in for the machine's too, for programs that read no variable. */
function brokerFiles({ layout }: Launch, { certificates }: Brokered, own = {}): Shown[] {
  const replaced = systemBundles.filter(isFile).map((path) => realPath(path));
  const bundles = replaced.filter((path) => shows(layout, path)).map((path) => [path, certificates]);
  const files: Record<string, string> = { ...own, ...resolverFiles, ...Object.fromEntries(bundles) };
  return Object.entries(files).map(([path, text]) => ({ path, mode: 0o444, bytes: Buffer.from(text) }));
}

/** A descriptor that this process inherited, such as a shell's `exec 40<key`, would otherwise be open inside too. */
function covering(given: readonly (IOType | 'ipc')[], nowhere: number): (IOType | 'ipc' | number)[] {
  const inherited = readdirSync('/proc/self/fd')
    .filter((open) => !closesOnExec(open))
    .map(Number);
  const length = Math.max(given.length - 1, ...inherited) + 1;
  return Array.from({ length }, (_, at) => given[at] ?? (inherited.includes(at) ? nowhere : 'ignore'));
}

function closesOnExec(descriptor: string): boolean {
  try {
    const [, flags = ''] = /^flags:\s*(\d+)/m.exec(readFileSync(`/proc/self/fdinfo/${descriptor}`, 'utf8')) ?? [];
    return (Number.parseInt(flags, 8) & 0o2000000) !== 0;
  } catch {
    // It has been closed since.
    return true;
  }
}

function findBubblewrap(): string {
  const program = systemProgram('bwrap');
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
    const { command, layout, extras, pins, stdio, proxy, proxyLoopback, broker } = launch;
    const trust = broker && trustIn('/run/mandate', broker, layout.env);
    const files = [...pins, ...filesOf(layout), ...(broker ? brokerFiles(launch, broker, trust?.files) : [])];
    const ports: Port[] = [
      { address: '127.0.0.1', port: proxyPort, take: (handle) => proxy.listen(handle as Server) },
      ...(extras.ports ?? []).map(
        ({ port, serve }): Port => ({ address: '127.0.0.1', port, take: (handle) => handle.on('connection', serve) }),
      ),
      ...(broker ? portsFor(broker.entrances) : []),
    ];
    const opening = ['/bin/sh', '-c', prelude, process.execPath, openPorts(ports)];
    const sandbox = [...isolation, '--info-fd', `${infoDescriptor}`, ...mountOptions(layout, files, firstFile)];
    const asBefore = ['--share-net', '--uid', `${process.getuid?.()}`, '--gid', `${process.getgid?.()}`];
    const words = broker
      ? [...networkOnly, '--', ...opening, program, ...sandbox, '--unshare-user', ...asBefore, '--', ...command]
      : [...sandbox, '--', ...opening, ...command];
    const nowhere = openSync('/dev/null', 'r');
    const child = spawn(program, words, {
      env: {
        ...layout.env,
        ...proxyVariables(`http://127.0.0.1:${proxyPort}`, proxyLoopback ? '' : 'localhost,127.0.0.1,::1'),
        ...trust?.variables,
      },
      stdio: covering([...stdio, 'ipc', 'pipe', ...files.map(() => 'pipe' as const)], nowhere),
      detached: true,
    });
    closeSync(nowhere);
    for (const [at, { bytes }] of files.entries()) {
      // A bubblewrap that stops early says why by itself.
      (child.stdio[firstFile + at] as Writable).on('error', () => undefined).end(bytes);
    }
    const handles: (Server | Socket | undefined)[] = [];
    child.on('message', (at, handle) => {
      ports[at as number]?.take((handle as Server | Socket).on('error', () => undefined));
      handles[at as number] = handle as Server | Socket;
      if (ports.every((_, each) => handles[each])) child.send('', () => child.connected && child.disconnect());
    });
    let init: { id: number }[] = [];
    let info = '';
    (child.stdio[infoDescriptor] as Readable).on('data', (text) => {
      info += text;
      const [, first] = /"child-pid": (\d+)\D/.exec(info) ?? [];
      if (init.length > 0 || !first) return;
      init = [{ id: Number(first) }];
      launch.follow(Number(first));
    });
    return {
      child,
      nested: broker !== undefined,
      cleanUp() {
        // The proxy closes its own.
        for (const handle of handles.slice(1)) handle?.close();
        // Bubblewrap exits with the command, a moment before the rest. A namespace's first process is the last to go.
        return endOf(init);
      },
    };
  };
}
