import { existsSync, readdirSync, readFileSync, readlinkSync, statfsSync } from 'node:fs';
import { connect } from 'node:net';
import { Failure } from '../../../core/operation/index.js';

/** What the command knows of its own surroundings, none of which may be found inside. */
export interface Surroundings {
  readonly namespaces: readonly string[];
  /** It listens on this port of its own loopback. */
  readonly port: number;
}

const tmpfs = 0x01021994;

export const namespaces = (): string[] => ['net', 'mnt', 'pid'].map((kind) => readlinkSync(`/proc/self/ns/${kind}`));

function answers(port: number): Promise<boolean> {
  return new Promise((resolve) => {
    const socket = connect(port, '127.0.0.1', () => socket.end(() => resolve(true)));
    socket.on('error', () => resolve(false));
  });
}

const rowsOf = (file: string): string[] => (existsSync(file) ? readFileSync(file, 'utf8').trim().split('\n') : []);

export async function breachesOf(outside: Surroundings): Promise<string[]> {
  const routes = [...rowsOf('/proc/net/route').slice(1), ...rowsOf('/proc/net/ipv6_route')];
  const checks: readonly (readonly [breached: boolean, breach: string])[] = [
    [namespaces().some((own) => outside.namespaces.includes(own)), 'it shares a namespace with the machine'],
    [routes.some((route) => !/^lo\s|\slo$/.test(route)), 'it has a route that is not loopback'],
    [await answers(outside.port), "it reaches the machine's loopback"],
    [statfsSync('/').type !== tmpfs, 'its files would be kept on a disk'],
    [readdirSync('/proc').some((id) => Number(id) > 1 && Number(id) !== process.pid), 'it sees other processes'],
  ];
  return checks.flatMap(([breached, breach]) => (breached ? breach : []));
}

export function unsealed(cause: string): Failure {
  return new Failure('no_sandbox', `Nothing was run: the range is not sealed, because ${cause}.`);
}
