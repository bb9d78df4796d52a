import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { gzipSync } from 'node:zlib';
import type { Context, Env, Hono } from 'hono';
import { getMimeType } from 'hono/utils/mime';
import { sha256Hex } from '../../../core/pure.js';

const root = dirname(createRequire(import.meta.url).resolve('proof-of-mandate/package.json'));

/** With trusted types required and none allowed, the browser itself refuses to read any string as markup. */
const policy = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "font-src 'self'",
  "img-src 'self'",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  "require-trusted-types-for 'script'",
  "trusted-types 'none'",
].join('; ');

/** The one-file page carries its own policy, less what only a header can say. */
const standalonePolicy = "frame-ancestors 'none'";

const assets = ['console.js', 'console.css', 'demo.js', 'demo.css', 'inter.woff2', 'mono.woff2', 'icon.svg'];

export function builtFile(name: string): Buffer<ArrayBuffer> {
  return readFileSync(join(root, 'dist/console', name));
}

function serveFile(name: string): (context: Context) => Response {
  let file: { plain: Buffer<ArrayBuffer>; packed: Buffer<ArrayBuffer>; tag: string } | undefined;
  return (context) => {
    if (!file) {
      const plain = builtFile(name);
      file = { plain, packed: gzipSync(plain), tag: `W/"${sha256Hex(plain).slice(0, 16)}"` };
    }
    context.set('route', '/console/{file}');
    context.header('content-security-policy', name === 'verify.html' ? standalonePolicy : policy);
    context.header('content-type', getMimeType(name));
    context.header('cache-control', 'no-cache');
    context.header('vary', 'accept-encoding');
    context.header('etag', file.tag);
    if (context.req.header('if-none-match') === file.tag) return context.body(null, 304);
    if (!/\bgzip\b/.test(context.req.header('accept-encoding') ?? '')) return context.body(file.plain);
    return context.body(file.packed, 200, { 'content-encoding': 'gzip' });
  };
}

/** The pages hold no data, so they need no sign-in. */
export function servePages<Variables extends Env>(app: Hono<Variables>, front: 'console' | 'demo'): void {
  app.get('/', serveFile(`${front}.html`));
  app.get('/verify', serveFile('verify.html'));
  for (const name of assets) app.get(`/console/${name}`, serveFile(name));
}
