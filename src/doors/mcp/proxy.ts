import type { JsonObject } from '../../core/operation/index.js';
import { defencesOf } from '../../defences/index.js';
import { sharedSession } from '../../defences/provenance/shared-session.js';
import { openLocalGuard } from '../../services/guard.js';
import type { Home } from '../../services/home/open.js';
import { openExtensions } from './extensions.js';
import { serveStdio } from './front/stdio.js';
import type { Gateway } from './gateway.js';
import { viewMandate } from './mandate-view.js';
import { identityOf, openTarget, type TargetOptions } from './target.js';
import { warn } from './warn.js';

export interface ProxyOptions extends TargetOptions {
  readonly mandate: string;
  readonly server?: string;
  readonly facts?: JsonObject;
  readonly wait: number;
  /** Serve Streamable HTTP on this port, in place of standard input and output. */
  readonly listen?: number;
  /** False lets in any program on this machine. */
  readonly token?: boolean;
  readonly reader?: string;
}

async function tokenFor(home: Home, mandate: string): Promise<string> {
  const { keptToken, tokenFile } = await import('./front/token.js');
  const [given, file] = [process.env.MANDATE_PROXY_TOKEN?.trim(), tokenFile(home.path, mandate)];
  const token = given || keptToken(file);
  warn(`Clients must send the Bearer token in ${given ? 'MANDATE_PROXY_TOKEN' : file}`);
  return token;
}

/** Runs the gateway until its client leaves, its server dies or `signal` stops it. */
export async function runProxy(home: Home, options: ProxyOptions, signal: AbortSignal): Promise<void> {
  const { mandate, server, wait, listen } = options;
  const secrets = new Set<string>();
  const upstream = await openTarget(options, { homePath: home.path, mandate, secrets });
  const guard = await openLocalGuard({ mandate, home }, defencesOf({ secrets }));
  const done = new AbortController();
  try {
    const gateway: Gateway = {
      upstream,
      guard,
      session: guard.session({ id: process.env.MANDATE_SESSION || sharedSession }),
      server,
      wait,
      facts: options.facts,
      identity: identityOf(options),
      mandate: await viewMandate(home, guard, done.signal),
      extensions: await openExtensions({ home, mandate, secrets, reader: options.reader }),
    };
    if (listen === undefined) return await serveStdio(gateway, { signal });
    const { serveHttp } = await import('./front/http.js');
    const token = options.token === false ? undefined : await tokenFor(home, mandate);
    if (token) secrets.add(token);
    const http = await serveHttp(gateway, { port: listen, token });
    process.stdout.write(`${http.url}\n`);
    if (!signal.aborted) await new Promise((stopped) => signal.addEventListener('abort', stopped));
    await http.close();
  } finally {
    done.abort();
    await guard.close();
  }
}
