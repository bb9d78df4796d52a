import type { CallbackManagerForToolRun } from '@langchain/core/callbacks/manager';
import { ToolMessage } from '@langchain/core/messages';
import type { StructuredToolInterface, ToolRunnableConfig } from '@langchain/core/tools';
import { toJsonSchema } from '@langchain/core/utils/json_schema';
import { interrupt, isGraphInterrupt } from '@langchain/langgraph';
import type { Session } from '../../core/call/api.js';
import { InputError, Refusal } from '../../core/operation/errors.js';
import type { Verdict } from '../../core/operation/verdict.js';
import { type GuardToolsOptions, guardedTool, isAsyncIterable, isPending, refusalText } from './tool.js';

export type { GuardToolsOptions, ToolCall, ToolContext } from './tool.js';

/** The value of the interrupt by which a guarded tool pauses its graph. */
export interface ApprovalInterrupt {
  readonly type: 'proof-of-mandate/approval';
  readonly tool: string;
  readonly verdict: Verdict;
}

/** `_call` is where every LangChain tool receives its parsed input. */
type Call = (input: unknown, run?: CallbackManagerForToolRun, config?: ToolRunnableConfig) => Promise<unknown>;

/** Throws LangGraph's interrupt. Returns only where nothing can pause: outside a graph, or with no checkpointer. */
function pause(value: ApprovalInterrupt): void {
  try {
    // `interrupt` first hands back the answers of earlier resumes. None of them is an approval, so pause again.
    for (;;) interrupt(value);
  } catch (error) {
    if (isGraphInterrupt(error)) throw error;
  }
}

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
  const execute = Reflect.get(tool, '_call') as Call | undefined;
  if (!execute) {
    throw new InputError(`The tool ${name} was not made by tool() or from StructuredTool, so it cannot be guarded.`);
  }
  const guarded = guardedTool(session, { name, description, schema: () => toJsonSchema(tool.schema) }, options);
  const call: Call = async (input, run, config) => {
    const id = config?.toolCall?.id;
    try {
      return await guarded.run(input, { id, signal: config?.signal }, async (checked) =>
        finished(await execute.call(tool, checked, run, config), run),
      );
    } catch (error) {
      if (isPending(error) && options.pause !== false) {
        pause({ type: 'proof-of-mandate/approval', tool: name, verdict: error.verdict });
      }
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
      return Reflect.get(tool, 'responseFormat') === 'content_and_artifact' ? [message, artifact] : message;
    }
  };
  return Object.create(tool, { _call: { value: call } });
}

/** Guards LangChain tools, for `createAgent` or a LangGraph `ToolNode`: `tools: guardTools(session, tools)`. */
export function guardTools<const Tools extends readonly StructuredToolInterface[]>(
  session: Session,
  tools: Tools,
  options: GuardToolsOptions = {},
): Tools[number][] {
  return tools.map((tool) => guardTool(session, tool, options));
}
