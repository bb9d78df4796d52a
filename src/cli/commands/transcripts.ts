// `mandate replay` for the conversations that a user has had with Claude Code and Codex.
import { existsSync, readdirSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { templateFor } from '../../admin/templates.js';
import type { Step } from '../../analysis/replay/episode.js';
import { replay } from '../../analysis/replay/replay.js';
import { readTranscripts, type Transcript } from '../../analysis/replay/transcript.js';
import { InputError, masked, quoted, stringifyJson, type Verdict, visible } from '../../core/operation/index.js';
import { readMandate } from '../../services/issuing/source.js';
import { type JsonOption, print, printStreaming, readLines, warn } from '../io.js';

const mostByDefault = 20;

function transcriptsIn(path: string): string[] {
  if (!statSync(path, { throwIfNoEntry: false })?.isDirectory()) return [path];
  return readdirSync(path, { recursive: true, withFileTypes: true })
    .flatMap((entry) => (entry.isFile() && entry.name.endsWith('.jsonl') ? join(entry.parentPath, entry.name) : []))
    .sort();
}

function latestTranscripts(): string[] {
  const { CLAUDE_CONFIG_DIR, CODEX_HOME } = process.env;
  const folders = [
    join(CLAUDE_CONFIG_DIR || join(homedir(), '.claude'), 'projects'),
    join(CODEX_HOME || join(homedir(), '.codex'), 'sessions'),
  ];
  const files = folders.filter(existsSync).flatMap(transcriptsIn);
  if (files.length === 0)
    throw new InputError(`There is no transcript in ${folders.join(' or ')}. Name a file or folder.`);
  if (files.length > mostByDefault)
    warn(
      `These are the latest ${mostByDefault} of ${files.length} files. Name a folder, such as ${folders[0]}, for all of it.`,
    );
  return files
    .map((file) => ({ file, time: statSync(file).mtimeMs }))
    .sort((a, b) => b.time - a.time)
    .slice(0, mostByDefault)
    .map(({ file }) => file);
}

function stopOf({ tool, args }: Step, { decision, reason }: Verdict): string {
  const shown = masked(args);
  const subject = shown.command ?? shown.file_path ?? shown.url ?? shown;
  const call = quoted(typeof subject === 'string' ? subject : stringifyJson(subject), 120);
  return (
    visible(`  ${decision.padEnd(4)}  ${tool} ${call}`) +
    `\n        ${visible(reason.split(' It has not run.')[0] ?? '')}`
  );
}

/** Without a mandate's file, each conversation gets the template for the folder that it was started in. */
export async function replayTranscripts(
  file: string | undefined,
  paths: readonly string[],
  { json }: JsonOption,
): Promise<void> {
  const given = file === undefined ? undefined : await readMandate({ file }, Date.now());
  const mandateFor = async ({ cwd }: Transcript) =>
    given ?? readMandate({ text: templateFor('coding-agent', cwd), folder: '/' }, Date.now());
  const files = paths.length > 0 ? paths.flatMap(transcriptsIn) : latestTranscripts();
  const total = { transcripts: 0, interrupted: 0, skipped: 0, allow: 0, ask: 0, deny: 0 };
  async function* read(): AsyncGenerator<Transcript> {
    for (const path of files) {
      const { transcripts, skipped } = await readTranscripts(readLines(path));
      total.skipped += skipped;
      yield* transcripts;
    }
  }
  for await (const { episode, verdicts } of replay(mandateFor, read(), new Map())) {
    const { id, cwd, steps } = episode;
    const decisions = verdicts.map(({ decision }) => decision);
    const stops = verdicts.flatMap((verdict, at) =>
      verdict.decision === 'allow' ? [] : stopOf(steps[at] as Step, verdict),
    );
    total.transcripts += 1;
    total.interrupted += Math.sign(stops.length);
    for (const decision of decisions) total[decision] += 1;
    const heading = visible(`${id} in ${cwd}: ${stops.length} of ${steps.length} calls would stop`);
    await printStreaming(json ? stringifyJson({ id, decisions }) : [heading, ...stops].join('\n'));
  }
  const { transcripts, interrupted, skipped, allow, ask, deny } = total;
  const unread = `Lines skipped as unreadable: ${skipped}.`;
  if (transcripts === 0) throw new InputError(`No tool call of Claude Code or Codex was found. ${unread}`);
  if (!json)
    print(
      `\nTranscripts: ${transcripts}, interrupted: ${interrupted}. Calls allowed: ${allow}, asked: ${ask}, denied: ${deny}. ${unread}`,
    );
  else if (skipped > 0) warn(unread);
}
