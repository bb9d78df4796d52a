import { literal, type Value } from '../effects.js';
import { type Invocation, type Program, type Programs, spaced } from '../invocation.js';
import { Options } from '../options.js';
import { baseName, isExact, parentOf, UNKNOWN } from '../pattern.js';
import { copyOf } from '../state.js';
import { unpack } from './archives.js';
import { classify, noteLaunched } from './beyond.js';
import { inspectCode, withEndings } from './code.js';
import { isUrl } from './network.js';
import { followScript, inScript, shellScript } from './scripts.js';
import { packageScript } from './tasks.js';

const isStdin = (file: Value): boolean => /^(-|\/dev\/stdin|\/dev\/fd\/0|\/proc\/self\/fd\/0)$/.test(file.text);

/** Records that a file is run by its own name, and follows it as its first line says. */
export function lookInto(call: Invocation, file: Value): undefined {
  const code = call.runFile(file);
  if (code === undefined) return;
  const firstLine = code.startsWith('#!') ? (code.split('\n', 1)[0] ?? '') : 'sh';
  if (/\b(ba|z|da|k)?sh\b/.test(firstLine)) return shellScript(call, code, [file, ...call.args]);
  const loader = /python/.test(firstLine) ? 'python' : /node/.test(firstLine) ? 'node' : 'other';
  if (!/python\S* -I\b/.test(firstLine)) call.load(loader, literal(parentOf(call.path(file))));
  inScript(call, () => inspectCode(call, code));
}

function shell(call: Invocation): Value | undefined {
  const args = call.args.map((arg) => (/^\+[a-zA-Z]$/.test(arg.text) ? literal(`-${arg.text.slice(1)}`) : arg));
  const options = new Options(args, 'o O rcfile init-file', true);
  const [first, ...rest] = options.operands;
  for (const file of options.all('rcfile init-file')) call.runFile(file);
  if (options.has('O')) call.unclear(`${call.name} -O changes how words are read`);
  if (options.has('version help')) return undefined;
  if (options.has('n') && !call.args.some(({ text }) => text.startsWith('+'))) return first && call.read(first);
  const state = { ...copyOf(call.state), parameters: rest.length > 0 ? rest : [literal(call.name)] };
  if (options.has('c')) return first && call.evaluate(first, state).out;
  if (!first || isStdin(first) || options.has('s')) {
    if (call.stdin.text === '') return call.unclear('an open shell would run commands that no hook sees');
    return call.evaluate(call.stdin, state, literal('')).out;
  }
  if (first.text.startsWith('/dev/fd/')) return call.evaluate(call.read(first), state).out;
  shellScript(call, call.runFile(first), options.operands);
  return call.use(rest, false);
}

function source(call: Invocation): Value | undefined {
  const [file] = call.args;
  if (!file) return undefined;
  if (isStdin(file) || file.text.startsWith('/dev/fd/')) return call.evaluate(call.read(file), call.state).out;
  const code = call.runFile(file);
  // A sourced file can change the folder and the variables of the rest of the line.
  if (code !== undefined) call.result = followScript(call, code, call.state);
  return undefined;
}

/** Runs inline code, a script file or standard input. `loads` is told where modules are looked for, before it runs. */
function runCode(
  call: Invocation,
  inline: readonly Value[],
  operands: readonly Value[],
  loads: (folder: Value, code: string) => void,
): undefined {
  const [file, ...rest] = operands;
  call.use(inline.length > 0 ? operands : rest, false);
  if (inline.length === 0 && file && !isStdin(file)) {
    if (isUrl(file.text)) call.add({ kind: 'run', from: [file.text] });
    if (/^(mandate(\.[jt]s)?|hook\.cjs)$/.test(baseName(call.path(file)))) call.start([literal('mandate'), ...rest]);
    const code = call.runFile(file) ?? '';
    const installed = /node_modules\/(?:\.bin\/)?((?:@[^/]+\/)?[^/.][^/]*)(?!.*node_modules)/.exec(file.text)?.[1];
    const program = installed ? call.as(baseName(installed), rest) : call.as(call.name, operands);
    noteLaunched(program, false);
    classify(program, baseName(file.text));
    loads(call.findings.isFolder(call.path(file)) ? file : literal(parentOf(call.path(file))), code);
    return inScript(call, () => inspectCode(call, code));
  }
  const code = spaced(inline.length > 0 ? inline : [call.stdin]);
  if (code.from.length > 0) call.add({ kind: 'run', from: code.from });
  if (inline.length === 0 && code.text === '') call.unclear(`an open ${call.name} would run code that no hook sees`);
  if (code.text.trim() === UNKNOWN) call.unclear(`${call.name} would run code that is only known when it runs`);
  loads(literal('.'), code.text);
  inspectCode(call, code.text);
}

function pythonModule(call: Invocation, name: Value, args: readonly Value[]): Value | undefined {
  const { operands } = new Options(args);
  if (/^(zip|tar)file$/.test(name.text)) {
    const extracts = args.some(({ text }) => /^(-e|--e)/.test(text));
    return extracts ? unpack(call, operands[0], operands[1]) : call.use(args, false);
  }
  if (/^(json\.tool|base64|http\.server|venv|py_compile|compileall)$/.test(name.text)) return call.use(args, false);
  if (!isExact(name.text)) return call.unclear('the Python module is only known when it runs');
  call.use([literal(name.text.replaceAll('.', '/'))], true);
  return call.start([name, ...args]);
}

function python(call: Invocation): Value | undefined {
  // Whatever follows `-c CODE` or `-m MODULE` belongs to that code, even when it looks like `-I`.
  const cut = call.args.findIndex(({ text }) => /^-[a-zA-VYZ]*[cm]/.test(text));
  const own = cut < 0 ? call.args.length : cut + (/^-[abd-ln-zA-Z]*[cm]$/.test(call.args[cut]?.text ?? '') ? 2 : 1);
  const options = new Options(call.args.slice(0, own), 'c m W X', true);
  const operands = [...options.operands, ...call.args.slice(own)];
  if (options.has('V version h help')) return undefined;
  const module = options.last('m');
  const loads = (folder: Value, code: string): void => {
    if (options.has('I P')) return;
    call.load('python', folder);
    // Any folder can be imported by name, also one that is no package.
    const names = new Set([...code.matchAll(/\b(?:import|from) +(\w+)/g)].map((match) => match[1]));
    const paths = [...names].map((name) => literal(`${folder.text}/${name}`));
    call.use(
      paths.filter((path) => call.findings.isFolder(call.path(path))),
      true,
    );
  };
  if (!module) return runCode(call, options.all('c'), operands, loads);
  loads(literal('.'), '');
  return pythonModule(call, module, operands);
}

function node(call: Invocation): Value | undefined {
  const preloads = 'r require import loader experimental-loader env-file';
  const args = call.args.map((arg) => (arg.text === '-pe' ? literal('-e') : arg));
  const options = new Options(args, `e eval p print C conditions input-type ${preloads}`, true);
  if (options.has('v version h help')) return undefined;
  if (options.has('c check')) return call.use(options.operands, false);
  call.use(options.all(preloads), true);
  call.use(options.all(preloads).flatMap(withEndings), true, false);
  const isRunner = options.has('test run') || /^(run|test|watch)$/.test(options.operands[0]?.text ?? '');
  if (options.has(preloads) || isRunner) call.load(isRunner ? 'npm' : 'node');
  if (options.has('run') && options.operands[0])
    packageScript(call, options.operands[0].text, options.operands.slice(2));
  if (isRunner) return call.use(options.operands, true);
  if (!options.has('e eval p print')) call.use(options.operands.slice(0, 1).flatMap(withEndings), true, false);
  return runCode(call, options.all('e eval p print'), options.operands, (folder) => call.load('node', folder));
}

/** An interpreter that takes inline code with one of `inline`, and further folders or files of code with `loads`. */
function interpreter(inline: string, loads: string): Program {
  return (call) => {
    const args = call.args.map((arg) => ({ ...arg, text: arg.text.replace(/^(-[a-z]*i)\.\w+$/, '$1') }));
    const options = new Options(args, `${inline} ${loads}`, true);
    if (options.has('version') || (options.has('v') && call.args.length === 1)) return undefined;
    call.use(options.all(loads), true);
    runCode(call, options.all(inline), options.operands, (folder) => call.load('other', folder));
    if (options.has('i')) for (const file of options.operands) call.write(file, 'change', call.read(file));
    return undefined;
  };
}

export const interpreters: Programs = {
  'sh bash rbash zsh dash ksh mksh ash yash': shell,
  'source .': source,
  'python pypy py ipython': python,
  'node nodejs tsx ts-node': node,
  'perl ruby irb': interpreter('e E', 'I r M'),
  php: interpreter('r', 'd c'),
  'lua luajit rscript julia tclsh': interpreter('e', 'l'),
};
