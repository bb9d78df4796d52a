import type { FunctionTool, Tool } from '@openai/agents';
import type { Session } from '../../core/call/api.js';
import { InputError, Refusal } from '../../core/operation/errors.js';
import { type GuardToolsOptions, guardedTool, refusalText } from './tool.js';

export type { GuardToolsOptions, ToolCall, ToolContext } from './tool.js';

function guardTool<Context>(session: Session, tool: Tool<Context>, options: GuardToolsOptions): FunctionTool<Context> {
  if (tool.type !== 'function') {
    throw new InputError(
      `The tool ${tool.name} is a ${tool.type} tool, and only function tools can be guarded here. Keep it out of guardTools.`,
    );
  }
  const { name, description, parameters } = tool;
  const guarded = guardedTool(session, { name, description, schema: () => parameters }, options);
  return {
    ...tool,
    async needsApproval(context, input, callId) {
      const own = await tool.needsApproval(context, input, callId);
      return (await guarded.shouldPause(input, callId)) || own;
    },
    async invoke(context, input, details) {
      try {
        // The tool gets the checked arguments written out again, never the model's text, which may read two ways.
        return await guarded.run(
          JSON.parse(input),
          { id: details?.toolCall?.callId, signal: details?.signal },
          (checked) => tool.invoke(context, JSON.stringify(checked), details),
        );
      } catch (error) {
        if (!(error instanceof Refusal)) throw error;
        if (!tool.outputSchema) return refusalText(error);
        // A sentence would break the output schema, so the tool's own error handling applies.
        if (tool.errorFunction) return tool.errorFunction(context, error, details);
        throw error;
      }
    },
  };
}

/** Guards function tools of the OpenAI Agents SDK: `new Agent({ name, tools: guardTools(session, tools) })`. */
export function guardTools<Context>(
  session: Session,
  tools: readonly Tool<Context>[],
  options: GuardToolsOptions = {},
): Tool<Context>[] {
  const twin = tools.find(({ name }, index) => tools.findIndex((other) => other.name === name) !== index);
  if (twin) {
    throw new InputError(
      `Two tools are named ${twin.name}, so an approval of one could release the other. Guard each namespace by itself, with its name as the context's server.`,
    );
  }
  return tools.map((tool) => guardTool(session, tool, options));
}
