import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { onTestFinished, vi } from 'vitest';
import { findApproval } from '../../../src/core/approvals/records.js';
import { listApprovals } from '../../../src/services/approvals/inbox.js';
import { approve } from '../../../src/services/approvals/sign.js';
import { statusOf } from '../../../src/services/status/status.js';
import { mandateCommand, scratchHome } from '../../support/home.js';
import { scratchFolder } from '../../support/mcp.js';

export const newRevision = { versionNegotiation: { mode: 'auto' } } as const;
export const conformanceServer = [process.execPath, join(import.meta.dirname, 'servers/conformance.mjs')];
export const gatewayCommand = (...args) => [process.execPath, mandateCommand, 'proxy', 'm', ...args];
export const until = (check) => vi.waitFor(check, { timeout: 60_000, interval: 20 });

/** A home with the mandate `m`, whose scope has these lines. */
export async function homeWith(scope = 'allow_calls: [{ tool: "*" }]') {
  const scratch = await scratchHome();
  const issue = (lines) => scratch.issue(`name: m\nscope:\n  valid_until: 1d\n${lines.replace(/^/gm, '  ')}\n`);
  await issue(scope);
  const { home } = scratch;
  return {
    ...scratch,
    issue,
    approve: async (id) => approve(home, id, await home.keys.signer('principal')),
    approval: (id) => findApproval(home, id),
    pending: () => listApprovals(home, 'm'),
    unsettled: async () => (await statusOf(home, 'm')).unsettled.length,
  };
}

export function awkwardServer() {
  const log = join(scratchFolder(), 'received.jsonl');
  const lines = () => (existsSync(log) ? readFileSync(log, 'utf8').split('\n').filter(Boolean) : []);
  const received = () => lines().flatMap((line) => JSON.parse(line));
  return {
    command: [process.execPath, join(import.meta.dirname, 'servers/awkward.mjs'), log],
    lines,
    received,
    called: () => received().flatMap(({ method, params }) => (method === 'tools/call' ? [params.name] : [])),
    redefine: (description) => writeFileSync(`${log}.description`, description),
  };
}

export function unrulyServer(habits = {}) {
  const file = join(scratchFolder(), 'habits.json');
  const become = (next) => {
    writeFileSync(`${file}.new`, JSON.stringify(next));
    renameSync(`${file}.new`, file);
  };
  become(habits);
  writeFileSync(`${file}.calls`, '');
  return {
    command: [process.execPath, join(import.meta.dirname, 'servers/unruly.mjs'), file],
    become,
    called: () => readFileSync(`${file}.calls`, 'utf8').split('\n').filter(Boolean),
  };
}

/** A process, spoken to line by line, for what no SDK would send. */
export function start([program, ...args], env) {
  const child = spawn(program, args, { env: { ...process.env, ...env } });
  const exited = once(child, 'close').then(([code]) => code);
  onTestFinished(async () => {
    child.kill();
    await exited;
  });
  child.stdin.on('error', () => {});
  const lines: string[] = [];
  let errors = '';
  let ids = 1000;
  createInterface({ input: child.stdout }).on('line', (line) => lines.push(line));
  child.stderr.on('data', (chunk) => {
    errors += chunk;
  });
  const parsed: any[] = [];
  const messages = () => {
    parsed.push(...lines.slice(parsed.length).map((line) => JSON.parse(line)));
    return parsed;
  };
  const found = (find) => vi.waitUntil(find, { timeout: 60_000, interval: 5 });
  const write = (line) => void child.stdin.write(`${line}\n`);
  const send = (message) => write(JSON.stringify({ jsonrpc: '2.0', ...message }));
  const answer = (id) => found(() => messages().find((message) => message.id === id && !message.method));
  const request = (method, params?, id = ids++) => {
    send({ id, method, params });
    return answer(id);
  };
  const call = (name, args = {}, id?) => request('tools/call', { name, arguments: args }, id);
  return {
    child,
    exited,
    lines,
    messages,
    write,
    send,
    answer,
    request,
    call,
    stderr: () => errors,
    firstLine: () => found(() => lines[0]),
  };
}

export const withToken = { requestInit: { headers: { authorization: 'Bearer fake-client-token' } } };

export const listening = (env, ...args) =>
  start(gatewayCommand('--listen', '0', ...args), { MANDATE_PROXY_TOKEN: 'fake-client-token', ...env }).firstLine();

export async function connectHttp(url, options = {}, transportOptions = withToken) {
  const client = new Client({ name: 'test', version: '1' }, options);
  onTestFinished(() => client.close());
  await client.connect(new StreamableHTTPClientTransport(new URL(url), transportOptions));
  return client;
}
