import { sha256Hex } from '../keys/bytes.js';
import type { EffectKind } from './effect.js';
import { exactEncoding, type Json, type JsonObject } from './json.js';

/** What a door calls an MCP server whose name it was not told. */
export const unknownServer = 'unknown';

/** Whether a tool is a request to a service: a method and a path. */
export const isRequest = (tool: string): boolean => /^[A-Z-]+ \//.test(tool);

/** What a door knows about a call besides its arguments. It comes from the door, never from the agent. */
export interface DoorContext {
  /** The name of the MCP server that has the tool. */
  readonly server?: string;
  /** The tool is the host's own. Without this, a call that names no server might be on any. */
  readonly builtin?: boolean;
  /** The tool's definition, as its server or framework gives it. */
  readonly definition?: JsonObject;
  /** The working folder. Relative paths are resolved against it; the default is the guard's own. */
  readonly cwd?: string;
  /** The environment that the operation will run with. Pass a hash in place of a secret. */
  readonly env?: Readonly<Record<string, string>>;
  /** Standard input. */
  readonly input?: string;
  /** Facts from the application's resolver, which `spend.asset_from` and `rate_limit.by` can read. */
  readonly facts?: JsonObject;
}

/** A call as a door hands it to the guard. */
export interface CallRequest extends DoorContext {
  readonly tool: string;
  readonly args?: object;
  /** Files that the operation will run or send. Their hashes become part of it. */
  readonly files?: readonly string[];
}

/** Filled by resolve. All of it is digested, and all of it is shown to an approver. */
export interface OperationContext extends DoorContext {
  /** What the call does, as a service's routes or a defence found it. */
  readonly effect?: EffectKind;
  /** For each path that a rule judges, every real location that a tool could take it to mean. */
  readonly paths?: Readonly<Record<string, readonly string[]>>;
  /** The SHA-256 of each file that the operation will run or send, by real path; null when it does not exist. */
  readonly files?: Readonly<Record<string, string | null>>;
  /** What the guard's defences resolved, by defence name. */
  readonly layers?: Readonly<Record<string, Json>>;
}

/** A resolved, deeply frozen call: what is digested, shown and dispatched. */
export interface Operation<Args = JsonObject> {
  readonly tool: string;
  readonly args: Args;
  readonly context: OperationContext;
}

export function digestOperation(operation: Operation): string {
  return sha256Hex(`proof-of-mandate/operation/v1\n${exactEncoding(operation)}`);
}
