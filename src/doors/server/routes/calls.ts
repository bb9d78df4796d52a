import { z } from 'zod';
import { awaitDecision, findApproval, LocalSession, storedCall, unknownApproval } from '../../../core/index.js';
import { type CallRequest, Refusal, type Verdict } from '../../../core/operation/index.js';
import { type Finished, type Release, Repeated, type Session, type SessionStart } from '../../../core/pure.js';
import { guardState, openLocalGuard } from '../../../services/guard.js';
import { outcomeFor, refuseFromAgent, sessionFor } from '../claims.js';
import { runners } from '../roles.js';
import { type Route, type RouteRequest, route } from '../route.js';
import { approvalPath, approvalStatus, identifier, jsonObject, numeral, operation, verdict } from '../schemas.js';
import { traceOutcome, traceRefusal } from '../tool-spans.js';

const longestWait = 30_000;

const session = z.strictObject({ id: identifier, requester: identifier.optional() });

const call = z.strictObject({
  session,
  tool: z.string(),
  args: jsonObject.optional(),
  context: z
    .strictObject({
      definition: jsonObject,
      input: z.string(),
      server: z.string(),
      cwd: z.string(),
      env: z.record(z.string(), z.string()),
      files: z.array(z.string()).max(1000),
      facts: jsonObject,
    })
    .partial()
    .optional()
    .describe('An agent credential may give only `definition` and `input`.'),
  note: z.string().optional(),
  call_id: identifier.optional(),
  written: z.unknown().optional().describe('With `call_id`: the arguments as the model wrote them.'),
});

const releaseTerms = { call_id: identifier.optional(), hand_over: identifier.optional() };

const outcomeStatus = z.enum(['done', 'failed', 'unknown', 'not_dispatched', 'paused']);

const decision = z.object({
  verdict,
  operation: operation.optional().describe('Present only with "allow".'),
  earlier: z
    .object({ status: z.enum(['done', 'failed']), result: z.unknown().optional() })
    .optional()
    .describe('With `duplicate_call`: how the call ended. The agent reads this in place of the refusal.'),
});

/** Nothing of a session is kept in this process, so any node can take its next request. */
function sessionOf({ home, name, caller }: RouteRequest, start: SessionStart & { readonly id: string }): Session {
  return new LocalSession(guardState(home, name), sessionFor(caller, start));
}

function requestOf({ caller }: RouteRequest, { tool, args, context = {} }: z.infer<typeof call>): CallRequest {
  const { definition: _definition, input: _input, ...vouchedFor } = context;
  refuseFromAgent(caller, vouchedFor);
  return { ...context, tool, args };
}

/** All of an agent's sessions are one to the guard, so its call ids are told apart by the session that it named. */
function callIdOf({ caller }: RouteRequest, body: { session: { id: string }; call_id?: string }): string | undefined {
  return body.call_id && caller.role === 'agent' ? `${body.session.id}\n${body.call_id}` : body.call_id;
}

/** The call behind an approval request. To an agent, those of other requesters do not exist. */
async function ownRequest({ home, name, caller }: RouteRequest, id: string): Promise<CallRequest> {
  if (caller.role === 'agent' && (await findApproval(home, id, name)).requester !== caller.requester) {
    throw unknownApproval(id);
  }
  return home.journal(name).read((view) => storedCall(view, name, id));
}

async function answer(
  request: RouteRequest,
  tool: string,
  release: Promise<Release>,
): Promise<Release | { verdict: Verdict; earlier?: Finished }> {
  try {
    return await release;
  } catch (error) {
    if (error instanceof Repeated) return { verdict: error.verdict, earlier: error.earlier };
    if (!(error instanceof Refusal)) throw error;
    traceRefusal(request, tool, error.verdict);
    return { verdict: error.verdict };
  }
}

export const callRoutes: readonly Route[] = [
  route({
    id: 'openSession',
    method: 'post',
    path: '/sessions',
    summary: 'Say what a session starts from. An agent credential may add only `untrusted`.',
    roles: runners,
    body: session.extend({
      prompt: z.string().optional(),
      untrusted: z.string().optional(),
      trusted: z.array(z.string()).optional(),
      parent: identifier.optional(),
    }),
    answer: z.object({ id: z.string() }),
    async handle(request) {
      const opened = sessionOf(request, request.body);
      await opened.open();
      return { id: opened.id };
    },
  }),
  route({
    id: 'beginCall',
    method: 'post',
    path: '/calls',
    summary: 'Ask to release a call. After "allow", dispatch the returned operation once, and settle it.',
    roles: runners,
    body: call.extend({ ...releaseTerms, approval: identifier.optional(), take_over: identifier.optional() }),
    answer: decision,
    handle(request) {
      const { body, caller, hungUp: signal } = request;
      const { approval, note, written, hand_over: handOver, take_over: takeOver } = body;
      refuseFromAgent(caller, { hand_over: handOver, take_over: takeOver });
      const options = { approval, note, written, handOver, takeOver, signal, callId: callIdOf(request, body) };
      return answer(request, body.tool, sessionOf(request, body.session).begin(requestOf(request, body), options));
    },
  }),
  route({
    id: 'settleCall',
    method: 'post',
    path: '/calls/{receipt}/settle',
    summary: 'Record the outcome of a call that this credential began in this session.',
    roles: runners,
    params: z.object({ receipt: numeral() }),
    body: z.strictObject({
      session,
      status: outcomeStatus,
      result: z.unknown().optional(),
      ...releaseTerms,
    }),
    answer: z.object({
      status: outcomeStatus.describe('What was recorded.'),
      result: z.unknown().optional().describe("When present, the agent must read this in place of the tool's result."),
    }),
    async handle(request) {
      const { session, status, result, hand_over: handOver } = request.body;
      const outcome = outcomeFor(request.caller, { status, result, handOver, callId: callIdOf(request, request.body) });
      const { receipt } = request.params;
      const readable = await traceOutcome(request, receipt, outcome.status, () =>
        sessionOf(request, session).settle(receipt, outcome),
      );
      const replaced = outcome.result !== undefined && readable !== outcome.result;
      return { status: outcome.status, result: replaced ? (readable ?? null) : undefined };
    },
  }),
  route({
    id: 'checkCall',
    method: 'post',
    path: '/check',
    summary: 'A dry run, which releases nothing. With `ask`, a call that needs a person is put before one.',
    roles: runners,
    body: call.extend({ ask: z.boolean().optional() }),
    answer: z.object({ verdict }),
    async handle(request) {
      const { session, ask, note, written } = request.body;
      const options = { ask, note, written, callId: callIdOf(request, request.body) };
      return { verdict: await sessionOf(request, session).check(requestOf(request, request.body), options) };
    },
  }),
  route({
    id: 'toolsInScope',
    method: 'post',
    path: '/tools',
    summary: 'Those of these tools that some call could be allowed or asked for.',
    roles: runners,
    body: z.strictObject({ tools: z.array(identifier).max(10_000), server: identifier.optional() }),
    answer: z.object({ tools: z.array(z.string()) }),
    async handle({ home, name, body }) {
      return { tools: await (await openLocalGuard({ mandate: name, home })).toolsInScope(body.tools, body.server) };
    },
  }),
  route({
    id: 'awaitApproval',
    method: 'get',
    path: '/approvals/{id}/status',
    summary: 'Wait until trying the call again would give another answer. Waiting releases nothing.',
    roles: runners,
    params: approvalPath,
    query: z.strictObject({ wait_ms: numeral(longestWait).default(0) }),
    answer: z.object({ status: approvalStatus, try_again: z.boolean(), call: jsonObject }),
    async handle(request) {
      const { home, name, params, query, stopWaiting } = request;
      const call = await ownRequest(request, params.id);
      const ended = await awaitDecision(home.journal(name), params.id, performance.now() + query.wait_ms, stopWaiting);
      const { status } = await findApproval(home, params.id, name);
      return { status, try_again: status !== 'pending' || (ended && !stopWaiting.aborted), call };
    },
  }),
  route({
    id: 'resumeCall',
    method: 'post',
    path: '/approvals/{id}/resume',
    summary: 'Ask to release the stored operation of an approval request, with every check repeated.',
    roles: runners,
    params: approvalPath,
    body: z.strictObject({ session, ...releaseTerms }),
    answer: decision,
    async handle(request) {
      const { body, caller, params, hungUp: signal } = request;
      refuseFromAgent(caller, { hand_over: body.hand_over });
      const options = { approval: params.id, handOver: body.hand_over, signal, callId: callIdOf(request, body) };
      const call = await ownRequest(request, params.id);
      return answer(request, call.tool, sessionOf(request, body.session).begin(call, options));
    },
  }),
];
