import { isDeepStrictEqual } from 'node:util';
import { asSchema, jsonSchema, type ModelMessage, type Tool, type ToolSet } from 'ai';
import { InputError, isJsonObject } from '../../core/operation/index.js';
import type { Session } from '../../core/pure.js';
import { type GuardToolsOptions, guardedTool, isAsyncIterable, type ToolEntry } from './tool.js';

export type { GuardToolsOptions, ToolCall, ToolContext } from './tool.js';

type AnyTool = Tool<unknown, unknown>;

interface Call {
  readonly toolCallId: string;
  readonly messages?: readonly ModelMessage[];
}

const callerKey = 'experimental_toolCaller';

/** Whether the messages end with an answer to the SDK's approval request for this call. */
function isResuming({ messages = [], toolCallId }: Call): boolean {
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

/** For each input that a schema made, what the model wrote. */
const writtenFor = new WeakMap<object, unknown>();

/** `written`, with the defaults that a schema gave it in `made`. */
function withDefaults(written: unknown, made: unknown): unknown {
  if (Array.isArray(written) && Array.isArray(made)) return written.map((each, at) => withDefaults(each, made[at]));
  if (!isJsonObject(written) || !isJsonObject(made)) return written;
  const given = Object.entries(written).map(([key, value]) => [key, withDefaults(value, made[key])]);
  return { ...made, ...Object.fromEntries(given) };
}

/**
 * The SDK saves the model's input at a pause, parses it again on resuming, and drops the call if it comes out
 * differently, as a random default does. So the defaults are written into the input that it saves.
 */
function steady(inputSchema: AnyTool['inputSchema']): AnyTool['inputSchema'] {
  const schema = asSchema(inputSchema);
  const { validate } = schema;
  if (!validate) return inputSchema;
  return jsonSchema(() => schema.jsonSchema, {
    async validate(written) {
      const made = await validate(written);
      if (!made.success || !isJsonObject(made.value) || !isJsonObject(written)) return made;
      writtenFor.set(made.value, { ...written });
      if (isDeepStrictEqual(made.value, written) || Object.isFrozen(written)) return made;
      // What a schema transforms cannot go back in, and then only the defaults do.
      for (const filled of [{ ...written, ...made.value }, withDefaults(written, made.value)]) {
        if (
          !isDeepStrictEqual(
            await Promise.resolve(filled)
              .then(validate)
              .catch(() => undefined),
            made,
          )
        )
          continue;
        Object.assign(written, filled);
        break;
      }
      return made;
    },
  });
}

function entryOf(input: unknown, call: Call): ToolEntry {
  // A resumed call has only the saved input, in whichever process it is resumed.
  const written = isResuming(call) ? input : (writtenFor.get(Object(input)) ?? input);
  return { input, written, id: call.toolCallId };
}

/** Code mode pauses a script by throwing this through the tool that asked for it. */
const isInterrupt = (error: unknown): boolean => error instanceof Error && error.name === 'HostFunctionInterruptSignal';

function guardTool(session: Session, name: string, tool: AnyTool, options: GuardToolsOptions, bound = tool): Tool {
  const { execute, needsApproval } = bound;
  if (!execute || Reflect.get(tool, 'isProviderExecuted') === true) {
    throw new InputError(
      `The tool ${name} runs in the client or at the provider, so it cannot be guarded here. Keep it out of guardTools.`,
    );
  }
  if (Symbol.for('vercel.ai.toolSearch') in tool) {
    throw new InputError(
      `The SDK runs the tool search ${name} by itself, so it cannot be guarded. Keep it out of guardTools: the tools that it finds stay guarded.`,
    );
  }
  const schema = (): unknown => asSchema(tool.inputSchema).jsonSchema;
  const fillsDefaults = asSchema(tool.inputSchema).validate !== undefined;
  const guarded = guardedTool(session, { name, description: tool.description, schema, fillsDefaults }, options);
  const streams = Object.prototype.toString.call(execute) === '[object AsyncGeneratorFunction]';
  const wrapped: AnyTool = {
    ...bound,
    inputSchema: steady(bound.inputSchema),
    async needsApproval(input, call) {
      // The SDK drops a resumed call unless it still needs approval. Saying so releases nothing: execute checks.
      if (isResuming(call)) return true;
      const own = typeof needsApproval === 'function' ? await needsApproval(input, call) : needsApproval;
      return (await guarded.shouldPause(entryOf(input, call))) || own === true;
    },
    execute(input, call) {
      const outputOf = async (checked: unknown, report?: (progress: unknown) => void): Promise<unknown> => {
        const output = execute.call(bound, checked, call);
        if (!isAsyncIterable(output)) return output;
        let last: unknown;
        for await (last of output) report?.(last);
        return last;
      };
      const run = async (report?: (progress: unknown) => void): Promise<unknown> => {
        const entry = { ...entryOf(input, call), signal: call.abortSignal, isPause: isInterrupt };
        const { content } = await guarded.run(entry, async (checked) => ({
          content: await outputOf(checked, report),
        }));
        return content;
      };
      return streams ? withProgress(run) : run();
    },
  };
  // Code mode makes its real tool at each step, from the tools that its script may call.
  const caller = Reflect.get(bound, callerKey) as { bind(tools: ToolSet): AnyTool } | undefined;
  if (!caller) return wrapped;
  const bind = (tools: ToolSet): Tool => guardTool(session, name, tool, options, caller.bind(tools));
  return Object.assign(wrapped, { [callerKey]: { ...caller, bind } });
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
    guardTool(session, name, tool as AnyTool, options),
  ]);
  return Object.fromEntries(guarded);
}
