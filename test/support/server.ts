import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { expect, onTestFinished } from 'vitest';
import { openGuard } from '../../src/doors/sdk.js';
import { type CredentialTerms, issueCredential } from '../../src/doors/server/credentials.js';
import type { Role } from '../../src/doors/server/roles.js';
import { apiRoutes } from '../../src/doors/server/routes/index.js';
import { problem } from '../../src/doors/server/schemas.js';
import { type ServerOptions, startServer } from '../../src/doors/server/start.js';
import { mandateCommand, type Scratch } from './home.js';

/** A request under one mandate's path. Every answer must fit the schema that /openapi.json publishes for it. */
export async function request(url: string, mandate: string, token: string, path: string, body?: object | string) {
  const method = body === undefined ? 'get' : 'post';
  const response = await fetch(`${url}/v1/mandates/${encodeURIComponent(mandate)}${path}`, {
    method,
    headers: { authorization: `Bearer ${token}`, 'content-type': 'application/json' },
    body: typeof body === 'object' ? JSON.stringify(body) : body,
  });
  const answer: any = await response.json();
  const route = apiRoutes.find(
    (each) => each.method === method && new RegExp(`^${each.path.replace(/{\w+}/, '[^/]+')}(\\?|$)`).test(path),
  );
  expect((response.ok ? route?.answer : problem)?.safeParse(answer).error).toBeUndefined();
  return { status: response.status, code: answer.error?.code ?? answer.verdict?.code, answer };
}

/** A new credential, and the ways to use it on a server. */
export async function clientOf(
  scratch: Scratch,
  url: string,
  mandate: string,
  role: Role,
  terms: Partial<CredentialTerms> = {},
) {
  const credential = await issueCredential(scratch.home, { mandate, label: role, role, ...terms });
  const { token } = credential;
  return {
    ...credential,
    send: (path: string, body?: object | string) => request(url, mandate, token, path, body),
    guard: () => openGuard({ mandate, url, token }),
  };
}

/** A server in this process, on the scratch home and its clock. It stops when the test ends. */
export async function serve(scratch: Scratch, options: Partial<ServerOptions> = {}) {
  const server = await startServer({ home: scratch.home, ...options });
  onTestFinished(() => server.close());
  return {
    ...server,
    as: (mandate: string, role: Role, terms?: Partial<CredentialTerms>) =>
      clientOf(scratch, server.url, mandate, role, terms),
  };
}

/** The built `mandate serve`, as a process of its own. */
export async function spawnServer(scratch: Scratch, args: string[] = [], env: Record<string, string> = {}) {
  const child = spawn(process.execPath, [mandateCommand, 'serve', '--port', '0', '--json', ...args], {
    env: { ...scratch.env, ...env },
  });
  let log = '';
  child.stderr.on('data', (chunk) => {
    log += chunk;
  });
  const exited = once(child, 'close').then(([code]) => code);
  onTestFinished(async () => {
    child.kill('SIGKILL');
    await exited;
  });
  const [line] = await Promise.race([
    once(createInterface(child.stdout), 'line'),
    exited.then(() => Promise.reject(new Error(log))),
  ]);
  return { ...(JSON.parse(line) as { url: string; metrics?: string }), child, exited, log: () => log };
}
