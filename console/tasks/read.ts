import { useEffect, useState } from 'react';
import { messageOf } from '../../src/core/operation/index.js';
import { type Query, read } from '../lib/api.js';
import type { Loaded } from '../lib/load.js';

/** Reads once and not on every beat, since the server goes through a project or a long log to answer. */
export function useRead<Data>(route: string, query: Query): Loaded<Data> {
  const [loaded, setLoaded] = useState<Loaded<Data>>({});
  const asked = JSON.stringify(query);
  useEffect(() => {
    read<Data>(route, JSON.parse(asked), 120_000).then(
      (data) => setLoaded({ data }),
      (error) => setLoaded({ error: messageOf(error) }),
    );
  }, [route, asked]);
  return loaded;
}
