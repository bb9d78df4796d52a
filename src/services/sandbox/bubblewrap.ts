import { type IOType, spawn, spawnSync } from 'node:child_process';
import { closeSync, openSync, readdirSync, readFileSync } from 'node:fs';
import type { Server } from 'node:net';
import type { Duplex, Readable, Writable } from 'node:stream';
import { realPath } from '../../core/index.js';
import { Failure, visible } from '../../core/operation/index.js';
import { type Brokered, proxyVariables } from './brokered.js';
import type { Engine, Launch, Port } from './engine.js';
import { shows } from './layout.js';
import { publishServers } from './local-ports.js';
import { filesOf, mountOptions, type Shown } from './mounts.js';
import { opening, talkToOpener } from './opener.js';
import { portsFor, resolverFiles } from './ports.js';
import { endOf } from './processes.js';
import { isFile, systemProgram } from './system.js';
import { onPty, ptyDescriptors, ptyOver } from './terminal/pty.js';
import { systemBundles, trustIn } from './trust.js';

const proxyPort = 63128;
const firstOrdinaryPort = 1024;
const [infoDescriptor, firstFile] = [4, 10];

// Root keeps its capabilities unless they are dropped, and could then undo the mounts.
const isolation = '--unshare-all --cap-drop ALL --die-with-parent --new-session'.split(' ');

/**
 * Ports below 1024 take a capability, which the command must not have. So for those, a first bubblewrap makes the
 * network and opens them, and a second one makes the sandbox within that network.
 */
const networkOnly = `--unshare-user --unshare-net --uid 0 --gid 0 --cap-drop ALL --cap-add CAP_NET_BIND_SERVICE
  --cap-add CAP_SETFCAP --die-with-parent --dev-bind / / --chdir /`.split(/\s+/);

/** The broker's certificates stand in for the machine's too, for programs that read no variable. */
function brokerFiles({ layout }: Launch, { certificates }: Brokered, own = {}): Shown[] {
  const replaced = systemBundles.filter(isFile).map((path) => realPath(path));
  const bundles = replaced.filter((path) => shows(layout, path)).map((path) => [path, certificates]);
  const files: Record<string, string> = { ...own, ...resolverFiles, ...Object.fromEntries(bundles) };
  return Object.entries(files).map(([path, text]) => ({ path, mode: 0o444, bytes: Buffer.from(text) }));
}

/** A descriptor that this process inherited, such as a shell's `exec 40<key`, would otherwise be open inside too. */
function covering(given: readonly (IOType | 'ipc' | number)[], nowhere: number): (IOType | 'ipc' | number)[] {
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
  const remedy =
    'Allow it user namespaces: on Ubuntu by an AppArmor profile for bwrap that grants `userns`, elsewhere by the sysctl user.max_user_namespaces. Most containers forbid them';
  throw new Failure('no_sandbox', `Nothing was run: bubblewrap cannot start (${cause}). ${remedy}.`);
}

export function bubblewrap(): Engine {
  const program = findBubblewrap();
  return async (launch) => {
    const { layout, extras, pins, stdio, proxy, proxyLoopback, broker, pty, publish } = launch;
    const trust = broker && trustIn('/run/mandate', broker, layout.env);
    const files = [...pins, ...filesOf(layout), ...(broker ? brokerFiles(launch, broker, trust?.files) : [])];
    const wanted: Port[] = [
      { address: '127.0.0.1', port: proxyPort, take: (handle) => proxy.listen(handle as Server) },
      ...(extras.ports ?? []).map(
        ({ port, serve }): Port => ({ address: '127.0.0.1', port, take: (handle) => handle.on('connection', serve) }),
      ),
      ...(broker ? portsFor(broker.entrances) : []),
      ...launch.granted,
    ];
    // A service wins over a grant of the same port, so that its requests are judged.
    const ports = wanted.filter(
      (one) => one === wanted.find(({ address, port }) => address === one.address && port === one.port),
    );
    const opens = opening(ports, publish !== undefined);
    const command = pty ? onPty(launch.command, pty, layout.env.SHELL) : launch.command;
    const sandbox = [...isolation, '--info-fd', `${infoDescriptor}`, ...mountOptions(layout, files, firstFile)];
    const asBefore = ['--share-net', '--uid', `${process.getuid?.()}`, '--gid', `${process.getgid?.()}`];
    const nested = ports.some(({ port }) => port < firstOrdinaryPort);
    const words = nested
      ? [...networkOnly, '--', ...opens, program, ...sandbox, '--unshare-user', ...asBefore, '--', ...command]
      : [...sandbox, '--', ...opens, ...command];
    const descriptors: (IOType | 'ipc' | number)[] = [...stdio, 'ipc', 'pipe', ...(pty ? ptyDescriptors(pty) : [])];
    for (const at of files.keys()) descriptors[firstFile + at] = 'pipe';
    const nowhere = openSync('/dev/null', 'r');
    const child = spawn(program, words, {
      env: {
        ...layout.env,
        ...proxyVariables(`http://127.0.0.1:${proxyPort}`, proxyLoopback ? '' : 'localhost,127.0.0.1,::1'),
        ...trust?.variables,
      },
      stdio: covering(descriptors, nowhere),
      detached: true,
    });
    closeSync(nowhere);
    for (const [at, { bytes }] of files.entries()) {
      // A bubblewrap that stops early says why by itself.
      (child.stdio[firstFile + at] as Writable).on('error', () => undefined).end(bytes);
    }
    const opener = talkToOpener(child, ports);
    let init: number | undefined;
    let info = '';
    let unpublish = (): void => undefined;
    (child.stdio[infoDescriptor] as Readable).on('data', (text) => {
      info += text;
      const [, first] = /"child-pid": (\d+)\D/.exec(info) ?? [];
      if (init !== undefined || !first) return;
      init = Number(first);
      launch.follow(init);
      const ours = ports.map(({ port }) => port);
      const reserved = broker?.calledPorts ?? [];
      if (publish) unpublish = publishServers({ inside: init, ours, reserved, connect: opener.connect, tell: publish });
    });
    const [sizes, stops] = (child.stdio as unknown[]).slice(infoDescriptor + 1) as [Duplex, Duplex];
    return {
      child,
      nested,
      pty: pty && ptyOver(sizes, stops),
      cleanUp() {
        unpublish();
        opener.close();
        // Bubblewrap exits with the command, a moment before the rest. A namespace's first process is the last to go.
        return endOf(init === undefined ? [] : [{ id: init }]);
      },
    };
  };
}
