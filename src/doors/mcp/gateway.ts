import type { JsonObject, Operation } from '../../core/operation/index.js';
import type { Guard, Outcome, Session } from '../../core/pure.js';
import type { GatewayExtension } from './extension.js';
import type { OpenUpstream } from './upstream/upstream.js';

/** What a relay can use of the mandate beyond `Guard`. Without it there is no resume tool. */
export interface MandateView {
  /** Whether the mandate can ever hold a call for a person. */
  mayAsk(): Promise<boolean>;
  operationOf(approval: string): Promise<Operation | undefined>;
  /** Whether every call is refused: the mandate is frozen, revoked, suspended or expired. */
  isStopped(): Promise<boolean>;
  /** Keeps the receipt of the call that started a task, for any later connection. */
  keepTask(key: string, receipt: number): Promise<void>;
  receiptOfTask(key: string): Promise<number | undefined>;
  /** The outcome of a settled call, fetched once more, as the agent may read it. Undefined while the call is open. */
  readAgain(session: string, receipt: number, outcome: Outcome): Promise<{ result: unknown } | undefined>;
  /** Returns the function that stops listening. */
  onReissue(listener: () => void): () => void;
}

/** Everything that a relay is made from. Any `Guard` will do, also one that only watches. */
export interface Gateway {
  readonly guard: Pick<Guard, 'toolsInScope'>;
  /** One session for every connection, so that an agent cannot start afresh by reconnecting. */
  readonly session: Session;
  readonly upstream: OpenUpstream;
  /** Tells this server from another with the same tools, so that an approval for one does not run on the other. */
  readonly identity?: string;
  /** What whoever started the gateway says of every call. */
  readonly facts?: JsonObject;
  /** The name that rules and hooks know this server by. */
  readonly server?: string;
  /** How long to hold a call while a person decides, in milliseconds. */
  readonly wait?: number;
  readonly mandate?: MandateView;
  readonly extensions?: readonly GatewayExtension[];
}
