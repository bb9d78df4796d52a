import { z } from 'zod';
import { codes, isJsonObject, type JsonObject } from '../../core/operation/index.js';

/** Checked in place and not copied, so exact numbers and a key named `__proto__` reach the guard as they were sent. */
export const jsonObject = z
  .unknown()
  .refine(isJsonObject, 'Expected a JSON object')
  .meta({ type: 'object' }) as unknown as z.ZodType<JsonObject>;

/** An id that becomes part of a key in the store. */
export const identifier = z
  .string()
  .min(1)
  .max(256)
  .refine((text) => !/\p{Cc}|\p{Cs}/u.test(text), 'Expected no control characters');

export const hash = z.string().regex(/^[0-9a-f]{64}$/);

export const index = z.int().min(0);

/** A whole number in a path or a query. */
export function numeral(most = Number.MAX_SAFE_INTEGER): z.ZodType<number> {
  return z.preprocess((text) => (/^\d+$/.test(String(text)) ? Number(text) : text), index.max(most));
}

export const verdict = z.looseObject({
  decision: z.enum(['allow', 'ask', 'deny']),
  code: z.enum(codes),
  reason: z.string(),
  approval: z.string().optional(),
  receipt: index.optional(),
});

export const operation = z.object({ tool: z.string(), args: jsonObject, context: jsonObject });

export const statement = z
  .strictObject({
    type: z.string(),
    mandate: hash,
    subject: jsonObject,
    nonce: z.string().max(128),
    expires: z.string().max(64),
    signatures: z.array(z.looseObject({ signer: z.string(), algorithm: z.string(), value: z.string() })).max(64),
  })
  .describe('Signed where the key is kept. The server never signs for an approver or a guardian.');

export const problem = z.object({ error: z.object({ code: z.enum(codes), message: z.string() }) });

export const approvalPath = z.object({ id: identifier });

export const approvalStatus = z.enum(['pending', 'approved', 'rejected', 'used', 'expired']);
