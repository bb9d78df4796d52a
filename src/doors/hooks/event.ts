import {
  type CallRequest,
  InputError,
  isJsonObject,
  type Json,
  type JsonObject,
  quoted,
} from '../../core/operation/index.js';

/** A tool call, in the one vocabulary that mandates use for every host. */
export interface ToolCall {
  readonly request: CallRequest;
  /** What the agent says that the call is for. */
  readonly note?: string;
}

/** A host that has sent its own event through another's settings. */
export interface Guest {
  readonly host: 'cursor' | 'copilot';
  readonly project?: string;
}

/** What a host tells a hook, in the same form for every host. */
export type HookEvent = Happening & { readonly guest?: Guest };

type Happening =
  | { readonly type: 'start'; readonly conversation: string; readonly source: string }
  | {
      readonly type: 'prompt';
      readonly conversation: string;
      readonly text: string;
      readonly isFromUser: boolean;
      /** What the host has added to the user's words, such as the content of a file. */
      readonly attached?: string;
      /** The conversation of the agent that wrote this prompt for a sub-agent. */
      readonly parent?: string;
      readonly cwd?: string;
    }
  | ({
      readonly type: 'before';
      readonly conversation: string;
      /** How a question reaches a person: in the host's `prompt`, or only `later`. By default the call is held. */
      readonly asking?: 'prompt' | 'later';
      /** The host's name for the event, where its answer must repeat that. */
      readonly name?: string;
    } & ToolCall)
  | ({
      readonly type: 'after';
      readonly conversation: string;
      readonly failed: boolean;
      /** The host stopped waiting for the tool. */
      readonly interrupted?: boolean;
      readonly result?: Json;
    } & ToolCall)
  /** An event of the host's that is no concern of the guard. */
  | { readonly type: 'other' };

export interface Host {
  /** Throws an `InputError` for an event that is malformed or unknown. */
  read(event: JsonObject): HookEvent;
  /** The answer that stops a tool. */
  block(reason: string, event?: HookEvent): object;
  /** The answer that puts a question to the person, of a host whose events can have `asking: 'prompt'`. */
  ask?(question: string): object;
  /** Every event that the host is known to have. */
  readonly events: readonly string[];
  /** The answer that leaves the decision to the host. Undefined for no output at all. */
  pass(event: HookEvent): object | undefined;
  /** Where the host keeps its hooks, below a project or the user's home folder. */
  readonly settingsFile: string;
  /** The content of that file which runs `command` on each event that the guard needs. */
  settings(command: string, seconds: number): HookSettings;
}

export interface HookSettings {
  readonly version?: number;
  readonly hooks?: Readonly<Record<string, readonly object[]>>;
  readonly plugin?: readonly (readonly [address: string, options: object])[];
}

export function textAt(object: JsonObject, key: string): string {
  const value = object[key];
  if (typeof value !== 'string' || (value === '' && key !== 'prompt'))
    throw new InputError(`The event has no text under ${key}.`);
  return value;
}

export function optionalText(object: JsonObject, key: string): string | undefined {
  const value = object[key];
  return value === undefined || value === null || value === '' ? undefined : textAt(object, key);
}

export function objectAt(object: JsonObject, key: string): JsonObject {
  const value = object[key];
  if (!isJsonObject(value)) throw new InputError(`The event has no object under ${key}.`);
  return value;
}

export const words = (text: string): string[] => text.trim().split(/\s+/);

export function otherEvent(name: string, events: readonly string[]): HookEvent {
  if (events.includes(name)) return { type: 'other' };
  throw new InputError(`${quoted(name)} is not an event of this host.`);
}

export function forEvents(names: string, entry: object): HookSettings['hooks'] {
  return Object.fromEntries(words(names).map((name) => [name, [entry]]));
}
