import type { ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync } from 'node:fs';
import { constants } from 'node:os';
import { type Chain, decideExit, mandateFiles, realPath } from '../../core/index.js';
import { deny, InputError, quoted, Refusal } from '../../core/operation/index.js';
import type { Resolver } from '../fetch/addresses.js';
import { type Actor, passExit, readTerms } from '../fetch/exits.js';
import type { Brokered } from './brokered.js';
import { egressProxy, reachesLoopback } from './egress.js';
import { defaultEngine, type EngineName, type Launch, loadEngine } from './engine.js';
import { finishAbandoned, keep } from './keep/keep.js';
import { type Extras, type Layout, layOut, shows } from './layout.js';
import { grantedPorts } from './local-ports.js';
import { filesRunBy, type Pin, pin } from './pins.js';
import { familyOf, haltFamily, type Process, signalEach } from './processes.js';
import { supervise } from './supervise.js';
import type { Pty, PtyRequest } from './terminal/pty.js';

/** SHA-256 by real path, as in an operation's `context.files`. */
export type Hashes = Readonly<Record<string, string | null>>;

export interface SandboxOptions extends Actor {
  readonly command: readonly string[];
  readonly cwd?: string;
  /** Default: all three are inherited. */
  readonly stdio?: Launch['stdio'];
  readonly engine?: EngineName;
  /** Files that the command runs, besides its program and an interpreter's script. */
  readonly files?: readonly string[];
  /** Is given the files that the command runs, and answers with hashes that were checked. Other bytes do not start. */
  readonly check?: (files: readonly string[]) => Hashes | undefined | Promise<Hashes | undefined>;
  readonly resolve?: Resolver;
  /** Hears of refused connections, pauses and the like. */
  readonly tell?: (message: string) => void;
  /** How long to hold a request to a service while a person decides, in milliseconds. */
  readonly wait?: number;
  readonly extras?: Extras;
  /** Runs the command on a pseudo-terminal, whose keys and screen are the first two streams. */
  readonly pty?: PtyRequest;
  /** Whether servers inside answer on the machine's loopback too. */
  readonly publishes?: boolean;
  /** Called when the mandate has services, or there are extras. */
  readonly openBroker?: (options: SandboxOptions) => Promise<Brokered & { close(): Promise<void> }>;
}

export interface Sandboxed extends Pick<ChildProcess, 'stdin' | 'stdout' | 'stderr'> {
  /** The exit code, once no process is left. Rejects with a `Refusal` when the mandate ended the command. */
  readonly exited: Promise<number>;
  /** Signals the command and what it started. */
  kill(signal: NodeJS.Signals): void;
  /** Stops every process inside for as long as `meanwhile` takes. */
  halt(meanwhile: () => void): void;
  readonly layout: Layout;
  readonly pty?: Pty;
}

async function prepare(options: SandboxOptions, cwd: string): Promise<{ layout: Layout; chain: Chain }> {
  const { home, mandate } = options;
  const { chain, stopped } = await readTerms(options);
  if (stopped)
    await passExit(options, { layer: 'runtime', event: 'start' }, { command: options.command }, () => stopped);
  for (const folder of chain[0].sandbox?.write ?? []) {
    if (!existsSync(folder) && realPath(folder) === folder) mkdirSync(folder, { recursive: true });
  }
  const source = await home.journal(mandate).read((view) => view.get(mandateFiles, chain[0].name));
  const layout = layOut(chain, cwd, { guardHome: home.path, source: source?.file }, options.extras ?? {});
  return { layout, chain };
}

/** Reads each file once, and records the start with the hashes of what was read. */
async function admit(options: SandboxOptions, layout: Layout): Promise<{ pins: Pin[]; started: number | undefined }> {
  const named = (options.files ?? []).map((path) => realPath(path, layout.cwd));
  const missing = named.find((path) => !existsSync(path));
  if (missing) throw new InputError(`There is no file ${quoted(missing, 4096)} to pin.`);
  const run = [...filesRunBy(options.command, layout), ...named];
  const checked = (await options.check?.(run)) ?? {};
  const pins = [...new Set([...run, ...Object.keys(checked)])].flatMap((path) => pin(path) ?? []);
  const files = Object.fromEntries(pins.map(({ path, sha256 }) => [path, sha256]));
  const changed = Object.keys(checked).find((path) => checked[path] !== (files[path] ?? null));
  const detail = { command: options.command, cwd: layout.cwd, files, read: layout.read, write: layout.write };
  const started = await passExit(options, { layer: 'runtime', event: 'start' }, detail, () =>
    changed
      ? deny('content_refused', `${quoted(changed, 4096)} changed after it was checked. Nothing was run.`)
      : undefined,
  );
  // A pin is a mount, so it would bring in a file that the layout keeps out.
  return { pins: pins.filter(({ path }) => shows(layout, path)), started };
}

/** Puts the placeholders in, and refuses a credential that would get in by another way. */
function withPlaceholders(layout: Layout, { command, extras }: SandboxOptions, broker: Brokered | undefined): Layout {
  const env = { ...layout.env, ...broker?.environment, ...extras?.env };
  const [variable] = Object.entries(env).find(([, value]) => broker?.reveals(value)) ?? [];
  if (variable === undefined && !command.some((word) => broker?.reveals(word))) return { ...layout, env };
  const cause = variable
    ? `The variable ${variable} holds the credential of a service. Take it out of sandbox.env.`
    : "The command holds the credential of a service. Put its variable in single quotes, as in sh -c '… $KEY'.";
  throw new InputError(`Nothing was run. ${cause}`);
}

/** Starts a command in a sandbox that the mandate shapes. Rejects, having run nothing, when that cannot be done. */
export async function startSandbox(options: SandboxOptions): Promise<Sandboxed> {
  const { chain } = await readTerms(options);
  const hasServices = Object.keys(chain[0].services ?? {}).length > 0;
  if (!hasServices && !(options.extras && options.openBroker)) return start(options);
  if (!options.openBroker) throw new InputError('Nothing was run. The mandate has services, which need a broker.');
  const broker = await options.openBroker(options);
  try {
    const sandbox = await start(options, broker);
    return { ...sandbox, exited: sandbox.exited.finally(broker.close) };
  } catch (error) {
    await broker.close();
    throw error;
  }
}

async function start(options: SandboxOptions, broker?: Brokered): Promise<Sandboxed> {
  const { command, stdio = ['inherit', 'inherit', 'inherit'], tell = () => undefined } = options;
  const cwd = realPath(options.cwd ?? '.');
  const engineName = options.engine ?? defaultEngine();
  const engine = await loadEngine(engineName);
  for (const message of finishAbandoned(options.home.path)) tell(message);
  const { layout: plain, chain } = await prepare(options, cwd);
  const layout = withPlaceholders(plain, options, broker);
  if (!shows(layout, cwd)) tell(`${quoted(cwd, 4096)} is too wide to share, and looks empty. Start in a project.`);
  const { pins, started } = await admit(options, layout);
  const kept = keep(options.home.path, layout, engineName === 'bubblewrap');

  const proxy = egressProxy({ ...options, started, tell, broker });
  const launch = {
    command,
    layout: kept.layout,
    follow: kept.follow,
    extras: options.extras ?? {},
    pins,
    stdio,
    proxy: proxy.server,
    proxyLoopback: reachesLoopback(chain),
    granted: grantedPorts(chain, proxy.server),
    pty: options.pty,
    publish: options.publishes ? tell : undefined,
    broker,
  };
  const { child, nested, pty, cleanUp } = await engine(launch).catch((error) => {
    proxy.close();
    kept.end();
    throw error;
  });
  const exit = once(child, 'exit') as Promise<[number | null, NodeJS.Signals | null]>;
  const leader = child.pid;
  if (leader === undefined) {
    proxy.close();
    kept.end();
    await exit;
  }
  const family = (): Process[] => (leader === undefined ? [] : familyOf(leader));
  // What holds the pseudo-terminal stops itself on hearing that its child was stopped, even after both have gone on.
  let holder: Process[] = [];
  const ptyHolder = (): Process[] => {
    if (pty && holder.length === 0)
      holder = family()
        .filter(({ name }) => name === 'script')
        .slice(0, 1);
    return holder;
  };

  async function finish(): Promise<number> {
    const ended = new AbortController();
    void exit.finally(() => ended.abort());
    const refusal = await supervise({
      ...options,
      leader: leader as number,
      started,
      ended: ended.signal,
      tell,
      cut: proxy.cut,
      whileLive: () => signalEach(ptyHolder(), 'SIGCONT'),
    });
    proxy.close();
    signalEach(family(), 'SIGKILL');
    const [code, signal] = await exit;
    await cleanUp?.();
    const status = code ?? 128 + (signal ? constants.signals[signal] : 0);
    const { planted, messages } = kept.end();
    for (const message of messages) tell(message);
    const end = { layer: 'runtime', event: 'end', after: started } as const;
    const verdict = await decideExit(options, end, { status, planted: planted.slice(0, 100) }, () => refusal);
    if (refusal) throw new Refusal(verdict);
    return status;
  }

  return {
    stdin: child.stdin,
    stdout: child.stdout,
    stderr: child.stderr,
    exited: finish(),
    layout: kept.layout,
    pty,
    halt: (meanwhile) => haltFamily(leader as number, meanwhile),
    kill(signal) {
      const all = family();
      // Bubblewrap would die of any signal and take the command along, before that could clean up.
      const inner = all.filter(
        ({ id, parent }) => id !== leader && !(nested && parent === leader) && id !== ptyHolder()[0]?.id,
      );
      const paused = all.some(({ id, state }) => id === leader && state === 'T');
      if (paused && signal !== 'SIGWINCH') signalEach(all, 'SIGKILL');
      else signalEach(process.platform === 'linux' && signal !== 'SIGKILL' ? inner : all, signal);
    },
  };
}
