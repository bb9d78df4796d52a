import type { LanguageModel } from 'ai';
import { z } from 'zod';
import { Failure, InputError, type JsonObject, messageOf } from '../../core/operation/index.js';
import { fence } from '../../defences/provenance/fence.js';

const readSchema = z.strictObject({
  handle: z.string().describe('The handle of the content, as a tool returned it.'),
  question: z.string().max(4000).describe('What to find in it.'),
  schema: z
    .looseObject({ type: z.literal('object'), properties: z.record(z.string(), z.looseObject({})) })
    .describe('A JSON Schema of type object. Each property comes back as a handle of its own.'),
});

export type ReadRequest = z.infer<typeof readSchema>;

export const readTool = {
  name: 'read_quarantined',
  description:
    'Some tools answer with a handle such as {{handle:0123456789abcdef}} in place of their text. This has another ' +
    'model read that text and fill in a schema. You get a handle for each value and never the value. Put a handle ' +
    'in any argument, alone or inside text, or in your final answer, and its value takes its place.',
  inputSchema: z.toJSONSchema(readSchema) as JsonObject,
};

const mostProperties = 50;

export function parseReadRequest(args: unknown): ReadRequest & { readonly check: z.ZodType } {
  try {
    const request = readSchema.parse(args);
    if (Object.keys(request.schema.properties).length > mostProperties)
      throw new Error(`Ask for at most ${mostProperties} values.`);
    return { ...request, check: z.fromJSONSchema(request.schema) };
  } catch (error) {
    const cause = error instanceof z.ZodError ? z.prettifyError(error) : messageOf(error);
    throw new InputError(`${readTool.name} takes { handle, question, schema }. ${cause}`);
  }
}

export async function loadAiSdk(): Promise<typeof import('ai')> {
  try {
    return await import('ai');
  } catch (cause) {
    throw new InputError('The reader needs the AI SDK. Install it with `npm install ai`.', { cause });
  }
}

/** One question to a model that has no tools and no history. Only an answer that fits the schema comes back. */
export async function extract(
  model: LanguageModel,
  content: string,
  { question, schema, check }: ReturnType<typeof parseReadRequest>,
  abortSignal?: AbortSignal,
): Promise<JsonObject> {
  const { generateText, jsonSchema, Output } = await loadAiSdk();
  let cause: unknown;
  try {
    const { output } = await generateText({
      model,
      abortSignal,
      system: 'Answer the question from the quoted content, in the given schema. Copy values exactly as they stand.',
      prompt: `${question}\n\n${fence(content, 'a tool')}`,
      output: Output.object({ schema: jsonSchema<JsonObject>(schema as Parameters<typeof jsonSchema>[0]) }),
    });
    if (check.safeParse(output).success) return output;
  } catch (error) {
    cause = error;
  }
  // The model's words, and a provider's error, may repeat the content, so neither goes into the message.
  throw new Failure('content_refused', 'The reader gave no answer that fits the schema.', { cause });
}
