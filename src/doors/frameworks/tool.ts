import { setTimeout } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import {
  type CallRequest,
  ExactNumber,
  exactEncoding,
  frozenJson,
  isJsonList,
  isJsonObject,
  type Json,
  type JsonObject,
  type Operation,
  Paused,
  Refusal,
  type Verdict,
} from '../../core/operation/index.js';
import { type CallOptions, type Session, sha256Hex } from '../../core/pure.js';
import { pack, type ToolResult, unpack } from './result.js';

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
  /** Whether the schema's defaults are in the input by the time that it is judged. */
  readonly fillsDefaults: boolean;
}

/** One entry into a call. A framework may enter the same call again, after a pause or a failure. */
export interface ToolEntry {
  /** What the tool's schema made of the model's input. */
  readonly input: unknown;
  /** That input as the model wrote it. */
  readonly written: unknown;
  readonly id: string | undefined;
  readonly signal?: AbortSignal;
  /** Whether the adapter pauses the run when the call is pending, and the model is not told. */
  readonly pauses?: boolean;
  /** Tells the framework's own pause from an error, when the tool throws. */
  readonly isPause?: (thrown: unknown) => boolean;
  readonly onRelease?: (verdict: Verdict) => void;
}

/** The part of an adapter that is the same in every framework. */
export interface GuardedTool {
  /** Whether the run should pause for a person. If so, their request has been filed. */
  shouldPause(entry: ToolEntry): Promise<boolean>;
  /**
   * Runs `execute` on the checked input, after a release, or gives the result of an earlier entry. Nothing that the
   * framework says is taken as approval.
   */
  run<Shell = never>(
    entry: ToolEntry,
    execute: (input: unknown) => Promise<ToolResult<Shell>>,
  ): Promise<ToolResult<Shell>>;
}

/** The entries under way in this process, by session and call. */
const running = new Map<string, Promise<unknown>>();

const longestTurn = 10_000;
const mostRemembered = 100;

/** A pause can leave a call running behind it. The next entry waits a while for that one, to get its result. */
async function inTurn<Result>(key: string, enter: () => Promise<Result>): Promise<Result> {
  const earlier = running.get(key);
  if (earlier) {
    const waiting = new AbortController();
    await Promise.race([earlier, setTimeout(longestTurn, undefined, waiting)]).catch(() => undefined);
    waiting.abort();
  }
  const turn = enter();
  running.set(key, turn);
  try {
    return await turn;
  } finally {
    if (running.get(key) === turn) running.delete(key);
  }
}

/** With the arguments in it, an id that a model reuses for another call is not taken for a replay. */
function callIdOf(call: ToolCall): string {
  try {
    return sha256Hex(exactEncoding(frozenJson(call)));
  } catch {
    // Arguments that cannot be checked are for the guard to refuse. An error from here would end the whole run.
    return sha256Hex(`${call.tool} ${call.id}`);
  }
}

const argsOf = (input: unknown): ToolCall['args'] => (isJsonObject(input) ? input : { input });

/** A default can be drawn anew each time that a schema is written out, which would make it another tool each time. */
function withoutDefaults(schema: unknown, isMapOfNames = false): unknown {
  if (Array.isArray(schema)) return schema.map((each) => withoutDefaults(each));
  if (!isJsonObject(schema)) return schema;
  const kept = Object.entries(schema).filter(([key]) => isMapOfNames || key !== 'default');
  return Object.fromEntries(
    kept.map(([key, value]) => [key, withoutDefaults(value, !isMapOfNames && key === 'properties')]),
  );
}

async function definitionOf({ description, schema, fillsDefaults }: ToolDefinition): Promise<JsonObject> {
  const whole = await schema();
  return JSON.parse(JSON.stringify({ description, inputSchema: fillsDefaults ? withoutDefaults(whole) : whole }));
}

/** The checked value as a fresh copy, with the dates, URLs, big integers and classes that the tool's schema had made. */
function restored(checked: Json, like: unknown): unknown {
  const inside = (key: string | number): unknown => Reflect.get(Object(like), key);
  if (isJsonList(checked)) return checked.map((element, index) => restored(element, inside(index)));
  if (isJsonObject(checked)) {
    const members = Object.entries(checked).map(([key, value]) => [key, restored(value, inside(key))]);
    return Object.setPrototypeOf(Object.fromEntries(members), Object.getPrototypeOf(isJsonObject(like) ? like : {}));
  }
  if (like instanceof Date) return new Date(String(checked));
  if (like instanceof URL) return new URL(String(checked));
  if (typeof like === 'bigint') return BigInt(String(checked));
  return checked instanceof ExactNumber ? Number(checked.text) : checked;
}

export function guardedTool(session: Session, tool: ToolDefinition, options: GuardToolsOptions): GuardedTool {
  /** A model that is told to repeat a pending call does so under a new id, and must get the defaults that were approved. */
  const toRepeat: { written: unknown; args: ToolCall['args'] }[] = [];
  const repeatOf = ({ written }: ToolEntry): number =>
    toRepeat.findIndex((told) => isDeepStrictEqual(told.written, written));
  const callOf = (entry: ToolEntry): ToolCall => ({
    tool: tool.name,
    args: toRepeat[repeatOf(entry)]?.args ?? argsOf(entry.input),
    id: entry.id,
  });
  const requestOf = async (call: ToolCall): Promise<CallRequest> => ({
    ...(await options.context?.(call)),
    tool: call.tool,
    args: call.args,
    definition: await definitionOf(tool),
  });
  const identityOf = ({ id, written }: ToolEntry): Pick<CallOptions, 'callId' | 'written'> => {
    if (!id || options.uniqueCallIds === false) return {};
    const args = argsOf(written);
    return { callId: callIdOf({ tool: tool.name, args, id }), written: args };
  };
  return {
    async shouldPause(entry) {
      if (options.pause === false) return false;
      const [call, identity] = [callOf(entry), identityOf(entry)];
      const request = await requestOf(call);
      // A dry run first: a refusal is left for `run` to record, or the breaker would count it twice.
      if ((await session.check(request, identity)).decision !== 'ask') return false;
      const verdict = await session.check(request, { ...identity, ask: true });
      if (verdict.decision === 'ask') options.onPending?.(verdict, call);
      return verdict.decision === 'ask';
    },
    async run<Shell>(entry: ToolEntry, execute: (input: unknown) => Promise<ToolResult<Shell>>) {
      const { input, written, signal, onRelease } = entry;
      const [call, identity, repeated] = [callOf(entry), identityOf(entry), repeatOf(entry)];
      if (repeated >= 0) toRepeat.splice(repeated, 1);
      let pause: { thrown: unknown } | undefined;
      let own: ToolResult<Shell> | undefined;
      const dispatch = async ({ args }: Operation<object>): Promise<unknown> => {
        const checked = restored(args as Json, call.args) as ToolCall['args'];
        own = await execute(isJsonObject(input) ? checked : checked.input).catch((error: unknown) => {
          if (!entry.isPause?.(error)) throw error;
          pause = { thrown: error };
          throw new Paused();
        });
        return pack(own);
      };
      const onPending = (verdict: Verdict): void => options.onPending?.(verdict, call);
      const terms = { ...identity, wait: options.wait, signal, onPending, onRelease, refresh: () => requestOf(call) };
      const enter = async (): Promise<unknown> => session.call(await requestOf(call), dispatch, terms);
      try {
        const readable = await (identity.callId ? inTurn(`${identity.callId} ${session.id}`, enter) : enter());
        return { ...unpack<Shell>(readable), ...(own && { shell: own.shell }) };
      } catch (error) {
        if (isPending(error) && !entry.pauses && toRepeat.push({ written, args: call.args }) > mostRemembered)
          toRepeat.shift();
        throw pause && error instanceof Paused ? pause.thrown : error;
      }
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
