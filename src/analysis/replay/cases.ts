// An episode whose steps say what the guard should decide.

import { codes, InputError, type Json, type JsonObject, type Verdict } from '../../core/operation/index.js';
import { type Episode, episodeFrom } from './episode.js';

export interface Case extends Episode {
  /** A decision or a code, for each step. */
  readonly expected: readonly string[];
}

const expectations: readonly string[] = ['allow', 'ask', 'deny', ...codes];

export function caseFrom(value: Json, line: number): Case {
  const episode = episodeFrom(value, line);
  if (episode.steps.length === 0) throw new InputError('A case needs a step.');
  const expected = ((value as JsonObject).steps as JsonObject[]).map(({ expect }, at) => {
    const word = typeof expect === 'string' ? expect.trim().toLowerCase() : '';
    if (expectations.includes(word)) return word;
    throw new InputError(`Step ${at + 1} needs "expect": allow, ask, deny, or a code such as over_cap.`);
  });
  return { ...episode, expected, isHypothetical: true };
}

/** The steps that were decided otherwise, counted from 1. */
export const differences = ({ expected, steps }: Case, verdicts: readonly Verdict[]) =>
  verdicts.flatMap(({ decision, code, reason }, at) =>
    expected[at] === decision || expected[at] === code
      ? []
      : // The request that a replay files is in a home that is about to be deleted.
        [
          {
            step: at + 1,
            tool: steps[at]?.tool ?? '',
            expected: expected[at],
            decision,
            code,
            reason: reason.split(' It has not run.')[0],
          },
        ],
  );
