// What a program does beyond the project's files, and the names under which a mandate's rules should see it.

import type { EffectKind } from '../../../../core/operation/index.js';
import { isRemote, literal } from '../effects.js';
import type { Invocation } from '../invocation.js';
import { isExact } from '../pattern.js';
import { effectOfCommand } from '../verbs/command.js';
import { isDatabaseClient, runsInfrastructure } from '../verbs/exceptions.js';

export function noteBeyond(call: Invocation, effect: EffectKind | undefined): void {
  if (!effect || call.findings.ruledOut > 0) return;
  call.add({ kind: 'beyond', effect, words: [call.name, ...call.args.map(({ text }) => text)] });
  summarize(call, effect);
}

/** The statements that a database's client is given on standard input or in files. */
function inputsOf(call: Invocation): (string | undefined)[] {
  const { stdin, findings } = call;
  const named = call.args.flatMap(({ text }, at) =>
    /^(-f|--file)$/.test(call.args[at - 1]?.text ?? '') && isExact(text)
      ? text
      : (/([^\s=@<]+\.([cs]ql|js))$/i.exec(text)?.[1] ?? []),
  );
  const piped = isExact(stdin.text) ? [] : stdin.from.filter((source) => !isRemote(source));
  const texts = [...named.map((file) => call.path(literal(file))), ...piped].map(
    (path) => findings.written.get(path)?.text ?? findings.surroundings.script(path) ?? '',
  );
  return [...texts, ...(piped.length > 0 ? [] : [stdin.text])].map((text) =>
    isExact(text.charAt(0)) ? text : undefined,
  );
}

/** @param file the name of the script that it runs, if it is one of the project's own */
export function classify(call: Invocation, file?: string): void {
  const args = call.args.map(({ text }) => text);
  // A script mostly hands on arguments that its caller spelled out, and that caller is judged.
  const isKnown = (word: string): boolean => isExact(word) || call.findings.scriptDepth > 0;
  const effect = effectOfCommand({ program: call.name, args, file, isKnown, inputs: () => inputsOf(call) });
  // What any other program's `add` or `build` changes is mostly the project.
  const isOfService = call.name === 'git' || runsInfrastructure.test(call.name) || isDatabaseClient.test(call.name);
  if (effect !== 'change' || isOfService) noteBeyond(call, effect);
}

export function summarize({ name: program, args, findings }: Invocation, effect?: EffectKind): void {
  if (findings.scriptDepth > 0 && (!effect || effect === 'look')) return;
  const subcommand = args.find(({ text }) => /^[a-z][a-z\d:-]{0,39}$/.test(text))?.text;
  const summary = { program, ...(subcommand && { subcommand }), ...(effect && { effect }) };
  if (effect) findings.summaries.delete(JSON.stringify({ program, subcommand }));
  findings.summaries.set(JSON.stringify(summary), summary);
}

/** A rule that refuses a command also holds for `name@version`, for scripts, and for what follows `exec` or `run`. */
export function noteLaunched({ name, args, findings }: Invocation, mayLaunch: boolean): void {
  if (findings.ruledOut > 0) return;
  const words = args.map(({ text }) => (isExact(text) ? text : ''));
  const start = mayLaunch ? words.findIndex((word) => /^(exec|run|--)$/.test(word)) : -1;
  const rests = start < 0 ? [] : words.slice(start + 1, start + 17).map((_, at) => words.slice(start + 1 + at, 64));
  for (const command of [[name, ...words], ...rests]) findings.launched.set(command.join('\0'), command);
}
