import { Agent, type FunctionTool, type Tool } from '@openai/agents';
import { hasDynamicFunctionToolApprovalPolicy } from '@openai/agents-core/utils/internal';
import { InputError, isJsonObject, Paused, Refusal } from '../../core/operation/index.js';
import { type Session, sha256Hex } from '../../core/pure.js';
import { asFixedPolicy, invokeWith, parse, rejectInput, trySdk } from './openai-invoke.js';
import type { ToolResult } from './result.js';
import { type GuardToolsOptions, guardedTool, refusalText } from './tool.js';

export type { GuardToolsOptions, ToolCall, ToolContext } from './tool.js';

function guardTool<Context>(session: Session, tool: Tool<Context>, options: GuardToolsOptions): FunctionTool<Context> {
  if (tool.type !== 'function') {
    throw new InputError(
      `The tool ${tool.name} is a ${tool.type} tool, and only function tools can be guarded here. Keep it out of guardTools.`,
    );
  }
  const { name, description, parameters } = tool;
  const guarded = guardedTool(
    session,
    { name, description, schema: () => parameters, fillsDefaults: tool.strict },
    options,
  );
  const report = trySdk();
  const isAgent = 'on' in tool;

  const needsApproval: FunctionTool<Context>['needsApproval'] = async (context, written, id) => {
    const parsed = parse(tool, JSON.stringify(written));
    if (!parsed.success) return false;
    const input = parsed.value;
    // As in the SDK, a policy that cannot read the arguments asks.
    const unreadable = hasDynamicFunctionToolApprovalPolicy(tool) && !isJsonObject(input);
    const own = unreadable || (await tool.needsApproval(context, input, id));
    return (await guarded.shouldPause({ input, written, id })) || own;
  };

  const answer: FunctionTool<Context>['invoke'] = async (context, text, details) => {
    const parsed = parse(tool, text);
    if (!parsed.success) return rejectInput(tool, context, text, details);
    const { toolCall, signal, resumeState } = details ?? {};
    const entry = { input: parsed.value, written: JSON.parse(text), id: toolCall?.callId, signal };
    const leg = isAgent ? sha256Hex(resumeState ?? '') : undefined;
    const execute = async (checked: unknown): Promise<ToolResult<string>> => {
      const result = await invokeWith(tool, context, checked, details, report);
      // An agent that waits for an approval answers with no text, and hands its state to the runner.
      if (isAgent && result.content === '') throw new Paused();
      return { ...result, shell: leg };
    };
    const { content, shell } = await guarded.run(entry, execute);
    if (!resumeState || shell === leg) return content;
    // A `customOutputExtractor` made the agent's pause look like its end, so the rest of its run is a call of its own.
    return (await guarded.run({ ...entry, id: `${entry.id} ${leg}` }, execute)).content;
  };

  const invoke: FunctionTool<Context>['invoke'] = (context, text, details) =>
    answer(context, text, details).catch((error: unknown) => {
      if (isAgent && error instanceof Paused) return '';
      if (!(error instanceof Refusal)) throw error;
      if (!tool.outputSchema) return refusalText(error);
      // A sentence would break the output schema, so the tool's own error handling applies.
      if (tool.errorFunction) return tool.errorFunction(context, error, details);
      throw error;
    });

  // The SDK finds a sub-agent, to resume it from saved state, only through the very object that `asTool` returned.
  const carrier = isAgent ? new Agent({ name: `${name} (guarded)`, tools: [tool] }).asTool({}) : {};
  return Object.assign(carrier, tool, { invoke, needsApproval: asFixedPolicy(needsApproval) });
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
