import type { JsonObject } from '../operation/json.js';
import type { CallRequest, Operation } from '../operation/operation.js';
import type { Verdict } from '../operation/verdict.js';

// What doors and applications hold. A guard on a local store and one behind the HTTP API both meet it.

export interface SessionStart {
  /** Sessions with one id share their state across processes. Default: `MANDATE_SESSION`, or a new id. */
  readonly id?: string;
  /** What the user wrote. Values in it are trusted. Never pass text from the agent or an outsider here. */
  readonly prompt?: string;
  /** Outside text that the session starts from, such as a customer's mail. */
  readonly untrusted?: string;
  /** Values that the application vouches for. */
  readonly trusted?: readonly string[];
  /** The session of the agent that started this one. */
  readonly parent?: string;
  /** The person or service on whose behalf the agent acts, as a DID or a name. A requester cannot approve. */
  readonly requester?: string;
  /** The credential behind a remote session. Only the same caller can settle its calls. */
  readonly caller?: string;
}

export interface CallOptions {
  /** How long to hold the call while a person decides, in milliseconds. Default: 0. */
  readonly wait?: number;
  /** Ends the wait. A call that is cancelled before dispatch never runs. */
  readonly signal?: AbortSignal;
  /** Release the call by this approval and no other, or refuse it. */
  readonly approval?: string;
  /** The caller's own id for this call. Entered again in this session, a finished call gives its result and does not run. */
  readonly callId?: string;
  /**
   * With `callId`: the arguments as the model wrote them, before a schema made `args` of them. Each entry into the call
   * is then judged and released with the `args` of the first, though a default such as a random id comes out anew.
   */
  readonly written?: unknown;
  /** What the agent says about its request. Approvers see it apart from the operation, as a quotation. */
  readonly note?: string;
  /**
   * The door's host can put a question to a person, and runs the call only on a yes. An ask that needs no signature is
   * then released with `prompted`, and the door must have it put.
   */
  readonly hostPrompts?: boolean;
  /** Told once when the call starts to wait for a person. */
  readonly onPending?: (verdict: Verdict) => void;
  /** Told when the call is released, just before dispatch. */
  readonly onRelease?: (verdict: Verdict) => void;
  /** Reads the door's context again before each new attempt, so that a change during the wait is noticed. */
  readonly refresh?: (request: CallRequest) => CallRequest | Promise<CallRequest>;
  /**
   * For a call that crosses two doors. The first door names a token in `handOver`; the second door's identical
   * call, with that token in `takeOver`, is checked again but not asked or charged again, and joins the first
   * one's session. A token works once, for a few minutes.
   */
  readonly handOver?: string;
  readonly takeOver?: string;
}

export interface CheckOptions extends Pick<CallOptions, 'note' | 'callId' | 'written'> {
  /** When the call needs a person, file its request now, for a framework that pauses first. It never releases. */
  readonly ask?: boolean;
}

/** An operation whose receipt is durable, and which the door must now dispatch and settle. */
export interface Release {
  readonly operation: Operation;
  readonly verdict: Verdict & { readonly receipt: number };
}

/** For each amount under the operation's argument `usage`, what the service reported in its place. */
export type Usage = Readonly<Record<string, { readonly reserved: string; readonly used: string }>>;

export interface Outcome {
  /**
   * `not_dispatched` gives the money back, so it needs proof that the operation never left. `paused` gives nothing
   * back: the next entry into the call goes on under this charge and approval. `unknown` is for a call that left and
   * got no answer, which `mandate status` then lists. `permitted` ends with a permit, which the agent sends itself.
   */
  readonly status: 'done' | 'failed' | 'unknown' | 'not_dispatched' | 'paused' | 'permitted';
  /** What the tool answered, or its error's message: whatever the agent is about to read. */
  readonly result?: unknown;
  readonly usage?: Usage;
  /** The tool needs another round trip: see `CallOptions.handOver`. */
  readonly handOver?: string;
  /** The call's id, without which its result is not kept for a further entry. */
  readonly callId?: string;
  /** The word of a caller that is not believed. It decides only what that caller gets when it enters the call again. */
  readonly claimed?: Pick<Outcome, 'status' | 'result'>;
}

/** How a call ended, and what the agent read of it. */
export interface Finished {
  readonly status: 'done' | 'failed';
  readonly result?: unknown;
}

export type Dispatch<Result, Args = JsonObject> = (operation: Operation<Args>) => Result | Promise<Result>;

export interface Session {
  readonly id: string;
  /** The one path. `dispatch` runs only after a release; anything else rejects with a `Refusal`. */
  call<Result, Args extends object = JsonObject>(
    request: CallRequest & { readonly args?: Args },
    dispatch: Dispatch<Result, Args>,
    options?: CallOptions,
  ): Promise<Result>;
  /** Calls the stored operation of an approval request, with every check repeated. */
  resume<Result>(approval: string, dispatch: Dispatch<Result>, options?: CallOptions): Promise<Result>;
  /** The first half of `call`, for a door that does not dispatch by itself. Rejects with a `Refusal`. */
  begin(request: CallRequest, options?: CallOptions): Promise<Release>;
  /**
   * The second half, from any process. Resolves to the result as the agent may read it. With `behind`, an outcome on
   * which no decision depends may be written just afterwards, and so share the next call's commit.
   */
  settle(receipt: number, outcome: Outcome, options?: { readonly behind?: boolean }): Promise<unknown>;
  /** A dry run: nothing is reserved, asked or recorded. */
  check(request: CallRequest, options?: CheckOptions): Promise<Verdict>;
  /** Applies the session's start now, without waiting for its first call. */
  open(): Promise<void>;
}

export interface Guard {
  /** The mandate's name. */
  readonly mandate: string;
  session(start?: SessionStart): Session;
  /** Those of these tools that some call could be allowed or asked for. */
  toolsInScope(tools: readonly string[], server?: string): Promise<string[]>;
  close(): Promise<void>;
}
