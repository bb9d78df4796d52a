// The folder that an agent has in place of its own. Code inside may have left links anywhere in it, and may be at work
// there under another launch, so each step is taken from an open folder and follows no link.
import { randomUUID } from 'node:crypto';
import {
  closeSync,
  constants,
  fchmodSync,
  lstatSync,
  lutimesSync,
  mkdirSync,
  openSync,
  readFileSync,
  renameSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';

const asFolder = constants.O_RDONLY | constants.O_DIRECTORY | constants.O_NOFOLLOW;
const look = (path: string) => lstatSync(path, { throwIfNoEntry: false });

/** It is moved and not removed, since a removal would walk into what the agent made. */
const putAside = (path: string): void => renameSync(path, `${path}.${randomUUID().slice(0, 8)}.aside`);

function makeFolder(path: string): void {
  if (look(path)?.isDirectory()) return;
  if (look(path)) putAside(path);
  mkdirSync(path, { mode: 0o700 });
}

export class PrivateFolder {
  constructor(readonly path: string) {
    mkdirSync(path, { recursive: true, mode: 0o700 });
  }

  #at(name: string, act: (path: string) => void): void {
    const parts = name.split('/');
    let folder = openSync(this.path, asFolder);
    const inFolder = (part = ''): string => join(`/proc/self/fd/${folder}`, part);
    try {
      for (const part of parts.slice(0, -1)) {
        makeFolder(inFolder(part));
        const next = openSync(inFolder(part), asFolder);
        closeSync(folder);
        folder = next;
      }
      fchmodSync(folder, 0o700);
      act(inFolder(parts.at(-1)));
    } finally {
      closeSync(folder);
    }
  }

  static #put(path: string, content: string | Buffer): void {
    const draft = `${path}.${randomUUID().slice(0, 8)}.tmp`;
    writeFileSync(draft, content, { flag: 'wx', mode: 0o600 });
    if (look(path)?.isDirectory()) putAside(path);
    renameSync(draft, path);
  }

  write(name: string, content: string): void {
    this.#at(name, (path) => PrivateFolder.#put(path, content));
  }

  writeOnce(name: string, content: string): void {
    this.#at(name, (path) => look(path) ?? PrivateFolder.#put(path, content));
  }

  /** Copies a file in, with its time, unless the copy here is as recent. */
  update(name: string, source: string): void {
    const { mtime } = statSync(source);
    this.#at(name, (path) => {
      if ((look(path)?.mtimeMs ?? 0) + 1 >= mtime.getTime()) return;
      PrivateFolder.#put(path, readFileSync(source));
      lutimesSync(path, mtime, mtime);
    });
  }

  /** Makes the place at which a folder is mounted. */
  makeFolder(name: string): void {
    this.#at(name, makeFolder);
  }
}
