import type { Assignment, Command, Redirection } from 'unbash';
import { literal, type Value } from './effects.js';
import type { Invocation } from './invocation.js';
import { UNKNOWN } from './pattern.js';
import type { State } from './state.js';
import { assign } from './variables.js';
import { arrayOf, type Expander, expandText, expandWord, joined, scan, variable } from './words.js';

function assignedValue({ name, value, append, index }: Assignment, expander: Expander): Value {
  if (index) scan(index, expander);
  if (value.type === 'ArrayValue') {
    return { ...arrayOf(value.elements.flatMap((element) => expandWord(element, expander))), text: UNKNOWN };
  }
  const text = expandText(value, expander);
  if (index) return { ...text, text: UNKNOWN };
  return append ? joined([variable(expander.state, name), text]) : text;
}

export function applyAssignment(node: Assignment, call: Invocation, state: State, expander: Expander): void {
  assign(call, state, node.name, assignedValue(node, expander));
  if (node.value.type !== 'ArrayValue' || node.append) return;
  state.variables.set(`${node.name}[]`, arrayOf(node.value.elements.flatMap((word) => expandWord(word, expander))));
}

/** The program's name and arguments, after expansion. */
export function wordsOf(command: Command, expander: Expander): Value[] {
  return [...(command.name ? [command.name] : []), ...command.args].flatMap((arg) =>
    arg.type === 'Word' ? expandWord(arg, expander) : [joined([literal(`${arg.name}=`), assignedValue(arg, expander)])],
  );
}

export interface Plumbing {
  readonly stdin: Value;
  /** Records where the output goes, and returns what is left for the next command of a pipeline. */
  deliver(out: Value): Value;
}

/** Follows a command's redirections. */
export function redirect(nodes: readonly Redirection[], call: Invocation, expander: Expander): Plumbing {
  let { stdin } = call;
  const files: { target: Value; whole: boolean }[] = [];
  let isDiverted = false;
  for (const node of nodes) {
    const descriptor = node.descriptor && (node.descriptor.type === 'FileDescriptor' ? node.descriptor.value : 3);
    const feed = (input: Value): void => {
      stdin = descriptor ? { text: UNKNOWN, from: [...stdin.from, ...input.from] } : input;
      if (descriptor) call.findings.written.set(`/dev/fd/${descriptor}`, input);
    };
    if (node.type === 'HereDoc') {
      const { text, parts } = node.body;
      const plain = node.delimiter?.quoted ? text : text.replace(/\\([$`\\])|\\\n/g, '$1');
      feed(expandText({ text: '', value: plain, parts }, expander));
    } else if (!node.target) {
      call.unclear('a redirection has no target');
    } else if (node.type === 'HereString') {
      feed(expandText(node.target, expander));
    } else {
      for (const target of expandWord(node.target, expander)) {
        if (node.operator.endsWith('&') && /^(\d+-?|-)$/.test(target.text)) continue;
        if (node.operator.startsWith('<')) feed(call.read(target));
        if (!node.operator.includes('>')) continue;
        const isOutput = (descriptor ?? 1) === 1;
        files.push({ target, whole: isOutput && node.operator !== '<>' && !node.operator.endsWith('>>') });
        isDiverted ||= isOutput && !target.text.startsWith('/dev/std');
      }
    }
  }
  return {
    stdin,
    deliver(out: Value): Value {
      for (const { target, whole } of files) {
        if (whole) call.replace(target, out);
        else call.write(target, 'change', out);
      }
      // With `2>&1 >file` or a third descriptor, some of it may still reach the pipe.
      return isDiverted ? { text: nodes.length > 1 ? UNKNOWN : '', from: nodes.length > 1 ? out.from : [] } : out;
    },
  };
}
