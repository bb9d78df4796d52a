import { limit } from '../../../core/operation/index.js';
import { type Analysis, literal, type Surroundings } from './effects.js';
import { budgetOf, Findings, firstState, TooInvolved } from './state.js';
import { Walk } from './walk.js';

/** Works out all that a command line, or a list of words, may do. Nothing is run. */
export function analyze(command: string | readonly string[], surroundings: Surroundings): Analysis {
  const findings = new Findings(surroundings);
  const text = typeof command === 'string' ? command : command.join(' ');
  // A line with too many branches is read once more, so that its scripts are known when a person is asked.
  for (const isFlat of [false, true]) {
    const walk = new Walk(findings, budgetOf('command_steps'), isFlat);
    try {
      if (text.length > limit('command_bytes')) throw new TooInvolved('command_bytes');
      if (text.includes('\0') || /[\uE000-\uE003]/.test(text))
        findings.giveUp('it holds a character that is not text', true);
      else if (typeof command === 'string') walk.source(command, firstState(surroundings), literal(''));
      else walk.invoke(command.map(literal), firstState(surroundings), literal(''));
      break;
    } catch (error) {
      // A `RangeError` is a stack that nesting has used up.
      if (!(error instanceof TooInvolved || error instanceof RangeError)) throw error;
      const { bound, message } = error instanceof TooInvolved ? error : new TooInvolved('command_depth');
      const isFinal = isFlat || bound !== 'command_branches';
      findings.giveUp(message, isFinal);
      if (isFinal) break;
    }
  }
  const { effects, commands, launched, summaries, parts } = findings;
  return { effects, commands, launched: [...launched.values()], summaries: [...summaries.values()], parts: [...parts] };
}
