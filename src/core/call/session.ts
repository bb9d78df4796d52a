import { storedCall } from '../approvals/records.js';
import { awaitDecision } from '../approvals/wait.js';
import type { Home } from '../journal/home.js';
import type { Journal } from '../journal/journal.js';
import type { Draft } from '../journal/view.js';
import { randomHex } from '../keys/bytes.js';
import { Failure, Refusal } from '../operation/errors.js';
import type { CallRequest, Operation } from '../operation/operation.js';
import { deny, type Verdict } from '../operation/verdict.js';
import { type Chain, chainOf, standingOf } from '../standing/chain.js';
import { type Admission, admit, type Origin, recordDecision } from './admit.js';
import type { CallOptions, CheckOptions, Dispatch, Outcome, Release, Session, SessionStart } from './api.js';
import { dispatchAndSettle, Repeated, verdictFor } from './call.js';
import { type Defence, type Ending, type Opening, Stale, type Steps } from './defence.js';
import { type Entry, entryOf, keptOf } from './entries.js';
import { judge } from './judge.js';
import type { Notice } from './notice.js';
import { findOpenCall } from './open-calls.js';
import { resolveCall, snapshotRequest } from './resolve.js';
import { isScreened, onlyRecords, type Released, releasedAt, screen, settling } from './settle.js';
import { type ActiveDefence, defencesFor, inTime, observe, record } from './steps.js';

/** What the sessions of one guard share. `chain` is the last one seen; every commit checks that it still holds. */
export interface GuardState {
  readonly home: Home;
  readonly name: string;
  chain?: Chain;
  readonly defences: readonly Defence[];
  /** A decision is durable. What follows it, such as telling people, decides nothing and is not waited for. */
  decided(chain: Chain, notices: readonly Notice[]): void;
}

const mostRounds = 5;
const mostRemembered = 1000;

/** The one path: resolve, decide, approval, reserve with a receipt, dispatch, settle. */
export class LocalSession implements Session {
  readonly id: string;
  readonly #origin: Origin;
  readonly #journal: Journal;
  /** The defences that have been told of this session's start, by name and mandate. A reissue can add more. */
  readonly #opened = new Map<string, Promise<void>>();
  readonly #released = new Map<number, Released>();

  constructor(
    private readonly guard: GuardState,
    private readonly start: SessionStart,
  ) {
    this.id = start.id || process.env.MANDATE_SESSION || randomHex(16);
    this.#origin = { session: this.id, requester: start.requester, caller: start.caller };
    this.#journal = guard.home.journal(guard.name);
  }

  async call<Result, Args extends object>(
    request: CallRequest,
    dispatch: Dispatch<Result, Args>,
    options?: CallOptions,
  ): Promise<Result> {
    return dispatchAndSettle(this, this.begin(request, options), dispatch, options);
  }

  async resume<Result>(approval: string, dispatch: Dispatch<Result>, options: CallOptions = {}): Promise<Result> {
    const request = await this.#journal
      .read((view) => storedCall(view, this.guard.name, approval))
      .catch((error) => this.refuse(error));
    const refreshed = await Promise.resolve()
      .then(() => options.refresh?.(request))
      .catch((error) => this.refuse(error));
    return this.call(refreshed ?? request, dispatch, { ...options, approval });
  }

  async begin(request: CallRequest, options: CallOptions = {}): Promise<Release> {
    const deadline = performance.now() + (options.wait ?? 0);
    let frozen: CallRequest | undefined;
    try {
      frozen = snapshotRequest(request);
      for (let attempt = options, told: string | undefined; ; ) {
        const { operation, verdict, earlier, session = this.id } = await this.#attempt(frozen, attempt, false);
        if (earlier) {
          // The session may have been reset since. Read as a failure, the result is remembered but vouches for nothing.
          for (const first of verdict.cites ?? []) await this.readAgain(first, { ...earlier, status: 'failed' });
          throw new Repeated(verdict, earlier);
        }
        const { decision, approval, receipt } = verdict;
        if (decision === 'allow' && receipt !== undefined) {
          if (this.#released.size >= mostRemembered) this.#released.clear();
          this.#released.set(receipt, { operation, session });
          return { operation, verdict: { ...verdict, receipt } };
        }
        if (decision !== 'ask' || approval === undefined) throw new Refusal(verdict);
        if (approval !== told) options.onPending?.(verdict);
        told = approval;
        if (!(await awaitDecision(this.#journal, approval, deadline, options.signal))) throw new Refusal(verdict);
        // Naming the approval keeps a second waiter from asking all over again once the first has used it.
        attempt = { ...options, approval };
        if (options.refresh && !options.signal?.aborted) frozen = snapshotRequest(await options.refresh(frozen));
      }
    } catch (error) {
      if (error instanceof Repeated) throw error;
      return this.refuse(error, frozen);
    }
  }

  async settle(receipt: number, outcome: Outcome, { behind = false } = {}): Promise<unknown> {
    const known = this.#released.get(receipt);
    this.#released.delete(receipt);
    try {
      const { chain } = this.guard;
      if (behind && known && chain && onlyRecords(this.guard, chain, outcome, known.operation)) {
        const { mandates } = await this.#journal.lately();
        if (chain.every(({ name, id }) => mandates[name]?.id === id)) {
          this.#journal.writeBehind(await settling(this.guard, chain, this.#origin, { receipt, outcome, known }));
          return outcome.result;
        }
      }
      return await this.#commit((chain) => settling(this.guard, chain, this.#origin, { receipt, outcome, known }));
    } catch (error) {
      // The call has run, and stays on record as unsettled. Its result may go on only if no defence had to see it first.
      if (known && this.guard.chain && !isScreened(this.guard, this.guard.chain, known.operation))
        return outcome.result;
      const { code, reason } = verdictFor(error);
      throw new Refusal(
        deny(code, `The call ran, so do not repeat it, but its outcome could not be recorded. ${reason}`, { receipt }),
      );
    }
  }

  async check(request: CallRequest, { ask, note, callId, written }: CheckOptions = {}): Promise<Verdict> {
    try {
      const frozen = snapshotRequest(request);
      if (ask) return (await this.#attempt(frozen, { note, callId, written }, true)).verdict;
      const { prompt, untrusted, trusted, parent } = this.start;
      if ((prompt ?? untrusted ?? trusted ?? parent) !== undefined) await this.open();
      const entered = (await this.#enter(frozen, { callId, written })).request;
      await this.#loadChain();
      return await this.#rounds(async (chain) => {
        const tried = await resolveCall(this.guard.home, entered, chain, defencesFor(this.guard, chain, this.id));
        const { grounds: _, ...verdict } = await this.#journal.read((view) => judge(view, tried));
        return verdict;
      });
    } catch (error) {
      return verdictFor(error);
    }
  }

  /** Only a door that hears it from the agent's host may pass `conversation`. */
  async open(conversation?: Opening['conversation']): Promise<void> {
    await this.#loadChain();
    await this.#rounds((chain) => this.#open(defencesFor(this.guard, chain, this.id), conversation));
  }

  /** Tells the defences of a call that ran although it was never released. `receipt` is its refusal, if it had one. */
  async witness({ tool, args = {}, server, cwd }: CallRequest, outcome: Outcome, receipt?: number): Promise<void> {
    const ending: Ending = {
      operation: { tool, args: args as Operation['args'], context: { server, cwd } },
      outcome,
      receipt,
    };
    await this.#commit((chain) => this.#tell(defencesFor(this.guard, chain, this.id), (one) => one.unreleased, ending));
  }

  /**
   * A result that is fetched again meets the defences again: the session may have been reset, or the result changed.
   * Undefined while the call is open.
   */
  async readAgain(receipt: number, outcome: Outcome): Promise<{ result: unknown } | undefined> {
    if (await this.#journal.read((view) => findOpenCall(view, receipt))) return undefined;
    const result = await this.#commit(async (chain) => {
      if (!isScreened(this.guard, chain)) return async () => outcome.result;
      return screen(this.guard, chain, await this.#journal.read((view) => releasedAt(view, receipt)), receipt, outcome);
    });
    return { result };
  }

  async #loadChain(): Promise<Chain> {
    this.guard.chain = await this.#journal.read((view) => chainOf(view, this.guard.name));
    return this.guard.chain;
  }

  /** Starts the work again for as long as it finds that what it observed is stale. */
  async #rounds<Result>(work: (chain: Chain) => Promise<Result>): Promise<Result> {
    for (let round = 0; round < mostRounds; round += 1) {
      try {
        return await work((round === 0 && this.guard.chain) || (await this.#loadChain()));
      } catch (error) {
        if (!(error instanceof Stale)) throw error;
      }
    }
    throw new Failure('overloaded', 'The mandate, or what its defences know, keeps changing. Try again.');
  }

  /** `prepare` works outside the write lock, and returns the task that runs under it. */
  #commit<Result>(prepare: (chain: Chain) => Promise<(draft: Draft) => Promise<Result>>): Promise<Result> {
    return this.#rounds(async (chain) => {
      const task = await prepare(chain);
      return this.#journal.write((draft) => {
        // What to observe depends on the mandate, so after a reissue it starts again.
        if (chain.some(({ name, id }) => standingOf(draft, name).id !== id)) throw new Stale();
        return task(draft);
      }, true);
    });
  }

  async #tell<Event>(
    active: readonly ActiveDefence[],
    stepsOf: (defence: Defence) => Steps<Event> | undefined,
    event: Event,
  ): Promise<(draft: Draft) => Promise<void>> {
    const { home, name } = this.guard;
    const observers = await inTime(home, name, (outside) => observe(active, stepsOf, event, outside));
    return (draft) => record(draft, observers, draft.size);
  }

  async #open(active: readonly ActiveDefence[], conversation?: Opening['conversation']): Promise<void> {
    const keyOf = ({ defence, scope }: ActiveDefence): string => `${defence.name} ${scope.mandate.name}`;
    const untold = active.filter((one) => one.defence.opening && (conversation ?? !this.#opened.has(keyOf(one))));
    if (untold.length > 0) {
      const opening = this.#tell(untold, (one) => one.opening, { ...this.start, conversation }).then((task) =>
        this.#journal.write(task),
      );
      for (const key of untold.map(keyOf)) {
        opening.catch(() => this.#opened.delete(key));
        this.#opened.set(key, opening);
      }
    }
    await Promise.all(active.map((one) => this.#opened.get(keyOf(one))));
  }

  /** A call that is entered again keeps the arguments that its schema made the first time. */
  async #enter(request: CallRequest, options: CallOptions): Promise<{ request: CallRequest; entry?: Entry }> {
    const entry = entryOf(this.guard.name, this.id, request, options);
    const { args } = entry?.args ? await this.#journal.read((view) => keptOf(view, entry)) : {};
    return entry && args
      ? { request: snapshotRequest({ ...request, args }), entry: { ...entry, args } }
      : { request, entry };
  }

  async #attempt(
    given: CallRequest,
    options: CallOptions,
    onlyAsk: boolean,
  ): Promise<Admission & { operation: Operation }> {
    const { request, entry } = await this.#enter(given, options);
    const admitted = await this.#commit(async (chain) => {
      const active = defencesFor(this.guard, chain, this.id, true);
      await this.#open(active);
      const tried = await resolveCall(this.guard.home, request, chain, active);
      return async (draft) => ({
        ...tried,
        ...(await admit(draft, tried, this.#origin, { ...options, entry }, onlyAsk)),
      });
    });
    this.guard.decided(admitted.chain, admitted.notices);
    return admitted;
  }

  /** A call that fails before it is decided still gets a receipt, unless the store is what failed. */
  async refuse(error: unknown, request?: CallRequest): Promise<never> {
    const verdict = verdictFor(error);
    const recordable = !(error instanceof Failure) || !/^(store_|key_|no_mandate|overloaded)/.test(error.code);
    if (verdict.receipt !== undefined || !recordable) throw new Refusal(verdict);
    const operation = request && { tool: request.tool, args: {}, context: { server: request.server } };
    const recorded = this.#journal.write((draft) =>
      recordDecision(draft, standingOf(draft, this.guard.name).id, verdict, { session: this.id, operation }),
    );
    throw new Refusal(await recorded.catch(() => verdict));
  }
}
