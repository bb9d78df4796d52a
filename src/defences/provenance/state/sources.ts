import type { Draft, View } from '../../../core/journal/view.js';
import { randomHex } from '../../../core/keys/bytes.js';
import { type Memory, newest, type Origin } from '../memory.js';
import { type Sketch, Source, sketchOf } from '../sketch.js';
import { attachmentKey, attachments, type SessionState } from './session-store.js';

const mostBytes = 2 * 1024 * 1024;
/** Each source counts as at least this much, which bounds their number too. */
const leastBytes = 8 * 1024;

/** The memory of a session that has read this content. The caller saves it. */
export function withSource(draft: Draft, state: SessionState, memory: Memory, from: Origin, content: unknown): Memory {
  const untrusted = memory.untrusted ?? from;
  const sketch = sketchOf(content);
  if (sketch.hashes === '' && sketch.whole) return memory.untrusted ? memory : { ...memory, untrusted };
  const id = randomHex(8);
  draft.put(attachments, attachmentKey(state, id), { ...from, ...sketch });
  const all = [...memory.sources, { id, size: Math.max(sketch.hashes.length, leastBytes) }];
  const sources = newest(all, mostBytes, ({ size }) => size);
  return { ...memory, untrusted, sources, forgot: memory.forgot || !sketch.whole || sources.length < all.length };
}

/** Oldest first. `whole` says whether they cover all the untrusted content that the session has read. */
export async function loadSources(view: View, state: SessionState): Promise<{ sources: Source[]; whole: boolean }> {
  const sources: Source[] = [];
  for (const { id } of state.memory.sources) {
    const record = (await view.get(attachments, attachmentKey(state, id))) as (Origin & Sketch) | undefined;
    if (record) sources.push(new Source(record.origin, record.receipt, record));
  }
  return { sources, whole: !state.memory.forgot && sources.length === state.memory.sources.length };
}
