// What a lasting grant would have to name to answer a question: folders, files, hosts, commands or a tool.

import {
  type EffectKind,
  type Ground,
  isRequest,
  type Operation,
  textsIn,
  unknownServer,
} from '../../../core/operation/index.js';
import { leavesOf, type Mandate, steering } from '../../../core/pure.js';
import { allGrounds, hostGrounds } from '../../grounds.js';
import { labelsFor } from '../../provenance/call.js';
import type { Effect } from '../reading/effects.js';
import { isExact, isWithin, shown } from '../reading/pattern.js';
import { isSecretPath, isStartUpPath } from '../reading/secret-files.js';
import { effectOfName, gravest, partsOf } from '../reading/verbs/verbs.js';
import type { Findings, Places } from './findings.js';
import { requestsIn } from './network.js';

type Grounds = Ground[] | undefined;

const systemFolder =
  /^\/(private\/)?(bin|boot|dev|etc|lib\w*|nix|opt|proc|root|run|sbin|snap|srv|sys|usr|var|system|library|applications)\/|^\/(home|users|mnt|media|volumes)\/[^/]+$/i;

/** Not the home folder, one around it, a system one, or one whose files are run or obeyed. */
export function isNarrowFolder(folder: string, { home, temporary }: Pick<Places, 'home' | 'temporary'>): boolean {
  const isOwn = [home, ...temporary].some((place) => place !== '/' && isWithin(folder, place));
  const isWide =
    folder.lastIndexOf('/') <= 0 ||
    [home, ...temporary].some((place) => isWithin(place.toLowerCase(), folder.toLowerCase()));
  const isRun = /\/s?bin$/i.test(folder) || isStartUpPath(folder, { home, named: [] });
  return !isWide && !isRun && (isOwn || !systemFolder.test(folder));
}

export function folderGrounds(effect: Effect, places: Places): Grounds {
  if ((effect.kind !== 'write' && effect.kind !== 'fill') || !isExact(effect.path)) return undefined;
  const where = { home: places.home, named: [] };
  const name = effect.kind === 'fill' ? effect.path : effect.path.slice(0, effect.path.lastIndexOf('/'));
  const isGrave = isStartUpPath(effect.path, where) || isSecretPath(effect.path, false, where);
  if (isGrave || !isNarrowFolder(name, places) || (effect.kind === 'write' && effect.mode === 'remove'))
    return undefined;
  return [{ kind: 'folder', name, effect: 'change' }];
}

export const fileGrounds = (effect: Effect): Grounds =>
  (effect.kind === 'read' || effect.kind === 'use') && isExact(effect.path)
    ? [{ kind: 'file', name: effect.path, effect: 'look' }]
    : undefined;

/** These run whatever they are given, or run it as someone else. */
const runsAnything =
  /^(sudo|doas|su|pkexec|runuser|(ba|z|da|k|c|tc|fi)?sh|pwsh|powershell|osascript|(i?python|pypy|py|node|nodejs|ruby|irb|perl|php|lua|luajit|julia|tclsh)[\d.]*|deno|bun|tsx|ts-node|r|rscript|java|[gm]?awk|eval|exec|source|env|export|alias|xargs|ssh|npx|bunx|pnpx|uvx|pipx|sqlite3?|psql|mysql|mongosh|redis-cli|crontab|at)$/i;
/** These take no subcommand, so their first word is only an argument. */
const plainPrograms =
  /^(ls|cat|head|tail|wc|grep|rg|echo|printf|cd|pwd|date|which|stat|file|du|df|ps|sort|uniq|cut|tr|diff|jq|tree|touch|mkdir|cp|tee|sleep|true|test|curl|wget|ping|dig|pytest|tsc|eslint|prettier|ruff|mypy)$/;
/** These put a noun before the verb. */
const nounFirst =
  /^(gh|glab|aws|az|gcloud|doctl|stripe|(docker|podman) (compose|container|image|volume|network|system)|git (remote|stash|worktree|submodule)|kubectl (config|rollout))$/;
const isWord = (word: string | undefined): word is string => /^[a-z][\w:-]*$/i.test(word ?? '');

/** A word that says no more than that something leaves, runs or opens is enough to offer nothing. */
const outward =
  /^(push|upload|deploy|release|send|post|merge|transfer|trade|exec|execute|eval|shell|dlx|credentials?|secrets?|auth|token|password|login|chmod|chown|force|clean|dd|mkfs)$/;

function effectOfWords(words: readonly string[], known?: EffectKind): EffectKind {
  const parts = words.flatMap(partsOf);
  const named = words.map((word) => effectOfName(word, parts));
  const isOutward = named[0] !== 'look' && parts.some((part) => outward.test(part));
  return gravest([known, isOutward ? 'publish' : undefined, ...named]) ?? 'unknown';
}

/** A program and its subcommand. `entries` are the mandate's that ask: a grant never names less than they do. */
export function commandGrounds(
  [program = '', ...args]: readonly string[],
  { summaries }: Findings,
  entries: readonly string[] = [],
): Grounds {
  if (!/^\w[\w.+-]*$/.test(program) || runsAnything.test(program)) return undefined;
  const words = [program];
  if (!plainPrograms.test(program)) {
    if (isWord(args[0])) words.push(args[0]);
    const wantsVerb = nounFirst.test(program) || nounFirst.test(words.join(' '));
    if (wantsVerb && words.length > 1 && isWord(args[1])) words.push(args[1]);
    // Behind an option, or in a word that is only known when it runs, there may be any subcommand.
    const isOpen = words.length < (wantsVerb ? 3 : 2);
    if (isOpen && args.slice(words.length - 1).some((word) => isWord(word) || !isExact(word))) return undefined;
    if (
      args.some((word) => /^(--force|--hard$|-f$)/.test(word)) ||
      /^(docker|podman|uv|poetry|go) run$/.test(words.join(' '))
    )
      return undefined;
  }
  if (entries.flatMap((entry) => entry.split(/\s+/)).some((word) => !words.includes(word))) return undefined;
  const known = gravest(summaries.flatMap((one) => (one.program === program ? [one.effect] : [])));
  const effect = plainPrograms.test(program) ? (known ?? 'unknown') : effectOfWords(words, known);
  return [{ kind: 'command', name: words.join(' '), effect }];
}

/** A variable such as PATH or GIT_SSH_COMMAND makes a command another. */
export const setsVariables = ({ args }: Operation): boolean =>
  [...textsIn(args)].some((text) => /(^|[\s;&|({"'`])[A-Z_][A-Z\d_]*\+?=/.test(text));

function toolGrounds(operation: Operation, mandate: Mandate): Grounds {
  const { tool, args, context } = operation;
  const { server, effect, facts, definition } = context;
  const named = (kind: EffectKind): Grounds => [
    { kind: 'tool', name: JSON.stringify([tool, server ?? null]), effect: kind },
  ];
  if (/^(GET|HEAD) \//.test(tool) && typeof facts?.host === 'string') return hostGrounds(facts.host, true);
  if (isRequest(tool)) return effect === 'change' || effect === 'look' ? named(effect) : undefined;
  if (tool === 'WebFetch') return allGrounds([...textsIn(args.url ?? '')].map((url) => hostGrounds(url, true)));
  const traits = labelsFor(mandate, operation).flatMap((label) => label.traits);
  const isGrave =
    traits.includes('destroys') ||
    traits.includes('credentials') ||
    Object(definition?.annotations).destructiveHint === true;
  const runsCode = [...leavesOf(args)].some(([place, value]) => steering(operation, place, value) === 'command');
  return isGrave || runsCode || server === unknownServer ? undefined : named(effectOfWords([tool], effect));
}

/** All that a call does, for a question about the call as such. */
export function groundsOfCall(operation: Operation, call: Findings | undefined, mandate: Mandate): Grounds {
  if (!call || call.tool === 'other') return toolGrounds(operation, mandate);
  const own = call.effects.filter(({ scripted }) => !scripted);
  const writes = own
    .filter(({ kind }) => kind === 'write' || kind === 'fill')
    .map((one) => folderGrounds(one, call.places));
  if (call.tool === 'file') return writes.length > 0 ? allGrounds(writes) : allGrounds(own.map(fileGrounds));
  if (setsVariables(operation) || own.some(({ kind }) => kind === 'unclear')) return undefined;
  const hosts = requestsIn(own).map(({ kind, url }) => hostGrounds(shown(url), kind === 'download'));
  return allGrounds([...call.commands.map((words) => commandGrounds(words, call)), ...writes, ...hosts]);
}
