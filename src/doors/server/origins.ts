import type { MiddlewareHandler } from 'hono';
import { Failure, quoted } from '../../core/operation/index.js';
import { isLoopback } from '../../core/pure.js';

/**
 * A web page can reach a loopback server through its visitor's browser: under the page's own name after DNS
 * rebinding, which shows in Host, or across sites, which shows in Origin.
 */
export function checkOrigins(own: string, publicUrls: readonly URL[]): MiddlewareHandler {
  const isDirect = (name: string): boolean => name === own || isLoopback(name);
  const publicNames = new Set(publicUrls.map(({ hostname }) => hostname));
  const origins = new Set(publicUrls.map(({ origin }) => origin));
  return (context, next) => {
    const host = context.req.header('host') ?? '';
    // The port is left free for tunnels.
    const name = host.toLowerCase().replace(/:\d+$/, '');
    if (!isDirect(name) && !publicNames.has(name)) {
      throw new Failure('forbidden', `This server is not ${quoted(host)}. If it should be, name it with --public-url.`);
    }
    const origin = context.req.header('origin');
    // Behind a proxy the request's own scheme is not the page's, so a public name counts only as it was given.
    const here = new URL(context.req.url);
    const sameOrigin = origin === here.origin && isDirect(here.hostname);
    if (origin !== undefined && !origins.has(origin) && !sameOrigin) {
      throw new Failure('forbidden', `Pages from ${quoted(origin)} may not use this server.`);
    }
    return next();
  };
}
