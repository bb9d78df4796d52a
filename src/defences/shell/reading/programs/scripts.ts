import { limit } from '../../../../core/operation/index.js';
import type { Value } from '../effects.js';
import type { Invocation } from '../invocation.js';
import { copyOf, type Result, type State } from '../state.js';

/** Follows the text of a script file. What is found there is marked as `scripted`. */
export function inScript(call: Invocation, follow: () => void): undefined {
  if (call.findings.scriptDepth >= limit('script_depth'))
    return call.findings.giveUp('its scripts start each other too deeply (script_depth)');
  call.findings.scriptDepth++;
  try {
    follow();
  } finally {
    call.findings.scriptDepth--;
  }
}

/** A script that starts itself again, as many do, holds nothing new the second time. */
export function followScript(call: Invocation, code: string, state: State): Result | undefined {
  const { following } = call.findings;
  const key = JSON.stringify([state.cwd, state.parameters]) + code;
  if (following.has(key)) return undefined;
  let result: Result | undefined;
  following.add(key);
  inScript(call, () => (result = call.shell.sourceFile(code, state, call.stdin)));
  following.delete(key);
  return result;
}

export function shellScript(call: Invocation, code: string | undefined, words: readonly Value[]): undefined {
  const state: State = { ...copyOf(call.state), parameters: words };
  if (code !== undefined) followScript(call, code, state);
}
