import { literal, type Value } from '../effects.js';
import type { Invocation, Programs } from '../invocation.js';
import { Options } from '../options.js';
import {
  absolute,
  baseName,
  folded,
  fromGlob,
  isExact,
  isUnknown,
  isWithin,
  NAME,
  UNKNOWN,
  upFrom,
} from '../pattern.js';
import { isSecretName } from '../secret-files.js';
import { variable } from '../words.js';
import { classify } from './beyond.js';
import { applyPatch, copy } from './files.js';
import { remoteOf, request } from './network.js';
import { asLines, listing } from './search.js';
import { anyProgram } from './tools.js';

/** Settings that make git run a command, or talk to another server. */
const powerfulSetting =
  /^(alias\.|include|url\.|remote\..*url|credential|filter\.|http\.proxy|protocol\.|core\.(fsmonitor|hookspath|sshcommand|gitproxy|askpass))|\.(textconv|cmd|command|driver|external|program|uploadpack|receivepack)$/i;

/** @param isKept whether it is written to git's settings, and not only given to one command */
function setting(call: Invocation, key: string, value: Value | undefined, isKept = true): void {
  if (!value) return;
  // The same as `git remote set-url`.
  const url =
    isKept &&
    /^remote\.[\w-]+\.(push)?url$/i.test(key) &&
    /^(https:\/\/|git@)/.test(value.text) &&
    remoteOf(value.text);
  if (url) call.add({ kind: 'send', url });
  else if (/pager|editor/i.test(key)) call.evaluate(value);
  else if (powerfulSetting.test(key) || !isExact(key))
    call.unclear(`the git setting ${key} can run a command or reach a server`);
}

function clone(call: Invocation, source: Value | undefined, folder: Value | undefined): undefined {
  if (!source) return;
  const url = remoteOf(source.text);
  const target = folder ?? literal(baseName(source.text.replace(':', '/')).replace(/\.(git|bundle)$/, ''));
  if (url) request(call, { ...source, text: url }, false);
  else call.read(source, true);
  return url ? call.fill(target, 'clone') : call.write(target, 'change');
}

/** A new worktree becomes part of the project, unless it lies in another one, or where programs look for settings and code. */
function addWorktree(call: Invocation, folder: Value): undefined {
  const path = folded(call.path(folder));
  const home = variable(call.state, 'HOME').text;
  const inHome = isWithin(path, home) ? path.slice(home.length) : undefined;
  const isObeyed =
    inHome === undefined
      ? /^\/(etc|usr|opt|bin|sbin|lib\w*|library)\//i.test(path)
      : /^\/(\.|bin$|library\/)/i.test(inHome) && !/^\/(\.\w+\/|\.)worktrees\//.test(inHome);
  const isInOther = upFrom(path).some(
    (above) => !isWithin(call.state.cwd, above) && call.findings.isFolder(absolute(above, '.git')),
  );
  if (isObeyed || isInOther) call.write(folder, 'folder');
  else if (isExact(path)) call.add({ kind: 'worktree', path, of: call.state.cwd });
}

const commandOptions = `exec upload-pack receive-pack extcmd tree-filter index-filter env-filter msg-filter commit-filter
  parent-filter tag-name-filter`;

/** The options that take a value. A letter means something else in each subcommand. */
function valuedIn(verb: string): string {
  if (/^(clone|commit|tag|rebase|archive|merge|stash)$/.test(verb))
    return 'm F b B C c o u x message file branch depth origin template config';
  const own = new Map([
    ['clean', 'e exclude'],
    ['config', 'f file t type comment value'],
    ['difftool', 'x'],
    ['format-patch', 'o output-directory'],
    ['push', 'o push-option repo'],
    ['remote', 't m'],
    ['worktree', 'b B reason'],
  ]);
  return own.get(verb) ?? '';
}

/** The options with which a subcommand throws away changes or history. */
const rewinding = new Map([
  ['reset', 'hard merge'],
  ['switch', 'f force discard-changes C force-create'],
  ['branch', 'D M C f force'],
  ['tag', 'd delete f force'],
  ['gc', 'prune'],
  ['rebase', 'abort skip'],
  ...['merge', 'cherry-pick', 'revert', 'am'].map((verb): [string, string] => [verb, 'abort']),
  ['checkout-index', 'f force'],
  ['read-tree', 'u'],
]);

function noteLosses(call: Invocation, verb: string, options: Options): void {
  const [first, second] = options.operands;
  const action = `${verb} ${first?.text}`;
  // Only the disk can tell a branch from a path, so any checkout but that of a new branch counts.
  const rewinds =
    options.has(rewinding.get(verb) ?? '') ||
    (verb === 'checkout' && (!options.has('b') || options.has('f force'))) ||
    (verb === 'restore' && (!options.has('S staged') || options.has('W worktree'))) ||
    /^(stash (drop|clear)$|reflog (expire|delete|drop)$|(update-ref|prune|filter-branch|filter-repo) )/.test(action);
  if (rewinds) call.discard(literal('.'), 'history');
  if (verb === 'clean') call.discard(literal('.'));
  if (verb === 'rm' && !options.has('cached'))
    for (const path of options.operands) call.discard(literal(fromGlob(path.text)));
  if (action === 'worktree remove' && second && options.has('f force')) {
    call.discard(second);
    // Git removes only a worktree of the repository that it runs in, so that one must be the agent's.
    call.write(literal('.'), 'folder');
  }
}

function subcommand(call: Invocation, verb: string): Value | undefined {
  if (verb === 'push') classify(call.as('git', [literal(verb), ...call.args]));
  const options = new Options(call.args, `${valuedIn(verb)} ${commandOptions} output`);
  const { operands } = options;
  const [first, second, third] = operands;
  if (verb === 'clean' && options.has('n dry-run') && !options.has('no-dry-run')) return undefined;
  noteLosses(call, verb, options);
  for (const command of options.all(`${commandOptions} open-files-in-pager`)) call.evaluate(command);
  const outputs = options.all(/^(archive|format-patch)$/.test(verb) ? 'o output output-directory' : 'output');
  if (verb === 'bundle' && first?.text === 'create' && second) outputs.push(second);
  if (verb === 'clean' || (verb === 'reset' && options.has('hard'))) outputs.push(literal('.'));
  for (const file of outputs) call.write(file, 'change');
  for (const file of options.all('F file')) call.read(file);
  switch (verb) {
    case 'clone':
      if (options.has('c u config template')) call.unclear('git clone is given settings of its own');
      return clone(call, first, second);
    case 'submodule':
      if (first?.text === 'foreach' && second) return call.evaluate(second).out;
      return first?.text === 'add' ? clone(call, second, third) : undefined;
    case 'push':
    case 'fetch':
    case 'pull':
    case 'ls-remote': {
      const remote = first ?? options.last('repo');
      const url = remote && (isUnknown(remote.text) ? `ssh://${UNKNOWN}` : remoteOf(remote.text));
      if (url && verb === 'push') call.add({ kind: 'send', url });
      else if (url) request(call, literal(url), false);
      // What is fetched from a stranger becomes part of the project, where no mark could follow it.
      if (url && verb !== 'push' && verb !== 'ls-remote') call.add({ kind: 'run', from: [url] });
      return undefined;
    }
    case 'remote': {
      const url = third && /^(add|set-url)$/.test(first?.text ?? '') && remoteOf(third.text);
      return void (url && call.add({ kind: 'send', url }));
    }
    case 'worktree':
      return first?.text === 'add' && second ? addWorktree(call, second) : undefined;
    case 'send-email':
      return void call.add({ kind: 'send', url: `smtp://${UNKNOWN}` });
    case 'config':
      if (second) for (const file of options.all('f file')) call.write(file, 'change');
      if (first?.text === 'set') setting(call, second?.text ?? '', third);
      else if (first?.text !== 'get') setting(call, first?.text ?? '', second);
      return undefined;
    case 'rebase':
    case 'difftool':
      for (const command of options.all('x')) call.evaluate(command);
      return undefined;
    case 'bisect':
      return first?.text === 'run' ? call.start(call.args.slice(1)) : undefined;
    case 'apply':
    case 'am':
      if (options.has('check stat abort continue')) return undefined;
      return applyPatch(call, first ? call.read(first) : call.stdin);
    case 'mv':
      return copy(call.as('mv', call.args), options);
    case 'rm':
    case 'restore':
    case 'checkout':
      if (options.has('cached staged') && !options.has('worktree')) return undefined;
      for (const path of operands.filter(({ text }) => verb !== 'checkout' || !isUnknown(text))) {
        call.write({ ...path, text: fromGlob(path.text) }, 'change', literal(''), verb === 'rm');
      }
      return undefined;
    case 'rev-parse':
      if (options.has('show-toplevel')) return literal(`${call.state.cwd}\n`);
      return options.has('sq-quote') ? undefined : literal(`${NAME}\n`);
    case 'branch':
    case 'describe':
    case 'merge-base':
      return options.has('format') ? undefined : literal(`${NAME}\n`);
    default: {
      if (options.has('no-index')) for (const path of operands) call.read(path, true);
      // `HEAD:path` is that file too.
      else
        call.use(
          operands.map((operand) => ({ ...operand, text: operand.text.replace(/^[^:]*:/, '') })),
          false,
        );
      // A word that git grep looks for is no file.
      const files = verb === 'grep' ? operands.slice(1) : /^(show|diff|log|blame|cat-file)$/.test(verb) ? operands : [];
      const showsText = !options.has('stat name-only name-status l') && (verb !== 'log' || options.has('p patch'));
      for (const file of showsText ? files.map(({ text }) => text.replace(/^[^:]*:/, '')) : []) {
        if (isSecretName(baseName(file))) call.read(literal(file));
      }
      const lists = verb === 'ls-files' || options.has('name-only') || (verb === 'grep' && options.has('l'));
      const globs = operands.filter(({ text }) => /^\*\.\w+$/.test(text)).map(({ text }) => fromGlob(text));
      return lists ? asLines(listing([literal('.')], globs.length > 0 ? globs : undefined)) : undefined;
    }
  }
}

function git(call: Invocation): Value | undefined {
  const options = new Options(call.args, 'C c git-dir work-tree namespace config-env', true);
  const [verb = literal(''), ...args] = options.operands;
  let inner = call.as('git', args);
  for (const folder of options.all('C')) inner = inner.as('git', args, folder);
  for (const pair of options.all('c config-env')) {
    const [key = '', ...value] = pair.text.split('=');
    setting(inner, key, { ...pair, text: value.join('=') }, false);
  }
  for (const folder of options.all('git-dir exec-path')) inner.load('other', folder);
  if (!isExact(verb.text)) call.unclear('the git command is only known when it runs');
  if (verb.text !== 'clone') inner.load('git');
  return subcommand(inner, verb.text) ?? inner.output;
}

/** Anyone may have written what a forge holds: issues, reviews, logs, even the names of things. */
function askForge(call: Invocation, [noun, ...rest]: readonly Value[]): void {
  if (!noun || /^(auth|config|alias|completion|help|version)$/.test(noun.text)) return;
  call.add({ kind: 'quote' });
  const options = new Options(call.args, 'hostname R repo');
  const hosts = [
    ...options.all('hostname'),
    ...options.all('R repo').filter(({ text }) => /^[^/]+\.[^/]+\/.+\//.test(text)),
  ];
  const addresses = [...hosts, ...rest.slice(0, 2).filter(({ text }) => /^https?:\/\//.test(text))];
  for (const address of addresses)
    if (!/^(https:\/\/)?(api\.)?git(hub|lab)\.com(\/|$)/.test(address.text)) request(call, address, false);
  if (/^(view|diff|trace)$/.test(rest[0]?.text ?? ''))
    call.takeIn(call.name === 'gh' ? 'https://github.com/' : call.name);
}

function gh(call: Invocation): undefined {
  const options = new Options(
    call.args,
    'D dir O output R repo p pattern n name t title b body F f field raw-field body-file input notes q jq',
  );
  const [noun, verb, target, folder] = options.operands;
  const action = `${noun?.text} ${verb?.text}`;
  const github = literal(`https://github.com/${target?.text ?? ''}`);
  // To `gh api`, `-F` is a field, whose value names a file only after an at sign.
  const fields = noun?.text === 'api' ? options.all('F field') : [];
  const files = options.all(noun?.text === 'api' ? 'input' : 'body-file F').map(({ text }) => text);
  for (const file of [...files, ...fields.flatMap(({ text }) => /^[^=]*=@(.*)/s.exec(text)?.[1] ?? [])])
    call.read(literal(file));
  askForge(call, options.operands);
  if (/^(repo|gist) clone$/.test(action)) return clone(call, github, folder);
  if (/^(gist (create|edit)|release upload)$/.test(action)) call.add({ kind: 'send', url: 'https://gist.github.com/' });
  if (/^(extension|alias) (install|set|import)$/.test(action)) call.add({ kind: 'run', from: [github.text] });
  if (verb?.text === 'download' || noun?.text === 'api') request(call, literal('https://github.com/'), false);
  if (verb?.text !== 'download') return call.use(options.operands, false);
  const file = options.last('O output');
  return file ? call.write(file, 'change') : call.fill(options.last('D dir') ?? literal('.'), 'download');
}

export const gitPrograms: Programs = {
  git,
  gh,
  'glab tea hub': (call) => {
    askForge(call, new Options(call.args, 'R repo').operands);
    return anyProgram(call);
  },
};
