import type { ChildProcess } from 'node:child_process';
import type { Socket } from 'node:dgram';
import type { Server } from 'node:http';
import type { Server as TcpServer } from 'node:net';
import type { Brokered } from './brokered.js';
import type { Extras, Layout } from './layout.js';
import type { Pin } from './pins.js';
import type { Pty, PtyRequest } from './terminal/pty.js';

export type Stream = 'inherit' | 'pipe' | 'ignore' | number;

/** A port to open inside, whose traffic this process serves. */
export interface Port {
  readonly address: string;
  readonly port: number;
  readonly udp?: true;
  take(handle: TcpServer | Socket): void;
}

export interface Launch {
  readonly command: readonly string[];
  readonly layout: Layout;
  readonly extras: Extras;
  readonly pins: readonly Pin[];
  readonly stdio: readonly [Stream, Stream, Stream];
  /** The engine makes it listen where the command can reach it. */
  readonly proxy: Server;
  readonly proxyLoopback: boolean;
  /** The machine's own ports that the mandate grants. */
  readonly granted: readonly Port[];
  readonly pty?: PtyRequest;
  /** If given, servers inside answer on the machine's loopback too, and this hears where. */
  readonly publish?: (message: string) => void;
  /** The engine has the command trust its certificates, and reach its entrances. */
  readonly broker?: Brokered;
  /** Is told of the process whose end means that none is left inside. */
  follow(first: number): void;
}

/** A started sandbox. `child` leads a process group of its own, and every process inside descends from it. */
export interface Launched {
  readonly child: ChildProcess;
  /** The child has a child of its own that only waits for the sandbox, as it does. */
  readonly nested?: boolean;
  readonly pty?: Pty;
  cleanUp?(): Promise<void>;
}

export type Engine = (launch: Launch) => Promise<Launched>;

export const engineNames = ['bubblewrap', 'sandbox-runtime'] as const;

export type EngineName = (typeof engineNames)[number];

/** Rejects with what to install. There is no engine that merely runs the command. */
export async function loadEngine(name: EngineName): Promise<Engine> {
  return name === 'bubblewrap'
    ? (await import('./bubblewrap.js')).bubblewrap()
    : (await import('./sandbox-runtime.js')).sandboxRuntime();
}

export function defaultEngine(): EngineName {
  return process.platform === 'linux' ? 'bubblewrap' : 'sandbox-runtime';
}
