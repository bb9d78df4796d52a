import {
  type CallRequest,
  deny,
  type JsonObject,
  messageOf,
  Refusal,
  type Verdict,
} from '../../core/operation/index.js';
import { dispatchAndSettle, type Session } from '../../core/pure.js';
import { formsOfSecret, redact } from '../../defences/provenance/secrets.js';
import type { GatewayExtension } from '../../doors/mcp/extension.js';
import { serveStdio } from '../../doors/mcp/front/stdio.js';
import { openTarget, type TargetOptions } from '../../doors/mcp/target.js';
import { warn } from '../../doors/mcp/warn.js';
import { isResponse, objectAt } from '../../doors/mcp/wire/message.js';
import { observe, openRecording, recordingFile } from './recording.js';

const watched: Verdict = { decision: 'allow', code: 'allowed', reason: 'Learning: nothing is enforced.' };

/** A session that releases everything, and tells `record` of each call once its outcome is known. */
function watchingSession(record: (request: CallRequest, failed: boolean) => void): Session {
  const open = new Map<number, CallRequest>();
  let count = 0;
  const session: Session = {
    id: 'learning',
    async begin(request) {
      const { tool, args = {}, server, definition } = request;
      open.set(++count, request);
      return {
        operation: { tool, args: args as JsonObject, context: { server, definition } },
        verdict: { ...watched, receipt: count },
      };
    },
    async settle(receipt, { status, result }) {
      const request = open.get(receipt);
      open.delete(receipt);
      if (request) record(request, status !== 'done');
      return result;
    },
    call: async (request, dispatch, options) =>
      dispatchAndSettle(session, await session.begin(request), dispatch, options),
    resume: () => Promise.reject(new Refusal(deny('approval_unknown', 'Nothing waits for approval while learning.'))),
    check: async () => watched,
    open: async () => {},
  };
  return session;
}

/** Clients hide a server's standard error, but show its title. */
const markedTitle: GatewayExtension = {
  outgoing(message, request) {
    if (request?.method !== 'initialize' || !isResponse(message) || !message.result) return message;
    const info = objectAt(message.result, 'serverInfo');
    const serverInfo = { ...info, title: `${info.title ?? info.name} (mandate is learning, NOT enforcing)` };
    return { ...message, result: { ...message.result, serverInfo } };
  },
};

export interface WatchOptions extends TargetOptions {
  readonly name: string;
  readonly server?: string;
}

/** Relays a client to a server as the gateway does, refusing nothing, and records the calls. */
export async function watch(homePath: string, options: WatchOptions, signal: AbortSignal): Promise<void> {
  const { name, server } = options;
  const secrets = new Set<string>();
  const upstream = await openTarget(options, { homePath, mandate: name, secrets });
  const append = openRecording(recordingFile(homePath, name));
  warn(`LEARNING, NOT ENFORCING: every call reaches the server. To read the draft: mandate learn ${name}`);
  const session = watchingSession((request, failed) => {
    const forms = [...secrets].flatMap(formsOfSecret);
    try {
      append(observe({ ...request, args: redact(request.args, forms) }, Date.now(), failed || undefined));
    } catch (error) {
      // The call has run, and its answer must still reach the client.
      warn(`A call could not be recorded, so the draft will not cover it: ${messageOf(error)}`);
    }
  });
  const guard = { toolsInScope: async (tools: readonly string[]) => [...tools] };
  await serveStdio({ upstream, guard, session, server, extensions: [markedTitle] }, { signal });
}
