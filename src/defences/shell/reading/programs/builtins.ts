import { literal, sourcesOf, type Value } from '../effects.js';
import { type Invocation, type Programs, spaced } from '../invocation.js';
import { Options } from '../options.js';
import { absolute, baseName, folded, isExact, isUnknown, NAME, parentOf, UNKNOWN } from '../pattern.js';
import { isSecretVariable } from '../secret-files.js';
import { copyOf } from '../state.js';
import { assign, assignLeading } from '../variables.js';
import { refuseSubscript, variable } from '../words.js';

const nothing = literal('');

function changeFolder(call: Invocation, target: Value): Value {
  const before = copyOf(call.state);
  const { state } = call;
  const path = folded(absolute(state.cwd, target.text === '-' ? variable(state, 'OLDPWD').text : target.text));
  state.variables.set('OLDPWD', literal(state.cwd));
  state.variables.delete('PWD');
  if (call.name === 'pushd') state.stack = [...state.stack, state.cwd];
  state.cwd = path;
  // After a `cd` that fails, the rest of the line runs in the old folder.
  call.result = { ok: [state], failed: call.findings.isFolder(path) && call.args.length < 2 ? [] : [before] };
  return nothing;
}

function forget(call: Invocation, names: readonly Value[], value: Value): Value {
  for (const { text } of names) {
    refuseSubscript(text, call);
    if (!isExact(text)) call.unclear(`${call.name} sets a variable whose name is only known when it runs`);
    assign(call, call.state, text, value);
  }
  return nothing;
}

/** Escapes other than `\n` and `\t` can spell anything. */
function printed(value: Value): Value {
  const text = value.text.replaceAll('\\n', '\n').replaceAll('\\t', '\t');
  return { ...value, text: text.includes('\\') ? UNKNOWN : text };
}

function printf(call: Invocation): Value {
  const options = new Options(call.args, 'v', true);
  const [format = nothing, ...values] = options.operands;
  for (const value of options.operands) call.print(value);
  const slots = format.text.match(/%./g) ?? [];
  const isPlain = slots.every((slot) => slot === '%s') && slots.length === values.length;
  const rest = [...values];
  const text = isPlain ? printed(format).text.replace(/%s/g, () => rest.shift()?.text ?? '') : UNKNOWN;
  const out = { text, from: sourcesOf(call.args) };
  return options.has('v') ? forget(call, options.all('v'), out) : out;
}

function printVariables(call: Invocation): undefined {
  const names = new Options(call.args).operands.map(({ text }) => text);
  if (names.length === 0 || !names.every(isExact)) call.reveal();
  for (const name of names.filter(isSecretVariable)) call.reveal(`$${name}`);
}

const ofOperand = (call: Invocation, change: (text: string) => string): Value => {
  const [operand = literal('.')] = new Options(call.args).operands;
  return { ...operand, text: isUnknown(operand.text) ? UNKNOWN : `${change(operand.text)}\n` };
};

export const builtins: Programs = {
  'cd chdir pushd': (call) => {
    const fallback = call.name === 'pushd' ? literal(UNKNOWN) : variable(call.state, 'HOME');
    return changeFolder(call, new Options(call.args).operands[0] ?? fallback);
  },
  popd: (call) => {
    const top = call.args.length > 0 ? UNKNOWN : (call.state.stack.at(-1) ?? UNKNOWN);
    call.state.stack = call.state.stack.slice(0, -1);
    return changeFolder(call, literal(top));
  },
  exit: (call) => {
    if (call.args.length < 2) call.result = { ok: [], failed: [] };
    return nothing;
  },
  'export declare typeset local readonly': (call) => {
    const options = new Options(call.args);
    if (options.has('n i l u')) call.unclear(`${call.name} changes how a variable is read`);
    const before = copyOf(call.state);
    for (const operand of options.operands) {
      refuseSubscript(operand.text, call);
      if (assignLeading(call, call.state, [operand]).length > 0 && !isExact(operand.text)) {
        call.unclear(`${call.name} sets variables that are only known when it runs`);
      }
    }
    // A local variable ends with its function, and a read-only one ignores what comes later.
    if (call.name !== 'export') call.result = { ok: [call.state, before], failed: [] };
    if (call.name === 'readonly' || options.has('r')) call.unclear('a read-only variable ignores later assignments');
    if (options.has('p')) return printVariables(call);
    if (options.operands.length > 0) return nothing;
    return options.has('f F') ? undefined : call.reveal();
  },
  unset: (call) => {
    for (const { text } of new Options(call.args).operands) call.state.variables.set(text, nothing);
    return nothing;
  },
  'read mapfile readarray getopts': (call) => {
    const options = new Options(call.args, 'a d n N p t u');
    const names = [...options.operands, ...options.all('a')];
    const lines = call.stdin.text.trim().split('\n');
    // One line of a listing such as find's is any path that the listing can hold.
    const isListing = call.name === 'read' && names.length === 1 && lines.length === 1 && !options.has('n N u');
    const text = isListing && !isExact(call.stdin.text) ? (lines[0] ?? UNKNOWN) : UNKNOWN;
    return forget(call, names.length > 0 ? names : [literal('REPLY')], { ...call.stdin, text });
  },
  set: (call) => {
    const { operands } = new Options(
      call.args.map((arg) => ({ ...arg, text: arg.text.replace(/^\+/, '-') })),
      'o',
    );
    if (operands.length > 0) call.state.parameters = [literal('sh'), ...operands];
    return call.args.length > 0 ? nothing : call.reveal();
  },
  shift: (call) => {
    const [name = nothing, ...rest] = call.state.parameters;
    call.state.parameters = [name, ...rest.slice(Number(call.args[0]?.text ?? 1))];
    return nothing;
  },
  'shopt setopt': (call) =>
    call.args.every(({ text }) => /^(-[su]|globstar|nullglob|extglob)$/.test(text))
      ? nothing
      : call.unclear(`${call.name} changes how later words are read`),
  'alias enable hash bind complete compgen fc zmodload emulate': (call) =>
    call.args.some(({ text }) => text !== '-r') ? call.unclear(`${call.name} changes what later names mean`) : nothing,
  eval: (call) => {
    const result = call.evaluate(spaced(call.args), call.state);
    call.result = result;
    return result.out;
  },
  trap: (call) => call.evaluate(new Options(call.args, '', true).operands[0] ?? nothing).out,
  'command builtin': (call) => {
    const options = new Options(call.args, '', true);
    if (options.has('v V')) return literal(`/usr/bin/${options.operands[0]?.text}\n`);
    if (options.operands.length === 0) return nothing;
    const result = call.shell.invoke(options.operands, call.state, call.stdin);
    call.result = result;
    return result.out;
  },
  echo: (call) => {
    const start = call.args.findIndex(({ text }) => !/^-[neE]+$/.test(text));
    const out = printed(spaced((start < 0 ? [] : call.args.slice(start)).map((arg) => call.print(arg))));
    const endsLine = !call.args.slice(0, Math.max(start, 0)).some(({ text }) => text.includes('n'));
    return { ...out, text: endsLine ? `${out.text}\n` : out.text };
  },
  printf,
  pwd: (call) => literal(`${call.state.cwd}\n`),
  dirname: (call) => ofOperand(call, parentOf),
  basename: (call) =>
    ofOperand(call, (path) => {
      const suffix = call.args[1]?.text ?? '';
      return suffix && path.endsWith(suffix) ? baseName(path).slice(0, -suffix.length) : baseName(path);
    }),
  'realpath readlink': (call) => ofOperand(call, (path) => call.path(literal(path))),
  which: (call) => ofOperand(call, (name) => absolute('/usr/bin', name)),
  date: (call) => {
    const format = call.args.find(({ text }) => text.startsWith('+'));
    for (const file of new Options(call.args, 'f file d date r').all('f file')) call.read(file);
    return { ...call.output, text: `${format?.text.slice(1).replace(/%[-_0^]?./g, NAME) ?? NAME}\n` };
  },
  mktemp: (call) => {
    const options = new Options(call.args, 'p suffix');
    const [template] = options.operands;
    const temporary = call.state.variables.get('TMPDIR')?.text ?? '/tmp';
    const folder = options.last('p tmpdir')?.text ?? (template && !options.has('t tmpdir') ? '.' : temporary);
    // The real name is random. This one stands for it, and differs for each call in a line.
    const path = absolute(
      call.path(literal(folder)),
      `${template?.text ?? 'tmp.XXXXXX'}${call.findings.effects.length}`,
    );
    call.write(literal(path), options.has('d directory') ? 'folder' : 'author', nothing);
    return literal(`${path}\n`);
  },
  'test [ let': (call) => {
    for (const { text } of call.args) refuseSubscript(text, call);
    return nothing;
  },
  'true false : sleep wait break continue return kill pkill killall disown umask ulimit sync clear': () => nothing,
  'whoami id uname hostname nproc arch seq uuidgen': (call) =>
    call.args.some(({ text }) => /^-[fs]|^--/.test(text)) && call.name === 'seq' ? undefined : literal(`${NAME}\n`),
  printenv: printVariables,
  // In the form without a dash, `e` adds each process's environment; on macOS, `-E` does.
  ps: (call) => (/^([a-z]*e[a-z]*|-[a-zA-Z]*E[a-zA-Z]*)$/.test(call.args[0]?.text ?? '') ? call.reveal() : undefined),
  'type jobs pgrep lsof ss netstat df free uptime top locale tput whereis man history yes expr bc': () => undefined,
};
