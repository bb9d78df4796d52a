import { type CallRequest, InputError, isJsonObject, type Json, quoted } from '../core/operation/index.js';

const knownKeys = ['tool', 'args', 'server', 'context'];

/** The call that an operation, written as JSON, stands for. What resolve fills in is left for it to find again. */
export function requestFrom(written: Json): CallRequest {
  if (!isJsonObject(written)) throw new InputError('An operation is an object, such as {"tool":"pay","args":{}}.');
  const { tool, args, server, context = {} } = written;
  const stray = Object.keys(written).find((key) => !knownKeys.includes(key));
  // A call whose arguments stand under another name would be judged as one with none.
  if (stray !== undefined && args === undefined)
    throw new InputError(`An operation has "tool" and "args", not ${quoted(stray)}.`);
  if (!isJsonObject(context)) throw new InputError('The context of an operation must be an object.');
  const files = isJsonObject(context.files) ? Object.keys(context.files) : context.files;
  return { ...context, server: server ?? context.server, tool, args, files } as CallRequest;
}
