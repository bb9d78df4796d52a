import type { Value } from '../effects.js';
import { type Invocation, spaced } from '../invocation.js';
import { Options } from '../options.js';
import { isExact } from '../pattern.js';
import { noteBeyond } from './beyond.js';

/** These look, or arrange what is on the screen. Typing into a pane, like all the rest, can run anything. */
const harmless =
  /^(ls[cpwb]?|list-\w+|has(-session)?|capturep|capture-pane|display(-message)?|show(w|b|-options?|-window-options?|-buffer|-messages)?|info|wait(-for)?|(select|rename|resize|next|previous|last)-\w+)$/;

function subcommand(call: Invocation, [verb, ...args]: readonly Value[]): undefined {
  const name = verb?.text ?? 'new-session';
  // In a format, `#(…)` is a command.
  if (args.some(({ text }) => text.includes('#('))) return call.unclear('tmux is given a format that runs a command');
  if (harmless.test(name) && args.every(({ text }) => isExact(text.charAt(0)))) return;
  if (/^show(env|-environment)$/.test(name)) return call.reveal();
  if (/^kill(p|w|-\w+)$/.test(name)) return void noteBeyond(call, 'destroy');
  const options = new Options(args, 'c e F f l n p s t x y', true);
  if (
    !/^(new(w|-session|-window)?|splitw|split-window)$/.test(name) ||
    options.has('e') ||
    options.operands.length === 0
  )
    return call.unclear('tmux runs commands in a way that cannot be followed');
  const state = call.stateIn(options.last('c'));
  if (options.operands.length > 1) call.start(options.operands, state);
  else call.evaluate(spaced(options.operands), state);
}

export function tmux(call: Invocation): undefined {
  const options = new Options(call.args, 'c f L S T', true);
  if (options.has('V')) return;
  if (options.has('c f C')) return call.unclear('tmux runs commands in a way that cannot be followed');
  let words: Value[] = [];
  for (const word of options.operands) {
    const text = word.text.replace(/;$/, '');
    if (text !== '') words.push({ ...word, text });
    if (text === word.text) continue;
    subcommand(call, words);
    words = [];
  }
  if (words.length > 0 || options.operands.length === 0) subcommand(call, words);
}
