import { type Loader, literal, type Value } from './effects.js';
import type { Invocation } from './invocation.js';
import { isUnknown, UNKNOWN } from './pattern.js';
import { isSecretVariable } from './secret-files.js';
import type { State } from './state.js';
import { refuseSubscript, withHome } from './words.js';

const searchPaths: readonly (readonly [RegExp, Loader])[] = [
  [/^PYTHON(PATH|HOME|USERBASE)$/, 'python'],
  [/^(PATH|NODE_PATH|(DY)?LD_LIBRARY_PATH|PERL5?LIB|RUBYLIB|CLASSPATH|GIT_EXEC_PATH)$/, 'search-path'],
  [/^(HOME|ZDOTDIR|XDG_CONFIG_HOME|GIT_DIR|CARGO_HOME|CURL_HOME)$/, 'other'],
];
const namesCode =
  /^(LD_PRELOAD|LD_AUDIT|DYLD_INSERT_LIBRARIES|BASH_ENV|ENV|PYTHONSTARTUP|NODE_OPTIONS|RUBYOPT|PERL5OPT|JAVA_TOOL_OPTIONS|MAKEFILES|GOFLAGS|GIT_CONFIG_GLOBAL|WGETRC|CC|CXX|RUSTC|RUSTC_WRAPPER|SHELL)$/;
const holdsCommand = /^(\w*(PAGER|EDITOR|ASKPASS)|VISUAL|BROWSER|PROMPT_COMMAND|GIT_(SSH|SSH_COMMAND|EXTERNAL_DIFF))$/;
const changesMeaning =
  /^(IFS|CDPATH|GLOBIGNORE|PS4|BASH_(CMDS|ALIASES)|TAR_OPTIONS|UNZIP(OPT)?|GIT_CONFIG_(COUNT|PARAMETERS))$/;

/** Sets a variable, and records the code that programs will pick up through it. */
export function assign(call: Invocation, state: State, name: string, value: Value): void {
  // What `source .env` sets must not be quoted in a reason, nor pass for text that the agent spelled out.
  const isKept = call.findings.scriptDepth > 0 && isSecretVariable(name);
  state.variables.set(name, isKept ? { ...value, text: UNKNOWN } : value);
  state.variables.delete(`${name}[]`);
  refuseSubscript(value.text, call);
  if (changesMeaning.test(name)) call.unclear(`${name} changes how later words are read`);
  if (holdsCommand.test(name)) call.evaluate(value);
  if (/^(https?|all)_proxy$/i.test(name) && value.text !== '') call.add({ kind: 'send', url: value.text });
  const loader = searchPaths.find(([names]) => names.test(name))?.[1];
  if (!loader && !namesCode.test(name)) return;
  if (value.from.length > 0) call.add({ kind: 'run', from: value.from });
  for (const entry of value.text.split(loader ? ':' : /[\s:]+/)) {
    // An unknown entry is most often the variable's own earlier value, as in PYTHONPATH=src:$PYTHONPATH.
    if (isUnknown(entry) && entry.length === 1 && value.text.length > 1) continue;
    if (loader) call.load(loader, literal(withHome(entry, state) || '.'));
    else call.use([literal(entry)], true);
  }
}

/** Applies leading `NAME=value` words, and returns the words after them. */
export function assignLeading(call: Invocation, state: State, words: readonly Value[]): readonly Value[] {
  const end = words.findIndex(({ text }) => !/^\w+=/.test(text));
  for (const word of end < 0 ? words : words.slice(0, end)) {
    const cut = word.text.indexOf('=');
    assign(call, state, word.text.slice(0, cut), { ...word, text: word.text.slice(cut + 1) });
  }
  return end < 0 ? [] : words.slice(end);
}
