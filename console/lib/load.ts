import { useEffect, useState } from 'react';
import { messageOf } from '../../src/core/operation/index.js';
import { type Query, read } from './api.js';
import { onBeat } from './connection.js';

export interface Loaded<Data> {
  readonly data?: Data;
  /** The latest read failed, so any data is out of date. */
  readonly error?: string;
}

/** Runs the task one at a time. Calls that come meanwhile make one more run. */
export function inTurn(task: () => Promise<void>): () => Promise<void> {
  let [running, wanted] = [false, false];
  return async () => {
    wanted = true;
    if (running) return;
    for (running = true; wanted; await task()) wanted = false;
    running = false;
  };
}

/**
 * Reads now and on every beat or, with `once`, until it succeeds. Old data stays in view while a new query loads, so
 * give a part a `key` to drop it.
 */
export function useLoad<Data>(
  route: string,
  query: Query = {},
  { once = false, patience = 30_000 } = {},
): Loaded<Data> {
  const [loaded, setLoaded] = useState<Loaded<Data>>({});
  const asked = JSON.stringify(query);
  useEffect(() => {
    let wanted = true;
    const load = inTurn(async () => {
      if (!wanted) return;
      try {
        const data = await read<Data>(route, JSON.parse(asked), patience);
        if (wanted) setLoaded({ data });
        wanted &&= !once;
      } catch (error) {
        if (wanted) setLoaded(({ data }) => ({ data, error: messageOf(error) }));
      }
    });
    void load();
    const leave = onBeat(load);
    return () => {
      wanted = false;
      leave();
    };
  }, [route, asked, once, patience]);
  return loaded;
}
