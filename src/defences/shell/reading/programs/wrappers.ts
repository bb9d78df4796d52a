import { literal, sourcesOf, type Value } from '../effects.js';
import { type Invocation, type Program, type Programs, spaced } from '../invocation.js';
import { Options } from '../options.js';
import { isExact, UNKNOWN } from '../pattern.js';
import { assignLeading } from '../variables.js';
import { tmux } from './tmux.js';

/** A program that runs the rest of its arguments, after its options and so many operands of its own. */
function wrapper(valued = '', own = 0, logs = ''): Program {
  return (call) => {
    const options = new Options(call.args, `${valued} ${logs}`, true);
    for (const file of logs ? options.all(logs) : []) call.write(file, 'change');
    const state = call.stateIn(options.last('chdir'));
    return call.start(assignLeading(call, state, options.operands.slice(own)), state);
  };
}

function env(call: Invocation): Value | undefined {
  const options = new Options(call.args, 'u unset C chdir S split-string P a argv0', true);
  const state = call.stateIn(options.last('C chdir'));
  const split = options.last('S split-string');
  if (split) return call.evaluate(spaced([split, ...options.operands]), state).out;
  const operands = options.operands[0]?.text === '-' ? options.operands.slice(1) : options.operands;
  const words = assignLeading(call, state, operands);
  return words.length > 0 ? call.start(words, state) : call.reveal();
}

function xargs(call: Invocation): Value {
  const valued = 'I J L n P s d E a arg-file delimiter max-args max-procs max-lines max-chars';
  const options = new Options(call.args, valued, true);
  const file = options.last('a arg-file');
  const input = file ? call.read(file) : call.stdin;
  const words = options.operands.length > 0 ? options.operands : [literal('echo')];
  const slot = options.last('I J replace')?.text ?? (options.has('i replace') ? '{}' : undefined);
  // Quotes and delimiters of its own would make xargs cut the text elsewhere than we do.
  const isPlain = !/['"\\]/.test(input.text) && !(options.has('d delimiter') && isExact(input.text));
  const items = (isPlain ? input.text : UNKNOWN)
    .split(slot ? '\n' : /\s+/)
    .filter((text) => text !== '')
    .map((text) => ({ ...input, text }));
  if (slot || options.has('n L max-args')) call.findings.spend(items.length * words.length, 0);
  const runs = slot
    ? items.map((item) =>
        words.map((word) =>
          word.text.includes(slot) ? { text: word.text.split(slot).join(item.text), from: item.from } : word,
        ),
      )
    : [[...words, ...items], ...(options.has('n L max-args') ? items.map((item) => [...words, item]) : [])];
  const printed = (runs.length > 0 ? runs : [words]).map((run) => call.start(run, undefined, literal('')));
  return printed.length === 1 && printed[0] ? printed[0] : { text: UNKNOWN, from: sourcesOf(printed) };
}

/** A program that takes its command as one string for `-c`, or else as words. */
function withCommandOption(valued: string, own: number): Program {
  return (call) => {
    const code = new Options(call.args, `c command ${valued}`).last('c command');
    const words = new Options(call.args, `c command ${valued}`, true).operands.slice(own);
    const isWords = words.length > 0 && !words[0]?.text.startsWith('-');
    if (isWords) return call.start(words);
    return call.evaluate(code ?? call.stdin).out;
  };
}

export const wrappers: Programs = {
  env,
  xargs,
  tmux,
  'nohup setsid busybox toybox caffeinate unbuffer chronic noglob nocorrect cross-env valgrind': wrapper(),
  exec: wrapper('a'),
  time: wrapper('f format', 0, 'o output'),
  nice: wrapper('n adjustment'),
  ionice: wrapper('c n class classdata'),
  stdbuf: wrapper('i o e'),
  'timeout gtimeout': wrapper('s k signal kill-after', 1),
  'taskset chrt': wrapper('', 1),
  'strace ltrace': wrapper('e p s u E P', 0, 'o output'),
  'xvfb-run': wrapper('s n f e server-args'),
  'sudo doas': wrapper('u g h p C r t T U user group chdir'),
  flock: withCommandOption('w E timeout', 1),
  'script su runuser': withCommandOption('s shell u', 1),
  watch: (call) => call.evaluate(spaced(new Options(call.args, 'n interval', true).operands)).out,
  'hyperfine concurrently': (call) => {
    const options = new Options(call.args, 'w r m M p s c n warmup runs prepare setup cleanup names export-json');
    for (const code of [...options.operands, ...options.all('p prepare setup cleanup')])
      call.evaluate({ ...code, text: code.text.replace(/^(npm|pnpm|yarn|bun):/, '$1 run ') });
    return undefined;
  },
  'parallel at batch crontab screen chroot unshare nsenter systemd-run launchctl osascript expect pwsh powershell fish csh tcsh':
    (call) =>
      call.args.length === 1 && /^(-l|ls|--version|--help)$/.test(call.args[0]?.text ?? '')
        ? undefined
        : call.unclear(`${call.name} runs commands in a way that cannot be followed`),
};
