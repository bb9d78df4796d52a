// Which files a search opens, and whether it would print any of one. Every doubt counts as a yes.
import { matchesPattern } from '../../../core/pure.js';
import { fromGlob, isExact, matchesName } from './pattern.js';

export interface Search {
  /** Regular expressions of any dialect. Empty when no line is printed, absent when any may be. */
  readonly patterns?: readonly string[];
  /** Globs of the only files that are opened. */
  readonly only?: readonly string[];
  /** Globs of the files and folders that are passed over. */
  readonly except?: readonly string[];
  readonly skipsHidden?: boolean;
  /** Whether it passes over what `.gitignore` lists. */
  readonly skipsIgnored?: boolean;
}

const mostAlternatives = 64;

/** The names that a glob such as `src/*.{ts,js}` can end in. */
export function namesOf(glob: string): string[] {
  const [, before, inner = '', after] = /^([^{]*)\{([^{}]*)\}(.*)$/s.exec(glob) ?? [];
  if (glob.split(',').length ** glob.split('{').length > mostAlternatives ** 2) return [fromGlob('*')];
  if (before !== undefined) return inner.split(',').flatMap((one) => namesOf(before + one + after));
  return [fromGlob(/[{\\]/.test(glob) ? '*' : (glob.split('/').at(-1) ?? '')).toLowerCase()];
}

/** Only a glob that is read exactly may rule a name out. */
export const excludes = (globs: readonly string[], name: string): boolean =>
  globs.some((glob) => {
    const bare = glob.replace(/^\*\*\//, '');
    return matchesPattern(bare, name) && !/[/?[{\\]/.test(bare);
  });

/** In a `.gitignore`, the last line that speaks of a name decides. */
export function isIgnored(lines: readonly string[], name: string): boolean {
  const last = lines.findLast((line) =>
    line.startsWith('!')
      ? namesOf(line.slice(1).replace(/\/$/, '')).some((one) => matchesName(one, name.toLowerCase()))
      : excludes([line], name),
  );
  return last !== undefined && !last.startsWith('!');
}

function mayMatch(pattern: string, text: string): boolean {
  // JavaScript would read these otherwise than grep or ripgrep do.
  if (
    !isExact(pattern) ||
    /\[[:=.]|\[\^?\]|\[[^\]]*(\\\]|\[|&&|~~)|\\[^\WbBdDsSwW]|\\[`']|\{,|\(\?[^:=!<]|\n/.test(pattern)
  )
    return true;
  const extended = pattern.replace(/\\[<>]/g, '\\b');
  const basic = extended.replace(/\\.|[|(){}+?]/g, (sign) =>
    sign.length === 1 ? `\\${sign}` : sign.replace(/\\([|(){}+?])/, '$1'),
  );
  const readings = [extended, basic].flatMap((source) => {
    try {
      return [new RegExp(source, 'im')];
    } catch {
      return [];
    }
  });
  const isLiteral = text.toLowerCase().includes(pattern.toLowerCase());
  return isLiteral || readings.length === 0 || readings.some((reading) => reading.test(text));
}

export const mayPrint = ({ patterns }: Search, text: string): boolean =>
  patterns?.some((pattern) => mayMatch(pattern, text)) ?? true;
