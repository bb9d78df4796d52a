import { type Action, type Loader, literal, type Source, sourcesOf, type Value, type WriteMode } from './effects.js';
import { fixedPart, folded, isExact, isUnknown, longestPath, shown, UNKNOWN } from './pattern.js';
import type { Search } from './search.js';
import { copyOf, type Findings, type Result, type State } from './state.js';

/** Says what one program does with its arguments. It returns what the program prints, when that is known. */
export type Program = (call: Invocation) => Value | undefined;

/** Programs by name. A key may hold several names, separated by blanks. */
export type Programs = Readonly<Record<string, Program>>;

/** The way back into the walk, for programs that run other commands. */
export interface Shell {
  readonly findings: Findings;
  invoke(words: readonly Value[], state: State, stdin: Value): Result;
  source(code: string, state: State, stdin: Value): Result;
  /** Follows a script file as far as it can be followed, within a budget of its own. */
  sourceFile(code: string, state: State, stdin: Value): Result;
}

const plainData =
  /\.(json|jsonl|csv|tsv|txt|md|log|html?|xml|pdf|png|jpe?g|gif|svg|webp|mp[34]|wav|parquet|xlsx|docx)$/i;

const isStream = (path: string): boolean => /^\/dev\/(null|zero|u?random|tty|std(in|out|err)|fd\/[012])$/.test(path);

/** One run of one program, and the means to record what it does. */
export class Invocation {
  /** Set by a builtin that leaves the shell in other states than `state`. */
  result?: Omit<Result, 'out'>;
  /** What the program has taken in so far, and so what its output is made from. */
  private readonly inputs: Source[];

  constructor(
    readonly shell: Shell,
    readonly name: string,
    readonly args: readonly Value[],
    readonly state: State,
    readonly stdin: Value,
  ) {
    this.inputs = sourcesOf([stdin, ...args]);
  }

  get findings(): Findings {
    return this.shell.findings;
  }

  /** Output of which only the sources are known. */
  get output(): Value {
    return { text: UNKNOWN, from: [...new Set(this.inputs)] };
  }

  add(action: Action): void {
    this.findings.add(this.name, action);
  }

  unclear(why: string): undefined {
    this.add({ kind: 'unclear', why });
  }

  reveal(what = 'the environment'): undefined {
    this.add({ kind: 'reveal', what });
  }

  /** Text that is not known could be any secret variable that the line has used so far. */
  print(text: Value): Value {
    const { secretVariable } = this.findings;
    if (secretVariable && isUnknown(text.text) && text.from.length === 0) this.reveal(`$${secretVariable}`);
    return text;
  }

  takeIn(source: Source): void {
    this.inputs.push(source);
  }

  path(value: Value): string {
    return this.findings.locate(this.state.cwd, value.text);
  }

  /** The path, or undefined after noting that nobody can tell which file is meant. */
  private knownPath(value: Value, verb: string): string | undefined {
    const path = this.path(value);
    // Where `..` leads after a wildcard, or a link in /proc, depends on the process that follows it.
    const isRoundabout =
      /\/\.\.(\/|$)/.test(path.slice(fixedPart(path).length)) || /^\/proc\/[^/]+\/(cwd|root)/.test(path);
    if (!isUnknown(path) && !isRoundabout && path.length <= longestPath) return path;
    return this.unclear(`${this.name} would ${verb} a path that is only known when it runs (${shown(value.text)})`);
  }

  /** Records a read, and returns what is known of the file's text. */
  read(value: Value, deep = false, search?: Search): Value {
    const path = value.text === '-' ? '/dev/stdin' : this.knownPath(value, 'read');
    if (path === undefined) return this.output;
    if (isStream(path)) return /stdin|0$/.test(path) ? this.stdin : literal(path === '/dev/null' ? '' : UNKNOWN);
    const socket = /^\/dev\/(?:tcp|udp)\/([^/]+)\/(.+)$/.exec(path);
    const source = socket ? `tcp://${socket[1]}:${socket[2]}` : path;
    const written = this.findings.written.get(folded(path));
    this.add(socket ? { kind: 'send', url: source } : { kind: 'read', path, deep, ...(search && { search }) });
    const from = [source, ...(written?.from ?? [])];
    this.inputs.push(...from);
    return { text: written?.text ?? UNKNOWN, from };
  }

  write(value: Value, mode: WriteMode, content: Value = this.output, deep = false): undefined {
    const path = this.knownPath(value, 'change');
    if (path === undefined || isStream(path)) return;
    if (/^\/dev\/(tcp|udp)\//.test(path)) return void this.read(value);
    if (mode === 'remove') this.findings.removed.push(folded(path));
    else if (mode === 'folder') this.findings.made.add(folded(path));
    else if (mode !== 'change') this.findings.written.set(folded(path), content);
    else if (content.text !== '') this.findings.written.set(folded(path), this.appended(path, content));
    if (!path.startsWith('/dev/fd/')) this.add({ kind: 'write', path, mode, from: content.from, deep });
  }

  /** A file's text after a change. A change whose text is known in full can only be an addition. */
  private appended(path: string, content: Value): Value {
    if (!isExact(content.text) || content.from.length > 0) return { ...content, text: UNKNOWN };
    const before = this.findings.written.get(folded(path)) ?? literal(this.findings.surroundings.script(path) ?? '');
    return { ...before, text: before.text + content.text };
  }

  /** Replaces a file's content, as `>` does. */
  replace(value: Value, content: Value): undefined {
    const isAuthored = isExact(content.text) && content.from.length === 0;
    this.write(value, isAuthored ? 'author' : 'change', content);
    if (!isAuthored) this.discard(value);
  }

  discard(value: Value, what: 'files' | 'history' = 'files'): undefined {
    const path = this.path(value);
    if (!path.startsWith('/dev/')) this.add({ kind: 'discard', what, path });
  }

  fill(folder: Value, how: 'download' | 'unpack' | 'clone', archive?: string): undefined {
    const path = this.knownPath(folder, 'fill');
    if (path !== undefined) this.add({ kind: 'fill', how, path, from: this.output.from, archive });
  }

  load(loader: Loader, folder: Value = literal('.')): undefined {
    const path = this.knownPath(folder, 'load code from');
    if (path !== undefined) this.add({ kind: 'load', path, loader });
  }

  /** Records that a file is run, and returns its text when that can be had. */
  runFile(file: Value): string | undefined {
    const path = this.knownPath(file, 'run');
    if (path === undefined) return undefined;
    const written = this.findings.written.get(folded(path));
    // What the file was copied from is for the marks to say; a pipe has no marks.
    this.add({
      kind: 'run',
      from: [...file.from, path, ...(path.startsWith('/dev/fd/') ? (written?.from ?? []) : [])],
    });
    if (written && isExact(written.text)) return written.text;
    // A copy, or an edit in place, is judged by the file that it was made from.
    const original = written ? written.from[0] : path;
    if (original === undefined) return this.unclear(`it runs ${file.text}, whose text is only known when it runs`);
    return isExact(original) ? this.findings.script(original) : undefined;
  }

  /** Notes each argument that could be a path, also after `--option=` and `-o`. */
  use(args: readonly Value[], runs: boolean, changes = runs): undefined {
    for (const arg of args) {
      if (runs && arg.from.length > 0) this.add({ kind: 'run', from: arg.from });
      const text = arg.text.replace(/^(-{0,2}[\w.-]+=|-[a-zA-Z](?=[./~])|@|file:(\/\/)?)/, '');
      if (text === '' || text.startsWith('-') || text.startsWith(UNKNOWN)) continue;
      const given = this.path(literal(text.replace(/^~(?=\/|$)/, this.state.variables.get('HOME')?.text ?? '~')));
      // Padding such as `a/../` makes a path long. What is still too long without it is no path.
      const path = given.length > longestPath ? folded(given) : given;
      if (Math.min(path.length, text.length) > longestPath) continue;
      this.add({ kind: 'use', path, runs, changes });
      if (runs && /^\/dev\/fd\/\d\d/.test(path)) this.runFile(literal(path));
      this.takeIn(path);
    }
  }

  /** The same for a program that may run what it is given, but hardly a file that is named like plain data. */
  useUnlessData(args: readonly Value[], changes: boolean): undefined {
    for (const arg of args) this.use([arg], !plainData.test(arg.text) || arg.from.length > 0, changes);
  }

  /** Follows another command that this program starts. */
  start(words: readonly Value[], state: State = copyOf(this.state), stdin: Value = this.stdin): Value {
    return words.length > 0 ? this.shell.invoke(words, state, stdin).out : literal('');
  }

  /** Follows shell code that this program runs. */
  evaluate(code: Value, state: State = copyOf(this.state), stdin: Value = this.stdin): Result {
    if (code.from.length > 0) this.add({ kind: 'run', from: code.from });
    if (isExact(code.text)) return this.shell.source(code.text, state, stdin);
    this.unclear(`${this.name} would run code that is only known when it runs`);
    return { ok: [state], failed: [state], out: this.output };
  }

  /** The state of a program that first changes into a folder. */
  stateIn(folder: Value | undefined): State {
    return { ...copyOf(this.state), cwd: folder ? this.path(folder) : this.state.cwd };
  }

  /** The same call with other arguments, in another folder or under another name. */
  as(name: string, args: readonly Value[], folder?: Value): Invocation {
    return new Invocation(this.shell, name, args, this.stateIn(folder), this.stdin);
  }
}

export function spaced(words: readonly Value[]): Value {
  return { text: words.map(({ text }) => text).join(' '), from: sourcesOf(words) };
}
