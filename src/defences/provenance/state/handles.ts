import type { CallScope } from '../../../core/call/defence.js';
import type { Home } from '../../../core/journal/home.js';
import type { Draft, View } from '../../../core/journal/view.js';
import { randomHex } from '../../../core/keys/bytes.js';
import { Failure } from '../../../core/operation/errors.js';
import { frozenJson, type Json, type JsonObject, parseJson } from '../../../core/operation/json.js';
import { limit } from '../../../core/operation/limits.js';
import type { CallRequest } from '../../../core/operation/operation.js';
import { fillText, handleOf, handlesIn, substitute } from '../handles.js';
import { type Memory, newest, type Origin } from '../memory.js';
import { attachmentKey, attachments, type SessionState } from './session-store.js';
import { sessionOf } from './sessions.js';

const mostBytes = 16 * 1024 * 1024;
/** Each handle counts as at least this much, which bounds their number too. */
const leastBytes = 16 * 1024;

/** A value that the acting model may use and not see, with the content that it came from. */
export interface Held extends Origin {
  readonly json: string;
}

/** The memory with one more handle, and that handle. The caller saves the memory. */
export function withHandle(
  draft: Draft,
  state: SessionState,
  memory: Memory,
  from: Origin,
  json: string,
): [Memory, string] {
  const id = randomHex(8);
  const held: Held = { origin: from.origin, receipt: from.receipt, json };
  draft.put(attachments, attachmentKey(state, id), held);
  const all = [...memory.handles, { id, size: Math.max(held.json.length, leastBytes) }];
  return [{ ...memory, handles: newest(all, mostBytes, ({ size }) => size) }, handleOf(id)];
}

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
  { mandate, session }: CallScope,
  view: View,
): Promise<CallRequest> {
  const ids = handlesIn(request.args);
  const state = ids.length > 0 ? await sessionOf(view, mandate.name, session) : undefined;
  // In a session with no reader, such text is only text.
  if (!state?.memory.handles.length) return request;
  const held = new Map<string, Held>();
  for (const id of new Set(ids)) held.set(id, await loadHeld(view, state, id));
  if (ids.reduce((size, id) => size + (held.get(id)?.json.length ?? 0), 0) > limit('message_bytes')) {
    throw new Failure('invalid_operation', 'With its handles filled in, this call is larger than one message may be.');
  }
  const values = new Map<string, Json>([...held].map(([id, { json }]) => [id, parseJson(json)]));
  return { ...request, args: substitute(frozenJson(request.args), values) as JsonObject };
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
