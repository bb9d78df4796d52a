// What a push does, proved from its objects and the forge's. Nothing rests on the client's word.
import { messageOf } from '../../../core/operation/index.js';
import { ciFilesChanged } from './ci-files.js';
import type { Command } from './commands.js';
import type { Forge, Wish } from './forge.js';
import type { Objects } from './objects.js';
import type { Unpacker } from './pack.js';

export type Update = Command & { readonly change: 'create' | 'update' | 'rewrite' | 'delete' };

export interface Findings {
  readonly updates: readonly Update[];
  readonly ciFiles: readonly string[];
  /** Why the worst was assumed of something. */
  readonly unproved?: string;
}

/** All that can be said of a push whose history was not seen. */
export function assumeWorst(commands: readonly Command[], unproved?: string): Findings {
  const updates = commands.map((command): Update => {
    return { ...command, change: !command.to ? 'delete' : command.from ? 'rewrite' : 'create' };
  });
  return { updates, ciFiles: commands.some(({ to }) => to) ? ['unknown'] : [], unproved };
}

export class History {
  /** Commits that a branch or a tag of the forge leads to. A stranger's pull request makes none known. */
  readonly #known = new Set<string>();
  #unproved: string | undefined;

  constructor(
    private readonly objects: Objects,
    private readonly pushed: Unpacker,
    private readonly forge: Forge,
  ) {}

  async #fetch(wish: Wish): Promise<void> {
    await this.forge.fetch(wish);
    this.pushed.thicken();
  }

  #tips(kind: RegExp): string[] {
    return [...this.forge.refs].flatMap(([ref, id]) => (kind.test(ref) ? id : []));
  }

  async #descends(to: string, from: string): Promise<boolean> {
    const walk = () => this.objects.walk([to], new Set([from]));
    const { reached, absent } = walk();
    if (reached.has(from)) return true;
    await this.#fetch({ want: absent, have: [from], only: 'commits' });
    return walk().reached.has(from);
  }

  async #changeOf({ ref, from, to }: Command): Promise<Update['change']> {
    const present = this.forge.refs.get(ref);
    if (!to) return 'delete';
    if (present !== from) throw new Error(`${ref} is not where the push says, so fetch it again`);
    if (!from) return 'create';
    // Others rely on a tag to stay where it is.
    return !ref.startsWith('refs/tags/') && (await this.#descends(to, from)) ? 'update' : 'rewrite';
  }

  /** The commits that the push brings onto a ref for the first time, and the known ones that they build on. */
  async #fresh(commands: readonly Command[]) {
    const walk = () => {
      const tips = commands.flatMap(({ to }) => (to ? this.objects.peeled(to) : []));
      return this.objects.walk(tips, this.#known);
    };
    // A commit that the client did not send may lie about the forge on no branch. If so, the forge sends it.
    await this.#fetch({ want: walk().absent, have: this.#tips(/^refs\/(heads|tags)\//) });
    const { reached, held, absent } = walk();
    for (const id of absent) this.#known.add(id);
    return { fresh: held, bases: [...reached].filter((id) => this.#known.has(id)) };
  }

  /** Each new commit is compared with its first parent, and each ref with what it was. So a merge hides nothing. */
  async #compare(commands: readonly Command[]): Promise<string[]> {
    const { objects } = this;
    const { fresh, bases } = await this.#fresh(commands);
    const moves = commands.flatMap(({ from, to }) => (from && to ? [[from, to] as const] : []));
    if (fresh.length + moves.length === 0) return [];
    await this.#fetch({ want: [...bases, ...moves.map(([from]) => from)], only: 'snapshots' });
    const treeOf = (id?: string): string | undefined => id && objects.commit(objects.peeled(id)).tree;
    const found = new Set<string>();
    for (const [before, after] of [...moves, ...fresh.map((id) => [objects.commit(id).parents[0], id])])
      for (const path of ciFilesChanged(objects, treeOf(before), treeOf(after))) found.add(path);
    return [...found].sort();
  }

  async #ciFiles(commands: readonly Command[]): Promise<string[]> {
    const found = await this.#compare(commands).catch(() => undefined);
    if (found?.length === 0) return found;
    // A client that has not seen the newest commit of a branch sends the older ones again, and they are not its changes.
    const branches = this.#tips(/^refs\/heads\//);
    const { fresh, bases } = await this.#fresh(commands);
    await this.#fetch({ want: branches, have: [...fresh, ...bases], only: 'commits' });
    for (const id of this.objects.walk(branches, new Set()).reached) this.#known.add(id);
    // The thin pack of a shallow clone may build on the trees of any branch.
    if (!found) await this.#fetch({ want: branches, only: 'snapshots' });
    return this.#compare(commands);
  }

  #assume<Worst>(worst: Worst): (error: unknown) => Worst {
    return (error) => {
      this.#unproved ??= messageOf(error);
      return worst;
    };
  }

  async examine(commands: readonly Command[]): Promise<Findings> {
    await this.forge.list(new Set(commands.map(({ ref }) => ref)));
    for (const id of this.#tips(/^refs\/(heads|tags)\//)) this.#known.add(id);
    const ciFiles = await this.#ciFiles(commands).catch(this.#assume(['unknown']));
    const updates: Update[] = [];
    for (const command of commands)
      updates.push({ ...command, change: await this.#changeOf(command).catch(this.#assume('rewrite' as const)) });
    return { updates, ciFiles, unproved: this.#unproved };
  }
}
