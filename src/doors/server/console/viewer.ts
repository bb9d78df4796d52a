import { noMandate } from '../../../core/index.js';
import { Failure } from '../../../core/operation/index.js';
import { rootName, sha256Hex } from '../../../core/pure.js';
import type { Home } from '../../../services/home/open.js';
import { problemOf } from '../problems.js';
import type { Unreadable } from './answers.js';
import { type Session, sessionsOf } from './tokens.js';

/** Someone who is signed in. That lets them read; every change also needs a signature. */
export interface Viewer extends Session {
  readonly id: string;
  /** The logs that they may read. */
  readonly logs: readonly string[];
}

/** One log's failure is set aside, so that it does not hide the others. */
export async function eachLog<Item>(
  logs: readonly string[],
  read: (name: string) => Promise<Item>,
): Promise<{ items: Item[]; unreadable: Unreadable[] }> {
  const [items, unreadable]: [Item[], Unreadable[]] = [[], []];
  for (const name of logs) {
    try {
      items.push(await read(name));
    } catch (error) {
      if (!(error instanceof Failure) || error.code === 'store_unavailable') throw error;
      unreadable.push({ name, problem: problemOf(error).message });
    }
  }
  return { items, unreadable };
}

/** Where the member has a passkey, for as long as the one that signed in is not revoked. */
async function logsOf(home: Home, all: string[], { id, member }: Required<Session>['passkey']): Promise<string[]> {
  const { items } = await eachLog(all, (name) =>
    home.journal(name).read(({ state }) => ({ name, passkeys: state.passkeys ?? {} })),
  );
  if (!items.some(({ passkeys }) => passkeys[id]?.enrolment)) return [];
  return items
    .filter(({ passkeys }) => Object.values(passkeys).some((one) => one.member === member && one.enrolment))
    .map(({ name }) => name);
}

const ended = 'Your sign-in has ended. It lasts 12 hours, or until someone signs it out.';

export async function viewerOf(home: Home, token: string): Promise<Viewer> {
  const session = sessionsOf(home).find(token);
  if (!session) throw new Failure('unauthorized', token ? ended : 'Sign in first.');
  const all = await home.store.logs();
  const logs = session.passkey ? await logsOf(home, all, session.passkey) : all;
  if (session.passkey && logs.length === 0) throw new Failure('unauthorized', 'This passkey was revoked.');
  return { ...session, id: `console:${sha256Hex(token).slice(0, 12)}`, logs };
}

/** A mandate that is not theirs to see looks like one that does not exist. */
export function permitted({ logs }: Viewer, name: string): string {
  if (!logs.includes(rootName(name))) throw noMandate(name);
  return name;
}
