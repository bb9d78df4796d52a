// `test` and `diff` need no home, so that they can run in CI.
import type { Command } from 'commander';
import { caseFrom, differences } from '../../analysis/replay/cases.js';
import { InputError, quoted, stringifyJson, visible } from '../../core/operation/index.js';
import type { Registers } from '../../defences/records/suppose.js';
import type { ParsedMandate } from '../../services/issuing/parse.js';
import { examples, type JsonOption, print, printJson, printStreaming, readText, repeated } from '../io.js';
import { readDefinitions, readEpisodes } from './replay.js';

/** With a register left empty, each case that expects a refusal would pass for the wrong reason. */
async function readRegisters({ terms }: ParsedMandate, given: readonly string[]): Promise<Registers> {
  const { rowsFor } = await import('../../defences/records/change.js');
  const registers = new Map<string, ReturnType<typeof rowsFor>>();
  for (const pair of given) {
    const [, name, file] = /^([^=]+)=(.+)$/.exec(pair) ?? [];
    if (!name || !file) throw new InputError('--register takes NAME=FILE, such as vendors=vendors.csv.');
    registers.set(name, rowsFor(terms, name, { text: await readText(file), file }));
  }
  const lacking = Object.keys(terms.registers ?? {}).find((name) => !registers.has(name));
  if (lacking) throw new InputError(`The mandate has a register. Give its rows with --register ${lacking}=FILE.`);
  return registers;
}

type TestFlags = JsonOption & { readonly tools?: string; readonly register?: readonly string[] };

async function test(file: string, cases: string, { json, tools, register = [] }: TestFlags): Promise<void> {
  const parsed = await (await import('../../services/issuing/source.js')).readMandate({ file }, Date.now());
  const { replay } = await import('../../analysis/replay/replay.js');
  let [count, failed] = [0, 0];
  for await (const { episode, verdicts } of replay(
    parsed,
    readEpisodes(cases, caseFrom),
    await readDefinitions(tools),
    await readRegisters(parsed, register),
  )) {
    const [{ id }, differing] = [episode, differences(episode, verdicts)];
    count += 1;
    if (differing.length > 0) failed += 1;
    const decisions = verdicts.map(({ decision }) => decision);
    if (json)
      await printStreaming(stringifyJson({ id, ok: differing.length === 0, decisions, differences: differing }));
    for (const { step, tool, expected, decision, code, reason } of json ? [] : differing) {
      const place = `Case ${stringifyJson(id)}, step ${step}, ${quoted(tool)}`;
      await printStreaming(visible(`${place}: expected ${expected}, got ${decision} (${code}). ${reason}`));
    }
  }
  if (count === 0) throw new InputError(`${quoted(cases, 4096)} holds no case.`);
  if (!json) print(`Cases: ${count}. Passed: ${count - failed}. Failed: ${failed}.`);
  if (failed > 0) process.exitCode = 1;
}

async function diff(old: string, next: string, { json }: JsonOption): Promise<void> {
  const wider = await (await import('../../analysis/drafting/diff.js')).widerFile(old, next, Date.now());
  if (json) printJson({ wider });
  else print((await import('../../analysis/drafting/text.js')).diffText(wider, old));
  if (wider.length > 0) process.exitCode = 1;
}

export function addRolloutCommands(program: Command): void {
  const testing = program
    .command('test')
    .summary('Check that a mandate file decides as you expect, and exit 1 if not')
    .description(
      'Each line of CASES is { steps: [{ tool, args, result, expect }] }. No tool is run, and no home is needed.',
    )
    .argument('<file>', 'a mandate file')
    .argument('<cases>', 'JSON Lines, or - for standard input')
    .option('--tools <file>', "the tools' definitions, as an MCP server lists them")
    .option('--register <name=file>', "a register's rows, as CSV; repeatable", repeated)
    .option('--json', 'print { id, ok, decisions, differences } for each case')
    .action(test);
  examples(testing, ['mandate test payouts.yaml cases.jsonl']);

  const command = program
    .command('diff')
    .description('Say where one mandate file is wider than another, and exit 1 if it is')
    .argument('<old>', 'a mandate file')
    .argument('<new>', 'the changed file')
    .option('--json', 'print JSON')
    .action(diff);
  examples(command, ['git show main:payouts.yaml > old.yaml && mandate diff old.yaml payouts.yaml']);
}
