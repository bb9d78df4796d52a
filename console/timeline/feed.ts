import { useEffect, useRef, useState } from 'react';
import { messageOf } from '../../src/core/operation/index.js';
import type { TimelinePage } from '../../src/doors/server/console/answers.js';
import { type Query, read } from '../lib/api.js';
import { onBeat } from '../lib/connection.js';
import { inTurn, type Loaded } from '../lib/load.js';

export interface Feed extends Loaded<TimelinePage> {
  readonly searching?: boolean;
  older(): void;
}

const { locale, timeZone: zone } = Intl.DateTimeFormat().resolvedOptions();
const mostKept = 2000;
const enough = 20;
/** How often one search asks the server before it waits for the reader. */
const mostTurns = 50;

/** What was looked at, from `reached` up to `size`. It grows at the top on each beat, and at the bottom on demand. */
export function useFeed(name: string, wanting: Query, following: boolean): Feed {
  const [state, setState] = useState<Omit<Feed, 'older'>>({});
  const older = useRef(() => {});
  const follows = useRef(following);
  follows.current = following;
  const asked = JSON.stringify(wanting);

  useEffect(() => {
    let [wanted, wantsOlder] = [true, true];
    let held: TimelinePage | undefined;
    const ask = (range: object): Promise<TimelinePage> =>
      read('timeline', { name, locale, zone, ...JSON.parse(asked), ...range });

    async function extendUp(known: TimelinePage): Promise<void> {
      const page = await ask({ from: known.size });
      // More came than one page holds, or the log was restored. A list with a hole would mislead.
      const joins = page.reached <= known.size && page.size >= known.size && page.notary === known.notary;
      wantsOlder ||= !joins && page.entries.length < enough;
      const all = [...known.entries, ...page.entries];
      const entries = page.entries.length > 0 ? all.slice(-mostKept) : all;
      const reached = entries.length < all.length ? (entries[0]?.receipt.body.index ?? 0) : known.reached;
      held = joins ? { ...page, entries, reached } : page;
    }

    async function extendDown(): Promise<void> {
      const goal = (held?.entries.length ?? 0) + enough;
      for (let turn = 0; wanted && turn < mostTurns && held?.reached !== 0; turn++) {
        const page = await ask({ before: held?.reached });
        held = held ? { ...held, entries: [...page.entries, ...held.entries], reached: page.reached } : page;
        if (held.entries.length >= goal || held.reached === 0) break;
        if (wanted) setState({ data: held, searching: true });
      }
      wantsOlder = false;
    }

    const update = inTurn(async () => {
      try {
        if (held && follows.current) await extendUp(held);
        if (wantsOlder) await extendDown();
        if (wanted) setState({ data: held });
      } catch (error) {
        if (wanted) setState({ data: held, error: messageOf(error) });
      }
    });
    older.current = () => {
      wantsOlder = true;
      void update();
    };
    setState({});
    void update();
    const leave = onBeat(update);
    return () => {
      wanted = false;
      leave();
    };
  }, [name, asked]);

  return { ...state, older: () => older.current() };
}
