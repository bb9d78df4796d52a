import { amend, chainOf, type Home, leafOf, type Outside, type Scope, type View } from '../../../core/index.js';
import {
  type CallRequest,
  Failure,
  frozenJson,
  type Json,
  type JsonObject,
  limit,
  type Operation,
  parseJson,
  stringifyJson,
} from '../../../core/operation/index.js';
import { fillText, type Held, handleOf, handlesIn, substitute, withHandle } from '../handles.js';
import type { Origin } from '../memory.js';
import { resultOf, untrustedOrigin, withSource } from '../remember.js';
import { sketchOf } from '../sketch.js';
import { loadFiles } from './files.js';
import { attachmentKey, attachments, type SessionState, saveSession, writable } from './session-store.js';
import { sessionOf } from './sessions.js';

export async function loadHeld(view: View, state: SessionState, id: string): Promise<Held> {
  const listed = state.memory.handles.some((handle) => handle.id === id);
  const held = listed ? ((await view.get(attachments, attachmentKey(state, id))) as Held | undefined) : undefined;
  if (held) return held;
  throw new Failure(
    'invalid_operation',
    `${handleOf(id)} is no handle of this session, or is too old. Read the content again.`,
  );
}

/** Values replace their handles before the call is resolved, so they are what is judged, approved and sent. */
export async function substituteHandles(
  request: CallRequest,
  { mandate, session }: Scope,
  { read }: Outside,
): Promise<CallRequest> {
  const ids = handlesIn(request.args);
  if (ids.length === 0) return request;
  const held = new Map<string, Held>();
  await read(async (view) => {
    const state = await sessionOf(view, mandate.name, session);
    // In a session with no reader, such text is only text.
    if (state.memory.handles.length > 0) for (const id of new Set(ids)) held.set(id, await loadHeld(view, state, id));
  });
  if (held.size === 0) return request;
  if (ids.reduce((size, id) => size + (held.get(id)?.json.length ?? 0), 0) > limit('message_bytes')) {
    throw new Failure('invalid_operation', 'With its handles filled in, this call is larger than one message may be.');
  }
  const values = new Map<string, Json>([...held].map(([id, { json }]) => [id, parseJson(json)]));
  return { ...request, args: substitute(frozenJson(request.args), values) as JsonObject };
}

/**
 * Keeps the result of a released call behind a handle. Undefined while the agent may read it, which after untrusted
 * content is never: any tool may have been given the text, and may hand it back. Null when it can be neither read nor kept.
 */
export function holdResult(
  home: Home,
  name: string,
  session: string,
  receipt: number,
  json: string | undefined,
): Promise<string | null | undefined> {
  return amend<string | null | undefined>(home, name, async (view) => {
    const state = await writable(view, await sessionOf(view, name, session));
    const { operation } = (await view.detail<{ operation: Operation }>(receipt)) ?? {};
    if (!operation) return { writes: [], result: null };
    const files = await loadFiles(view);
    const brought = untrustedOrigin(leafOf(await chainOf(view, name)), operation, receipt, files);
    const untrusted = state.memory.untrusted ?? brought;
    if (!untrusted || json === undefined) return { writes: [], result: untrusted && null };
    const [memory, handle] = withHandle({ ...state.memory, untrusted }, brought ?? resultOf(operation, receipt), json);
    return { writes: saveSession(state, memory), result: handle };
  });
}

/** Keeps what a reader took from untrusted content, each value behind a handle of its own. */
export function holdValues(
  home: Home,
  name: string,
  session: string,
  from: Origin,
  values: readonly unknown[],
): Promise<string[]> {
  // The reader may have respelled a value; it is still traced to the content that it came from.
  const sketch = sketchOf(values);
  return amend(home, name, async (view) => {
    const state = await writable(view, await sessionOf(view, name, session));
    let memory = withSource(state.memory, from, sketch);
    const handles = values.map((value) => {
      const [next, handle] = withHandle(memory, from, stringifyJson(value));
      memory = next;
      return handle;
    });
    return { writes: saveSession(state, memory), result: handles };
  });
}

/** Text with its handles filled in, for a person to read. */
export function revealHandles(home: Home, mandate: string, session: string, text: string): Promise<string> {
  return home.journal(mandate).read(async (view) => {
    const state = await sessionOf(view, mandate, session);
    const values = new Map<string, Json>();
    for (const id of handlesIn(text)) values.set(id, parseJson((await loadHeld(view, state, id)).json));
    return fillText(text, values);
  });
}
