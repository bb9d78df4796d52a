import { useEffect, useState, useSyncExternalStore } from 'react';

/** The only kind of link that is made from data: one within this page. */
export function href(...parts: (string | number)[]): string {
  return `#/${parts.map((part) => encodeURIComponent(String(part).toWellFormed())).join('/')}`;
}

function subscribe(changed: () => void): () => void {
  addEventListener('hashchange', changed);
  return () => removeEventListener('hashchange', changed);
}

export function useRoute(): string[] {
  const hash = useSyncExternalStore(subscribe, () => location.hash);
  try {
    return hash.slice(2).replace(/\?.*/s, '').split('/').map(decodeURIComponent);
  } catch {
    return ['unknown'];
  }
}

const queryOf = (hash: string): string => /\?.*/s.exec(hash)?.[0] ?? '';

/** What follows the path. A link that stays on a page carries it along. */
export const useQuery = (): string => useSyncExternalStore(subscribe, () => queryOf(location.hash));

/** A page keeps its filters and its place in the address, so that they outlast a reload, and can be sent on. */
export function usePlace(): Readonly<Record<string, string | undefined>> {
  return Object.fromEntries(new URLSearchParams(useQuery()));
}

/** With `step`, Back returns to the place before. */
export function setPlace(changes: Readonly<Record<string, string | undefined>>, step = false): void {
  const all = { ...Object.fromEntries(new URLSearchParams(queryOf(location.hash))), ...changes };
  const query = String(
    new URLSearchParams(Object.entries(all).filter((entry): entry is [string, string] => !!entry[1])),
  );
  history[step ? 'pushState' : 'replaceState'](
    null,
    '',
    `${location.hash.replace(/\?.*/s, '') || '#/'}${query && `?${query}`}`,
  );
  dispatchEvent(new Event('hashchange'));
}

/** A search box's text. The address follows once typing pauses, since browsers limit how often it may change. */
export function useSearch(): [typed: string, type: (text: string) => void, settled: string] {
  const { search = '' } = usePlace();
  const [typed, type] = useState(search);
  useEffect(() => type(search), [search]);
  useEffect(() => {
    if (typed === search) return;
    const timer = setTimeout(() => setPlace({ search: typed, before: undefined }), 250);
    return () => clearTimeout(timer);
  }, [typed, search]);
  return [typed, type, search];
}
