import {
  exactEncoding,
  isJsonList,
  isJsonObject,
  type JsonObject,
  limit,
  messageOf,
} from '../../../core/operation/index.js';
import { type Outcome, sha256Hex } from '../../../core/pure.js';
import type { Gateway } from '../gateway.js';
import { Recent } from '../recent.js';
import { warn } from '../warn.js';
import { type Notification, objectAt, type Request, type Response } from '../wire/message.js';
import type { Settlement } from './settle.js';

type Settle = (response: Response) => Promise<Response>;

/** The id of the task that a result stands in for, under either revision's form. */
export function taskIdOf(request: Request, result: JsonObject = {}): string | undefined {
  // A client that knows nothing of tasks would read the content, so the guard has to see it now.
  if (['content', 'structuredContent', 'contents', 'messages'].some((key) => key in result)) return undefined;
  const task = result.resultType === 'task' ? result : request.params?.task ? objectAt(result, 'task') : {};
  return typeof task.taskId === 'string' ? task.taskId : undefined;
}

const holdsOutcome = (task: JsonObject = {}): boolean => task.result !== undefined || task.error !== undefined;

export function announcesOutcome({ method, params }: Notification): boolean {
  return method.startsWith('notifications/tasks') && holdsOutcome(params);
}

/** A task's state, with its outcome as the guard lets the agent read it. */
async function settledTask(task: JsonObject, settle: Settle): Promise<JsonObject> {
  const { result, error: _, ...state } = task;
  const part = result === undefined ? 'error' : 'result';
  const outcome = await settle({ jsonrpc: '2.0', id: null, [part]: objectAt(task, part) });
  return outcome.result ? { ...state, result: outcome.result } : { ...state, error: outcome.error ?? {} };
}

/** A list of tasks less their outcomes, which only the guard may hand on. */
export function withoutOutcomes(response: Response): Response {
  const { tasks } = response.result ?? {};
  if (!isJsonList(tasks)) return response;
  const states = tasks.filter(isJsonObject).map(({ result: _, error: __, ...state }) => state);
  return { ...response, result: { ...response.result, tasks: states } };
}

/** One outcome at a time in this process, since a notification and an answer may both bring the first. */
let reading: Promise<unknown> = Promise.resolve();

/** Released calls that run on as tasks. The guard reads each outcome before the client does, on any connection. */
export class Tasks {
  /** Two servers of one gateway may give their tasks the same id, so this connection's own come first. */
  private readonly own = new Recent<number>(limit('mcp_tasks'));

  constructor(
    private readonly gateway: Gateway,
    private readonly settle: (settlement: Settlement, response: Response) => Promise<Response>,
  ) {}

  private keyOf(taskId: string): string {
    const { session, server, identity } = this.gateway;
    return sha256Hex(exactEncoding([session.id, server, identity, taskId])).slice(0, 32);
  }

  async start(taskId: string, receipt: number): Promise<void> {
    this.own.set(taskId, receipt);
    // The task has started whatever happens here, and this connection can still follow it.
    await this.gateway.mandate?.keepTask(this.keyOf(taskId), receipt).catch((error) => warn(messageOf(error)));
  }

  /** How to read the outcome of the task that a message names. Undefined unless the guard released it to this session. */
  async readerFor(message: Notification): Promise<Settle | undefined> {
    const { session, mandate } = this.gateway;
    const taskId = message.params?.taskId;
    if (typeof taskId !== 'string') return undefined;
    const receipt = this.own.get(taskId) ?? (await mandate?.receiptOfTask(this.keyOf(taskId)));
    if (receipt === undefined) return undefined;
    const settle = (_: number, outcome: Outcome): Promise<unknown> => {
      const read = reading.then(async () => {
        const again = await mandate?.readAgain(session.id, receipt, outcome);
        return again ? again.result : session.settle(receipt, outcome);
      });
      reading = read.catch(() => {});
      return read;
    };
    return (response) =>
      this.settle({ session: { settle }, request: { ...message, id: response.id ?? '' }, receipt }, response);
  }

  /** A notification that announces an outcome, as the client may see it. */
  async announced(notification: Notification): Promise<Notification | undefined> {
    const settle = await this.readerFor(notification);
    return settle && { ...notification, params: await settledTask(notification.params ?? {}, settle) };
  }
}

/** The server's answer to a request about a task, as the client may see it. */
export async function followedUp({ method }: Request, response: Response, settle: Settle): Promise<Response> {
  if (method === 'tasks/result') return settle(response);
  const { result } = response;
  return result && holdsOutcome(result) ? { ...response, result: await settledTask(result, settle) } : response;
}
