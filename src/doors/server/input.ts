import type { Context } from 'hono';
import type { z } from 'zod';
import { Failure, InputError, type Json, limit, parseJson, visible } from '../../core/operation/index.js';
import { type Load, weightOf } from '../load.js';
import { HttpFailure } from './problems.js';

export function validate<Value>(
  schema: z.ZodType<Value> | undefined,
  value: unknown,
  place: string,
): Value | undefined {
  const result = schema?.safeParse(value);
  if (!result?.error) return result?.data;
  const [first] = result.error.issues.map(({ path, message }) => `${[place, ...path].join('.')}: ${message}`);
  throw new InputError(`${visible(first?.slice(0, 300) ?? place)}. See /openapi.json.`);
}

/** With `load`, the body counts among the bytes in flight until that is dropped. */
export async function readBody(context: Context, most = limit('http_body_bytes'), load?: Load): Promise<Json> {
  // A form on another site cannot send this type.
  if (!/^application\/json\s*(;|$)/i.test(context.req.header('content-type') ?? '')) {
    throw new HttpFailure(415, 'invalid_request', 'Send the body with `Content-Type: application/json`.');
  }
  const refuseOverLimit = (size: number): void => {
    if (size > most)
      throw new Failure(
        'too_large',
        `The body is larger than ${most} bytes${most === limit('http_body_bytes') ? ' (http_body_bytes)' : ''}.`,
      );
  };
  refuseOverLimit(Number(context.req.header('content-length')));
  const decoder = new TextDecoder('utf-8', { fatal: true });
  let [text, size] = ['', 0];
  try {
    // Leaving the loop must not close the connection before the refusal is sent.
    for await (const chunk of context.req.raw.body?.values({ preventCancel: true }) ?? []) {
      size += chunk.length;
      refuseOverLimit(size);
      load?.add(chunk.length);
      text += decoder.decode(chunk, { stream: true });
    }
    text += decoder.decode();
  } catch (error) {
    throw error instanceof Failure ? error : new InputError('The body is cut short, or is not UTF-8.');
  }
  const body = parseJson(text);
  load?.add(Math.max(0, weightOf(body) - size));
  return body;
}
