import { asSchema, type ModelMessage, type Tool, type ToolSet } from 'ai';
import type { Session } from '../../core/call/api.js';
import { InputError } from '../../core/operation/errors.js';
import { type GuardToolsOptions, guardedTool, isAsyncIterable } from './tool.js';

export type { GuardToolsOptions, ToolCall, ToolContext } from './tool.js';

/** Whether the messages end with an answer to the SDK's approval request for this call. */
function isResuming(messages: readonly ModelMessage[], toolCallId: string): boolean {
  const last = messages.at(-1);
  if (last?.role !== 'tool') return false;
  const answered = last.content.flatMap((part) => (part.type === 'tool-approval-response' ? part.approvalId : []));
  return messages.some(
    ({ role, content }) =>
      role === 'assistant' &&
      typeof content !== 'string' &&
      content.some(
        (part) =>
          part.type === 'tool-approval-request' && part.toolCallId === toolCallId && answered.includes(part.approvalId),
      ),
  );
}

/** Passes on a tool's progress as it comes. The last value, which the model reads, is the one the guard returned. */
async function* withProgress(run: (report: (progress: unknown) => void) => Promise<unknown>): AsyncGenerator<unknown> {
  const reports = new TransformStream<unknown, unknown>();
  const writer = reports.writable.getWriter();
  // A write fails only when the reader has gone, and then nobody is left to tell.
  const ignore = (): void => {};
  const result = run((progress) => void writer.write(progress).catch(ignore));
  result.finally(() => writer.close()).catch(ignore);
  yield* reports.readable;
  yield await result;
}

function guardTool(session: Session, name: string, tool: Tool<unknown, unknown>, options: GuardToolsOptions): Tool {
  const { execute, needsApproval, description } = tool;
  if (!execute) {
    throw new InputError(
      `The tool ${name} has no execute function, so it runs elsewhere and cannot be guarded here. Keep it out of guardTools.`,
    );
  }
  const schema = (): unknown => asSchema(tool.inputSchema).jsonSchema;
  const guarded = guardedTool(session, { name, description, schema }, options);
  const streams = Object.prototype.toString.call(execute) === '[object AsyncGeneratorFunction]';
  return {
    ...tool,
    async needsApproval(input, call) {
      // The SDK drops a resumed call unless it still needs approval. Saying so releases nothing: execute checks.
      if (isResuming(call.messages, call.toolCallId)) return true;
      const own = typeof needsApproval === 'function' ? await needsApproval(input, call) : needsApproval;
      return (await guarded.shouldPause(input, call.toolCallId)) || own === true;
    },
    execute(input, call) {
      const run = (report?: (progress: unknown) => void): Promise<unknown> =>
        guarded.run(input, { id: call.toolCallId, signal: call.abortSignal }, async (checked) => {
          const output = execute.call(tool, checked, call);
          if (!isAsyncIterable(output)) return output;
          let last: unknown;
          for await (last of output) report?.(last);
          return last;
        });
      return streams ? withProgress(run) : run();
    },
  };
}

/**
 * Guards tools of the Vercel AI SDK: `generateText({ model, tools: guardTools(session, tools) })`.
 * A refused call is a tool error whose `error` is the `Refusal`.
 */
export function guardTools<Tools extends ToolSet>(
  session: Session,
  tools: Tools,
  options: GuardToolsOptions = {},
): Tools {
  const guarded = Object.entries(tools).map(([name, tool]) => [
    name,
    guardTool(session, name, tool as Tool<unknown, unknown>, options),
  ]);
  return Object.fromEntries(guarded);
}
