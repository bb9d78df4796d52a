// What copying from a page, a chat or a spreadsheet leaves in YAML. Much of it parses, and then means something else:
// a deny rule for “rm”, with its quotation marks, would deny nothing.
import { Scalar } from 'yaml';
import { visible } from '../../core/operation/index.js';

const oddSpace = /(?! )[\p{Zs}\u200b\u2060\ufeff]/u;
const oddSpaceCause = 'has a non-breaking or invisible space. Type an ordinary one, or put the value in quotes.';
const hashCause = 'has a # that starts a comment. Put the value in quotes, as in "#general".';

/** The likely cause of a syntax error on this line, where the parser's own words would mislead. */
export function pastedLine(line: string): string | undefined {
  if (line.trimStart().startsWith('```')) return 'is a Markdown fence. Remove it, and the one at the end.';
  if (line.trimStart().startsWith('//')) return 'starts with //. A comment starts with #.';
  if (/[[{,:] *#\w[^#]*[\]}]/.test(line)) return hashCause;
  return oddSpace.test(line) ? oddSpaceCause : undefined;
}

/** Why a value without quotes is not what it looks like. `before` is the text that leads up to it. */
export function pastedValue({ type, source = '' }: Scalar, before: string): string | undefined {
  if (type !== 'PLAIN') return undefined;
  if (oddSpace.test(source.charAt(0) + source.slice(-1))) return oddSpaceCause;
  if (/^[“„‘].*[”“’]$/s.test(source)) return 'has curly quotes, which would be part of the value. Type straight ones.';
  const isThousands = /^0\d\d(\.\d+)?$/.test(source) && /[[ ][1-9]\d{0,2},$/.test(before);
  return isThousands ? 'has a comma in a number, which makes two values of it. Write 1000.' : undefined;
}

/** Why YAML does not read the value under this key of the file's text as it was meant. */
export function misreadValue({ type, source = '', range }: Scalar, key: string, text: string): string | undefined {
  const [start = 0, end = 0] = range ?? [];
  const [after = ''] = text.slice(end, end + 200).split('\n', 1);
  const isBlock = type === Scalar.BLOCK_FOLDED || type === Scalar.BLOCK_LITERAL;
  if (key === 'matches' && isBlock && (source.includes('\n') || text.slice(start, end).trim().split('\n').length > 2))
    return `is a block, whose line breaks would be part of the expression. Write it on one line, in single quotes.`;
  if (type !== Scalar.PLAIN || !/^(equals|in|matches)$/.test(key)) return undefined;
  if (source === '') return after.includes('#') ? hashCause : 'has no value. Write one, or null.';
  if (/^(equals|matches)$/.test(key) && /^ +#\S/.test(after)) return hashCause;
  return key !== 'matches' && source.includes(', ')
    ? `is taken for one value. Write a list, as in [${visible(source)}], or put the value in quotes.`
    : undefined;
}
