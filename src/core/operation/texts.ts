import { ExactNumber } from './json.js';

/** Every string and number in a value, in order, with object keys when asked. Cycles and depth do no harm. */
export function* textsIn(value: unknown, withKeys = false): Generator<string> {
  const seen = new Set<object>();
  const open: Iterator<unknown>[] = [[value].values()];
  for (let top = open.at(-1); top; top = open.at(-1)) {
    const { done, value: next } = top.next();
    if (done) open.pop();
    else if (typeof next === 'string') yield next;
    else if (typeof next === 'number' || next instanceof ExactNumber) yield String(next);
    else if (typeof next === 'object' && next !== null && !ArrayBuffer.isView(next) && !seen.has(next)) {
      seen.add(next);
      open.push((withKeys && !Array.isArray(next) ? Object.entries(next).flat() : Object.values(next)).values());
    }
  }
}
