// What the agent gets only on a person's word: a credential of this machine, or a project's server outside the sandbox.
import { InputError, quoted, visible } from '../../core/operation/index.js';
import type { Memo } from './mandate.js';

export interface Person {
  /** The names of the offers that the command line takes. */
  readonly taken: readonly string[];
  say(line: string): void;
  /** Undefined without a terminal. */
  confirm?(question: string): Promise<boolean>;
}

export class Offers {
  /** Each offer that was not taken, by name. */
  readonly left = new Map<string, string>();
  readonly #made = new Set<string>();

  constructor(
    private readonly person: Person,
    private readonly memo: Memo,
  ) {}

  /** An answer is remembered for as long as `terms` stay the same. */
  async accepts(name: string, what: string, terms: string): Promise<boolean> {
    const key = `${name} ${terms}`;
    this.#made.add(name);
    const answer =
      this.person.taken.includes(name) ||
      (this.memo.answers[key] ?? (await this.person.confirm?.(`Let the agent use ${visible(what)}?`)));
    if (answer !== undefined) this.memo.answers[key] = answer;
    if (!answer) this.left.set(name, what);
    return answer === true;
  }

  refuseUnknown(): void {
    const unknown = this.person.taken.find((name) => !this.#made.has(name));
    if (unknown === undefined) return;
    const made = this.#made.size > 0 ? `On offer: ${visible([...this.#made].join(', '))}.` : 'Nothing is on offer.';
    throw new InputError(`Nothing was started: no credential or server for ${quoted(unknown)} was found. ${made}`);
  }
}
