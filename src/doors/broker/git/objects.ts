// The commits, trees and tags that a push is judged by. Each is found by the hash of its own bytes, so it does not
// matter who supplied it, and one that is missing can only leave something unproved.
import { createHash } from 'node:crypto';
import { limit } from '../../../core/operation/index.js';
import type { Push } from './commands.js';

export interface GitObject {
  readonly type: 'commit' | 'tree' | 'tag';
  readonly bytes: Buffer;
}

export interface Entry {
  readonly id: string;
  readonly mode: number;
}

export const isFolder = ({ mode }: Entry): boolean => (mode & 0o170000) === 0o040000;

/** What it costs to keep or to read an object, besides its bytes. */
export const overhead = 400;

export class Objects {
  readonly #held = new Map<string, GitObject>();
  /** A few small trees can stand for billions of paths, so reading is bounded too. */
  #effort = 4 * limit('message_bytes');

  constructor(private readonly hash: Push['hash']) {}

  get idBytes(): number {
    return this.hash === 'sha1' ? 20 : 32;
  }

  add(object: GitObject): string {
    const id = createHash(this.hash)
      .update(`${object.type} ${object.bytes.length}\0`)
      .update(object.bytes)
      .digest('hex');
    this.#held.set(id, object);
    return id;
  }

  find(id: string): GitObject | undefined {
    return this.#held.get(id);
  }

  spend(bytes: number): void {
    this.#effort -= bytes + overhead;
    if (this.#effort < 0) throw new Error('its history is too large to examine');
  }

  #read(id: string, type: GitObject['type']): Buffer {
    const object = this.#held.get(id);
    if (object?.type !== type) throw new Error(`the ${type} ${id} could not be read`);
    this.spend(object.bytes.length);
    return object.bytes;
  }

  /** What a tag points to, through any further tags. */
  peeled(start: string): string {
    let id = start;
    while (this.find(id)?.type === 'tag') {
      const target = /^object ([\da-f]+)\n/.exec(this.#read(id, 'tag').toString('latin1', 0, 80))?.[1];
      if (!target) throw new Error(`the tag ${id} is malformed`);
      id = target;
    }
    return id;
  }

  commit(id: string): { tree: string; parents: string[] } {
    const [head = ''] = this.#read(id, 'commit').toString('latin1').split('\n\n', 1);
    const lines = head.split('\n');
    const links = lines.filter((line) => /^(tree|parent)\b/.test(line));
    // Servers differ on a link that stands out of its place, or is spelled another way.
    const isPlain = (line: string, at: number): boolean =>
      line === lines[at] &&
      (at === 0 ? /^tree ([\da-f]+)$/ : /^parent ([\da-f]+)$/).exec(line)?.[1]?.length === id.length;
    const [tree, ...parents] = links.map((line) => line.slice(-id.length));
    if (!tree || !links.every(isPlain)) throw new Error(`the commit ${id} is malformed`);
    return { tree, parents };
  }

  /** By name, with each byte as one character. */
  tree(id: string): Map<string, Entry> {
    const bytes = this.#read(id, 'tree');
    const entries = new Map<string, Entry>();
    for (let at = 0; at < bytes.length; ) {
      const end = bytes.indexOf(0, at);
      const [, mode = '', name] = /^([0-7]{5,6}) (?!\.\.?$)([^/]+)$/.exec(bytes.toString('latin1', at, end)) ?? [];
      at = end + 1 + this.idBytes;
      if (!name || entries.has(name) || at > bytes.length) throw new Error(`the tree ${id} is malformed`);
      entries.set(name, { id: bytes.toString('hex', end + 1, at), mode: Number.parseInt(mode, 8) });
    }
    return entries;
  }

  /** The commits from these back to those at which to stop, and the ids at which what is held runs out. */
  walk(starts: Iterable<string>, stops: ReadonlySet<string>) {
    const reached = new Set(starts);
    const held: string[] = [];
    const absent: string[] = [];
    for (const id of reached) {
      if (stops.has(id)) continue;
      (this.find(id) ? held : absent).push(id);
      if (this.find(id)) for (const parent of this.commit(id).parents) reached.add(parent);
    }
    return { reached, held, absent };
  }
}
