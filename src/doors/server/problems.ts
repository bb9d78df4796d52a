import type { ContentfulStatusCode } from 'hono/utils/http-status';
import { type Code, Failure, InputError, Refusal } from '../../core/operation/index.js';

export interface Problem {
  readonly status: ContentfulStatusCode;
  readonly code: Code;
  readonly message: string;
}

/** A failure whose status does not follow from its code. */
export class HttpFailure extends Failure {
  constructor(
    readonly status: ContentfulStatusCode,
    code: Code,
    message: string,
  ) {
    super(code, message);
  }
}

/** Any other code means that the guard understood the request and refused it. */
const statuses: Partial<Record<Code, ContentfulStatusCode>> = {
  invalid_request: 400,
  unauthorized: 401,
  forbidden: 403,
  no_mandate: 404,
  approval_unknown: 404,
  too_large: 413,
  internal_error: 500,
  store_tampered: 500,
  key_unavailable: 503,
  store_unavailable: 503,
  store_upgraded: 503,
  overloaded: 503,
};

export function problemOf(error: unknown): Problem {
  if (error instanceof HttpFailure) return { status: error.status, code: error.code, message: error.message };
  if (error instanceof InputError) return { status: 400, code: 'invalid_request', message: error.message };
  if (error instanceof Failure || error instanceof Refusal) {
    const { code } = error instanceof Refusal ? error.verdict : error;
    return { status: statuses[code] ?? 409, code, message: error.message };
  }
  return { status: 500, code: 'internal_error', message: "The server failed. Its log has this request's id." };
}
