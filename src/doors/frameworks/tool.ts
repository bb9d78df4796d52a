import type { Session } from '../../core/call/api.js';
import { sha256Hex } from '../../core/keys/bytes.js';
import { Refusal } from '../../core/operation/errors.js';
import {
  ExactNumber,
  exactEncoding,
  frozenJson,
  isJsonList,
  isJsonObject,
  type Json,
} from '../../core/operation/json.js';
import type { CallRequest } from '../../core/operation/operation.js';
import type { Verdict } from '../../core/operation/verdict.js';

export interface ToolCall {
  readonly tool: string;
  /** The tool's input. One that is not an object is the argument `input`. */
  readonly args: Readonly<Record<string, unknown>>;
  /** The framework's id for this call. */
  readonly id: string | undefined;
}

export type ToolContext = Omit<CallRequest, 'tool' | 'args' | 'definition'>;

export interface GuardToolsOptions {
  /** Whether a call that needs a person pauses the run, in the framework's own way. Default: true. */
  readonly pause?: boolean;
  /** How long the tool holds a call while a person decides, in milliseconds. Default: 0. */
  readonly wait?: number;
  /** Told when a call needs a person, perhaps more than once. `verdict.approval` is the id to approve. */
  readonly onPending?: (verdict: Verdict, call: ToolCall) => void;
  /** What else the call depends on: `files` that it runs or sends, `cwd`, `env`, `input`, `server`, `facts`. */
  readonly context?: (call: ToolCall) => ToolContext | Promise<ToolContext>;
  /** Set to false for a model that uses one call id many times. Default: a call that has run is not run again. */
  readonly uniqueCallIds?: boolean;
}

export interface ToolDefinition {
  readonly name: string;
  readonly description: string | undefined;
  /** The input's JSON Schema. */
  readonly schema: () => unknown;
}

/** The part of an adapter that is the same in every framework. */
export interface GuardedTool {
  /** Whether the run should pause for a person. If so, their request has been filed. */
  shouldPause(input: unknown, id: string | undefined): Promise<boolean>;
  /** Runs `execute` on the checked input, after a release. Nothing that the framework says is taken as approval. */
  run<Result>(
    input: unknown,
    call: { readonly id: string | undefined; readonly signal: AbortSignal | undefined },
    execute: (input: unknown) => Promise<Result>,
  ): Promise<Result>;
}

/** The checked value as a fresh copy, with the dates, URLs and big integers that the tool's schema had made. */
function restored(checked: Json, like: unknown): unknown {
  const inside = (key: string | number): unknown => Reflect.get(Object(like), key);
  if (isJsonList(checked)) return checked.map((element, index) => restored(element, inside(index)));
  if (isJsonObject(checked)) {
    return Object.fromEntries(Object.entries(checked).map(([key, value]) => [key, restored(value, inside(key))]));
  }
  if (like instanceof Date) return new Date(String(checked));
  if (like instanceof URL) return new URL(String(checked));
  if (typeof like === 'bigint') return BigInt(String(checked));
  return checked instanceof ExactNumber ? Number(checked.text) : checked;
}

export function guardedTool(session: Session, tool: ToolDefinition, options: GuardToolsOptions): GuardedTool {
  const callOf = (input: unknown, id: string | undefined): ToolCall => ({
    tool: tool.name,
    args: isJsonObject(input) ? input : { input },
    id,
  });
  const requestOf = async (call: ToolCall): Promise<CallRequest> => ({
    ...(await options.context?.(call)),
    tool: call.tool,
    args: call.args,
    definition: JSON.parse(JSON.stringify({ description: tool.description, inputSchema: await tool.schema() })),
  });
  return {
    async shouldPause(input, id) {
      if (options.pause === false) return false;
      const call = callOf(input, id);
      const request = await requestOf(call);
      // A dry run first: a refusal is left for `run` to record, or the breaker would count it twice.
      if ((await session.check(request)).decision !== 'ask') return false;
      const verdict = await session.check(request, { ask: true });
      if (verdict.decision === 'ask') options.onPending?.(verdict, call);
      return verdict.decision === 'ask';
    },
    async run(input, { id, signal }, execute) {
      const call = callOf(input, id);
      const onPending = (verdict: Verdict): void => options.onPending?.(verdict, call);
      // With the arguments in it, an id that a model reuses for another call is not taken for a replay.
      const callId = id && options.uniqueCallIds !== false ? sha256Hex(exactEncoding(frozenJson(call))) : undefined;
      return session.call(
        await requestOf(call),
        ({ args }) => {
          const checked = restored(args as Json, call.args) as ToolCall['args'];
          return execute(isJsonObject(input) ? checked : checked.input);
        },
        { wait: options.wait, signal, callId, onPending, refresh: () => requestOf(call) },
      );
    },
  };
}

export function isPending(error: unknown): error is Refusal {
  return error instanceof Refusal && error.verdict.decision === 'ask';
}

/** What the model reads in place of the tool's answer. */
export function refusalText({ verdict }: Refusal): string {
  return `Refused (${verdict.code}): ${verdict.reason}`;
}

export function isAsyncIterable(value: unknown): value is AsyncIterable<unknown> {
  return Symbol.asyncIterator in Object(value);
}
