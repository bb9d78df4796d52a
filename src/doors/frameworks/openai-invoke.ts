// A function tool of the OpenAI Agents SDK parses, runs and swallows errors inside one closure. This opens it up.
import {
  type FunctionTool,
  tool as functionTool,
  getCurrentSpan,
  getCurrentTrace,
  getGlobalTraceProvider,
  NoopTrace,
  type RunContext,
  type Span,
  type SpanData,
  type SpanError,
  withTraceContext,
} from '@openai/agents';
import {
  type FunctionToolPreparedInput,
  prepareFunctionToolInput,
  setFunctionToolPreparedInput,
} from '@openai/agents-core/utils/internal';
import { NotDispatched } from '../../core/operation/errors.js';
import { exactEncoding, frozenJson, stringifyJson } from '../../core/operation/json.js';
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

/** The SDK turns a tool's error into an answer, and tells only the current span that there was one. */
function tellingErrors<Result>(onError: (error: SpanError) => void, run: () => Promise<Result>): Promise<Result> {
  const trace = getCurrentTrace() ?? new NoopTrace();
  const current: Span<SpanData> =
    getCurrentSpan() ??
    getGlobalTraceProvider().createSpan({ data: { type: 'custom', name: 'guard', data: {} }, disabled: true }, trace);
  const span = new Proxy(current, {
    get(target, key) {
      const member = Reflect.get(target, key);
      if (typeof member !== 'function') return member;
      return (...args: [SpanError]) => {
        if (key === 'setError') onError(args[0]);
        return member.apply(target, args);
      };
    },
    set: (target, key, value) => Reflect.set(target, key, value),
  });
  return withTraceContext({ trace, span }, run);
}

/** Runs the tool on exactly this input, which is not parsed a second time. */
export async function invokeWith<Context>(
  tool: FunctionTool<Context>,
  context: RunContext<Context>,
  input: unknown,
  details: Details,
): Promise<ToolResult> {
  // The checked arguments are written out again. The model's text may read two ways.
  const json = frozenJson(input);
  const text = stringifyJson(json);
  const handed = copyOf(details);
  const prepared = prepareFunctionToolInput(tool, text);
  if (prepared) setFunctionToolPreparedInput(handed, { ...prepared, result: { success: true, value: input } });

  // A wrapped tool hides its parser, but reports what it parsed just before it runs.
  let changed: NotDispatched | undefined;
  const report = Object.getOwnPropertySymbols(handed).find((key) => key.description?.endsWith('ParsedInputCallback'));
  if (report && !prepared) {
    const told = Reflect.get(handed, report);
    Reflect.set(handed, report, (parsed: unknown) => {
      if (exactEncoding(frozenJson(parsed)) === exactEncoding(json)) return told(parsed);
      changed = new NotDispatched(
        `The tool ${tool.name} changes its arguments out of the guard's sight, so it did not run. Give guardTools what tool() returned, and wrap that.`,
      );
      throw changed;
    });
  }

  let failed = false;
  const onError = ({ data }: SpanError): void => {
    failed ||= data?.tool_name === tool.name;
  };
  const content = await tellingErrors(onError, () => tool.invoke(context, text, handed));
  if (changed) throw changed;
  return { content, failed };
}

/**
 * The runner pauses on malformed arguments, with nothing to approve, for any policy but one that `tool()` took for
 * `true` or `false`. It looks a third time to decide that. Should it stop doing so, only the needless pause returns.
 */
export function asFixedPolicy<Policy extends FunctionTool<never>['needsApproval']>(policy: Policy): Policy {
  let looks = 0;
  functionTool({
    name: 'policy',
    description: '',
    parameters: { type: 'object', properties: {}, required: [], additionalProperties: false },
    execute() {},
    get needsApproval() {
      looks += 1;
      return looks < 3 && (policy as never);
    },
  });
  return policy;
}
