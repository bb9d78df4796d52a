import { forEachChild, type ParameterExpansionPart, type ParsedScript, type SyntaxNode, type WordPart } from 'unbash';
import { limit } from '../../../core/operation/index.js';
import { literal, type Source, sourcesOf, type Value } from './effects.js';
import { FOLDERS, fromGlob, NAME, UNKNOWN } from './pattern.js';
import { isSecretVariable } from './secret-files.js';
import { type Findings, type State, TooInvolved } from './state.js';

export interface Expander {
  readonly state: State;
  readonly findings: Findings;
  /** Follows a substitution and returns what it prints. */
  substitute(script: ParsedScript): Value;
  /** The path that stands for `<(…)` or `>(…)`. */
  pipe(script: ParsedScript, operator: '<' | '>'): Value;
  unclear(why: string): void;
}

interface Expandable {
  readonly text: string;
  readonly value: string;
  readonly parts?: readonly WordPart[] | undefined;
}

/** Parts one word from the next until the very end, so that quoted blanks survive. */
const BREAK = '\uE003';
const longestWord = (): number => 4 * limit('command_bytes');

export function variable(state: State, name: string): Value {
  if (name === 'PWD' && !state.variables.has(name)) return literal(state.cwd);
  if (name === '@' || name === '*') {
    const rest = state.parameters.slice(1);
    return { text: rest.map(({ text }) => text).join(BREAK), from: sourcesOf(rest) };
  }
  if (/^\d+$/.test(name)) return state.parameters[Number(name)] ?? literal('');
  return state.variables.get(name) ?? literal(/^([$?!#]|RANDOM|SECONDS|PPID|UID)$/.test(name) ? NAME : UNKNOWN);
}

/** Follows every substitution below a node whose own value does not matter. */
export function scan(node: SyntaxNode, expander: Expander): Source[] {
  if (node.type === 'Script') return [...expander.substitute(node).from];
  if (node.type === 'SimpleExpansion') return [...variable(expander.state, node.text.slice(1)).from];
  if (node.type === 'ParameterExpansion') return [...parameter(node, expander).from];
  if ('value' in node && typeof node.value === 'string') refuseSubscript(node.value, expander);
  const from: Source[] = [];
  forEachChild(node, (child) => void from.push(...scan(child, expander)));
  return from;
}

/** Bash evaluates `a[$(…)]` wherever it expects a number or a variable's name, even when it was quoted. */
export function refuseSubscript(text: string, expander: Pick<Expander, 'unclear'>): void {
  if (/\w\[[^\]\n]*(\$\(|`)/.test(text)) expander.unclear('an array subscript hides a command');
}

function parameter(part: ParameterExpansionPart, expander: Expander): Value {
  const value = variable(expander.state, part.index ? `${part.parameter}[]` : part.parameter);
  const { operation } = part;
  if (part.index) scan(part.index, expander);
  if (operation?.type === 'Default') {
    const other = expandText(operation.operand, expander);
    const from = sourcesOf([value, other]);
    if (operation.operator.endsWith('?')) return value;
    if (operation.operator.endsWith('+') || part.prefix) return { text: UNKNOWN, from };
    // A variable that this command line never set is taken to be unset.
    const isSet = expander.state.variables.has(part.parameter) || value.text !== UNKNOWN;
    if (!isSet && isSecretVariable(part.parameter)) return value;
    const chosen = isSet && value.text !== '' ? value : other;
    if (operation.operator.endsWith('=')) expander.state.variables.set(part.parameter, chosen);
    return chosen;
  }
  if (operation) scan(operation, expander);
  if (operation?.type === 'Transform' || operation?.type === 'Unknown') expander.unclear(`it expands ${part.text}`);
  if (part.prefix === '#') return literal(NAME);
  if (part.prefix || (part.index && !/^[@*]$/.test(part.index.text))) return { ...value, text: UNKNOWN };
  if (operation?.type === 'Remove' && operation.operator.startsWith('%')) {
    const suffix = operation.operand.text;
    if (/^[\w.-]+$/.test(suffix) && value.text.endsWith(suffix)) {
      return { ...value, text: value.text.slice(0, -suffix.length) };
    }
    if (suffix === '.*' && operation.operator === '%') return { ...value, text: value.text.replace(/\.\w*$/, '') };
  }
  return operation ? { ...value, text: UNKNOWN } : value;
}

function braces(text: string): string[] {
  if (/^\{-?\d+\.\.-?\d+(\.\.\d+)?\}$/.test(text)) return [NAME];
  const inner = text.slice(1, -1);
  return /[{}$`'"\\~]|\.\.[^/]/.test(inner) ? [UNKNOWN] : inner.split(',').map(fromGlob);
}

function noteSecret(name: string, { state, findings }: Expander): void {
  const { text, from } = variable(state, name);
  // A name in small letters, such as `key`, is the line's own.
  if (text === UNKNOWN && from.length === 0 && name === name.toUpperCase() && isSecretVariable(name))
    findings.secretVariable = name;
}

/** The alternatives that one part yields. `splits` is false inside quotes and assignments. */
function expandPart(part: WordPart, expander: Expander, splits: boolean, from: Source[]): string[] {
  const use = (value: Value): string[] => {
    expander.findings.spend(0, value.text.length);
    from.push(...value.from);
    return [splits ? fromGlob(value.text).replace(/\s+/g, BREAK) : value.text];
  };
  switch (part.type) {
    case 'Literal':
    case 'SingleQuoted':
    case 'AnsiCQuoted':
      // The shell drops whatever follows a NUL, and `$'\uE000'` would forge a wildcard.
      return [part.value.includes('\0') || /[\uE000-\uE003]/.test(part.value) ? UNKNOWN : part.value];
    case 'Glob':
      return [NAME];
    case 'DoubleQuoted':
    case 'LocaleString':
      return [part.parts.map((child) => expandPart(child, expander, false, from)).join('')];
    case 'SimpleExpansion':
      noteSecret(part.text.slice(1), expander);
      return use(variable(expander.state, part.text.slice(1)));
    case 'ParameterExpansion':
      // `${#KEY}` and `${KEY:+set}` tell only that there is one.
      if (!/^\$\{(#|\w+:?\+)/.test(part.text)) noteSecret(part.parameter, expander);
      return use(parameter(part, expander));
    case 'CommandExpansion': {
      const printed = part.script ? expander.substitute(part.script) : literal(UNKNOWN);
      return use({ ...printed, text: printed.text.trimEnd() });
    }
    case 'ProcessSubstitution':
      return [part.script ? expander.pipe(part.script, part.operator).text : UNKNOWN];
    case 'ArithmeticExpansion':
      scan(part, expander);
      return [NAME];
    case 'BraceExpansion':
      from.push(...scan(part, expander));
      return splits ? braces(part.text) : [part.text];
    case 'ExtendedGlob':
      // In zsh the same spelling is a glob qualifier, which can run a command.
      expander.unclear(`it uses the pattern ${part.text}`);
      return [UNKNOWN];
  }
}

export function withHome(text: string, state: State): string {
  return text.replace(/^~([^/]*)/, (_, user: string) => {
    if (user === '+') return state.cwd;
    return user === '' || user === variable(state, 'USER').text ? variable(state, 'HOME').text : UNKNOWN;
  });
}

function expand(word: Expandable, expander: Expander, splits: boolean): Value[] {
  const from: Source[] = [];
  let texts = [word.parts ? '' : word.value];
  for (const part of word.parts ?? []) {
    const endings = expandPart(part, expander, splits, from);
    texts = texts.flatMap((text) => endings.map((ending) => text + ending));
    if (texts.length > 4 * limit('command_branches')) throw new TooInvolved('command_branches');
    if ((texts[0]?.length ?? 0) > longestWord()) throw new TooInvolved('command_bytes');
  }
  return texts.map((text) => {
    const deep = text.replace(/(?<=^|\/)\uE000\uE000(?=\/)/g, FOLDERS);
    return { text: word.text.startsWith('~') ? withHome(deep, expander.state) : deep, from };
  });
}

/** The arguments that a word becomes. */
export function expandWord(word: Expandable, expander: Expander): Value[] {
  const isQuoted = /["']/.test(word.text) && word.text !== '"$@"';
  return expand(word, expander, true).flatMap(({ text, from }) => {
    const pieces = text.split(BREAK).filter((piece) => piece !== '' || (isQuoted && text === ''));
    expander.findings.spend(pieces.length, text.length);
    return pieces.map((piece) => ({ text: piece, from }));
  });
}

/** The one text that a word becomes where it is not split: an assignment, a here-document, a redirection. */
export function expandText(word: Expandable, expander: Expander): Value {
  const [value = literal('')] = expand(word, expander, false);
  return { ...value, text: value.text.replaceAll(BREAK, ' ') };
}

/** An array, kept under `NAME[]` as one value that falls apart into its elements when it is expanded. */
export function arrayOf(elements: readonly Value[]): Value {
  return { text: elements.map(({ text }) => text).join(BREAK), from: sourcesOf(elements) };
}

/** What several commands print, one after the other. */
export function joined(values: readonly Value[]): Value {
  const text = values.map((value) => value.text).join('');
  return { text: text.length > longestWord() ? UNKNOWN : text, from: sourcesOf(values) };
}
