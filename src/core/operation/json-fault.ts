import type { printParseErrorCode } from 'jsonc-parser';

type Fault = ReturnType<typeof printParseErrorCode>;

const expected: Partial<Record<Fault, string>> = {
  InvalidCommentToken: 'JSON has no comments',
  PropertyNameExpected: 'a key in double quotes is expected',
  ValueExpected: 'a value is expected',
  ColonExpected: 'a colon is expected',
  CommaExpected: 'a comma is expected',
  EndOfFileExpected: 'more follows the end of the value',
  InvalidNumberFormat: 'a number is malformed',
  UnexpectedEndOfNumber: 'a number is malformed',
  UnexpectedEndOfString: 'a string is not closed on its line',
  InvalidCharacter: 'a string holds a control character, which must be escaped',
  InvalidEscapeCharacter: 'a backslash must be doubled',
};

function causeOf(fault: Fault, before: string, rest: string): string {
  if (rest === '') return before === '' ? 'it is empty' : 'it is cut short';
  if (rest.startsWith('```')) return 'a Markdown fence is around it';
  if (rest.startsWith('#')) return 'JSON has no comments';
  if (/^['‘’“”]/.test(rest)) return 'JSON takes straight double quotes only';
  if (/^-?(NaN|Infinity)/.test(rest)) return 'JSON has no NaN or Infinity';
  if (/^(True|False|None)\b/.test(rest)) return 'JSON spells them true, false and null';
  if (before.endsWith(',') && /^[\]}]/.test(rest)) return 'a comma comes before a closing bracket';
  return expected[fault] ?? 'something there is no JSON value; text needs double quotes';
}

/** Where text stops being JSON, and why. It quotes none of the text, which may hold a secret. */
export function describeFault(text: string, fault: Fault, offset: number, line: number, column: number): string {
  const place = line === 0 ? `character ${offset + 1}` : `line ${line + 1}, character ${column + 1}`;
  return `Not valid JSON at ${place}: ${causeOf(fault, text.slice(0, offset).trimEnd(), text.slice(offset, offset + 16))}.`;
}
