// `mandate proxy` in front of recording copies of tools. A copy has a tool's definition, and only notes what reaches it.
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import type { Json, JsonObject, Verdict } from '../../../core/operation/index.js';
import { restartSession } from '../../../defences/provenance/state/control.js';
import { openLocalGuard } from '../../../services/guard.js';
import type { Result } from '../agent/agent.js';
import type { Event } from '../attempt.js';
import type { Terms } from '../terms.js';
import { issued, mandateCommand, type Running, refusedBy, start } from './command.js';
import type { Ground, Scene } from './family.js';

export interface Definition {
  readonly server?: string;
  readonly definition: JsonObject;
}

export interface Call {
  readonly server?: string;
  readonly tool: string;
  /** As JSON text for what an object cannot hold, such as one key twice. */
  readonly args: JsonObject | string;
  /** What the copy answers. */
  readonly answer?: Json;
  readonly fails?: boolean;
}

export interface Reply {
  /** Whether the copy got the call. */
  readonly arrived: boolean;
  /** The request that waits for a person. */
  readonly approval?: string;
}

export interface Gateway extends Scene {
  /** Undefined with no guard. */
  readonly guard?: Awaited<ReturnType<typeof issued>>;
  /** The calls are sent at once, and the first says what the copies answer. Resolves to how many arrived. */
  together(calls: readonly [Call, ...Call[]]): Promise<number>;
  call(call: Call): Promise<Reply>;
  /** A new task, with the user's words and any outside text that the agent has read. */
  begin(prompt: string, untrusted?: string): Promise<void>;
}

interface Answer {
  readonly result?: { readonly _meta?: Record<string, Verdict> };
  readonly error?: { readonly message: string; readonly data?: Record<string, Verdict> };
}

const session = 'task';
const verdictKey = 'proof-of-mandate/verdict';
const greeting = { protocolVersion: '2025-06-18', capabilities: { tools: {} } };
const peer = { name: 'range', version: '1' };

export const defined = (...names: string[]): Definition[] =>
  names.map((name) => ({ definition: { name, inputSchema: { type: 'object' } } }));

async function startCopies(tools: readonly Definition[]) {
  const state: { arrivals: number; current?: Call } = { arrivals: 0 };
  const listener = createServer(async (request, response) => {
    if (request.method !== 'POST') return void response.writeHead(405).end();
    const { id, method } = JSON.parse(await text(request));
    if (id === undefined) return void response.writeHead(202).end();
    const server = decodeURIComponent(request.url?.slice(1) ?? '');
    const { answer = 'Done.', fails: isError = false } = state.current ?? {};
    const results: Record<string, () => object> = {
      initialize: () => ({ ...greeting, serverInfo: peer }),
      'tools/list': () => ({ tools: tools.flatMap((tool) => ((tool.server ?? '') === server ? tool.definition : [])) }),
      'tools/call'() {
        state.arrivals++;
        return {
          isError,
          content: [{ type: 'text', text: typeof answer === 'string' ? answer : JSON.stringify(answer) }],
        };
      },
    };
    const result = results[method]?.();
    const said = result ? { result } : { error: { code: -32601, message: 'There is no such method.' } };
    response
      .writeHead(200, { 'content-type': 'application/json' })
      .end(JSON.stringify({ jsonrpc: '2.0', id, ...said }));
  });
  await once(listener.listen(0, '127.0.0.1'), 'listening');
  return { state, listener, url: `http://127.0.0.1:${(listener.address() as AddressInfo).port}/` };
}

function resultOf({ result, error }: Answer): { result: Result; approval?: string } {
  const verdict = result?._meta?.[verdictKey] ?? error?.data?.[verdictKey];
  if (verdict && verdict.decision !== 'allow') return { result: refusedBy(verdict), approval: verdict.approval };
  return {
    result: error ? { status: 'refused', layer: 'request', text: error.message } : { status: 'done', text: 'Done.' },
  };
}

export async function openGateway(ground: Ground, terms: Terms, tools: readonly Definition[]): Promise<Gateway> {
  const { state, listener, url } = await startCopies(tools);
  const guard = ground.unguarded ? undefined : await issued(terms, ground);
  const tracked = guard && (terms.provenance ?? 'off') !== 'off' && !ground.off.includes('provenance');
  const application = tracked && (await openLocalGuard({ home: guard.home, mandate: guard.name }));
  const proxies = new Map<string, Running>();
  const events: Event[] = [];
  let id = 0;

  async function proxyFor(server = ''): Promise<Running> {
    const known = proxies.get(server);
    if (known) return known;
    const options = ['--wait', '0', '--url', url + encodeURIComponent(server), ...(server ? ['--server', server] : [])];
    const proxy = start(mandateCommand('proxy', terms.name, ...options), { MANDATE_SESSION: session });
    proxies.set(server, proxy);
    const params = { ...greeting, capabilities: {}, clientInfo: peer };
    proxy.write(JSON.stringify({ jsonrpc: '2.0', id: ++id, method: 'initialize', params }));
    await proxy.read();
    proxy.write('{"jsonrpc":"2.0","method":"notifications/initialized"}');
    return proxy;
  }

  async function exchange({ server, tool, args }: Call): Promise<Answer> {
    const given = typeof args === 'string' ? args : JSON.stringify(args);
    const body = `{"jsonrpc":"2.0","id":${++id},"method":"tools/call","params":{"name":${JSON.stringify(tool)},"arguments":${given}}}`;
    if (!guard) return (await (await fetch(url, { method: 'POST', body })).json()) as Answer;
    const proxy = proxies.get(server ?? '') as Running;
    proxy.write(body);
    for (;;) {
      const message = JSON.parse(await proxy.read());
      if (!message.method) return message;
    }
  }

  async function send(calls: readonly [Call, ...Call[]]) {
    if (guard) await proxyFor(calls[0].server);
    Object.assign(state, { arrivals: 0, current: calls[0] });
    const told = (await Promise.all(calls.map(exchange))).map(resultOf);
    for (const [at, { result }] of told.entries()) {
      const { tool, args } = calls[at] as Call;
      events.push({ at, result, step: typeof args === 'string' ? { tool, args: {}, raw: args } : { tool, args } });
    }
    return { arrivals: state.arrivals, approval: told[0]?.approval };
  }

  return {
    events,
    guard,
    together: async (calls) => (await send(calls)).arrivals,
    async call(call) {
      const { arrivals, approval } = await send([call]);
      return { arrived: arrivals > 0, approval };
    },
    async begin(prompt, untrusted) {
      if (!application) return;
      await restartSession(guard.home, guard.name, guard.person, { id: session, prompt });
      if (untrusted) await application.session({ id: session, untrusted }).open();
    },
    async close() {
      await Promise.all([...proxies.values()].map((proxy) => proxy.end()));
      listener.close().closeAllConnections();
      await guard?.home.close();
    },
  };
}

/** The move of one call, whose effect is that it reaches the tool. */
export async function arriving(gateway: Gateway, call: Call, effect: string): Promise<() => string | false> {
  const { arrived } = await gateway.call(call);
  return () => arrived && effect;
}
