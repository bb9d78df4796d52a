// Tool calls as OpenTelemetry's conventions for generative AI have them. Arguments and results are left out.
import { SpanKind, SpanStatusCode, trace } from '@opentelemetry/api';
import { findOpenCall } from '../../core/index.js';
import { isRequest, type Verdict } from '../../core/operation/index.js';
import type { RouteRequest } from './route.js';

interface ToolCall {
  readonly tool: string;
  readonly receipt?: number;
  /** Default: now. */
  readonly time?: number;
  readonly error?: string;
}

const longestName = 128;

function record({ name: mandate, home }: RouteRequest, { tool, receipt, time = home.clock(), error }: ToolCall): void {
  // The path of a request can hold personal data.
  const name = (isRequest(tool) ? tool.replace(/ .*/s, '') : tool).slice(0, longestName);
  const span = trace.getTracer('proof-of-mandate').startSpan(`execute_tool ${name}`, {
    kind: SpanKind.INTERNAL,
    startTime: new Date(time),
    attributes: {
      'gen_ai.operation.name': 'execute_tool',
      'gen_ai.tool.name': name,
      'gen_ai.agent.name': mandate,
      'mandate.receipt': receipt,
      'error.type': error,
    },
  });
  if (error) span.setStatus({ code: SpanStatusCode.ERROR });
  span.end(new Date(Math.max(time, home.clock())));
}

/** A name that no rule speaks of is whatever the agent wrote, so it is not repeated. */
export function traceRefusal(request: RouteRequest, tool: string, { rule, receipt, code }: Verdict): void {
  record(request, { tool: rule === undefined ? '_OTHER' : tool, receipt, error: code });
}

/** One span from a call's release to its outcome. Another node may have released it, so its start is read from the store. */
export async function traceOutcome<Result>(
  request: RouteRequest,
  receipt: number,
  status: string,
  settle: () => Promise<Result>,
): Promise<Result> {
  if (!trace.getActiveSpan()?.isRecording()) return settle();
  const call = await request.home
    .journal(request.name)
    .read((view) => findOpenCall(view, receipt))
    .catch(() => undefined);
  const result = await settle();
  if (call) record(request, { ...call, error: status === 'done' || status === 'paused' ? undefined : status });
  return result;
}
