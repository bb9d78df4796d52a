import { parseJson, stringifyJson } from '../../src/core/operation/index.js';

const tokenKey = 'proof-of-mandate/session';

/** Storage belongs to one origin, port included, which a cookie does not. */
export const session = {
  token: (): string | null => localStorage.getItem(tokenKey),
  /** Why the last session ended, unless its holder signed out. */
  ending: undefined as string | undefined,
  set(token: string | null, ending?: string): void {
    session.ending = ending;
    if (token) localStorage.setItem(tokenKey, token);
    else localStorage.removeItem(tokenKey);
    dispatchEvent(new Event('storage'));
  },
  subscribe(changed: () => void): () => void {
    addEventListener('storage', changed);
    return () => removeEventListener('storage', changed);
  },
};

export type Query = Readonly<Record<string, string | number | undefined>>;

async function send<Answer>(path: string, init: RequestInit, patience: number): Promise<Answer> {
  const token = session.token();
  const headers = { 'content-type': 'application/json', ...(token && { authorization: `Bearer ${token}` }) };
  let response: Response;
  let answer: unknown;
  try {
    response = await fetch(`/console/api/${path}`, { ...init, headers, signal: AbortSignal.timeout(patience) });
    // Not JSON.parse, which would round a long number in an operation.
    answer = parseJson(await response.text(), Infinity);
  } catch {
    throw new Error('The server did not answer. Check that `mandate serve` is running.');
  }
  if (response.ok) return answer as Answer;
  const message = (answer as { error?: { message: string } }).error?.message ?? `HTTP ${response.status}`;
  if (response.status === 401 && !init.method && session.token() === token) session.set(null, message);
  throw new Error(message);
}

export function read<Answer>(route: string, query: Query = {}, patience = 30_000): Promise<Answer> {
  const given = Object.entries(query).flatMap(([key, value]) => (value === undefined ? [] : [[key, String(value)]]));
  return send(`${route}?${new URLSearchParams(given)}`, {}, patience);
}

export function post<Answer>(route: string, body: object = {}): Promise<Answer> {
  return send(route, { method: 'POST', body: stringifyJson(body) }, 30_000);
}
