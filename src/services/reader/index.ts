import type { LanguageModel, ToolSet } from 'ai';
import { type CallRequest, messageOf, Refusal, type Verdict } from '../../core/operation/index.js';
import type { CallOptions, Dispatch, Session, SessionStart } from '../../core/pure.js';
import { revealHandles } from '../../defences/provenance/state/handles.js';
import { openLocalGuard } from '../guard.js';
import { type Home, openHome } from '../home/open.js';
import { loadAiSdk, type ReadRequest, readTool } from './extract.js';
import { Quarantine } from './quarantine.js';
import { actorTool } from './tools.js';

export interface ReaderOptions {
  readonly mandate: string;
  /** The quarantined model. It gets no tools. */
  readonly model: LanguageModel;
  readonly home?: string | Home;
}

/** A session as the acting model may use it: nothing that `call`, `read` or `tools` gives back holds untrusted text. */
export interface ActorSession {
  readonly id: string;
  /** As `Session.call`, but an untrusted result is a handle, and so is the message of an untrusted error. */
  call(request: CallRequest, dispatch: Dispatch<unknown>, options?: CallOptions): Promise<unknown>;
  read(request: ReadRequest, signal?: AbortSignal): Promise<Record<string, string>>;
  /** These AI SDK tools behind `call`, and the tool that asks the reader. */
  tools(tools: ToolSet, options?: CallOptions): ToolSet;
  /** The text with its handles filled in. It is for the user: never give it to the acting model. */
  reveal(text: string): Promise<string>;
}

export interface Reader {
  session(start?: SessionStart): ActorSession;
  close(): Promise<void>;
}

function concealing(session: Session, quarantine: Quarantine): ActorSession['call'] {
  return async (request, dispatch, options = {}) => {
    let receipt: number | undefined;
    const conceal = async (answer: unknown): Promise<string | undefined> =>
      receipt === undefined ? undefined : quarantine.conceal(session.id, receipt, answer);
    const onRelease = (verdict: Verdict): void => {
      receipt = verdict.receipt;
      options.onRelease?.(verdict);
    };
    const result = await session
      .call<unknown, object>(request, dispatch as Dispatch<unknown, object>, { ...options, onRelease })
      .catch(async (error: unknown) => {
        if (error instanceof Refusal && receipt === undefined)
          throw new Refusal(await quarantine.concealVerdict(session.id, error.verdict));
        const handle = await conceal(messageOf(error));
        throw handle === undefined ? error : new Error(`The call failed. Its message: ${handle}`);
      });
    return (await conceal(result)) ?? result;
  };
}

export async function openReader({ mandate, model, home: place }: ReaderOptions): Promise<Reader> {
  const sdk = await loadAiSdk();
  const home = typeof place === 'object' ? place : await openHome({ path: place });
  const release = async (): Promise<void> => (home === place ? undefined : home.close());
  const quarantine = await Quarantine.open(home, mandate, model).catch(async (error: unknown) => {
    await release();
    throw error;
  });
  const guard = await openLocalGuard({ mandate, home });

  function session(start?: SessionStart): ActorSession {
    const inner = guard.session(start);
    const call = concealing(inner, quarantine);
    const read: ActorSession['read'] = (request, signal) => quarantine.read(inner.id, request, signal);
    const guarded = (name: string, tool: ToolSet[string], options?: CallOptions): ToolSet[string] =>
      actorTool(sdk, name, tool, (request, dispatch, signal) =>
        call(request, dispatch, { ...options, signal: signal ?? options?.signal }),
      );
    return {
      id: inner.id,
      call,
      read,
      reveal: (text) => revealHandles(home, mandate, inner.id, text),
      tools: (tools, options) => ({
        ...Object.fromEntries(Object.entries(tools).map(([name, tool]) => [name, guarded(name, tool, options)])),
        [readTool.name]: {
          description: readTool.description,
          inputSchema: sdk.jsonSchema<ReadRequest>(readTool.inputSchema),
          execute: (request: ReadRequest, { abortSignal }) => read(request, abortSignal),
        },
      }),
    };
  }

  return {
    session,
    async close() {
      await guard.close();
      await release();
    },
  };
}
