import type { Value } from '../effects.js';
import type { Invocation, Programs } from '../invocation.js';
import { isExact, shown } from '../pattern.js';

/** These change nothing and show no key or stored value. Every other command, also one added later, is for people. */
const harmless =
  /^(status|check|outside|template|verify|verify-mandate|replay|worst-case|help|--help|-h|--version|-V)$/;

/** Whether an agent may run `mandate` with this first argument. */
export const isHarmlessVerb = (verb: string): boolean => harmless.test(verb);

function mandate(call: Invocation): Value | undefined {
  const [verb, name, dashes, ...command] = call.args;
  // The sandbox only takes away. In any other spelling, nobody can tell where its command begins.
  const isSandbox = verb?.text === 'run' && name && isExact(name.text) && dashes?.text === '--';
  if (isSandbox) return call.start(command);
  if (verb && !isHarmlessVerb(verb.text)) call.add({ kind: 'control', command: `mandate ${shown(verb.text)}` });
  return call.use(call.args, false);
}

/** A second agent would start clean, from a prompt that the first one wrote, and perhaps without the hook. */
function agent(call: Invocation): undefined {
  const words = call.args.map(({ text }) => text).join(' ');
  // With these, an agent's own command changes the servers, plugins and settings that its hooks rest on.
  if (/^(mcp|plugins?|extensions?|hooks|config) (?!(list|get|validate|--help|-h)\b)/.test(words))
    call.add({ kind: 'control', command: `${call.name} ${shown(words.split(' ', 2).join(' '))}` });
  else if (!/^(--version|-[vV]|([a-z-]+ ){0,2}(--help|-h))$/.test(words)) call.add({ kind: 'agent' });
}

export const controlPrograms: Programs = {
  'mandate mandate.js proof-of-mandate hook.cjs hook.sh': mandate,
  'claude claude-code codex gemini gemini-cli cursor-agent': agent,
};
