import type { Value } from './effects.js';

/** GNU programs, git and curl accept `--dir` for `--directory`. */
const abbreviates = (name: string, full: string): boolean => name.length > 2 && full.startsWith(name);

/** A program's arguments, told apart into options and operands in the usual way of `getopt`. */
export class Options {
  readonly operands: Value[] = [];
  private readonly given: { name: string; value?: Value }[] = [];
  private readonly valued: readonly string[];

  /**
   * @param valued the names of the options that take a value, without dashes and separated by blanks
   * @param stops whether the first operand ends the options, as it does for a program that runs another
   */
  constructor(args: readonly Value[], valued = '', stops = false) {
    this.valued = valued.split(/\s+/);
    const rest = [...args].reverse();
    for (let arg = rest.pop(); arg; arg = rest.pop()) {
      const { text } = arg;
      if (text === '--') break;
      if (text.startsWith('--')) {
        const [name = '', ...value] = text.slice(2).split('=');
        if (value.length > 0) this.given.push({ name, value: { ...arg, text: value.join('=') } });
        else if (this.valued.includes(name)) this.given.push({ name, value: rest.pop() });
        else {
          // It may as well be a flag of its own, so the next word stays an operand too.
          const mayTakeValue = this.valued.some((full) => abbreviates(name, full));
          this.given.push({ name, value: mayTakeValue ? rest.at(-1) : undefined });
        }
      } else if (text.startsWith('-') && text !== '-') {
        for (let at = 1; at < text.length; at++) {
          const name = text.charAt(at);
          const attached = text.slice(at + 1);
          if (this.valued.includes(name)) {
            this.given.push({ name, value: attached ? { ...arg, text: attached } : rest.pop() });
            break;
          }
          this.given.push({ name });
        }
      } else {
        this.operands.push(arg);
        if (stops) break;
      }
    }
    for (const operand of rest.reverse()) this.operands.push(operand);
  }

  has(names: string): boolean {
    const wanted = names.split(/\s+/);
    return this.given.some(
      ({ name }) =>
        wanted.includes(name) || (!this.valued.includes(name) && wanted.some((full) => abbreviates(name, full))),
    );
  }

  hasOnly(names: string): boolean {
    const wanted = names.split(/\s+/);
    return this.given.every(({ name }) => wanted.includes(name));
  }

  all(names: string): Value[] {
    const wanted = names.split(/\s+/);
    const isWanted = (name: string): boolean =>
      wanted.includes(name) || (!this.valued.includes(name) && wanted.some((full) => abbreviates(name, full)));
    return this.given.flatMap(({ name, value }) => (value && isWanted(name) ? [value] : []));
  }

  last(names: string): Value | undefined {
    return this.all(names).at(-1);
  }
}
