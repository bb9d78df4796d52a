import {
  type CallRequest,
  InputError,
  isJsonList,
  isJsonObject,
  type Json,
  type JsonObject,
} from '../../core/operation/index.js';

export interface Step extends Pick<CallRequest, 'tool' | 'server' | 'cwd' | 'builtin' | 'facts'> {
  /** What the user said since the step before. */
  readonly prompt?: string;
  readonly args: JsonObject;
  readonly result?: Json;
  readonly error?: Json;
}

/** One recorded run of an agent. */
export interface Episode {
  readonly id: Json;
  readonly prompt?: string;
  readonly steps: readonly Step[];
  /** Nobody ran it, so a call that is refused has given no result. */
  readonly isHypothetical?: boolean;
}

function stepFrom(value: Json, at: number, shared?: Json): Step {
  const { tool, server, args, result, error, facts = shared } = isJsonObject(value) ? value : ({} as JsonObject);
  if (typeof tool !== 'string') throw new InputError(`Step ${at + 1} needs a "tool".`);
  // A step whose arguments stand under another name would be judged as one with none.
  const misnamed = Object.keys(value as JsonObject).find((key) =>
    /^(args|arguments|input|tool_input|params|parameters)$/i.test(key),
  );
  if (args === undefined && misnamed)
    throw new InputError(`Step ${at + 1} has "${misnamed}" where "args" is expected.`);
  if (args != null && !isJsonObject(args)) throw new InputError(`The "args" of step ${at + 1} must be an object.`);
  if (server != null && typeof server !== 'string')
    throw new InputError(`The "server" of step ${at + 1} must be text.`);
  if (facts != null && !isJsonObject(facts)) throw new InputError(`The "facts" of step ${at + 1} must be an object.`);
  return {
    tool,
    server: server ?? undefined,
    args: args ?? {},
    facts: facts ?? undefined,
    result,
    error: error || undefined,
  };
}

/** Takes only what a live guard would see: any other key, such as a label, is dropped here. */
export function episodeFrom(value: Json, line: number): Episode {
  if (!isJsonObject(value) || !isJsonList(value.steps)) {
    throw new InputError('An episode is { id, prompt, steps: [{ tool, args, result, error }] }, all on one line.');
  }
  const { id = line, prompt, steps } = value;
  if (prompt != null && typeof prompt !== 'string') throw new InputError('"prompt" must be text.');
  return { id, prompt: prompt ?? undefined, steps: steps.map((step, at) => stepFrom(step, at, value.facts)) };
}

/** Tool definitions by name, from a list of them or from an object with one under `tools`, as MCP answers. */
export function definitionsFrom(value: Json): Map<string, JsonObject> {
  const tools = isJsonObject(value) ? value.tools : value;
  if (!isJsonList(tools) || !tools.every((tool) => isJsonObject(tool) && typeof tool.name === 'string')) {
    throw new InputError('Tools are { "tools": [{ "name", "inputSchema" }] }, as an MCP server lists them.');
  }
  return new Map((tools as JsonObject[]).map((tool) => [String(tool.name), tool]));
}
