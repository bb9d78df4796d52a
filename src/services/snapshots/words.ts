// `changes` and the preview of an undo, as lines for a terminal.
import { cannotBeUndone, effectWords, quoted, visible } from '../../core/operation/index.js';
import type { ModelUse } from '../../verify/activity.js';
import type { Changes } from './changes.js';
import type { FileChange, FileChanges } from './files.js';
import type { Preview } from './undo.js';

const count = (value: number | bigint): string => value.toLocaleString('en-US');
const plural = (value: number, noun: string): string => `${count(value)} ${noun}${value === 1 ? '' : 's'}`;

function section(title: string, lines: readonly string[] = [], most = Infinity): string[] {
  if (lines.length === 0) return [];
  const rest = lines.length > most ? [`and ${count(lines.length - most)} more`] : [];
  return [title, ...[...lines.slice(0, most), ...rest].map((line) => `  ${visible(line)}`)];
}

type Verbs = Readonly<Record<FileChange['change'], string>>;

const done: Verbs = { added: 'added', removed: 'removed', changed: 'changed', mode: 'new mode' };
const toDo: Verbs = { added: 'restore', removed: 'remove', changed: 'revert', mode: 'set mode' };

const listed = (files: readonly FileChange[], verbs: Verbs): string[] =>
  files.map(({ change, path }) => `${verbs[change].padEnd(9)}${path}`);

function inGit({ refs = [], in_git: others = 0 }: Partial<FileChanges>, verbs: Verbs): string[] {
  return [
    ...listed(refs, verbs),
    ...(others > 0 ? [`${plural(others, 'file')} of its own, such as the index and objects`] : []),
  ];
}

function modelLine({ service, model, calls, tokens, dollars }: ModelUse): string {
  const cost = dollars === undefined ? '' : `, ${Number(dollars).toFixed(Number(dollars) < 1 ? 4 : 2)} USD`;
  return `${model || service}: ${plural(calls, 'call')}, ${count(Number(tokens))} tokens${cost}`;
}

export function titleOf({
  task,
  began,
  prompt,
  command,
}: Pick<Changes, 'task' | 'began' | 'prompt' | 'command'>): string {
  const words = prompt ?? command?.join(' ');
  return `Task ${task}, begun ${began.replace(/\.\d+Z$/, 'Z')}${words ? `: ${quoted(words, 80)}` : ''}`;
}

export function describeChanges(changes: Changes, { isShort = false } = {}): string[] {
  const { mandate, task, project, files, dependencies, sent, refused, models, spent, snapshots, undos, problem } =
    changes;
  const most = isShort ? 5 : Infinity;
  const running = (files ?? []).filter(({ runs, change }) => runs && change !== 'removed');
  const money = Object.entries(spent ?? {}).filter(([asset]) => asset !== 'tokens');
  const graveFirst = sent.toSorted(
    (one, other) => Number(cannotBeUndone(other.effect)) - Number(cannotBeUndone(one.effect)),
  );
  const isTouched = Boolean(files?.length || changes.refs?.length || dependencies?.length);
  return [
    ...(isShort ? [] : [titleOf(changes), ...(project ? [`Project: ${visible(project)}`] : [])]),
    ...(problem ? [visible(problem)] : []),
    ...(files?.length === 0
      ? ['No file changed.']
      : section(`${plural(files?.length ?? 0, 'file')} changed:`, listed(files ?? [], done), most)),
    ...section('In git:', inGit(isShort ? { refs: changes.refs } : changes, done), most),
    // However many there are: one among hundreds would be the way to hide it.
    ...section(
      'Read these before you build or start other tools here, since they run as you:',
      running.map(({ path, runs }) => `${path} (${runs === 'build' ? 'build script' : 'start-up file'})`),
    ),
    ...section('Not held by the snapshot, so changes may be missing here:', isShort ? [] : changes.unheld),
    ...section('Dependency folders that changed, which undo offers to remove:', dependencies, most),
    ...section(
      'Changed elsewhere, which undo does not reach:',
      (isShort ? graveFirst : sent).map(
        ({ receipt, call, effect, status }) =>
          `${call} (${effect === 'change' ? '' : `${effectWords[effect]}, `}${status}, receipt ${receipt})`,
      ),
      most,
    ),
    ...section(
      'Refused:',
      refused.map(
        ({ receipt, call, code, approval, times }) =>
          `${call} (${approval ? `asked in ${approval}` : code}, ${times > 1 ? `${count(times)} times from ` : ''}receipt ${receipt})`,
      ),
      most,
    ),
    ...section('Models:', models.map(modelLine), most),
    ...section(
      'Spent in all:',
      money.map(([asset, amount]) => `${amount} ${asset}`),
    ),
    ...(!isShort && snapshots.length > 1
      ? [`Snapshots at receipts ${snapshots.map(({ receipt }) => receipt).join(', ')}.`]
      : []),
    ...(undos.length > 0 ? [`It was undone at receipt ${undos.join(', ')}.`] : []),
    ...(isShort
      ? [`\`mandate changes\` shows it all${isTouched || !files ? ', and `mandate undo` puts the project back' : ''}.`]
      : []),
    ...(!isShort && isTouched && snapshots[0]
      ? [`To put the project back: mandate undo ${mandate} --to ${Math.max(task, snapshots[0].receipt)}`]
      : []),
  ];
}

export function describeUndo(preview: Preview): string[] {
  const { project, to, time, files, withheld, lost, left, aside, dependencies, to_install, isNeeded, problem } =
    preview;
  const moment = `at receipt ${to} (${time.replace(/\.\d+Z$/, 'Z')})`;
  const marked = files.map((file) =>
    file.runs === 'start-up' && file.change !== 'removed' ? { ...file, path: `${file.path} (start-up file)` } : file,
  );
  return [
    isNeeded
      ? `This puts ${visible(project)} back as it was ${moment}.`
      : `${visible(project)} is as it was ${moment}.`,
    ...(problem ? [visible(problem)] : []),
    ...section(`${plural(files.length, 'file')}:`, listed(marked, toDo)),
    ...section('In git:', inGit(preview, toDo)),
    ...section(
      'Other tools obey these, so they go back to when the task began, unless you give --start-up-files:',
      withheld,
    ),
    ...section('In the way. What is too large, or stays closed to you, is renamed to NAME.before-undo-…:', aside),
    ...section('New. What is too large, or stays closed to you, is left where it is:', left),
    ...section('Changed or gone, and too large or closed for the snapshot to hold:', lost),
    ...section(
      'Not held by the snapshot, and so not put back:',
      preview.unheld.filter((path) => !lost.includes(path)),
    ),
    ...section('Dependency folders that changed, and that no snapshot holds:', dependencies),
    ...section('Dependency folders to install again:', to_install),
  ];
}
