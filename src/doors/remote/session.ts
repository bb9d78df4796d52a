import { inspect } from 'node:util';
import {
  type CallRequest,
  deny,
  Failure,
  frozenJson,
  isJsonObject,
  type Json,
  type JsonObject,
  type Operation,
  Refusal,
  type Verdict,
} from '../../core/operation/index.js';
import {
  type CallOptions,
  type CheckOptions,
  type Dispatch,
  dispatchAndSettle,
  type Finished,
  type Outcome,
  type Release,
  Repeated,
  randomHex,
  type Session,
  type SessionStart,
  verdictFor,
} from '../../core/pure.js';
import type { Connection } from './connection.js';

interface Decision {
  readonly verdict?: Verdict;
  readonly operation?: Operation;
  readonly earlier?: Finished;
}

const longestHold = 20_000;

const approvalPath = (id: string): string => `/approvals/${encodeURIComponent(id)}`;

/** A copy, so that what the caller changes during a wait is not sent. */
function bodyOf({ tool, args, server, definition, cwd, env, input, facts, files }: CallRequest): JsonObject {
  return frozenJson({ tool, args, context: { server, definition, cwd, env, input, facts, files } }) as JsonObject;
}

const jsonOf = (value: unknown): Json | undefined => (value === undefined ? undefined : frozenJson(value));

function verdictIn({ verdict }: Decision): Verdict {
  if (verdict && ['allow', 'ask', 'deny'].includes(verdict.decision)) return verdict;
  throw new Failure('server_unreachable', 'The answer holds no verdict. Check that the URL is `mandate serve`.');
}

function releaseIn({ operation }: Decision, verdict: Verdict): Release {
  const { receipt } = verdict;
  if (typeof receipt !== 'number' || !isJsonObject(operation?.args)) {
    throw new Failure('server_unreachable', 'The answer holds no operation or no receipt.');
  }
  return { operation: frozenJson(operation) as unknown as Operation, verdict: { ...verdict, receipt } };
}

/** What the guard is told of a result. One with no JSON form is described, so that it still counts as read. */
function reportOf(result: unknown, call_id: string | undefined): { result?: Json; call_id?: string } {
  if (result === undefined) return { call_id };
  if (result instanceof Uint8Array) return { result: new TextDecoder().decode(result) };
  try {
    return { result: frozenJson(result), call_id };
  } catch {
    // With no id it is not kept: a description must not come back as the result.
    return { result: inspect(result, { depth: 16, maxArrayLength: null, maxStringLength: null }) };
  }
}

export class RemoteSession implements Session {
  readonly id: string;
  readonly #session: Pick<SessionStart, 'id' | 'requester'>;
  #opening: Promise<unknown> | undefined;

  constructor(
    private readonly api: Connection,
    private readonly start: SessionStart,
  ) {
    this.id = start.id || process.env.MANDATE_SESSION || randomHex(16);
    this.#session = { id: this.id, requester: start.requester };
  }

  async call<Result, Args extends object>(
    request: CallRequest,
    dispatch: Dispatch<Result, Args>,
    options?: CallOptions,
  ): Promise<Result> {
    return dispatchAndSettle(this, this.begin(request, options), dispatch, options);
  }

  async resume<Result>(approval: string, dispatch: Dispatch<Result>, options: CallOptions = {}): Promise<Result> {
    const { refresh, callId: call_id, handOver: hand_over } = options;
    const release = this.#release({ ...options, approval }, async (id = approval) => {
      if (!refresh) return this.#post(`${approvalPath(id)}/resume`, { call_id, hand_over });
      const { call } = await this.api.get<{ call: CallRequest }>(`${approvalPath(id)}/status`);
      return this.#call(bodyOf(await refresh(call)), options, id);
    });
    return dispatchAndSettle(this, release, dispatch, options);
  }

  async begin(request: CallRequest, options: CallOptions = {}): Promise<Release> {
    let body: JsonObject | undefined;
    return this.#release(options, async (approval) => {
      if (!body) body = bodyOf(request);
      else if (options.refresh) {
        const { tool, args, context } = body;
        body = bodyOf(await options.refresh({ ...(context as JsonObject), tool, args } as CallRequest));
      }
      return this.#call(body, options, approval);
    });
  }

  async settle(receipt: number, { status, result, callId, handOver: hand_over }: Outcome): Promise<unknown> {
    try {
      const body = { session: this.#session, status, ...reportOf(result, callId), hand_over };
      const answer = await this.api.post<{ result?: Json }>(`/calls/${receipt}/settle`, body);
      return answer.result === undefined ? result : answer.result;
    } catch (error) {
      // Releasing a result that the guard has not seen would leave the session looking clean.
      const reason = `The call was dispatched, so do not repeat it. Its result is withheld. ${verdictFor(error).reason}`;
      throw new Refusal(deny('outcome_unrecorded', reason, { receipt }));
    }
  }

  async check(request: CallRequest, { ask, note, callId: call_id, written }: CheckOptions = {}): Promise<Verdict> {
    try {
      return verdictIn(
        await this.#post('/check', { ...bodyOf(request), ask, note, call_id, written: jsonOf(written) }),
      );
    } catch (error) {
      return verdictFor(error);
    }
  }

  async open(): Promise<void> {
    const { prompt, untrusted, trusted, parent } = this.start;
    this.#opening ??= this.api.post('/sessions', { ...this.#session, prompt, untrusted, trusted, parent });
    await this.#opening.catch((error: unknown) => {
      this.#opening = undefined;
      throw error;
    });
  }

  async #post(path: string, body: object): Promise<Decision> {
    const { prompt, untrusted, trusted, parent } = this.start;
    if ((prompt ?? untrusted ?? trusted ?? parent) !== undefined) await this.open();
    return this.api.post(path, { ...body, session: this.#session });
  }

  #call(body: JsonObject, options: CallOptions, approval: string | undefined): Promise<Decision> {
    const { note, written, callId: call_id, handOver: hand_over, takeOver: take_over } = options;
    return this.#post('/calls', { ...body, approval, note, call_id, written: jsonOf(written), hand_over, take_over });
  }

  /** The server never holds the call itself, so one that is abandoned while it waits is never released. */
  async #release(options: CallOptions, attempt: (approval?: string) => Promise<Decision>): Promise<Release> {
    const deadline = performance.now() + (options.wait ?? 0);
    try {
      for (let { approval } = options, told: string | undefined; ; told = approval) {
        if (options.signal?.aborted) throw new Refusal(deny('cancelled', 'The call was cancelled before it ran.'));
        const decision = await attempt(approval);
        const verdict = verdictIn(decision);
        if (decision.earlier) throw new Repeated(verdict, decision.earlier);
        if (verdict.decision === 'allow') return releaseIn(decision, verdict);
        if (verdict.decision === 'deny' || verdict.approval === undefined) throw new Refusal(verdict);
        approval = verdict.approval;
        if (approval !== told) options.onPending?.(verdict);
        if (!(await this.#decided(approval, deadline, options.signal))) throw new Refusal(verdict);
      }
    } catch (error) {
      throw error instanceof Refusal ? error : new Refusal(verdictFor(error));
    }
  }

  /** False when the deadline comes before a decision or a cancellation. */
  async #decided(approval: string, deadline: number, signal?: AbortSignal): Promise<boolean> {
    while (performance.now() < deadline) {
      const query = { wait_ms: Math.ceil(Math.max(Math.min(deadline - performance.now(), longestHold), 0)) };
      try {
        const answer = await this.api.get<{ try_again: boolean }>(`${approvalPath(approval)}/status`, query, signal);
        if (answer.try_again) return true;
      } catch (error) {
        if (signal?.aborted) return true;
        throw error;
      }
    }
    return false;
  }
}
