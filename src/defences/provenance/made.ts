import { type Operation, textsIn } from '../../core/operation/index.js';
import { compileLookup, type ToolLabel } from '../../core/pure.js';
import type { TrustedValue } from './memory.js';

/** One plain name. With a slash, an `@` or a leading dot, it could lead out of the place that the label gives. */
const plainName = /^[\p{L}\p{N}_][\p{L}\p{N}_. -]{0,99}$/u;

/** What a call that succeeded has made, by its labels' word. */
export function madeBy(labels: readonly ToolLabel[], { args }: Operation): TrustedValue[] {
  return labels.flatMap(({ makes }) => {
    if (!makes) return [];
    let isPlain = true;
    const value = makes.name.replace(/\{([^{}]+)\}/g, (_, argument: string) => {
      const { values, blocked, lookalike } = compileLookup(argument)(args);
      const [text = '', ...others] = textsIn(values);
      isPlain &&= !blocked && lookalike === undefined && others.length === 0 && plainName.test(text);
      return text;
    });
    return isPlain ? [{ value, for: makes.for }] : [];
  });
}
