// A function tool of the OpenAI Agents SDK parses, runs and swallows errors inside one closure. This opens it up.
import { promiseHooks } from 'node:v8';
import { type FunctionTool, tool as functionTool, RunContext, type ToolInputParameters } from '@openai/agents';
import {
  type FunctionToolPreparedInput,
  prepareFunctionToolInput,
  setFunctionToolPreparedInput,
} from '@openai/agents-core/utils/internal';
import { exactEncoding, frozenJson, InputError, NotDispatched, stringifyJson } from '../../core/operation/index.js';
import type { ToolResult } from './result.js';

type Details = Parameters<FunctionTool['invoke']>[2];

/** What the tool's own parser makes of the text. A tool that `tool()` did not make has none, and gets the JSON. */
export function parse<Context>(tool: FunctionTool<Context>, text: string): FunctionToolPreparedInput['result'] {
  const prepared = prepareFunctionToolInput(tool, text);
  try {
    return prepared?.result ?? { success: true, value: JSON.parse(text) };
  } catch (error) {
    return { success: false, error };
  }
}

/** The runner hides things in the details, under symbols. */
const copyOf = (details: Details): object =>
  Object.create(Object.prototype, Object.getOwnPropertyDescriptors(details ?? {}));

/** The tool's own answer to input that it cannot parse. It is handed the failure, so it cannot run. */
export async function rejectInput<Context>(
  tool: FunctionTool<Context>,
  context: RunContext<Context>,
  text: string,
  details: Details,
): Promise<unknown> {
  const prepared = prepareFunctionToolInput(tool, text);
  if (!prepared || prepared.result.success) return 'The arguments are not valid, so the tool did not run.';
  const handed = copyOf(details);
  setFunctionToolPreparedInput(handed, prepared);
  return tool.invoke(context, text, handed);
}

const isReport = (key: PropertyKey): key is symbol =>
  typeof key === 'symbol' && key.description?.endsWith('ParsedInputCallback') === true;

/** Has a tool that gets these details take the input, and not parse the text. False if the tool cannot be told so. */
function handing<Context>(
  tool: FunctionTool<Context, ToolInputParameters>,
  text: string,
  input: unknown,
  details: object,
): boolean {
  const prepared = prepareFunctionToolInput(tool, text);
  if (prepared) setFunctionToolPreparedInput(details, { ...prepared, result: { success: true, value: input } });
  return prepared !== undefined;
}

const blank = {
  name: 'blank',
  description: '',
  parameters: { type: 'object' as const, properties: {}, required: [], additionalProperties: false as const },
};

/**
 * Tries what this file leans on with a tool of its own, and refuses an SDK that behaves otherwise. Gives the key under
 * which a tool looks, just before it runs, for a function to tell its input to.
 */
export function trySdk(): symbol {
  const input = {};
  const seen: unknown[] = [];
  const details = new Proxy({}, { get: (_, key) => void (isReport(key) && seen.push(key)) });
  const trial = functionTool({ ...blank, execute: (given) => seen.push(given) });
  if (handing(trial, '{}', input, details)) trial.invoke(new RunContext(), '{}', details).catch(() => {});
  const [report, got] = seen;
  if (typeof report === 'symbol' && got === input) return report;
  throw new InputError(
    'This @openai/agents does not hand a tool its arguments in the way that the guard relies on. Install version 0.20, with one copy of @openai/agents-core.',
  );
}

/** Runs the tool on exactly this input, which is not parsed a second time. `ownReport` is what `trySdk` gave. */
export async function invokeWith<Context>(
  tool: FunctionTool<Context>,
  context: RunContext<Context>,
  input: unknown,
  details: Details,
  ownReport: symbol,
): Promise<ToolResult> {
  // The checked arguments are written out again. The model's text may read two ways.
  const json = frozenJson(input);
  const text = stringifyJson(json);
  const handed = copyOf(details);
  const isWrapped = !handing(tool, text, input, handed);

  // The SDK turns the tool's error into an answer and shows it to nobody. But the function that reports the input goes
  // on to run the tool, and its promise is the last one that was made by then.
  let running: Promise<unknown> | undefined;
  const stopWatching = promiseHooks.onInit((promise) => {
    running = promise;
  });
  let failure: { cause: unknown } | undefined;
  let changed: Error | undefined;
  const report = Reflect.ownKeys(handed).find(isReport) ?? ownReport;
  const told = Reflect.get(handed, report);
  Reflect.set(handed, report, (parsed: unknown) => {
    stopWatching();
    running?.catch((cause) => {
      // A wrapper may have acted, or tried again, whatever the tool inside it proves.
      failure = { cause: isWrapped && cause instanceof NotDispatched ? undefined : cause };
    });
    // A wrapped tool hides its parser, so only here does it show what it made of the text.
    if (!isWrapped || exactEncoding(frozenJson(parsed)) === exactEncoding(json)) return told?.(parsed);
    changed = new Error(
      `The tool ${tool.name} changes its arguments out of the guard's sight, so it did not run. Give guardTools what tool() returned, and wrap that.`,
    );
    throw changed;
  });

  try {
    const content = await tool.invoke(context, text, handed);
    if (changed) throw changed;
    return { content, failed: failure !== undefined, ...failure };
  } finally {
    stopWatching();
  }
}

/**
 * The runner pauses on malformed arguments, with nothing to approve, for any policy but one that `tool()` took for
 * `true` or `false`. It looks a third time to decide that. Should it stop doing so, only the needless pause returns.
 */
export function asFixedPolicy<Policy extends FunctionTool<never>['needsApproval']>(policy: Policy): Policy {
  let looks = 0;
  functionTool({
    ...blank,
    execute() {},
    get needsApproval() {
      looks += 1;
      return looks < 3 && (policy as never);
    },
  });
  return policy;
}
