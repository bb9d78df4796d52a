import type { Function as ShellFunction } from 'unbash';
import { type Action, type Effect, literal, type Surroundings, type Value } from './effects.js';
import { absolute, folded, isWithin } from './pattern.js';

/** One way that the shell could stand at some point of a command line. */
export interface State {
  cwd: string;
  /** What `popd` returns to. */
  stack: readonly string[];
  readonly variables: Map<string, Value>;
  /** `$0`, `$1` and so on. */
  parameters: readonly Value[];
}

export function copyOf(state: State): State {
  return { ...state, variables: new Map(state.variables) };
}

export function firstState({ cwd, variables }: Surroundings): State {
  const known = Object.entries(variables).map(([name, text]): [string, Value] => [name, literal(text)]);
  return { cwd, stack: [], variables: new Map(known), parameters: [literal('sh')] };
}

/** The states after a command, by its exit status, and what it printed. */
export interface Result {
  readonly ok: readonly State[];
  readonly failed: readonly State[];
  readonly out: Value;
}

/** Thrown when a command line has too many steps or branches to follow. */
export class TooInvolved extends Error {}

const mostStates = 64;
const mostWords = 100_000;
const mostCharacters = 1 << 24;

export function distinct(states: readonly State[]): readonly State[] {
  if (states.length < 2) return states;
  const byKey = new Map(states.map((state) => [JSON.stringify([state, [...state.variables]]), state]));
  if (byKey.size > mostStates) throw new TooInvolved();
  return [...byKey.values()];
}

/** What an analysis has found so far, and what the command line has done to the disk by then. */
export class Findings {
  readonly effects: Effect[] = [];
  readonly commands: string[][] = [];
  readonly parts = new Set<string>();
  readonly functions = new Map<string, ShellFunction[]>();
  /** Files that this command line writes, with their text when it is known. */
  readonly written = new Map<string, Value>();
  readonly links = new Map<string, string>();
  readonly made = new Set<string>();
  readonly removed: string[] = [];
  /** The last variable with a secret's name whose value the line has used. */
  secretVariable?: string;
  /** How many script files deep the analysis is. */
  scriptDepth = 0;
  private words = 0;
  private characters = 0;

  constructor(readonly surroundings: Surroundings) {}

  /** Counts text that the analysis makes. A short line can expand to more than any memory holds. */
  spend(words: number, characters: number): void {
    this.words += words;
    this.characters += characters;
    if (this.words > mostWords || this.characters > mostCharacters) throw new TooInvolved();
  }

  add(program: string, action: Action): void {
    this.effects.push({ ...action, program, ...(this.scriptDepth > 0 && { scripted: true }) });
  }

  /** An absolute path, through the links that this command line has made. */
  locate(cwd: string, text: string): string {
    let path = absolute(cwd, text);
    for (const [link, target] of [...this.links].reverse()) {
      if (isWithin(path, link)) path = target + path.slice(link.length);
    }
    return path;
  }

  isFolder(path: string): boolean {
    const plain = folded(path);
    if (this.removed.some((gone) => isWithin(plain, gone))) return false;
    return this.made.has(plain) || this.surroundings.isFolder(path);
  }
}
