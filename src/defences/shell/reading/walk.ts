import {
  type AndOr,
  type Command,
  type CompoundList,
  type ParsedScript,
  type Pipeline,
  parse,
  type Statement,
} from 'unbash';
import { limit } from '../../../core/operation/index.js';
import { applyAssignment, redirect, wordsOf } from './command.js';
import { literal, type Value } from './effects.js';
import { Invocation, type Shell } from './invocation.js';
import { isExact, NAME, UNKNOWN } from './pattern.js';
import { runProgram } from './programs/index.js';
import { budgetOf, copyOf, distinct, type Findings, merged, type Result, type State, TooInvolved } from './state.js';
import { assign } from './variables.js';
import { type Expander, expandText, expandWord, joined, scan } from './words.js';

type Node = Statement | Statement['command'] | CompoundList | ParsedScript;
type States = readonly State[];

/** A loop that still finds new ways to go after so many rounds has no end of them. */
const mostRounds = 8;
const nothing = literal('');

const either = (result: Omit<Result, 'out'>): States => distinct([...result.ok, ...result.failed]);
const unchanged = (states: States, out: Value = nothing): Result => ({ ok: states, failed: states, out });

/** Results of which only one happens. What they print is known only when they agree. */
function alternatives(results: readonly Result[]): Result {
  const texts = [...new Set(results.map(({ out }) => out.text))];
  return {
    ok: distinct(results.flatMap(({ ok }) => ok)),
    failed: distinct(results.flatMap(({ failed }) => failed)),
    out: { ...joined(results.map(({ out }) => out)), text: texts.length > 1 ? UNKNOWN : (texts[0] ?? '') },
  };
}

/** Follows a command line through every branch, without running anything. */
export class Walk implements Shell {
  private depth = 0;
  private code = '';
  private pipes = 10;
  /** States that left a loop or a function early. */
  private escaped: State[] = [];
  /** The `>(…)` of the current command, which read what it writes. */
  private readers: { path: string; script: ParsedScript }[] = [];

  /** @param isFlat whether each command is read once, in the first state that leads to it */
  constructor(
    readonly findings: Findings,
    private readonly budget = budgetOf('command_steps'),
    private readonly isFlat = false,
  ) {}

  source(code: string, state: State, stdin: Value): Result {
    const outer = this.code;
    this.code = code;
    const result = this.visit(parse(code), [state], stdin);
    this.code = outer;
    return result;
  }

  /**
   * Most long scripts can go more ways than can be followed. They are read once more, with each command in one,
   * and then count as running any outside material in their folder.
   */
  sourceFile(code: string, state: State, stdin: Value): Result {
    const { findings } = this;
    for (const walk of [new Walk(findings, findings.branchBudget), new Walk(findings, findings.scriptBudget, true)]) {
      try {
        if (walk.isFlat) new Invocation(walk, 'a script with many branches', [], state, stdin).load('any');
        const { ok } = walk.catching(() => walk.source(code, copyOf(state), stdin));
        return unchanged(distinct([state, ...(ok.length > 3 ? merged(ok) : ok)]));
      } catch (error) {
        if (!(error instanceof TooInvolved)) throw error;
        if (walk.isFlat) findings.giveUp(`a script that it starts is too long to follow (${error.bound})`);
      }
    }
    return unchanged([state]);
  }

  invoke(words: readonly Value[], state: State, stdin: Value): Result {
    this.findings.spend(
      words.length,
      words.reduce((sum, { text }) => sum + text.length, 0),
    );
    return this.step(() => runProgram(this, words, state, stdin));
  }

  private step(action: () => Result): Result {
    if (--this.budget.steps < 0) throw new TooInvolved(this.budget.name);
    if (++this.depth > limit('command_depth')) throw new TooInvolved('command_depth');
    const result = action();
    this.depth--;
    return result;
  }

  private visit(node: Node, states: States, stdin: Value): Result {
    const followed = this.isFlat ? this.firstOf(states) : states;
    return alternatives(followed.map((state) => this.step(() => this.visitOne(node, copyOf(state), stdin))));
  }

  /** What only the other states hold is not followed, so it counts as run. */
  private firstOf([first, ...others]: States): States {
    for (const state of others) {
      const call = new Invocation(this, 'a script with many branches', [], state, nothing);
      const values = [...state.variables].filter(([name, { text }]) => first?.variables.get(name)?.text !== text);
      call.use(
        values.map(([, value]) => value),
        true,
        false,
      );
      if (state.cwd !== first?.cwd) call.load('any');
    }
    return first ? [first] : [];
  }

  /** Code that seems out of reach is judged all the same, from the states in `otherwise`. */
  private branch(node: Node, states: States, otherwise: States, stdin: Value): Result {
    if (states.length > 0) return this.visit(node, states, stdin);
    return { ...this.visit(node, otherwise, stdin), ok: [], failed: [] };
  }

  private shellCall(state: State, stdin: Value): { call: Invocation; expander: Expander } {
    const call = new Invocation(this, 'the shell', [], state, stdin);
    const substitute = (script: ParsedScript): Value => this.visit(script, [state], stdin).out;
    const pipe = (script: ParsedScript, operator: '<' | '>'): Value => {
      const path = `/dev/fd/${this.pipes++}`;
      if (operator === '<') this.findings.written.set(path, substitute(script));
      else this.readers.push({ path, script });
      return literal(path);
    };
    const { findings } = this;
    return { call, expander: { state, findings, substitute, pipe, unclear: (why) => call.unclear(why) } };
  }

  private visitOne(node: Node, state: State, stdin: Value): Result {
    const { call, expander } = this.shellCall(state, stdin);
    switch (node.type) {
      case 'Script': {
        const [error] = node.errors ?? [];
        if (error) call.unclear(`it is not valid shell syntax (${error.message})`);
        const outer = this.code;
        this.code = node.source ?? outer;
        const result = this.sequence(node.commands, state, stdin);
        this.code = outer;
        return result;
      }
      case 'CompoundList':
        return this.sequence(node.commands, state, stdin);
      case 'Statement': {
        const result = this.visitOne(node.command, copyOf(state), stdin);
        return node.background ? unchanged([state], result.out) : result;
      }
      case 'AndOr':
        return this.andOr(node, state, stdin);
      case 'Pipeline':
        return this.pipeline(node, state, stdin);
      case 'Command':
        return this.withReaders(state, () => this.command(node, state, stdin));
      case 'Redirected':
        return this.withReaders(state, () => {
          const plumbing = redirect(node.redirects, call, expander);
          const result = this.visit(node.command, [state], plumbing.stdin);
          return { ...result, out: plumbing.deliver(result.out) };
        });
      case 'Subshell':
      case 'Coproc':
        return unchanged([state], this.visit(node.body, [state], stdin).out);
      case 'BraceGroup':
        return this.visit(node.body, [state], stdin);
      case 'If': {
        const results: Result[] = [];
        let left: States = [state];
        for (const { clause, then } of [node, ...node.elif]) {
          const test = this.branch(clause, left, [state], stdin);
          const body = this.branch(then, test.ok, [state], stdin);
          results.push({ ...body, out: joined([test.out, body.out]) });
          left = test.failed;
        }
        return alternatives([...results, node.else ? this.branch(node.else, left, [state], stdin) : unchanged(left)]);
      }
      case 'Case': {
        for (const word of [node.word, ...node.items.flatMap(({ pattern }) => pattern)]) scan(word, expander);
        const results = [unchanged([state])];
        let entering: States = [state];
        const subject = this.findings.scriptDepth > 0 ? expandText(node.word, expander).text : UNKNOWN;
        for (const { pattern, body, terminator } of node.items) {
          const isOther = ({ text }: { text: string }): boolean => /^[\w:-]+$/.test(text) && text !== subject;
          const isRuledOut =
            isExact(subject) && entering.length === 1 && entering[0] === state && pattern.every(isOther);
          const before = this.findings.ruledOut;
          if (isRuledOut) this.findings.ruledOut++;
          let result: Result;
          try {
            result = this.visit(body, entering, stdin);
          } finally {
            this.findings.ruledOut = before;
          }
          results.push(result);
          entering = terminator?.endsWith('&') ? distinct([...entering, ...either(result)]) : [state];
        }
        return alternatives(results);
      }
      case 'For':
      case 'Select': {
        const values = node.wordlist?.flatMap((word) => expandWord(word, expander)) ?? state.parameters.slice(1);
        return this.loop(state, values.length > 0 ? values : [literal(NAME)], (states, value) => {
          const entering = states.map(copyOf);
          for (const next of entering) assign(call, next, node.name.value, value);
          return this.visit(node.body, entering, stdin);
        });
      }
      case 'While':
        return this.loop(state, [nothing], (states) => {
          const test = this.visit(node.clause, states, stdin);
          const body = this.branch(node.body, either(test), states, stdin);
          return { ...body, out: joined([test.out, body.out]) };
        });
      case 'ArithmeticFor':
        for (const part of [node.initialize, node.test, node.update]) if (part) scan(part, expander);
        return this.loop(state, [nothing], (states) => this.visit(node.body, states, stdin));
      case 'Function':
        this.findings.functions.set(node.name.value, [...(this.findings.functions.get(node.name.value) ?? []), node]);
        // The shell calls some by itself, and a shell that stays open may call any of them later.
        this.visit(node.body, [{ ...state, parameters: [literal('sh'), literal(NAME)] }], stdin);
        return unchanged([state]);
      case 'TestCommand':
      case 'ArithmeticCommand':
        scan(node, expander);
        return unchanged([state]);
    }
  }

  private sequence(statements: readonly Statement[], state: State, stdin: Value): Result {
    let result = unchanged([state]);
    const printed: Value[] = [];
    for (const statement of statements) {
      result = this.branch(statement, either(result), [state], stdin);
      printed.push(result.out);
    }
    return { ...result, out: joined(printed) };
  }

  private andOr(node: AndOr, state: State, stdin: Value): Result {
    let result: Result = { ok: [state], failed: [], out: nothing };
    const printed: Value[] = [];
    for (const [index, command] of node.commands.entries()) {
      const isOr = node.operators[index - 1] === '||';
      const next = this.branch(command, isOr ? result.failed : result.ok, [result.ok[0] ?? state], stdin);
      printed.push(next.out);
      result = alternatives([next, { ok: isOr ? result.ok : [], failed: isOr ? [] : result.failed, out: nothing }]);
    }
    // When several of them can print, nobody knows which did.
    const out = joined(printed);
    return { ...result, out: printed.filter(({ text }) => text).length > 1 ? { ...out, text: UNKNOWN } : out };
  }

  private pipeline(node: Pipeline, state: State, stdin: Value): Result {
    let result = unchanged([state], stdin);
    for (const command of node.commands) result = this.visit(command, [state], result.out);
    // In zsh the last command of a pipeline runs in the shell itself; in bash it does not.
    return unchanged(distinct([state, ...either(result)]), result.out);
  }

  /** Goes round twice, and on until no new state turns up, since one round can change what the next one does. */
  private loop(state: State, values: readonly Value[], round: (states: States, value: Value) => Result): Result {
    const printed: Value[] = [];
    let states: States = [state];
    for (let known = 0, rounds = 0; this.isFlat ? rounds < 1 : rounds < 2 || states.length > known; rounds++) {
      if (rounds === mostRounds) throw new TooInvolved('command_branches');
      known = states.length;
      let current = states;
      for (const value of values) {
        const result = this.catching(() => round(current.length > 0 ? current : states, value));
        printed.push(result.out);
        current = either(result);
      }
      states = distinct([...states, ...current]);
    }
    const out = joined(printed);
    return unchanged(states, { ...out, text: out.text && UNKNOWN });
  }

  private catching(action: () => Result): Result {
    const before = this.escaped.length;
    const result = action();
    // They stay listed, because `break 2` and `return` leave more than one level.
    return unchanged(distinct([...either(result), ...this.escaped.slice(before)]), result.out);
  }

  private withReaders(state: State, action: () => Result): Result {
    const before = this.readers.length;
    const result = action();
    for (const { path, script } of this.readers.splice(before)) {
      this.visit(script, [state], this.findings.written.get(path) ?? { ...result.out, text: UNKNOWN });
    }
    return result;
  }

  private command(node: Command, state: State, stdin: Value): Result {
    if (this.findings.scriptDepth === 0) this.findings.parts.add(this.code.slice(node.pos, node.end));
    const { call, expander } = this.shellCall(state, stdin);
    const words = wordsOf(node, expander);
    const name = words[0]?.text;
    const plumbing = redirect(node.redirects, call, expander);
    const assignments = node.prefix.filter((item) => item.type === 'Assignment');
    const inner = copyOf(state);
    for (const assignment of assignments) {
      if (name === 'read' && assignment.name === 'IFS') scan(assignment, expander);
      else applyAssignment(assignment, call, inner, { ...expander, state: inner });
    }
    if (name === undefined)
      return unchanged([inner], plumbing.deliver(plumbing.stdin === stdin ? nothing : plumbing.stdin));
    if (name === 'exec' && words.length === 1 && node.redirects.some(({ operator }) => operator !== '>&')) {
      call.unclear('exec redirects every later command');
    }
    if (!this.isFlat && /^(break|continue|return)$/.test(name)) this.escaped.push(state);

    const bodies = ((!this.isFlat && this.findings.functions.get(name)) || []).map(({ body }) => {
      const entering = { ...inner, parameters: [literal('sh'), ...words.slice(1)] };
      const result = this.catching(() => this.visit(body, [entering], plumbing.stdin));
      const left = result.ok.map((after) => ({ ...after, parameters: state.parameters }));
      return unchanged(left, result.out);
    });
    // The function may have been defined in a branch that was not taken, so the program is judged as well.
    const result = alternatives([...bodies, this.invoke(words, inner, plumbing.stdin)]);
    const out = plumbing.deliver(result.out);
    const restored = (after: State): State => {
      const next = copyOf(after);
      for (const assignment of assignments) {
        next.variables.set(assignment.name, state.variables.get(assignment.name) ?? literal(UNKNOWN));
      }
      return next;
    };
    // A redirection that fails keeps even `cd` and `exit` from running.
    const unrun = node.redirects.some(
      (item) => item.type === 'Redirect' && !/^(\/dev\/null|[12])$/.test(item.target?.text ?? ''),
    );
    return { ok: result.ok.map(restored), failed: [...result.failed.map(restored), ...(unrun ? [state] : [])], out };
  }
}
