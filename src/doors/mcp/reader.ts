import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { LanguageModel } from 'ai';
import { InputError, type JsonObject, messageOf, quoted } from '../../core/operation/index.js';
import { planToolName } from '../../defences/provenance/plan.js';
import type { Home } from '../../services/home/open.js';
import { readTool } from '../../services/reader/extract.js';
import { Quarantine } from '../../services/reader/quarantine.js';
import { acceptingHandles } from '../../services/reader/schema.js';
import type { GatewayExtension } from './extension.js';
import { refusalResult, textResult, verdictIn } from './results.js';
import { ErrorCode, errorFor, isResponse, objectAt, type Response } from './wire/message.js';

/** Answers that hold only what the server says of itself. */
const plainMethods = ['initialize', 'server/discover', 'ping', 'logging/setLevel', 'tools/list'];

async function loadModel(file: string): Promise<LanguageModel> {
  const loaded: { default?: LanguageModel } = await import(pathToFileURL(resolve(file)).href).catch((error) => {
    throw new InputError(`The reader ${quoted(file, 4096)} cannot be loaded: ${messageOf(error)}`);
  });
  const model = loaded.default;
  if (typeof model === 'string' || typeof model?.doGenerate === 'function') return model as LanguageModel;
  throw new InputError(`The default export of ${quoted(file, 4096)} must be an AI SDK language model.`);
}

/** Reader and actor: the client gets handles for untrusted text, and no message that could hold such text. */
export async function readerExtension(home: Home, mandate: string, file: string): Promise<GatewayExtension> {
  const quarantine = await Quarantine.open(home, mandate, await loadModel(file));
  const cleared = new WeakSet<Response>();

  async function concealed(response: Response, receipt: number | undefined, session: string): Promise<Response> {
    const { id, result, error } = response;
    const complete: JsonObject = result?.resultType === undefined ? {} : { resultType: 'complete' };
    // Only with no receipt is a verdict ours: a server can write one into its own answer.
    if (receipt === undefined) {
      const verdict = verdictIn(response);
      if (!verdict) return errorFor(id, ErrorCode.internal, 'The call was refused.');
      const shown = await quarantine.concealVerdict(session, verdict);
      if (shown === verdict) return response;
      return error
        ? errorFor(id, ErrorCode.invalidParams, shown.reason)
        : { jsonrpc: '2.0', id, result: { ...refusalResult(shown), ...complete } };
    }
    const handle = await quarantine.conceal(session, receipt, result ?? error);
    if (handle === undefined) return response;
    if (error) return errorFor(id, ErrorCode.internal, `The call failed. Its message: ${handle}`);
    return { jsonrpc: '2.0', id, result: { ...textResult(handle), isError: result?.isError === true, ...complete } };
  }

  return {
    tools: async ({ session }) => [
      { ...readTool, call: (args, { signal }) => quarantine.read(session.id, args, signal) },
    ],
    // A handle does not fit the schema of the result that it stands for.
    listed: async (tools) =>
      tools.map(({ outputSchema: _, ...tool }) => ({
        ...tool,
        inputSchema: acceptingHandles(objectAt(tool, 'inputSchema')),
      })),
    async answered(response, { receipt }, { session }) {
      const shown = await concealed(response, receipt, session.id);
      cleared.add(shown);
      return shown;
    },
    outgoing(message, request) {
      if (!isResponse(message)) {
        const { jsonrpc = '2.0', method } = message;
        return method === 'notifications/tools/list_changed' ? { jsonrpc, method } : undefined;
      }
      if (request && plainMethods.includes(request.method)) return message;
      const ours = [readTool.name, planToolName].includes(String(objectAt(request, 'params').name));
      const shown = request?.method === 'tools/call' && (cleared.has(message) || ours);
      return shown
        ? message
        : errorFor(
            message.id,
            ErrorCode.methodNotFound,
            'In reader mode the gateway relays only the plain results of tools.',
          );
    },
  };
}
