import { appendFileSync, mkdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import {
  type CallRequest,
  InputError,
  isJsonList,
  isJsonObject,
  type Json,
  type JsonObject,
  namesSecret,
  parseJsonLine,
  quoted,
  stringifyJson,
} from '../../core/operation/index.js';
import { requestFrom } from '../request.js';
import { isProse } from './names.js';

/** A call that was watched. */
export interface Observation {
  readonly tool: string;
  readonly server?: string;
  readonly args: JsonObject;
  readonly definition?: JsonObject;
  readonly time?: number;
  readonly failed?: boolean;
  /** A ready service's own routes decided it, so it needs no rule. */
  readonly isRouted?: boolean;
}

/** Stands for a value that was not kept. */
export const withheld = '[not recorded]';

const longestValue = 4096;

export function checkName(name: string): string {
  if (/^[A-Za-z0-9][\w.-]{0,63}$/.test(name)) return name;
  throw new InputError(
    `${quoted(name)} cannot name a mandate. Use up to 64 letters, digits, dots, dashes and underscores.`,
  );
}

export const recordingFile = (homePath: string, name: string): string =>
  join(homePath, 'learning', `${checkName(name)}.jsonl`);

/** A draft leaves prose and credentials free, so there is no need to keep them. */
function withoutContent(tool: string, key: string, value: Json): Json {
  if (isJsonList(value)) return value.map((element) => withoutContent(tool, key, element));
  if (isJsonObject(value)) {
    return Object.fromEntries(
      Object.entries(value).map(([inner, member]) => [inner, withoutContent(tool, inner, member)]),
    );
  }
  const isContent =
    typeof value === 'string' && (isProse(tool, key) || namesSecret(key) || value.length > longestValue);
  return isContent ? withheld : value;
}

export function observe(
  { tool, server, args = {}, definition }: CallRequest,
  time?: number,
  failed?: boolean,
): Observation {
  if (typeof tool !== 'string' || !isJsonObject(args))
    throw new InputError('An operation needs a tool, and an object as its arguments.');
  return { tool, server, args: withoutContent(tool, '', args) as JsonObject, definition, time, failed };
}

/** Appends whole lines, so that several gateways can share one recording. Each is an operation as `check` reads it. */
export function openRecording(file: string): (observation: Observation) => void {
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  appendFileSync(file, '', { mode: 0o600 });
  const described = new Set<string>();
  return ({ definition, ...call }) => {
    const context = described.has(call.tool) ? undefined : { definition };
    described.add(call.tool);
    appendFileSync(file, `${stringifyJson({ ...call, context })}\n`, { mode: 0o600 });
  };
}

export async function* readObservations(file: string, lines: AsyncIterable<string>): AsyncGenerator<Observation> {
  let number = 0;
  for await (const line of lines) {
    number += 1;
    if (line.trim() === '') continue;
    try {
      const written = parseJsonLine(line);
      const { time, failed } = isJsonObject(written) ? written : ({} as JsonObject);
      yield observe(requestFrom(written), typeof time === 'number' ? time : undefined, failed === true);
    } catch (error) {
      throw error instanceof InputError
        ? new InputError(`${quoted(file, 4096)}, line ${number}: ${error.message}`)
        : error;
    }
  }
}
