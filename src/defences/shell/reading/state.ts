import type { Function as ShellFunction } from 'unbash';
import { type LimitName, limit } from '../../../core/operation/index.js';
import type { CommandSummary } from '../commands.js';
import { type Action, type Effect, literal, type Surroundings, sourcesOf, type Value } from './effects.js';
import { absolute, folded, isWithin, UNKNOWN } from './pattern.js';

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

export class TooInvolved extends Error {
  constructor(readonly bound: LimitName) {
    super(`it is too long, or has too many steps or branches, to follow (${bound})`);
  }
}

export function distinct(states: readonly State[]): readonly State[] {
  if (states.length < 2) return states;
  const byKey = new Map(states.map((state) => [JSON.stringify([state, [...state.variables]]), state]));
  if (byKey.size > limit('command_branches')) throw new TooInvolved('command_branches');
  return [...byKey.values()];
}

/** One state for each working folder, in which a variable is known only where all agree. */
export function merged(states: readonly State[]): State[] {
  const byFolder = new Map<string, State>();
  for (const state of states) {
    const kept = byFolder.get(state.cwd) ?? copyOf(state);
    for (const [name, value] of state.variables) {
      const other = kept.variables.get(name) ?? value;
      kept.variables.set(name, {
        text: other.text === value.text ? value.text : UNKNOWN,
        from: sourcesOf([other, value]),
      });
    }
    byFolder.set(state.cwd, kept);
  }
  return [...byFolder.values()];
}

export const budgetOf = (name: LimitName, share = 1): { name: LimitName; steps: number } => ({
  name,
  steps: limit(name) * share,
});

/** What an analysis has found so far, and what the command line has done to the disk by then. */
export class Findings {
  readonly effects: Effect[] = [];
  readonly commands: string[][] = [];
  readonly launched = new Map<string, string[]>();
  readonly summaries = new Map<string, CommandSummary>();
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
  /** How many of them are tasks of the project. */
  taskDepth = 0;
  /** Above zero in a branch of `case` that the script's own arguments rule out. */
  ruledOut = 0;
  /** Above zero in a command that a package manager is only guessed to run. */
  guessed = 0;
  /** Those files, each with its folder and arguments. */
  readonly following = new Set<string>();
  /** Script files have budgets of their own: for following their branches, and for reading them without. */
  readonly branchBudget = budgetOf('script_steps', 0.1);
  readonly scriptBudget = budgetOf('script_steps');
  private ownEffects = 0;
  private words = 0;
  private characters = 0;

  constructor(readonly surroundings: Surroundings) {}

  /** Counts text that the analysis makes. A short line can expand to more than any memory holds. */
  spend(words: number, characters: number): void {
    this.words += words;
    this.characters += characters;
    if (this.words > limit('command_words')) throw new TooInvolved('command_words');
    if (this.characters > 16 * limit('command_bytes')) throw new TooInvolved('command_bytes');
  }

  add(program: string, action: Action): void {
    const scripted = this.scriptDepth > 0;
    if (!scripted && ++this.ownEffects > limit('command_effects')) throw new TooInvolved('command_effects');
    const isTask = scripted && this.taskDepth === this.scriptDepth;
    this.effects.push({ ...action, program, ...(scripted && { scripted }), ...(isTask && { isTask }) });
  }

  /** Notes a bound that was hit. It counts against the line itself, also when a script hit it. */
  giveUp(why: string, isUnread = false): undefined {
    this.effects.push({ kind: 'unclear', why, program: 'the shell', isUnread });
  }

  /** The text of a script, a manifest or a patch, unless it is missing or a compiled program. */
  script(path: string): string | undefined {
    const text = this.surroundings.script(path);
    return text === UNKNOWN ? this.giveUp(`${path} is too long to read (script_bytes)`) : text;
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
