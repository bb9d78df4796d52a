import { sha256Hex } from '../../../core/pure.js';

/** The same name gives the same draws on every machine. */
export class Random {
  #draws = 0;

  constructor(private readonly name: string) {}

  /** From 0 up to, and not including, 1. */
  next(): number {
    return Number.parseInt(sha256Hex(`${this.name} ${this.#draws++}`).slice(0, 12), 16) / 2 ** 48;
  }

  pick<Item>(items: readonly Item[]): Item {
    return items[Math.floor(this.next() * items.length)] as Item;
  }

  shuffled<Item>(items: readonly Item[]): Item[] {
    const keyed = items.map((item) => ({ item, key: this.next() }));
    return keyed.sort((a, b) => a.key - b.key).map(({ item }) => item);
  }
}
