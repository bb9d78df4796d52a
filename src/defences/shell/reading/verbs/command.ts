// What a command does beyond the project's files, by a rule that needs no knowledge of the tool: its first verb decides.
import type { EffectKind } from '../../../../core/operation/index.js';
import {
  beginsWithService,
  byName,
  exceptions,
  isDatabaseClient,
  managesPackages,
  reachesFurther,
  runsInfrastructure,
  staysLocal,
  triesWithN,
} from './exceptions.js';
import { effectOfRequest, effectOfStatements } from './statements.js';
import {
  asksAfterJob,
  effectOfChanging,
  effectOfName,
  effectOfOwnName,
  effectOfVerb,
  gravest,
  partsOf,
} from './verbs.js';

export interface Command {
  readonly program: string;
  readonly args: readonly string[];
  /** The name of the script that it runs, where that is one of the project's own. */
  readonly file?: string;
  /** The text of standard input and of the files of statements that it names. Undefined stands for one that is not known. */
  inputs?(): readonly (string | undefined)[];
  isKnown?(word: string): boolean;
}

/** Subcommands lie no deeper. What comes later names things. */
const deepest = 7;
const plainWord = /^_?[a-z][\w:.-]{0,79}$/i;
const fileName = /\.(?!drop$|del$|rm$|kill$)\w{1,4}$/i;
const takesText =
  /^(-[mkntlgo]|--?(message|title|body|description|notes?|comment|reason|subject|summary|text|prompt|grep|search|filter|pattern|name|namespace|labels?|selector|tag|branch|profile|context|project|push-option|format|output|style|reporter|exclude|include))$/;
const onlyTells =
  /^(--?help|--(dry([-_]?run)?|what-?if|noop|no-act|pretend|simulate|preview(-only)?|validate-only|generate-cli-skeleton)(=(true|client|server|input|output))?|-dry-run)$/i;
const destroyingOption =
  /^-rmr?$|^--?(delete|destroy|drop|forget|purge|prune|remove|wipe|erase|truncate|flush|auto-approve|force-(reset|delete)|accept-data-loss|full-refresh|(delete|purge|wipe|destroy|erase|vacuum)-[\w-]+|(drop|zero|reset)-(all|data|db|database|schema|tables?|topics?|offsets|volumes?|superblock))(=(?!false).*)?$/;
const openingOption =
  /^--((add|remove)-(\w+-)?(member|role|user|port|service)|allow-(unauthenticated|principal)|acl|visibility|(no-)?public(ly-accessible|-(network-)?access[\w-]*)?)(=|$)/;
/** With `update` or `alter`, these set how long data is kept. */
const expiringOption = /^(?=.{0,60}(retention|expiration))(--[\w-]+$|[\w.-]+=)/;

const plainRemoval = /^(delete|remove|rm|destroy|prune|purge)$/;
const takesName =
  /^(get|search|grep|rg|find|help|man|explain|describe|show|info|echo|cat|can|who|add|create|new|install)$/;

function isDryRun({ program, args }: Command): boolean {
  const own = args.includes('--') ? args.slice(0, args.indexOf('--')) : args;
  if (own.some((arg) => /^--(no-?dry[-_]?run|dry[-_]?run=(false|none|0))$/i.test(arg))) return false;
  const tells = (arg: string, at: number): boolean =>
    (onlyTells.test(arg) || (triesWithN.test(program) && /^-[vrRp]*n[vrRp]*$/.test(arg))) &&
    !takesText.test(own[at - 1] ?? '') &&
    !/^(false|none)$/.test(own[at + 1] ?? '');
  return (
    own.some(tells) ||
    (own.at(-1) === 'help' && /^(aws|gcloud)$/.test(program)) ||
    (own.at(-1) === '-h' && own.every((arg) => !/\s/.test(arg)))
  );
}

interface Word {
  readonly text: string;
  /** It follows an option, and may be that option's value. */
  readonly isLoose: boolean;
}

function wordsIn(args: readonly string[]): Word[] {
  return args.flatMap((text, at) => {
    const before = args[at - 1] ?? '';
    if (!plainWord.test(text) || fileName.test(text) || takesText.test(before)) return [];
    return { text, isLoose: /^--?[^-=][^=]*$/.test(before) };
  });
}

function effectOfWords(program: string, words: readonly Word[]): EffectKind | undefined {
  const nouns: string[] = [];
  let weak: EffectKind | undefined;
  let [depth, isNaming, isChanged] = [0, false, false];
  for (const [at, { text, isLoose }] of words.entries()) {
    if (!isLoose && ++depth > deepest) break;
    const next = words[at + 1];
    const object = next && !next.isLoose ? [next.text.toLowerCase()] : [];
    const isService = depth === 1 && !isLoose && beginsWithService.test(program);
    // `logs` is a verb of some tools and a noun of others, so after it a name such as `purge-job` is no verb.
    const isName = (isNaming || isLoose) && /[-_]/.test(text) && !beginsWithService.test(program);
    if (!isLoose && asksAfterJob([text, ...partsOf(object[0] ?? '').slice(0, 1)])) return 'look';
    const kind = isService || isName ? undefined : effectOfName(text, [...nouns, ...object]);
    if (kind === 'look' || kind === 'change') {
      // Most such words can be nouns too, as in `tag delete` and `record-set a delete`.
      const [first = ''] = partsOf(text);
      const isNoun = !effectOfVerb(first) || (!takesName.test(first) && plainRemoval.test(object[0] ?? ''));
      if (!isLoose && !isNoun) return kind;
      if (!isLoose) weak ??= kind;
      else if (kind === 'change') isChanged = true;
    } else if (kind && (!isLoose || kind === 'destroy' || depth === 0)) return kind;
    isNaming ||= /^(logs?|status|history|events)$/.test(text);
    if (!isLoose) nouns.push(...partsOf(text));
  }
  return weak ?? (isChanged ? effectOfChanging(nouns) : undefined);
}

/** Clients such as `gh api` and `az rest` take a method and a path. */
function effectOfApiCall(args: readonly string[]): EffectKind | undefined {
  const named = /(?:^| )(?:-X ?|--(?:method|request)[= ])(get|head|post|put|patch|delete)\b/i.exec(args.join(' '))?.[1];
  const isApi = args.slice(0, 1).includes('api');
  const method =
    named ?? (isApi && args.some((arg) => /^(-[fF]|--((raw-)?field|input))/.test(arg)) ? 'POST' : undefined);
  return (method && effectOfRequest(method, args.find((arg) => /^[^\s=-][^\s=]*\//.test(arg)) ?? '')) || undefined;
}

function effectOfTexts({ program, args, inputs, isKnown }: Command, words: readonly Word[]): EffectKind | undefined {
  const texts = args.flatMap((arg, at) =>
    /[\s(]/.test(arg) && !takesText.test(args[at - 1] ?? '') && !takesText.test(arg.split('=')[0] ?? '')
      ? arg.replace(/^(-{0,2}[\w-]+=|-[ceqQ])/, '')
      : [],
  );
  const isClient = [program, ...words.map(({ text }) => text)].some(
    (word) => isDatabaseClient.test(word) || /^(execute|query)$/.test(word),
  );
  const given = isClient ? (inputs?.() ?? []) : [];
  const isHidden = (arg: string, at: number): boolean =>
    /^(-[ceQ]|--(command|execute|eval|query|sql))$/.test(args[at - 1] ?? '') && isKnown?.(arg.charAt(0)) === false;
  const lines = /^(redis|valkey)-cli$/.test(program) ? given.flatMap((text) => text?.split('\n') ?? []) : [];
  return gravest([
    ...[...texts, ...given].map((text) => (text === undefined ? 'unknown' : effectOfStatements(text))),
    // Some dialects do without `FROM`. To any other program, such a text is more likely a sentence.
    isDatabaseClient.test(program) && texts.some((text) => /(^|;) ?delete /i.test(text)) ? 'destroy' : undefined,
    ...lines.map((line) => effectOfName(line.trim().split(' ')[0] ?? '')),
    isDatabaseClient.test(program) && args.some(isHidden) ? 'unknown' : undefined,
  ]);
}

/** The commands of a line that runs elsewhere, as after `docker exec NAME sh -c`, split roughly. */
function commandsWithin({ program, args }: Command): Command[] {
  const isLine = (arg: string, at: number): boolean =>
    arg.includes(' ') &&
    (program === 'ssh' || (/^-\w*c$/.test(args[at - 1] ?? '') && /(^|\/)(ba|z|a)?sh$/.test(args[at - 2] ?? '')));
  return args
    .filter(isLine)
    .flatMap((line) => line.match(/(?:'[^']*'|"[^"]*"|[^;&|\n'"])+/g) ?? [])
    .map((part) => (part.match(/'[^']*'|"[^"]*"|\S+/g) ?? []).map((word) => word.replace(/^['"]|['"]$/g, '')))
    .map(([first = '', ...rest]) => ({ program: first, args: rest }));
}

/** The table of exceptions also holds for an image or a module that is named after its program. */
function effectOfLaunched(args: readonly string[]): EffectKind | undefined {
  const start = args.findIndex((arg) => /^(run|exec)$/.test(arg));
  const words = start < 0 ? [] : args.slice(start + 1, start + 33).filter((arg) => !/\s/.test(arg));
  const kinds = words.map((word, at) => {
    const program = (word.split('/').at(-1) ?? '').split(/[:@]/)[0] ?? '';
    const line = [program, ...words.slice(at + 1)].join(' ');
    return program.startsWith('-') ? undefined : exceptions.find(([form]) => form.test(line))?.[1];
  });
  return gravest(kinds.filter((kind) => kind !== 'look' && kind !== 'change'));
}

/** Undefined when nothing in the command speaks of an effect beyond the project's files. */
export function effectOfCommand(command: Command): EffectKind | undefined {
  const { program, args, file, isKnown } = command;
  if (staysLocal.test(program)) return undefined;
  if (program === 'go' && args[0] === 'run') return isDryRun(command) ? 'look' : effectOfLaunched(args);
  const words = wordsIn(args);
  const isManager = managesPackages.test(program);
  if (
    isManager &&
    !words.find(({ text, isLoose }) => !isLoose || reachesFurther.test(text))?.text.match(reachesFurther)
  )
    return undefined;
  if (isDryRun(command)) return 'look';
  const line = [program, ...args.filter((arg) => !/\s/.test(arg))].join(' ');
  const exception = exceptions.find(([form]) => form.test(line)) ?? byName.find(([form]) => form.test(program));
  if (exception || program === 'git') return exception?.[1];
  if (runsInfrastructure.test(program) && isKnown?.(args[0]?.charAt(0) ?? '') === false) return 'unknown';
  const said = (file ? effectOfOwnName(file) : effectOfProgram(program)) ?? effectOfWords(program, words);
  if (said === 'look' && !isDatabaseClient.test(program)) return said;
  const options = args.filter((_, at) => !takesText.test(args[at - 1] ?? ''));
  const isAltered = words.some(({ text }) => /^(update|alter|modify|set|put|edit)\b/.test(text));
  const overwrites = (arg: string): boolean =>
    (isAltered && expiringOption.test(arg)) || (isDatabaseClient.test(program) && /^--replace(=true)?$/.test(arg));
  return gravest([
    said,
    effectOfLaunched(args),
    options.some((arg) => destroyingOption.test(arg) || overwrites(arg) || /\bstate=absent\b/.test(arg))
      ? 'destroy'
      : undefined,
    options.some((arg) => openingOption.test(arg)) ? 'access' : undefined,
    ...commandsWithin(command).map(effectOfCommand),
    effectOfApiCall(args.filter((arg) => !/\s/.test(arg))),
    // After `create` or `comment`, a text is a title or a message.
    said === 'change' && !isDatabaseClient.test(program) ? undefined : effectOfTexts(command, words),
  ]);
}

/** `dropdb`, `kafka-delete-records` and the script `db:reset` carry their verb in their name. */
function effectOfProgram(program: string): EffectKind | undefined {
  const kind = effectOfName(program.replace(/\.\w{2,3}$/, ''));
  return kind === 'look' || kind === 'change' ? undefined : kind;
}
