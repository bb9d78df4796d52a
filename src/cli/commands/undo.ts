import { rmSync } from 'node:fs';
import type { Command } from 'commander';
import { InputError, quoted, visible } from '../../core/operation/index.js';
import type { Home } from '../../services/home/open.js';
import type { Task } from '../../services/snapshots/find.js';
import type { Preview } from '../../services/snapshots/undo.js';
import { examples, integer, type JsonOption, print, printJson, warn, withHome } from '../io.js';

interface UndoFlags extends JsonOption {
  readonly to?: number;
  readonly yes?: boolean;
  readonly dependencies?: boolean;
  readonly startUpFiles?: boolean;
  readonly forget?: boolean;
}

/** The agent may have removed the very folder that the shell is in. */
function workingFolder(): string {
  try {
    return process.cwd();
  } catch {
    return process.env.PWD ?? '/';
  }
}

async function taskMeant(home: Home, name: string | undefined, receipt?: number): Promise<Task> {
  const { mandateOf, realPath } = await import('../../core/index.js');
  const { findTask, latestTask } = await import('../../services/snapshots/find.js');
  if (name !== undefined) await mandateOf(home, name);
  if (name !== undefined && receipt !== undefined) return findTask(home, name, receipt);
  const folder = realPath(workingFolder(), '/');
  const logs = name === undefined ? await home.store.logs() : [name];
  const task = await latestTask(home, logs, folder, name !== undefined);
  if (task) return receipt === undefined ? task : findTask(home, task.mandate, receipt);
  const where =
    name === undefined ? `in ${quoted(folder, 4096)}. Go to the project, or name its mandate` : `under ${quoted(name)}`;
  throw new InputError(`No task has begun ${where}. One begins with \`mandate launch\`, or with a prompt under hooks.`);
}

/** Undefined when the person declines. */
async function consent(
  { isNeeded, dependencies }: Preview,
  flags: UndoFlags,
): Promise<{ dependencies: boolean } | undefined> {
  if (flags.yes) return { dependencies: flags.dependencies === true };
  const { hasTerminal, withTerminal } = await import('../approvals/terminal.js');
  if (flags.json || !hasTerminal()) throw new InputError('Nothing was changed. Add --yes to go on without a terminal.');
  const isYes = (answer: string | undefined): boolean => /^y(es)?$/i.test(answer ?? '');
  return withTerminal(async (terminal) => {
    if (isNeeded && !isYes(await terminal.askOnceRead('Put it back? [y/N] '))) return undefined;
    if (dependencies.length === 0 || (flags.dependencies && isNeeded))
      return { dependencies: flags.dependencies === true };
    const answer = await terminal.ask(
      'Remove those dependency folders, to install them anew? That cannot be undone. [y/N] ',
    );
    return answer === undefined || !(isNeeded || isYes(answer)) ? undefined : { dependencies: isYes(answer) };
  });
}

async function forget(home: Home, { mandate, project = '' }: Task, { yes, json }: UndoFlags): Promise<void> {
  const { storeFile } = await import('../../services/snapshots/store.js');
  if (!yes)
    throw new InputError(
      `This deletes every snapshot of ${quoted(project, 4096)} under ${quoted(mandate)}. Add --yes to go on.`,
    );
  for (const ending of ['', '-journal']) rmSync(storeFile(home.path, mandate, project) + ending, { force: true });
  if (json) printJson({ forgotten: project });
  else print(`The snapshots of ${visible(project)} are deleted.`);
}

async function undo(home: Home, name: string | undefined, flags: UndoFlags): Promise<void> {
  const { prepareUndo } = await import('../../services/snapshots/undo.js');
  const { describeUndo, titleOf } = await import('../../services/snapshots/words.js');
  const task = await taskMeant(home, name, flags.to);
  if (flags.forget) return forget(home, task, flags);
  const { preview, apply } = await prepareUndo(home, task, flags);
  const { isNeeded, ...shown } = preview;
  if (!flags.json)
    print([titleOf({ ...task, task: task.receipt, began: task.time }), ...describeUndo(preview)].join('\n'));
  const mayRemove = preview.dependencies.length > 0 && (flags.dependencies || !flags.yes);
  if (flags.json && !(flags.yes && (isNeeded || mayRemove))) printJson(shown);
  if (preview.lost.length > 0) process.exitCode = 1;
  const keptFolders = 'The dependency folders stay. `mandate undo --dependencies` removes them.';
  if (!isNeeded && !mayRemove) {
    if (!flags.json)
      print(
        preview.dependencies.length > 0
          ? keptFolders
          : `For an earlier task, give --to a receipt that \`mandate log ${task.mandate}\` shows.`,
      );
    return;
  }
  const agreed = await consent(preview, flags);
  if (!agreed) {
    process.exitCode = 1;
    return warn('Nothing was changed.');
  }
  const { receipt, failed } = await apply(agreed);
  if (failed.length > 0) process.exitCode = 1;
  if (flags.json) return printJson({ ...shown, receipt, failed });
  for (const { path, cause } of failed) warn(visible(`${path} was not put back: ${cause}`));
  if (preview.dependencies.length > 0 && !agreed.dependencies) print(keptFolders);
  const outcome = failed.length > 0 ? 'Not all of it was put back. Mend the cause, and run this again.' : 'Done.';
  print(`${outcome} To undo this: mandate undo ${task.mandate} --to ${receipt}`);
}

export function addUndoCommands(program: Command): void {
  const mandate = ['[name]', "the mandate; default: that of this project's latest task"] as const;
  const changes = program
    .command('changes')
    .description('Show what a task changed, sent and was refused')
    .argument(...mandate)
    .option('--task <receipt>', 'a receipt of an earlier task', integer)
    .option('--json', 'print JSON')
    .action((name: string | undefined, { task, json }: JsonOption & { task?: number }) =>
      withHome(async (home) => {
        const { changesOf } = await import('../../services/snapshots/changes.js');
        const { describeChanges } = await import('../../services/snapshots/words.js');
        const found = await changesOf(home, await taskMeant(home, name, task));
        if (json) printJson(found);
        else print(describeChanges(found).join('\n'));
      }),
    );
  examples(changes, ['mandate changes', 'mandate changes coding-agent --task 41 --json']);

  const back = program
    .command('undo')
    .description('Put the project back as it was when the latest task began')
    .argument(...mandate)
    .option('--to <receipt>', 'as it was at that receipt', integer)
    .option('--yes', 'do not ask')
    .option('--dependencies', 'also remove dependency folders that changed, such as node_modules')
    .option('--start-up-files', 'with --to, also bring back hooks and settings that came about during the task')
    .option('--forget', "delete the project's snapshots, and undo nothing")
    .option('--json', 'print JSON')
    .action((name: string | undefined, flags: UndoFlags) => withHome((home) => undo(home, name, flags)));
  examples(back, ['mandate undo', 'mandate undo coding-agent --to 57 --yes']);

  // A hook starts this when a project is too large for it to read while the host waits.
  program.command('finish-snapshot <name> <task>', { hidden: true }).action(async (name: string, task: string) => {
    const { finishSnapshot } = await import('../../services/snapshots/prompt.js');
    await withHome((home) => finishSnapshot(home, name, integer(task)));
  });
}
