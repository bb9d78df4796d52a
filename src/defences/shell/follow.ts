import { entriesOf, exists, isFolder } from './disk.js';
import type { Effect, EffectOf } from './reading/effects.js';
import type { Mark, Marked, Material } from './reading/material.js';
import { fixedPart, isExact, isWithin, parentOf } from './reading/pattern.js';

/** What a call would add to the marks, worked out one effect after the other. */
export class Trail {
  readonly marks: Marked[] = [];
  readonly fills: Marked[] = [];
  readonly removes: string[] = [];

  /** @param shared folders that hold other files by their nature, and are never marked whole */
  constructor(
    readonly material: Material,
    readonly shared: readonly string[],
  ) {}

  follow(effect: Effect): void {
    if (effect.kind === 'fill') {
      const origin = this.material.among(effect.from)?.origin ?? effect.from[0] ?? effect.program;
      this.mark(effect.path, { how: effect.how, origin }, effect.scripted);
    } else if (effect.kind === 'write') {
      if (effect.mode === 'remove') this.remove(effect.path);
      else if (effect.mode === 'author') this.author(effect.path);
      else if (effect.mode !== 'folder') this.derive(effect);
    }
  }

  private remove(pattern: string): void {
    if (this.material.below(fixedPart(pattern)).length > 0) this.removes.push(pattern);
  }

  /** Only a new file counts as the agent's own: a write can fail, and would then have cleared a planted one. */
  private author(path: string): void {
    const isBeingFilled = [...this.marks, ...this.fills].some((mark) => isWithin(path, mark.path));
    if (isBeingFilled || !isExact(path) || exists(path) || !this.material.on(path)) return;
    const mark: Mark = { how: 'own', origin: 'the agent' };
    this.material.set(path, mark);
    this.marks.push({ ...mark, path });
  }

  private derive({ path, from, mode, scripted }: EffectOf<'write'>): void {
    if (mode === 'change' && isFolder(path) && this.material.on(path)) return;
    const source = this.material.among(from);
    if (source) {
      const keepsKind = source.path === source.origin || (source.how === 'clone' && mode === 'copy');
      this.mark(path, { how: keepsKind ? source.how : 'copy', origin: source.origin }, scripted);
    } else if (mode === 'copy') {
      for (const folder of from) {
        for (const { path: inner, how, origin } of this.material.below(folder)) {
          if (how !== 'own') this.mark(path + inner.slice(folder.length), { how, origin });
        }
      }
    }
  }

  /** @param isGuess whether it comes from a look at a script, which cannot tell where exactly the files go */
  private mark(pattern: string, mark: Mark, isGuess = false): void {
    // `mktemp` picks the real name only when it runs.
    const random = /\/[^/]*XXX/.exec(pattern);
    const path = random ? parentOf(`${pattern.slice(0, random.index)}/name`) : fixedPart(pattern);
    const isShared = this.shared.some((folder) => isWithin(folder, path));
    const holdsOtherFiles = path !== pattern || isShared || entriesOf(path).length > 0;
    const isWhole = !holdsOtherFiles || this.material.on(path) !== undefined;
    const isFilled = this.fills.some((fill) => isWithin(path, fill.path));
    const replaced = exists(path) && !isFolder(path) && !this.material.on(path);
    if (isWhole && !(isFilled && holdsOtherFiles)) this.marks.push({ ...mark, path, ...(replaced && { replaced }) });
    else this.fills.push({ ...mark, path });
    if (isGuess && !isWhole) return;
    // Until the call has run, nobody knows which files these are, so the rest of the line must fear them all.
    const feared = random || mark.how === 'copy' ? pattern : path;
    for (const inner of this.material.below(feared)) this.material.delete(inner.path);
    this.material.set(isExact(feared) ? feared : path, { ...mark, replaced });
  }
}
