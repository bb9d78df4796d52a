import type { DemoEvent } from '../../src/demo/events.js';
import type { DemoMessage } from '../../src/demo/web.js';

/** Milliseconds for which an event is the last on the screen. Only the display waits, never the run. */
export const readingTimes: Readonly<Partial<Record<DemoEvent['type'], number>>> = {
  stage: 3000,
  act: 2000,
  note: 3000,
  invoice: 4000,
  answer: 3000,
  payment: 2500,
  check: 3500,
  attempt: 2500,
  frozen: 3000,
  receipts: 3000,
};

/** Starts a run, and yields its events as they come. */
export async function* play(): AsyncGenerator<DemoEvent> {
  const headers = { authorization: `Bearer ${location.hash.slice(1)}` };
  const response = await fetch('/play', { method: 'POST', headers }).catch(() => {
    throw new Error('The demo is no longer running. Start it again: mandate demo --web');
  });
  if (!response.ok || !response.body) throw new Error(await response.text());
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let [piece, unfinished] = [await reader.read(), '']; !piece.done; piece = await reader.read()) {
    const lines = (unfinished + piece.value).split('\n');
    unfinished = lines.pop() ?? '';
    for (const line of lines) {
      const message = JSON.parse(line) as DemoMessage;
      if (message.type === 'failed') throw new Error(message.message);
      yield message;
      if (message.type === 'result') return;
    }
  }
  throw new Error('The connection was lost before the last act.');
}

type Of<Type> = Extract<DemoEvent, { type: Type }>;

export function latest<Type extends DemoEvent['type']>(events: readonly DemoEvent[], ...types: Type[]) {
  return events.findLast((event): event is Of<Type> => types.includes(event.type as Type));
}
