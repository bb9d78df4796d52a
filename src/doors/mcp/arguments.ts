import { z } from 'zod';
import { InputError } from '../../core/operation/index.js';
import type { Tool } from './tool-server.js';

/** A tool whose one schema is both shown to the model and enforced. */
export function checkedTool<Shape extends z.ZodRawShape>(
  about: Omit<Tool, 'inputSchema' | 'call'>,
  shape: Shape,
  call: (args: z.output<z.ZodObject<Shape>>, options: { readonly signal: AbortSignal }) => unknown,
): Tool {
  const schema = z.strictObject(shape);
  return {
    ...about,
    inputSchema: z.toJSONSchema(schema, { io: 'input', target: 'draft-7' }),
    call(args, options) {
      const { data, error } = schema.safeParse(args);
      if (error) throw new InputError(z.prettifyError(error));
      return call(data, options);
    },
  };
}
