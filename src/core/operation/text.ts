/** Control, format (bidirectional, zero-width), unassigned and other characters that draw nothing. */
const unseen = /[\p{C}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}\u2800]|(?! )\p{Zs}/gu;

/** Outside text, safe for one line of a terminal: whatever would not be seen is written as `\u{…}`. */
export function visible(text: string): string {
  return text.replace(unseen, (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`);
}

/** An outside value, quoted and shortened for a message. Never use it where a person approves the value. */
export function quoted(text: string, most = 120): string {
  return visible(JSON.stringify(text.length > most ? `${text.slice(0, most)}…` : text));
}

/** Text without its letter case. Going through upper case also folds `ſ` and `K`, as Go's JSON decoder does. */
export function folded(text: string): string {
  return text.toUpperCase().toLowerCase();
}
