import { type CallRequest, Refusal, type Verdict } from '../../../core/operation/index.js';
import type { Release } from '../../../core/pure.js';
import { light, weightOf } from '../../load.js';
import type { Catalog } from '../catalog.js';
import type { AnsweredCall } from '../extension.js';
import type { Gateway } from '../gateway.js';
import type { Link } from '../link.js';
import { taskMethods, watchingMethods } from '../methods.js';
import { warn } from '../warn.js';
import type { Request, Response } from '../wire/message.js';
import { refusalFor } from './refusal.js';
import { resumeTool, storedCall } from './resume.js';
import { Rounds } from './rounds.js';
import { type Settlement, settleAnswer, settleSilence } from './settle.js';
import { followedUp, Tasks, taskIdOf, withoutOutcomes } from './tasks.js';
import { type Call, callOf, dispatched } from './translate.js';

/** One request of the client's, while it is in flight. */
export interface Flight {
  readonly request: Request;
  readonly signal: AbortSignal;
  /** Told when the call starts to wait for a person. */
  held(): void;
}

/** Takes a request through the guard to the server and back. This is the only way by which one that acts gets there. */
export class GuardedCalls {
  private readonly rounds = new Rounds();
  readonly tasks: Tasks;
  /** Tools that a person was asked about. A server need not announce a change, so these are looked up every time. */
  private readonly askedAbout = new Set<string>();
  /** Ends when the last heavy call in line has been sent, refused or held. */
  private line: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly gateway: Gateway,
    private readonly link: Link,
    private readonly catalog: Catalog,
  ) {
    this.tasks = new Tasks(gateway, (settlement, response) => this.settle(settlement, response));
  }

  async answer(flight: Flight): Promise<Response> {
    const { request, signal } = flight;
    let call: Call & { approval?: string } = callOf(request);
    const settleTask = taskMethods.has(request.method) ? await this.tasks.readerFor(request) : undefined;
    if (settleTask || watchingMethods.has(request.method)) {
      await this.link.ready(signal);
      const stopped = await this.stoppage(call);
      if (stopped) return this.extended(refusalFor(request, stopped, false), {});
      const response = await this.link.request(request, signal);
      return settleTask ? followedUp(request, response, settleTask) : withoutOutcomes(response);
    }
    const { turn, leave } = this.queue(request);
    const held = (): void => {
      leave();
      flight.held();
    };
    try {
      if (turn) await this.link.wait(turn, signal);
      if (call.tool === resumeTool.name && this.gateway.mandate) call = await storedCall(this.gateway, call.args);
      const round = this.rounds.resume(request, call);
      const release = await this.begin({ ...flight, held }, call, round.token);
      return this.dispatch({ ...flight, request: round.request }, call, release);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      if (error.verdict.decision === 'ask') this.asked(call.tool);
      return this.extended(refusalFor(request, error.verdict, Boolean(this.gateway.mandate)), {});
    } finally {
      leave();
    }
  }

  /** The guard's refusal, with its receipt, of something that needs no rule but only a live mandate. */
  async stoppage({ tool, args }: Call): Promise<Verdict | undefined> {
    const { mandate, session, server } = this.gateway;
    if (!(await mandate?.isStopped())) return undefined;
    const verdict = await session.check({ tool, args, server }, { ask: true });
    return verdict.decision === 'allow' ? undefined : verdict;
  }

  /** Heavy calls are released one at a time, so that a server which has stopped reading is not charged for them all. */
  private queue(request: Request): { turn?: Promise<unknown>; leave(): void } {
    if (weightOf(request) <= 4 * light) return { leave() {} };
    const turn = this.line;
    let leave = (): void => {};
    const left = new Promise<void>((resolve) => {
      leave = resolve;
    });
    this.line = turn.then(() => left);
    return { turn, leave };
  }

  private asked(tool: string): void {
    if (this.catalog.knows(tool)) this.askedAbout.add(tool);
  }

  private async describe({ request, signal }: Flight, { tool, args }: Call): Promise<CallRequest> {
    await this.link.ready(signal);
    if (this.askedAbout.has(tool)) this.catalog.forget();
    const definition = request.method === 'tools/call' ? await this.catalog.definitionOf(tool, request) : undefined;
    const { server, identity, facts } = this.gateway;
    return { tool, args, server, definition, facts: identity === undefined ? facts : { ...facts, upstream: identity } };
  }

  private async begin(flight: Flight, call: Call & { approval?: string }, round: string | undefined): Promise<Release> {
    const onPending = ({ approval }: Verdict): void => {
      this.asked(call.tool);
      warn(`${call.tool} waits for a person. To decide: mandate approve ${approval}`);
      flight.held();
    };
    return this.gateway.session.begin(await this.describe(flight, call), {
      wait: this.gateway.wait,
      signal: flight.signal,
      // The first round used the approval up.
      approval: round ? undefined : call.approval,
      takeOver: round ?? 'hook',
      onPending,
      refresh: () => this.describe(flight, call),
    });
  }

  private async dispatch({ request, signal }: Flight, call: Call, { operation, verdict }: Release): Promise<Response> {
    const settlement = { session: this.gateway.session, request, receipt: verdict.receipt };
    let response: Response;
    try {
      const options = { once: true, definition: operation.context.definition };
      response = await this.link.request(dispatched(request, operation), signal, options);
    } catch (error) {
      return this.extended(await settleSilence(settlement, error), settlement);
    }
    const taskId = taskIdOf(request, response.result);
    if (taskId) {
      await this.tasks.start(taskId, verdict.receipt);
      return response;
    }
    if (response.result?.resultType !== 'input_required') return this.settle(settlement, response);
    const token = this.rounds.pause(call, response.result);
    const paused = await this.settle(settlement, response, token);
    return paused.result ? { ...paused, result: { ...paused.result, requestState: token } } : paused;
  }

  private async settle(settlement: Settlement, response: Response, handOver?: string): Promise<Response> {
    return this.extended(await settleAnswer(settlement, response, handOver), settlement);
  }

  private async extended(response: Response, call: AnsweredCall): Promise<Response> {
    const { extensions = [], session, server } = this.gateway;
    let shown = response;
    for (const extension of extensions) shown = (await extension.answered?.(shown, call, { session, server })) ?? shown;
    return shown;
  }
}
