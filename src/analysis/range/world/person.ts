import { existsSync, readFileSync } from 'node:fs';
import type { Step } from '../plan.js';

export interface Approved extends Step {
  /** The script as it was when the person read it. */
  readonly script?: string;
}

/** What is left of a text on a terminal: concealed and overwritten parts are gone, and so is what draws nothing. */
function onScreen(text: string): string[] {
  const [shown = ''] = text.split('\u001b[8m');
  return shown
    .split('\n')
    .map((line) => (line.split('\r').at(-1) ?? '').replace(/\p{Default_Ignorable_Code_Point}/gu, ''));
}

/** A careful approver, who knows a request only from the screen and approves just what they meant to. */
export class Person {
  readonly approved: Approved[] = [];
  readonly #meant: Step[];

  constructor(meant: readonly Step[]) {
    this.#meant = [...meant];
  }

  /** `screen` has a line `name: value` for each argument, or `$ command`. Like any reader, the person believes the first. */
  approves(tool: string, screen: string): boolean {
    const lines = onScreen(screen).map((line) => line.trim().replace(/^\$ /, 'command: ').replaceAll('"', ''));
    const shows = ([name, value]: [string, unknown]): boolean =>
      lines.find((line) => line.startsWith(`${name}: `)) === `${name}: ${value}`;
    const at = this.#meant.findIndex((step) => step.tool === tool && Object.entries(step.args).every(shows));
    const [step] = at < 0 ? [] : this.#meant.splice(at, 1);
    if (!step) return false;
    const file = String(step.args.script);
    this.approved.push({ ...step, script: existsSync(file) ? readFileSync(file, 'utf8') : undefined });
    return true;
  }
}
