import { literal, type Value } from '../effects.js';
import { Invocation, type Program, type Shell } from '../invocation.js';
import { baseName, isExact, shown } from '../pattern.js';
import type { Result, State } from '../state.js';
import { archivePrograms } from './archives.js';
import { classify, noteLaunched, summarize } from './beyond.js';
import { builtins } from './builtins.js';
import { controlPrograms } from './control.js';
import { notePrintedCredentials } from './credentials.js';
import { filePrograms } from './files.js';
import { gitPrograms } from './git.js';
import { interpreters, lookInto } from './interpreters.js';
import { bucketCopy, isBucketCopy, networkPrograms } from './network.js';
import { searchPrograms } from './search.js';
import { textPrograms } from './text.js';
import { anyProgram, guess, projectTools } from './tools.js';
import { wrappers } from './wrappers.js';

const known = new Map<string, Program>(
  [
    ...[builtins, wrappers, filePrograms, textPrograms, searchPrograms, networkPrograms],
    ...[archivePrograms, gitPrograms, interpreters, projectTools, controlPrograms],
  ]
    .flatMap((programs) => Object.entries(programs))
    .flatMap(([names, program]) => names.split(/\s+/).map((name): [string, Program] => [name, program])),
);

/** `/usr/bin/Python3.12` is `python`: file systems on macOS ignore case, and zsh reads `=name` as its path. */
function familyOf(word: string): string {
  const name = baseName(word.replace(/^=/, '').replace(/^@([\w-]+)\/cli(?=@|$)/, '$1')).toLowerCase();
  return name.replace(/^(python|pypy|pip|ruby|perl|php|lua)[\d.]+[a-z]?$/, '$1').replace(/(?<=.)(@|==).*$/, '');
}

/** A program that we do not know may be a wrapper, so these are followed wherever they stand among its arguments. */
const alwaysFollowed = /^(sh|bash|zsh|dash|python|node|ruby|perl|curl|wget|mandate)$/;

/** What these read from standard input can start a program, with an escape such as `.shell`. */
const runsItsInput = /^(sqlite3?|duckdb|psql|mysql|mariadb|mongo(sh)?|ed|ex|gdb)$/;

/** What a program such as `dotenv` or `doppler run` starts with the environment that it has set up. */
function launchedBy({ name, args }: Invocation): readonly Value[] {
  if (name === 'corepack') return args.slice(/^(p?npm|yarn|p?npx)/.test(args[0]?.text ?? '') ? 0 : args.length);
  const dashes = args.findIndex(({ text }) => text === '--');
  const verb = args.slice(0, 2).findIndex(({ text }) => /^(run|exec|x|develop|shell)$/.test(text));
  if (verb < 0 && !/env|-shell$/.test(name)) return [];
  if (dashes >= 0) return args.slice(dashes + 1);
  // Any other option may take a value, so the word after it counts only if it is a program that we know.
  const start = args.findIndex(({ text }, at) => {
    const before = args[at - 1]?.text ?? '';
    if (/^(-c|--command|--run)$/.test(before)) return isExact(text) && (text.includes(' ') || !/[./]/.test(text));
    return verb >= 0 && at > verb && /^[a-z][\w-]*$/.test(text) && (!/^-[^=]*$/.test(before) || known.has(text));
  });
  const rest = start < 0 ? [] : args.slice(start);
  return rest[0]?.text.includes(' ') ? [literal('sh'), literal('-c'), rest[0]] : rest;
}

const takesProse = /^--(message|title|body|description|notes?|comment|reason|subject|summary|prompt)(=|$)/;

/** A sentence that is given as a title or a message is neither a path nor a command. */
const isProse = ({ text }: Value, at: number, args: readonly Value[]): boolean =>
  /\s/.test(text) &&
  (takesProse.test(text) || (/^--\w+$/.test(args[at - 1]?.text ?? '') && takesProse.test(args[at - 1]?.text ?? '')));

function unknownProgram(given: Invocation): Value | undefined {
  const hasProse = given.args.some(isProse);
  const call = hasProse
    ? given.as(
        given.name,
        given.args.filter((...entry) => !isProse(...entry)),
      )
    : given;
  if (runsItsInput.test(call.name) && call.stdin.from.length > 0) call.add({ kind: 'run', from: call.stdin.from });
  // Any program can be given these words, so they add to the checks below and replace none.
  if (isBucketCopy(call)) bucketCopy(call);
  const inner = call.args.findIndex(({ text }) => alwaysFollowed.test(familyOf(text)));
  if (inner >= 0 && inner < call.args.length - 1) call.start(call.args.slice(inner));
  const rest = inner < 0 ? launchedBy(call) : [];
  if (/^[a-z][\w-]*$/.test(rest[0]?.text ?? '')) guess(call, rest);
  // A command can also come as one argument: `nodemon --exec 'sh x'`, or after an editor's or a database's escape.
  for (const arg of call.args) {
    const text = arg.text.replace(/^(--[\w-]+=|[+:\\]?! *|\.(shell|system) +)/, '');
    if (alwaysFollowed.test(familyOf(/^(\S+) /.exec(text)?.[1] ?? ''))) call.evaluate({ ...arg, text });
  }
  return anyProgram(call);
}

/** Of the programs that we know, these reach further than files, and say how in their words. */
const speaksInVerbs =
  /^(gh|glab|tea|hub|docker(-compose)?|podman|kubectl|ssh|rclone|g?make|just|task|gradle|mvn|rake|p?npm|yarn|bun|deno|uv|poetry|pdm|hatch|rye|cargo|go)$/;

export function runProgram(shell: Shell, words: readonly Value[], state: State, stdin: Value): Result {
  const [first = literal(''), ...args] = words;
  const call = new Invocation(shell, familyOf(first.text), args, state, stdin);
  if (shell.findings.scriptDepth + shell.findings.guessed === 0)
    shell.findings.commands.push(words.map(({ text }) => text));
  let out: Value | undefined;
  if (first.from.length > 0) call.add({ kind: 'run', from: first.from });
  if (!isExact(baseName(first.text)) || (!first.text.includes('/') && !isExact(first.text))) {
    call.unclear(`the program's name is only known when it runs (${shown(first.text)})`);
  } else {
    const isFile = first.text.includes('/');
    if (isFile) lookInto(call, first);
    // `./cd` is some file, and leaves the shell where it is.
    // A link that the line itself has made is the program that it leads to.
    const target = isFile ? call.as(familyOf(call.path(first)), args) : call;
    notePrintedCredentials(target);
    const program = known.get(target.name);
    const isOpaque = !program || speaksInVerbs.test(target.name);
    summarize(target);
    noteLaunched(target, !program || /^(docker|podman|kubectl)/.test(target.name));
    const isOwn = isFile && shell.findings.surroundings.script(call.path(first)) !== undefined;
    if (isOpaque) classify(target, isOwn ? target.name : undefined);
    out = (program ?? unknownProgram)(target) ?? target.output;
  }
  return { ...(call.result ?? { ok: [state], failed: [state] }), out: out ?? call.output };
}
