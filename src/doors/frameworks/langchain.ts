import { AsyncLocalStorage } from 'node:async_hooks';
import type { CallbackManagerForToolRun } from '@langchain/core/callbacks/manager';
import { ToolMessage } from '@langchain/core/messages';
import type { StructuredToolInterface, ToolRunnableConfig } from '@langchain/core/tools';
import { toJsonSchema } from '@langchain/core/utils/json_schema';
import { isInteropZodSchema } from '@langchain/core/utils/types';
import { GraphInterrupt, isGraphBubbleUp, isParentCommand } from '@langchain/langgraph';
import { InputError, Refusal, type Verdict } from '../../core/operation/index.js';
import { type Session, sha256Hex } from '../../core/pure.js';
import { putTogether, type Shell, takeApart } from './langchain-output.js';
import type { ToolResult } from './result.js';
import {
  type GuardToolsOptions,
  guardedTool,
  isAsyncIterable,
  isPending,
  refusalText,
  type ToolEntry,
} from './tool.js';

export type { GuardToolsOptions, ToolCall, ToolContext } from './tool.js';

/** The value of the interrupt by which a guarded tool pauses its graph. */
export interface ApprovalInterrupt {
  readonly type: 'proof-of-mandate/approval';
  readonly tool: string;
  readonly verdict: Verdict;
}

/** `_call` is where every LangChain tool receives its parsed input. */
type Call = (input: unknown, run?: CallbackManagerForToolRun, config?: ToolRunnableConfig) => Promise<unknown>;

/** LangGraph's notes on one run of one node. */
interface Scratchpad {
  consumeNullResume?(): unknown;
}

/** The guarded calls of each run of a node. */
const callsOf = new WeakMap<Scratchpad, Promise<unknown>[]>();

/** The node of the guarded tool that is running. */
const enclosing = new AsyncLocalStorage<Scratchpad>();

const unparsed = Symbol('the input as the model wrote it');

/** Not made by `interrupt`, which hands out answers by their order, and would shift those of the node's other tools. */
function interruptFor(tool: string, call: string | undefined, verdict: Verdict): GraphInterrupt {
  const value: ApprovalInterrupt = { type: 'proof-of-mandate/approval', tool, verdict };
  return new GraphInterrupt([{ id: sha256Hex(`${verdict.approval} ${call}`).slice(0, 32), value }]);
}

/** What LangGraph throws through a tool in order to enter it again later. */
const isPause = (thrown: unknown): boolean =>
  thrown instanceof Error &&
  (isGraphBubbleUp(thrown) ? !isParentCommand(thrown) : Symbol.for('langgraph.invalid_resume') in thrown);

/** A generator does its work as it is read, so it is read to its end before the call is settled. */
async function finished(output: unknown, run?: CallbackManagerForToolRun): Promise<unknown> {
  if (!isAsyncIterable(output)) return output;
  const steps = output[Symbol.asyncIterator]();
  for (;;) {
    const step = await steps.next();
    if (step.done) return step.value;
    await run?.handleToolEvent(step.value);
  }
}

function guardTool<Tool extends StructuredToolInterface>(
  session: Session,
  tool: Tool,
  options: GuardToolsOptions,
): Tool {
  const { name, description } = tool;
  const execute = Reflect.get(tool, '_call') as Call;
  if (typeof execute !== 'function') {
    throw new InputError(`The tool ${name} was not made by tool() or from StructuredTool, so it cannot be guarded.`);
  }
  if (Object(tool).metadata?.headlessTool) {
    throw new InputError(
      `The tool ${name} runs in the client, so it cannot be guarded here. Keep it out of guardTools.`,
    );
  }
  const schema = (): unknown => toJsonSchema(tool.schema);
  const guarded = guardedTool(
    session,
    { name, description, schema, fillsDefaults: isInteropZodSchema(tool.schema) },
    options,
  );
  const paired = Reflect.get(tool, 'responseFormat') === 'content_and_artifact';

  const outputOf = async (...[checked, run, config]: Parameters<Call>): Promise<ToolResult<Shell>> => {
    const id = config?.toolCall?.id;
    try {
      return takeApart(await finished(await execute.call(tool, checked, run, config), run), id, paired);
    } catch (error) {
      if (!isParentCommand(error)) throw error;
      const { content, shell } = takeApart(error.command, id, false);
      return { content, shell: { ...shell, thrown: true } };
    }
  };

  async function _call(this: { [unparsed]?: unknown }, ...[input, run, config]: Parameters<Call>): Promise<unknown> {
    const id = config?.toolCall?.id;
    const { __pregel_checkpointer: checkpointer, __pregel_scratchpad: scratchpad = {} } = config?.configurable ?? {};
    const node: Scratchpad = scratchpad;
    const pauses = options.pause !== false && Boolean(checkpointer);
    const waits = (thrown: unknown): thrown is Refusal => pauses && isPending(thrown);
    const entry: ToolEntry = {
      ...{ input, written: this[unparsed] ?? input, id, signal: config?.signal, pauses },
      isPause: (thrown) => isPause(thrown) || waits(thrown),
      // The value that resumes our pause answers nothing, and must not pass for the answer to another question.
      onRelease: ({ approval }) => pauses && approval && node.consumeNullResume?.(),
    };
    const result = guarded.run(entry, (checked) => enclosing.run(node, outputOf, checked, run, config));
    callsOf.set(node, [...(callsOf.get(node) ?? []), result]);
    try {
      return putTogether(await result, paired);
    } catch (error) {
      if (waits(error)) node.consumeNullResume?.();
      // The process may end at the pause, so the calls beside this one finish first. One inside another cannot wait.
      if (entry.isPause?.(error) && enclosing.getStore() !== node) await Promise.allSettled(callsOf.get(node) ?? []);
      if (waits(error)) throw interruptFor(name, id, error.verdict);
      if (!(error instanceof Refusal) || id === undefined) throw error;
      // Thrown, a refusal would end the whole run of an agent that has middleware.
      const artifact = { verdict: error.verdict };
      const message = new ToolMessage({
        status: 'error',
        name,
        tool_call_id: id,
        content: refusalText(error),
        artifact,
      });
      return paired ? [message, artifact] : message;
    }
  }

  // `call` is the last place that has the input before the schema does.
  function call(this: Tool, ...given: Parameters<Tool['call']>): unknown {
    return Reflect.apply(tool.call, Object.create(this, { [unparsed]: { value: given[0] } }), given);
  }
  return Object.create(tool, { _call: { value: _call }, call: { value: call } });
}

/** Guards LangChain tools, for `createAgent` or a LangGraph `ToolNode`: `tools: guardTools(session, tools)`. */
export function guardTools<const Tools extends readonly StructuredToolInterface[]>(
  session: Session,
  tools: Tools,
  options: GuardToolsOptions = {},
): Tools[number][] {
  return tools.map((tool) => guardTool(session, tool, options));
}
