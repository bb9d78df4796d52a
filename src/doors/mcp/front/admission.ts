import { timingSafeEqual } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import { isLoopback, sha256, utf8 } from '../../../core/pure.js';

const isLocal = (authority: string): boolean => isLoopback(authority.replace(/:\d+$/, ''));

/** The status and the reason with which to turn a request away before reading it, or undefined to let it in. */
export function whyTurnedAway({ headers, method, url }: IncomingMessage, token?: string): [number, string] | undefined {
  // A web page can point its own name at this machine, and then its requests carry that name.
  if (!isLocal(headers.host ?? '')) return [403, 'The Host header must name this machine, as localhost or 127.0.0.1.'];
  if (headers.origin !== undefined && !isLocal(headers.origin.replace(/^https?:\/\//, ''))) {
    return [403, 'Pages from other origins may not use this gateway.'];
  }
  const [, sent = ''] = /^Bearer +(.*)/i.exec(headers.authorization ?? '') ?? [];
  if (token !== undefined && !timingSafeEqual(sha256(utf8(sent)), sha256(utf8(token)))) {
    return [401, "Send the gateway's token as a Bearer token. The gateway said where it is when it started."];
  }
  if (!/^\/mcp\/?(\?|$)/.test(url ?? '')) return [404, 'The gateway is at /mcp.'];
  if (!['GET', 'POST', 'DELETE'].includes(method ?? '')) return [405, 'Use POST, GET or DELETE.'];
  // A page can post a form or plain text anywhere without asking, but not JSON.
  if (method === 'POST' && !/^application\/json\s*(;|$)/i.test(headers['content-type'] ?? '')) {
    return [415, 'The Content-Type must be application/json.'];
  }
  return undefined;
}
