// A host's sandbox may keep an agent from writing to the home, and still let it connect to a socket there. So a caller
// shows that it can write: it is given a number, and saves that in the socket's folder before it sends its event.
import { readFileSync, rmSync } from 'node:fs';
import type { Socket } from 'node:net';
import { join } from 'node:path';
import { randomHex } from '../../../core/pure.js';

const given = new WeakMap<Socket, { readonly file: string; readonly nonce: string }>();

/** `path` names the file, by the number of the caller's process. */
export function challenge(socket: Socket, folder: string, path = ''): string | undefined {
  if (!/^\/\d{1,10}$/.test(path) || given.has(socket)) return undefined;
  const [file, nonce] = [join(folder, path), randomHex(16)];
  given.set(socket, { file, nonce });
  socket.on('close', () => given.has(socket) && rmSync(file, { force: true }));
  return nonce;
}

export function hasProved(socket: Socket): boolean {
  const { file, nonce } = given.get(socket) ?? {};
  try {
    if (!file || readFileSync(file, 'utf8') !== nonce) return false;
    given.delete(socket);
    rmSync(file);
    return true;
  } catch {
    return false;
  }
}
