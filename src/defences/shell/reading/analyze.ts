import { limit } from '../../../core/operation/limits.js';
import { type Analysis, literal, type Surroundings } from './effects.js';
import { Findings, firstState, TooInvolved } from './state.js';
import { Walk } from './walk.js';

/** Works out all that a command line, or a list of words, may do. Nothing is run. */
export function analyze(command: string | readonly string[], surroundings: Surroundings): Analysis {
  const findings = new Findings(surroundings);
  const text = typeof command === 'string' ? command : command.join(' ');
  const walk = new Walk(findings);
  const state = firstState(surroundings);
  try {
    if (text.length > limit('command_bytes'))
      findings.giveUp(`it is longer than ${limit('command_bytes')} characters (command_bytes)`);
    else if (text.includes('\0') || /[\uE000-\uE003]/.test(text))
      findings.giveUp('it holds a character that is not text');
    else if (typeof command === 'string') walk.source(command, state, literal(''));
    else walk.invoke(command.map(literal), state, literal(''));
  } catch (error) {
    // A `RangeError` is a stack that nesting has used up.
    if (!(error instanceof TooInvolved || error instanceof RangeError)) throw error;
    findings.giveUp((error instanceof TooInvolved ? error : new TooInvolved('command_depth')).message);
  }
  return { effects: findings.effects, commands: findings.commands, parts: [...findings.parts] };
}
