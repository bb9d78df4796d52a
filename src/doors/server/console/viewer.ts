import { chainOf, noMandate } from '../../../core/index.js';
import { Failure } from '../../../core/operation/index.js';
import { rootName, sha256Hex } from '../../../core/pure.js';
import type { Home } from '../../../services/home/open.js';
import { currentPasskeys, type Employee, mayRead } from '../../../services/sign-in/membership.js';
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

async function logsOfEmployee(home: Home, all: string[], employee: Employee): Promise<string[]> {
  const { items } = await eachLog(all, (name) =>
    home.journal(name).read(async (view) => (mayRead(view, (await chainOf(view, name))[0], employee) ? [name] : [])),
  );
  if (items.flat().length === 0) throw new Failure('unauthorized', 'Your company sign-in has ended. Sign in again.');
  return items.flat();
}

/** Where the member has a passkey, for as long as the one that signed in is not revoked. */
async function logsOf(home: Home, all: string[], { id, member }: Required<Session>['passkey']): Promise<string[]> {
  const { items } = await eachLog(all, (name) =>
    home.journal(name).read(async (view) => ({ name, passkeys: await currentPasskeys(view, name) })),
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
  const { passkey, employee } = session;
  const logs = passkey ? await logsOf(home, all, passkey) : employee ? await logsOfEmployee(home, all, employee) : all;
  if (passkey && logs.length === 0)
    throw new Failure(
      'unauthorized',
      'This passkey was revoked. Or, if it came from a company sign-in, that has ended.',
    );
  return { ...session, id: `console:${sha256Hex(token).slice(0, 12)}`, logs };
}

/** A mandate that is not theirs to see looks like one that does not exist. */
export function permitted({ logs }: Viewer, name: string): string {
  if (!logs.includes(rootName(name))) throw noMandate(name);
  return name;
}
