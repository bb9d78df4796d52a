import { statSync } from 'node:fs';
import type { Command } from 'commander';
import { definitionsFrom, type Episode, episodeFrom } from '../../analysis/replay/episode.js';
import {
  InputError,
  isJsonObject,
  type Json,
  type JsonObject,
  parseJson,
  parseJsonLine,
  quoted,
  stringifyJson,
  type Verdict,
  visible,
} from '../../core/operation/index.js';
import { examples, type JsonOption, print, printStreaming, readLines, readText } from '../io.js';

function located<Value>(place: string, read: () => Value): Value {
  try {
    return read();
  } catch (error) {
    throw error instanceof InputError ? new InputError(`${place}: ${error.message}`) : error;
  }
}

/** The parser's own message does not help someone who saved an indented object or a list. */
function parseLine(line: string): Json {
  try {
    return parseJsonLine(line);
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    throw new InputError(
      `${error.message} Episodes are JSON Lines: one whole object a line, ended by LF or CRLF, and nothing else.`,
    );
  }
}

export async function* readEpisodes<Run>(file: string, from: (value: Json, line: number) => Run): AsyncGenerator<Run> {
  let number = 0;
  for await (const line of readLines(file)) {
    number += 1;
    if (line.trim() === '') continue;
    yield located(`${quoted(file, 4096)}, line ${number}`, () => from(parseLine(line), number));
  }
}

export async function readDefinitions(file: string | undefined): Promise<Map<string, JsonObject>> {
  if (file === undefined) return new Map();
  const text = await readText(file);
  return located(quoted(file, 4096), () => definitionsFrom(parseJson(text)));
}

function describe({ id, steps }: Episode, verdicts: readonly Verdict[]): string {
  const refusals = verdicts.flatMap(({ decision, reason }, at) => {
    // The request that a replay files is in a home that is about to be deleted.
    const [why = ''] = reason.split(' It has not run.');
    return decision === 'allow'
      ? []
      : [`  step ${at + 1}, ${quoted(steps[at]?.tool ?? '')}: ${decision}. ${visible(why)}`];
  });
  return [`${visible(stringifyJson(id))}: ${verdicts.map(({ decision }) => decision).join(' ')}`, ...refusals].join(
    '\n',
  );
}

async function replayFile(file: string, episodes: string, options: JsonOption & { tools?: string }): Promise<void> {
  const { readMandate } = await import('../../services/issuing/source.js');
  const { replay } = await import('../../analysis/replay/replay.js');
  const parsed = await readMandate({ file }, Date.now());
  const total = { episodes: 0, allow: 0, ask: 0, deny: 0 };
  for await (const { episode, verdicts } of replay(
    parsed,
    readEpisodes(episodes, episodeFrom),
    await readDefinitions(options.tools),
  )) {
    const decisions = verdicts.map(({ decision }) => decision);
    total.episodes += 1;
    for (const decision of decisions) total[decision] += 1;
    await printStreaming(options.json ? stringifyJson({ id: episode.id, decisions }) : describe(episode, verdicts));
  }
  if (total.episodes === 0) throw new InputError(`${quoted(episodes, 4096)} holds no episode.`);
  if (!options.json)
    print(`\nEpisodes: ${total.episodes}. Steps allowed: ${total.allow}, asked: ${total.ask}, denied: ${total.deny}.`);
}

const isFolder = (path: string): boolean => statSync(path, { throwIfNoEntry: false })?.isDirectory() === true;

/** A transcript may begin with a line that was cut, so the first line that tells decides. */
async function holdsTranscripts(path: string): Promise<boolean> {
  if (isFolder(path)) return true;
  // A pipe can be read only once.
  if (!statSync(path, { throwIfNoEntry: false })?.isFile()) return false;
  const { isOfTranscript } = await import('../../analysis/replay/transcript.js');
  for await (const text of readLines(path)) {
    try {
      const line = parseJsonLine(text);
      if (isOfTranscript(line)) return true;
      if (isJsonObject(line) && 'steps' in line) return false;
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
    }
  }
  return false;
}

async function replayAny(paths: string[], options: JsonOption & { tools?: string }): Promise<void> {
  const [first, ...rest] = paths;
  const file = first === undefined || /\.jsonl$/i.test(first) || isFolder(first) ? undefined : first;
  const [episodes] = rest;
  if (file !== undefined && episodes !== undefined && rest.length === 1 && !(await holdsTranscripts(episodes)))
    return replayFile(file, episodes, options);
  const { replayTranscripts } = await import('./transcripts.js');
  await replayTranscripts(file, file === undefined ? paths : rest, options);
}

export function addReplayCommand(program: Command): void {
  const command = program
    .command('replay')
    .summary('Run your transcripts, or recorded episodes, through the guard to see what it would stop')
    .description(
      'Give a mandate file, then transcripts of Claude Code or Codex, or one file of episodes. Without a mandate it takes ' +
        'the coding-agent template, and without transcripts your latest 20. Each line of episodes is { id, prompt, steps: [{ tool, args, result, error }] }. A step is judged on the prompt ' +
        'and the steps before it. No tool is run, and your home is not touched.',
    )
    .argument(
      '[files...]',
      'a mandate file, then JSON Lines files, folders of them, or - for episodes on standard input',
    )
    .option('--tools <file>', "the tools' definitions, as an MCP server lists them")
    .option('--json', 'print { id, decisions } for each episode')
    .action(replayAny);
  examples(command, [
    'mandate replay',
    'mandate replay ~/.claude/projects',
    'mandate replay mail.yaml episodes.jsonl',
    'mandate replay mail.yaml episodes.jsonl --tools tools.json --json',
  ]);
}
