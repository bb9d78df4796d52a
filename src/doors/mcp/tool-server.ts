import { frozenJson, type JsonObject, messageOf, quoted, Refusal } from '../../core/operation/index.js';
import { refusalResult, textResult, toolResult } from './results.js';
import { completed, envelopeRevision, handshakeRevisions, uncached } from './revision.js';
import { Fault } from './wire/frame.js';
import { readFrames, writeLine } from './wire/lines.js';
import {
  ErrorCode,
  errorFor,
  idKey,
  isRequest,
  type Message,
  objectAt,
  type Request,
  type Response,
  resultFor,
} from './wire/message.js';

export interface Tool {
  readonly name: string;
  readonly description: string;
  /** A JSON Schema, shown to the model. `call` must check its own arguments. */
  readonly inputSchema: object;
  readonly annotations?: JsonObject;
  /**
   * Returns text, any JSON value, or a whole tool result. What it throws reaches the model as an error result, and
   * a `Refusal` keeps its verdict. Numbers that a double would change arrive as `ExactNumber`.
   */
  call(args: JsonObject, options: { readonly signal: AbortSignal }): unknown;
}

export interface ToolServer {
  readonly name: string;
  readonly tools: readonly Tool[];
}

export function definitionOf(tool: Tool): JsonObject {
  return frozenJson({ ...tool, call: undefined }) as JsonObject;
}

export async function runTool(tool: Tool, args: JsonObject, signal: AbortSignal): Promise<JsonObject> {
  try {
    return toolResult(await tool.call(args, { signal }));
  } catch (error) {
    return error instanceof Refusal ? refusalResult(error.verdict) : { ...textResult(messageOf(error)), isError: true };
  }
}

async function answer({ name, tools }: ToolServer, request: Request, signal: AbortSignal): Promise<Response> {
  const reply = (result: JsonObject): Response => resultFor(request.id, completed(request, result));
  const serverInfo = { name, version: '1' };
  const capabilities = { tools: {} };
  switch (request.method) {
    case 'initialize': {
      const wanted = handshakeRevisions.find((revision) => revision === request.params?.protocolVersion);
      return reply({ protocolVersion: wanted ?? (handshakeRevisions[0] as string), capabilities, serverInfo });
    }
    case 'server/discover': {
      const _meta = { 'io.modelcontextprotocol/serverInfo': serverInfo };
      return reply(uncached(request, { supportedVersions: [envelopeRevision], capabilities, _meta }));
    }
    case 'ping':
      return reply({});
    case 'tools/list':
      return reply(uncached(request, { tools: tools.map(definitionOf) }));
    case 'tools/call': {
      const wanted = String(request.params?.name);
      const tool = tools.find((candidate) => candidate.name === wanted);
      if (!tool) return errorFor(request.id, ErrorCode.invalidParams, `There is no tool ${quoted(wanted)}.`);
      return reply(await runTool(tool, objectAt(request.params, 'arguments'), signal));
    }
    default:
      return errorFor(request.id, ErrorCode.methodNotFound, `There is no method ${quoted(request.method)}.`);
  }
}

/** Serves tools over standard input and output. Resolves once the input has ended and every call is answered. */
export async function serveTools(server: ToolServer): Promise<void> {
  const running = new Map<string, AbortController>();
  const frames = new Set<Promise<unknown>>();

  const handle = async (item: Message | Fault): Promise<Response[]> => {
    if (item instanceof Fault) return [item.response];
    if (!isRequest(item)) {
      if (item.method === 'notifications/cancelled') running.get(idKey(objectAt(item, 'params').requestId))?.abort();
      return [];
    }
    const call = new AbortController();
    running.set(idKey(item.id), call);
    const response = await answer(server, item, call.signal);
    running.delete(idKey(item.id));
    return call.signal.aborted ? [] : [response];
  };

  await readFrames(process.stdin, ({ items, batch }) => {
    const answered = Promise.all(items.map(handle)).then((lists) => {
      const responses = lists.flat();
      if (responses[0]) writeLine(process.stdout, batch ? responses : responses[0]);
      frames.delete(answered);
    });
    frames.add(answered);
    return undefined;
  });
  await Promise.all(frames);
}
