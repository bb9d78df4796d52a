import { storedCall } from '../approvals/records.js';
import { awaitDecision } from '../approvals/wait.js';
import type { Home } from '../journal/home.js';
import type { Journal } from '../journal/journal.js';
import { randomHex } from '../keys/bytes.js';
import { Failure, Refusal } from '../operation/errors.js';
import type { CallRequest, Operation } from '../operation/operation.js';
import { deny, type Verdict } from '../operation/verdict.js';
import { type Chain, chainOf, standingOf } from '../standing/chain.js';
import { type Admission, admit, type Origin, recordDecision } from './admit.js';
import type { CallOptions, CheckOptions, Dispatch, Outcome, Release, Session, SessionStart } from './api.js';
import { dispatchAndSettle, Repeated, verdictFor } from './call.js';
import type { Layer } from './defence.js';
import { type ActiveLayer, layersFor } from './defence.js';
import { type Entry, entryOf, keptOf } from './entries.js';
import { type Case, judge, openCase } from './judge.js';
import type { Notice } from './notice.js';
import { resolveOperation, snapshotRequest } from './resolve.js';
import { hashResult, settle } from './settle.js';

/** What the sessions of one guard share. `chain` is the last one seen; every commit checks that it still holds. */
export interface GuardState {
  readonly home: Home;
  readonly name: string;
  chain?: Chain;
  readonly layers: readonly Layer[];
  /** A decision is durable. What follows it, such as telling people, decides nothing and is not waited for. */
  decided(chain: Chain, notices: readonly Notice[]): void;
}

const mostReissuesPerCall = 5;
const mostRemembered = 1000;

/** The one path: resolve, decide, approval, reserve with a receipt, dispatch, settle. */
export class LocalSession implements Session {
  readonly id: string;
  readonly #origin: Origin;
  readonly #journal: Journal;
  /** The layers that have been told of this session's start, by layer and mandate. A reissue can add more. */
  readonly #opened = new Map<string, Promise<void>>();
  readonly #released = new Map<number, Operation>();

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
      .catch((error) => this.#refuse(error));
    const refreshed = await Promise.resolve()
      .then(() => options.refresh?.(request))
      .catch((error) => this.#refuse(error));
    return this.call(refreshed ?? request, dispatch, { ...options, approval });
  }

  async begin(request: CallRequest, options: CallOptions = {}): Promise<Release> {
    const deadline = performance.now() + (options.wait ?? 0);
    let frozen: CallRequest | undefined;
    try {
      frozen = snapshotRequest(request);
      for (let attempt = options, told: string | undefined; ; ) {
        const { operation, verdict, earlier } = await this.#attempt(frozen, attempt, false);
        if (earlier) throw new Repeated(verdict, earlier);
        const { decision, approval, receipt } = verdict;
        if (decision === 'allow' && receipt !== undefined) {
          if (this.#released.size >= mostRemembered) this.#released.clear();
          this.#released.set(receipt, operation);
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
      return this.#refuse(error, frozen);
    }
  }

  async settle(receipt: number, outcome: Outcome): Promise<unknown> {
    const { chain } = this.guard;
    const operation = this.#released.get(receipt);
    this.#released.delete(receipt);
    const settlement = { receipt, outcome, operation, resultHash: hashResult(outcome.result) };
    try {
      return await this.#journal.write((draft) => settle(draft, this.guard, this.#origin, settlement));
    } catch (error) {
      // The call has run, and stays on record as unsettled. Its result may go on only if no layer had to see it first.
      const unread = !chain || layersFor(this.guard, chain, this.id).some(({ layer }) => layer.settled);
      if (operation && !unread) return outcome.result;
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
      const chain = await this.#loadChain();
      const layers = layersFor(this.guard, chain, this.id);
      const { prompt, untrusted, trusted, parent } = this.start;
      if ((prompt ?? untrusted ?? trusted ?? parent) !== undefined) await this.#open(layers);
      const tried = await this.#resolve((await this.#enter(frozen, { callId, written })).request, chain, layers);
      return await this.#journal.read((view) => judge(view, tried));
    } catch (error) {
      return verdictFor(error);
    }
  }

  async open(): Promise<void> {
    await this.#open(layersFor(this.guard, await this.#loadChain(), this.id));
  }

  async #loadChain(): Promise<Chain> {
    this.guard.chain = await this.#journal.read((view) => chainOf(view, this.guard.name));
    return this.guard.chain;
  }

  async #open(layers: readonly ActiveLayer[]): Promise<void> {
    const openings = layers.map(({ layer, scope }) => {
      if (!layer.opened) return undefined;
      const key = `${layer.name} ${scope.mandate.name}`;
      if (!this.#opened.has(key)) {
        const opening = this.#journal.write((draft) => layer.opened?.(this.start, scope, draft));
        opening.catch(() => this.#opened.delete(key));
        this.#opened.set(key, opening);
      }
      return this.#opened.get(key);
    });
    await Promise.all(openings);
  }

  /** A call that is entered again keeps the arguments that its schema made the first time. */
  async #enter(request: CallRequest, options: CallOptions): Promise<{ request: CallRequest; entry?: Entry }> {
    const entry = entryOf(this.guard.name, this.id, request, options);
    const { args } = entry?.args ? await this.#journal.read((view) => keptOf(view, entry)) : {};
    return entry && args
      ? { request: snapshotRequest({ ...request, args }), entry: { ...entry, args } }
      : { request, entry };
  }

  async #resolve(request: CallRequest, chain: Chain, layers: readonly ActiveLayer[]): Promise<Case> {
    let prepared = request;
    for (const { layer, scope } of layers) {
      const given = prepared;
      const rewritten = layer.prepare && (await this.#journal.read((view) => layer.prepare?.(given, scope, view)));
      if (rewritten && rewritten !== given) prepared = snapshotRequest(rewritten);
    }
    return openCase(await resolveOperation(prepared, chain, layers), chain, layers);
  }

  async #attempt(
    given: CallRequest,
    options: CallOptions,
    onlyAsk: boolean,
  ): Promise<Admission & { operation: Operation }> {
    const { request, entry } = await this.#enter(given, options);
    for (let round = 0; round < mostReissuesPerCall; round += 1) {
      const chain = (round === 0 && this.guard.chain) || (await this.#loadChain());
      const layers = layersFor(this.guard, chain, this.id);
      if (layers.length > 0) await this.#open(layers);
      const tried = await this.#resolve(request, chain, layers);
      const admission = await this.#journal.write((draft) => {
        // What to resolve depends on the mandate, so after a reissue the call starts again.
        const current = chain.every(({ name, id }) => standingOf(draft, name).id === id);
        return current ? admit(draft, tried, this.#origin, { ...options, entry }, onlyAsk) : undefined;
      });
      if (!admission) continue;
      this.guard.decided(chain, admission.notices);
      return { ...admission, operation: tried.operation };
    }
    throw new Failure('overloaded', 'The mandate keeps being reissued. Try again.');
  }

  /** A call that fails before it is decided still gets a receipt, unless the store is what failed. */
  async #refuse(error: unknown, request?: CallRequest): Promise<never> {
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
