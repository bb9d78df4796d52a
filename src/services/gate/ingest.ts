import { Failure, messageOf, Refusal } from '../../core/operation/index.js';
import { sha256Hex, table, timestamp } from '../../core/pure.js';
import type { Resolver } from '../fetch/addresses.js';
import type { Fetcher } from '../fetch/exits.js';
import { isWebAddress } from '../fetch/hops.js';
import { openLocalGuard } from '../guard.js';
import { notify } from '../notices/notify.js';
import type { Card } from './card.js';
import { type House, readHouse, writeHouse } from './house.js';
import { type Intake, quarantine } from './quarantine.js';
import { listQuestions, liveQuestions, type Question } from './questions.js';
import { readItems } from './sources/document.js';
import { holdsMail, mailItems, type Skipped } from './sources/mail.js';
import { readLocal, readRemote, StatusError, sourceNamed, type Validators } from './sources/read.js';

export type SourceReport = { readonly source: string } & (
  | ({ readonly status: 'read'; readonly skipped?: readonly Skipped[] } & Intake)
  | { readonly status: 'unchanged' | 'no_question' }
  | { readonly status: 'waiting'; readonly until: string }
  | { readonly status: 'failed'; readonly error: string }
);

export interface IngestOptions {
  /** The mandate that decides each source and each hop. Default: the house's own. */
  readonly mandate?: string;
  /** Try a failing source before its back-off has run out. */
  readonly now?: boolean;
  readonly signal?: AbortSignal;
  readonly resolve?: Resolver;
}

interface SourceState {
  readonly validators?: Validators;
  /** The questions that it was last read for. A new one needs the whole document again. */
  readonly askedFor?: string;
  readonly failures?: number;
  readonly notBefore?: number;
}

const minute = 60_000;
const longestWait = 24 * 60 * minute;

const sourceStates = table<SourceState>({ name: 'gate-source', retention: 'until it is replaced' });

function backOff(error: unknown, failures: number, now: number): number {
  const { cause } = error as Error;
  const hint = cause instanceof StatusError ? (cause.retryAfter ?? '') : '';
  const asked = /^\d+$/.test(hint) ? Number(hint) * 1000 : Date.parse(hint) - now || 0;
  return now + Math.min(Math.max(asked, minute * 2 ** failures), longestWait);
}

interface Run extends IngestOptions {
  readonly house: House;
  readonly fetcher: Fetcher;
  readonly questions: readonly Question[];
  onNew(card: Card): void;
}

async function takeRemote(
  { house, fetcher, questions, now, signal, onNew }: Run,
  source: string,
): Promise<SourceReport> {
  const key = sha256Hex(source);
  const remember = (state: SourceState): Promise<void> =>
    writeHouse(house, async (draft) => draft.put(sourceStates, key, state));
  const state = (await readHouse(house, undefined, (view) => view.get(sourceStates, key))) ?? {};
  const { failures = 0, notBefore = 0 } = state;
  if (!now && house.home.clock() < notBefore) return { source, status: 'waiting', until: timestamp(notBefore) };
  const askedFor = sha256Hex(questions.map(({ id }) => id).join());
  try {
    const known = state.askedFor === askedFor ? state.validators : undefined;
    const { document, validators } = await readRemote(fetcher, source, known ?? {}, signal);
    const intake =
      document && (await quarantine(house, questions, { source, items: await readItems(document), onNew }));
    // Only now: remembered any earlier, a killed run would be told "not modified" about items that it never filed.
    await remember({ validators, askedFor });
    return intake ? { source, status: 'read', ...intake } : { source, status: 'unchanged' };
  } catch (error) {
    const theirs = !(error instanceof Refusal || error instanceof Failure || signal?.aborted);
    const wait = { failures: failures + 1, notBefore: backOff(error, failures, house.home.clock()) };
    if (theirs) await remember({ ...state, ...wait });
    throw error;
  }
}

async function take(run: Run, source: string): Promise<SourceReport> {
  const { house, fetcher, questions, onNew } = run;
  return fetcher.session.call({ tool: 'quarantine', args: { house: house.name, source } }, async () => {
    if (isWebAddress(source)) return takeRemote(run, source);
    const skipped: Skipped[] = [];
    const items = (await holdsMail(source)) ? mailItems(source, skipped) : await readItems(await readLocal(source));
    const intake = await quarantine(house, questions, { source, items, onNew });
    return { source, status: 'read', ...intake, ...(skipped.length > 0 && { skipped }) };
  });
}

async function* takeEach(
  house: House,
  sources: readonly string[],
  options: IngestOptions & Pick<Run, 'onNew'>,
): AsyncGenerator<SourceReport> {
  const { home } = house;
  const { mandate = house.mandate, resolve, signal } = options;
  for (const source of sources) {
    if (signal?.aborted) return;
    const questions = await liveQuestions(house);
    if (questions.length === 0) {
      yield { source, status: 'no_question' };
      continue;
    }
    const fetcher = { home, mandate, resolve, session: (await openLocalGuard({ home, mandate })).session() };
    try {
      yield await take({ ...options, house, fetcher, questions }, sourceNamed(source));
    } catch (error) {
      yield { source, status: 'failed', error: messageOf(error) };
    }
  }
}

/** Reads each source into quarantine. One that fails is reported, and the others go on. Each question with news gets one notice. */
export async function* ingest(
  house: House,
  sources: readonly string[],
  options: IngestOptions = {},
): AsyncGenerator<SourceReport> {
  const news = new Map<string, number>();
  const onNew = ({ questions }: Card): void => {
    for (const id of questions) news.set(id, (news.get(id) ?? 0) + 1);
  };
  try {
    yield* takeEach(house, sources, { ...options, onNew });
  } finally {
    const { home, name, mandate } = house;
    for (const { id, decision } of news.size > 0 ? await listQuestions(house) : []) {
      const count = news.get(id);
      if (count) await notify(home, { event: 'cards', mandate, house: name, question: id, decision, count });
    }
  }
}
