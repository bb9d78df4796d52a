import type { JsonObject } from '../../../core/operation/index.js';
import type { Body } from '../http/body.js';

/** What a request to AWS asks for, and the request that says only that. */
export interface Call {
  readonly action: string;
  readonly resources: readonly string[];
  readonly parameters?: JsonObject | string;
  readonly facts: JsonObject;
  readonly host: string;
  readonly target: string;
  /** Those that are sent without being judged. */
  readonly headers: Readonly<Record<string, string>>;
  readonly body?: Body;
  /** The request creates the object at this path, or replaces it. */
  readonly writes?: string;
}

/** As signatures spell it. */
export const escaped = (text: string): string =>
  encodeURIComponent(text).replace(/[!'()*]/g, (sign) => `%${sign.charCodeAt(0).toString(16).toUpperCase()}`);

export function withQuery(path: string, fields: Iterable<readonly [string, string]>): string {
  const query = [...fields].map((pair) => pair.map(escaped).join('=')).join('&');
  return query ? `${path}?${query}` : path;
}

/** The fields of a signed address. The broker signs anew, so they mean nothing. */
export const ofSignature = /^X-Amz-(Algorithm|Credential|Date|Expires|SignedHeaders|Signature|Security-Token)$/i;
