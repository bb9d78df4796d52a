// Shows what install or uninstall would do, asks, and does it.
import { structuredPatch } from 'diff';
import { clients } from '../../admin/clients.js';
import { applyChange, changesFile, type FileChange, type Step } from '../../admin/install/change.js';
import { forEachFile, type Problem } from '../../admin/survey.js';
import { masked, visible } from '../../core/operation/index.js';
import { hasTerminal, withTerminal } from '../approvals/terminal.js';
import { type JsonOption, print, printJson, warn } from '../io.js';
import { paint } from '../style.js';
import { shortPath } from './place.js';

export interface ChangeOptions extends JsonOption {
  readonly dryRun?: boolean;
  readonly diff?: boolean;
  readonly yes?: boolean;
}

const colours = { guard: 'green', update: 'green', restore: 'green', keep: 'dim', leave: 'yellow' } as const;
const ruleWords: Partial<Record<Step['action'], string>> = { guard: 'rules', leave: 'no rules' };

function printDiff({ before = '', after = '' }: FileChange): void {
  for (const { newStart, lines } of structuredPatch('', '', before, after, '', '', { context: 0 }).hunks) {
    print(paint('dim', `    line ${newStart}`));
    for (const line of lines.filter((each) => /^[+-]/.test(each))) {
      const text = visible(masked(line).replace(/\r$/, '').replaceAll('\t', '  '));
      print(`    ${paint(line.startsWith('+') ? 'green' : 'red', text)}`);
    }
  }
}

export function show(changes: readonly FileChange[], { diff, json }: ChangeOptions): void {
  if (json) return;
  for (const change of changes) {
    const { file, client, before, after, steps } = change;
    const fate = before === after ? '' : before === undefined ? ' (new)' : after === undefined ? ' (removed)' : '';
    print(`${paint('bold', client ? clients[client].label : 'Mandate')}  ${shortPath(file)}${fate}`);
    const width = Math.max(...steps.map(({ server = '(hook)' }) => server.length));
    for (const { server = '(hook)', action, detail = '' } of steps) {
      const word = (client ? action : (ruleWords[action] ?? action)).padEnd(8);
      print(`  ${paint(colours[action], word)}  ${visible(`${server.padEnd(width)}  ${detail}`)}`.trimEnd());
    }
    if (diff) printDiff(change);
    print('');
  }
}

export async function isAgreed({ dryRun, yes, json }: ChangeOptions): Promise<boolean> {
  if (!dryRun && (yes || json || !hasTerminal())) return true;
  const answer = dryRun ? '' : await withTerminal((terminal) => terminal.ask('Make these changes? [y/N] '));
  if (/^y(es)?$/i.test(answer ?? '')) return true;
  if (!json) print('Nothing was changed.');
  return false;
}

/** Returns the changes that were made. */
export function applyAll(home: string, changes: readonly FileChange[], problems: Problem[]): FileChange[] {
  return forEachFile(changes.filter(changesFile), problems, (change) => {
    applyChange(home, change);
    return change;
  });
}

export function conclude(
  changes: readonly FileChange[],
  made: readonly FileChange[],
  problems: readonly Problem[],
  { json }: ChangeOptions,
): void {
  for (const change of json ? changes : []) {
    const { file, client, steps } = change;
    printJson({ file, client, steps, changes: changesFile(change), written: made.includes(change) });
  }
  for (const { file, cause } of problems) warn(`mandate: ${shortPath(file)} was left untouched: ${visible(cause)}.`);
  if (problems.length > 0) process.exitCode = 2;
}

export const countOf = ({ length }: readonly unknown[]): string => `${length} ${length === 1 ? 'file' : 'files'}`;
