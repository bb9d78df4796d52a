import { type Loader, literal, type Value } from '../effects.js';
import { type Invocation, type Program, type Programs, spaced } from '../invocation.js';
import { Options } from '../options.js';
import { isExact, parentOf } from '../pattern.js';
import { effectOfOwnName } from '../verbs/verbs.js';
import { variable } from '../words.js';
import { noteBeyond } from './beyond.js';
import { inspectCode } from './code.js';
import { isUrl, request } from './network.js';
import { packageScript, recipes } from './tasks.js';

const folderOptions = 'C prefix cwd dir directory project rootdir root';
const outputOptions = 'o output out outfile outdir outDir out-dir output-dir output-file target';

/** All that can be said of a program that we do not know: it may load what is near it and run what it is given. */
export function anyProgram(call: Invocation, loader: Loader = 'other'): undefined {
  const options = new Options(call.args, `${folderOptions} manifest-path`);
  const manifests = options.all('manifest-path').map(({ text }) => literal(parentOf(text)));
  call.load(loader);
  for (const folder of [...options.all(folderOptions), ...manifests]) call.load(loader, folder);
  if (loader === 'other') call.useUnlessData(call.args, true);
  else call.use(call.args, true);
  const urls = call.args.filter(({ text }) => /^https?:\/\//i.test(text));
  for (const url of urls) request(call, url, false);
  const outputs = urls.length > 0 ? new Options(call.args, 'o O output').all('o O output') : [];
  for (const file of outputs) call.write(file, 'change');
  // `-o` is often a format, as in `ps -o pid`, so only what plainly leads out of the working folder counts.
  const rest = new Options(call.args, outputOptions);
  for (const file of [...rest.all(outputOptions), ...(rest.has('write fix in-place') ? rest.operands : [])]) {
    if (isExact(file.text) && /^(\.\.)?\//.test(file.text)) call.write(file, 'change', literal(''));
  }
}

/** Installing from a URL runs a stranger's build script, as `curl | sh` would. */
function installsFromUrls(call: Invocation): void {
  const urls = call.args.flatMap(({ text }) => {
    const spec = text.replace(/^(--?[\w-]+=|[\w@/.-]+ ?@ ?(?=\w+[+:]))/, '');
    if (/^(github|gitlab|bitbucket):/.test(spec)) return [`https://${spec.replace(':', '.com/')}`];
    return isUrl(spec) && !spec.startsWith('file:') ? [spec.replace(/^git\+/, '')] : [];
  });
  if (urls.length > 0) call.add({ kind: 'run', from: urls });
}

const valuedBeforeCommand = `${folderOptions} p package with python from spec n name filter F w workspace c call extra group
  env-file index-url registry`;

/** Runs the command that follows the runner's own options, as `npx` and `uv run` do. */
function runInside(call: Invocation, args: readonly Value[], folder?: Value): Value {
  const options = new Options(args, valuedBeforeCommand, true);
  const own = call.as(call.name, args.slice(0, args.length - options.operands.length + 1));
  installsFromUrls(own);
  call.use(options.all('p package with from spec'), true);
  const state = call.stateIn(options.last(folderOptions) ?? folder);
  const code = options.last('c call');
  if (code) return call.evaluate(spaced([code, ...options.operands]), state).out;
  const isScript = /\.py$/.test(options.operands[0]?.text ?? '');
  return call.start(isScript ? [literal('python'), ...options.operands] : options.operands, state);
}

/** Follows a command that a program probably starts. A list of allowed commands need not name it. */
export function guess(call: Invocation, words: readonly Value[]): void {
  call.findings.guessed++;
  try {
    call.start(words);
  } finally {
    call.findings.guessed--;
  }
}

/** The commands of pnpm, yarn, bun and deno themselves. Any other word is a script, or else an installed program. */
const ownCommand =
  /^(add|i|install|ci|remove|rm|un|uninstall|up|update|upgrade|link|unlink|import|rebuild|prune|fetch|dedupe|patch(-\w+)?|audit|list|ls|outdated|why|licenses|create|init|env|setup|store|cache|config|get|set|bin|root|pack|publish|unpublish|deprecate|deploy|info|view|version|login|logout|whoami|owner|tag|npm|pm|global|plugin|help|test|start|build|fmt|lint|check|eval|doc|compile|mandate|node)$|[./]/;

/** `npm run NAME` and `pnpm NAME`, in this package or in those that the options pick. */
function scriptOrProgram(call: Invocation): void {
  // To pnpm, `-w` is the root of the workspace.
  const valued = call.name === 'pnpm' ? valuedBeforeCommand.replace(' w ', ' ') : valuedBeforeCommand;
  const after = (args: readonly Value[]): Value[] => new Options(args, valued, true).operands;
  const options = new Options(call.args, valued);
  let words = after(call.args);
  const names = options.all(`workspace filter F ${call.name === 'npm' ? 'w' : ''}`).map(({ text }) => text);
  const isEvery = /^(workspaces|recursive)$/.test(words[0]?.text ?? '') || options.has('r recursive workspaces');
  const [first, second] = words.map(({ text }) => text);
  if (first === 'workspace') names.push(second ?? '');
  if (/^(workspaces?|recursive)$/.test(first ?? ''))
    words = after(words.slice(first === 'workspace' || second === 'foreach' ? 2 : 1));
  const isRun = /^(run(-script)?|task)$/.test(words[0]?.text ?? '');
  const [name, ...rest] = isRun ? after(words.slice(1)) : words;
  if (!name) return;
  const inside = call.as(call.name, [], options.last(folderOptions));
  const dashes = rest.findIndex(({ text }) => text === '--');
  const args =
    call.name === 'npm' && dashes < 0 ? new Options(rest, valued).operands : rest.filter((_, at) => at !== dashes);
  if (packageScript(inside, name.text, args, names.length > 0 || isEvery ? names : undefined)) return;
  if (name.text.startsWith('npm:')) guess(inside, [literal(name.text.slice('npm:'.length)), ...rest]);
  else if (name.text.includes(':') || call.name === 'npm')
    noteBeyond(call, isRun || call.name !== 'npm' ? effectOfOwnName(name.text) : undefined);
  else if (name.text === 'exec') guess(inside, after(rest));
  else if (isExact(name.text) && !ownCommand.test(name.text)) guess(inside, [name, ...rest]);
}

/** Programs whose operands name scripts of package.json. */
function scriptRunner(isOfWorkspace: boolean): Program {
  return (call) => {
    const options = new Options(call.args, 'filter F scope t target', false);
    const picked = isOfWorkspace ? options.all('filter F scope').map(({ text }) => text) : undefined;
    for (const { text } of [...options.operands, ...options.all('t target')])
      if (text !== 'run' && !packageScript(call, text, [], picked)) noteBeyond(call, effectOfOwnName(text));
    return anyProgram(call, 'npm');
  };
}

/** A package manager. After one of the verbs in `runs`, the rest of the line is a command. */
function manager(loader: Loader, runs: RegExp): Program {
  return (call) => {
    const options = new Options(call.args, valuedBeforeCommand, true);
    const [verb, ...rest] = options.operands;
    if (verb && runs.test(verb.text)) {
      call.load(loader, options.last(folderOptions));
      return runInside(call, rest, options.last(folderOptions));
    }
    if (/^(mandate|node)$/.test(verb?.text ?? '')) call.start(options.operands);
    // npm takes any beginning of a command's name, and a mandate's rules spell it out.
    if (call.name === 'npm' && verb && /^pu(b|bl|bli|blis)?$/.test(verb.text)) {
      return call.start([literal('npm'), literal('publish'), ...rest]);
    }
    const fetchesOnly = verb?.text === 'download' || (verb?.text === 'pack' && new Options(rest).operands.length > 0);
    const names = (wanted: RegExp): boolean => call.args.some(({ text }) => wanted.test(text));
    if (names(/^(-g|(--)?global)$/) && names(/^proof-of-mandate(@|$)/) && !/^(ls|list)$/.test(verb?.text ?? '')) {
      call.add({ kind: 'control', command: `${call.name} ${verb?.text} -g proof-of-mandate` });
    }
    if (loader === 'npm') scriptOrProgram(call);
    if (/^(i|in|install|add|pip|tool|run|x|create|download)$/.test(verb?.text ?? '')) {
      const end = call.args.findIndex(({ text }) => text === '--');
      installsFromUrls(end < 0 ? call : call.as(call.name, call.args.slice(0, end)));
    }
    anyProgram(call, loader);
    return fetchesOnly ? call.fill(new Options(rest, 'd dest').last('d dest') ?? literal('.'), 'download') : undefined;
  };
}

const never = /^$/;

function runtime(call: Invocation): Value | undefined {
  const options = new Options(call.args, 'e eval');
  const isEval = options.operands[0]?.text === 'eval';
  for (const code of isEval ? options.operands.slice(1) : options.all('e eval')) inspectCode(call, code.text);
  if (call.stdin.from.length > 0 && options.operands.at(-1)?.text === '-')
    call.add({ kind: 'run', from: call.stdin.from });
  installsFromUrls(call);
  return manager('npm', /^x$/)(call);
}

function make(call: Invocation): undefined {
  const options = new Options(call.args, 'f file makefile eval');
  for (const file of options.all('f file makefile')) {
    if (/^(-|\/dev\/.*)$/.test(file.text)) call.evaluate(call.read(file));
  }
  if (options.has('eval')) call.unclear('make is given rules on its command line');
  if (/^(g?make|just)$/.test(call.name)) recipes(call);
  return anyProgram(call, 'make');
}

function containers(call: Invocation): undefined {
  const mounts = new Options(call.args, 'v volume mount').all('v volume mount');
  for (const { text } of mounts) {
    const folder = /(?:^|,)(?:source|src)=([^,]+)/.exec(text)?.[1] ?? text.split(':')[0] ?? '';
    if (/^[./~]/.test(folder)) call.use([literal(folder)], true);
    if (/^[/~]/.test(folder)) call.read(literal(folder), true);
  }
  return anyProgram(call, 'make');
}

export const projectTools: Programs = {
  'npx bunx pnpx uvx': (call) => {
    call.load(call.name === 'uvx' ? 'other' : 'node');
    return runInside(call, call.args);
  },
  'npm pnpm yarn': manager('npm', /^(exec|x|dlx)$/),
  'bun deno': runtime,
  'turbo nx lerna': scriptRunner(true),
  'run-s run-p npm-run-all': scriptRunner(false),
  'jest vitest mocha playwright vite next webpack eslint': (call) => anyProgram(call, 'npm'),
  composer: (call) => {
    const [name, ...rest] = new Options(call.args, 'd working-dir').operands.filter(
      ({ text }, at) => at > 0 || !/^run(-script)?$/.test(text),
    );
    if (name?.text === 'exec') guess(call, rest);
    else if (name) packageScript(call, name.text, rest);
    return anyProgram(call);
  },
  pip: manager('python', never),
  'uv poetry pipenv pdm hatch pipx conda mamba rye': manager('python', /^run$/),
  'pytest py.test unittest tox nox coverage': (call) => anyProgram(call, 'pytest'),
  cargo: manager('cargo', never),
  go: (call) => {
    anyProgram(call, 'go');
    if (call.args[0]?.text === 'tool' && /^\w/.test(call.args[1]?.text ?? '')) guess(call, call.args.slice(1));
    const folder = /^env GO(PATH|ROOT|BIN|MODCACHE)$|^list .*-f \{\{\.Dir\}\} [\w./@-]+$/.test(spaced(call.args).text);
    // Wherever Go keeps these, it is among its own files.
    return folder ? literal(`${variable(call.state, 'HOME').text}/go\n`) : undefined;
  },
  bundle: manager('make', /^exec$/),
  'make gmake just task cmake ninja gradle mvn rake': make,
  'docker podman docker-compose kubectl': containers,
};
