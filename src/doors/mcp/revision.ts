import type { JsonObject } from '../../core/operation/index.js';
import { type Notification, objectAt } from './wire/message.js';

/** Revisions that open with `initialize`, newest first. */
export const handshakeRevisions: readonly string[] = ['2025-11-25', '2025-06-18', '2025-03-26', '2024-11-05'];

/** The first revision without a handshake: each request carries an envelope in its `_meta` instead. */
export const envelopeRevision = '2026-07-28';

export const versionKey = 'io.modelcontextprotocol/protocolVersion';
export const capabilitiesKey = 'io.modelcontextprotocol/clientCapabilities';
export const subscriptionKey = 'io.modelcontextprotocol/subscriptionId';
const envelopeKeys = [versionKey, capabilitiesKey, 'io.modelcontextprotocol/clientInfo'];

/** The revision that a message names in its envelope. Undefined under the older revisions. */
export function revisionOf(message: Notification): string | undefined {
  const version = objectAt(message.params, '_meta')[versionKey];
  return typeof version === 'string' ? version : undefined;
}

/** The parameters that a request of our own needs in order to speak the same revision as this one. */
export function envelopeOf(request: Notification): JsonObject {
  if (!revisionOf(request)) return {};
  const meta = Object.entries(objectAt(request.params, '_meta'));
  return { _meta: Object.fromEntries(meta.filter(([key]) => envelopeKeys.includes(key))) };
}

/** A result of our own making, in the form that the request's revision demands. */
export function completed(request: Notification, result: JsonObject): JsonObject {
  return revisionOf(request) ? { ...result, resultType: 'complete' } : result;
}

/** Marks a result as one that no cache may keep. A read from a cache would pass no rule, and leave no receipt. */
export function uncached(request: Notification, result: JsonObject): JsonObject {
  const isCacheable =
    revisionOf(request) && /\/(list|read|discover)$/.test(request.method) && result.resultType !== 'input_required';
  return isCacheable || 'ttlMs' in result || 'cacheScope' in result
    ? { ...result, ttlMs: 0, cacheScope: 'private' }
    : result;
}
