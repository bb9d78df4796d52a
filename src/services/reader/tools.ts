import type { ToolSet } from 'ai';
import { type CallRequest, InputError, type JsonObject } from '../../core/operation/index.js';
import type { Dispatch } from '../../core/pure.js';
import { handlesIn } from '../../defences/provenance/handles.js';
import { acceptingHandles } from './schema.js';

type Tool = ToolSet[string];
type Caller = (request: CallRequest, dispatch: Dispatch<unknown>, signal?: AbortSignal) => Promise<unknown>;

const isStream = (result: unknown): result is AsyncIterable<unknown> => Symbol.asyncIterator in Object(result);

/** A tool that streams runs only while it is read, and its last value is its result. */
async function finalValue(result: unknown): Promise<unknown> {
  if (!isStream(result)) return result;
  let last: unknown;
  for await (last of result);
  return last;
}

/** An AI SDK tool as the actor gets it. Arguments with handles meet the tool's own schema once they are filled in. */
export function actorTool({ asSchema, jsonSchema }: typeof import('ai'), name: string, tool: Tool, call: Caller): Tool {
  // An output schema or `toModelOutput` describes the real result, which the actor does not get.
  const { execute, inputSchema, outputSchema: _schema, toModelOutput: _output, ...kept } = tool;
  if (!execute) {
    throw new InputError(`The tool ${name} has no \`execute\`, so its result would reach the actor unchecked.`);
  }
  const own = asSchema<unknown>(inputSchema);
  const validate = async (value: unknown) => (await own.validate?.(value)) ?? { success: true as const, value };
  const hasHandles = (args: unknown): boolean => handlesIn(args).length > 0;
  const { needsApproval } = tool;
  return {
    ...kept,
    inputSchema: jsonSchema(async () => acceptingHandles((await own.jsonSchema) as JsonObject), {
      validate: (value) => (hasHandles(value) ? { success: true, value } : validate(value)),
    }),
    // The application's test, such as `amount > 100`, would be made on a handle and pass.
    needsApproval:
      typeof needsApproval === 'function'
        ? (args: unknown, context: Parameters<typeof needsApproval>[1]) =>
            hasHandles(args) || needsApproval(args as never, context)
        : needsApproval,
    execute(args, context) {
      const dispatch: Dispatch<unknown> = async (operation) => {
        const input = hasHandles(args) ? await validate(operation.args) : undefined;
        if (input?.success === false) throw input.error;
        return finalValue(execute((input ? input.value : operation.args) as never, context));
      };
      return call({ tool: name, args }, dispatch, context.abortSignal);
    },
  } as Tool;
}
