import type { Scope } from '../../core/index.js';
import { deny, type JsonObject, limit, type Operation, quoted, type Verdict } from '../../core/operation/index.js';
import { keyOf } from './key.js';
import { meaningOf } from './meaning.js';
import { digestValue, planToolName } from './plan.js';

/** The digest of each accepted definition. With the list lost, a tool that is not on it counts as changed. */
export interface Pins {
  readonly digests: Readonly<Record<string, string>>;
  readonly damaged?: boolean;
}

export const digestOf = (definition: JsonObject): string => digestValue(meaningOf(definition)).slice(0, 32);

/** The first release pinned a definition as it was worded. */
const digestOfWords = (definition: JsonObject): string => digestValue({ ...definition, _meta: undefined }).slice(0, 32);

export function standing({ digests, damaged }: Pins, key: string, definition: JsonObject): 'same' | 'new' | 'changed' {
  if (digests[key] === undefined) return damaged ? 'changed' : 'new';
  return digests[key] === digestOf(definition) || digests[key] === digestOfWords(definition) ? 'same' : 'changed';
}

export const roomIn = ({ digests }: Pins): number => limit('pinned_tools') - Object.keys(digests).length;

export const noRoom = (): string =>
  `This mandate has pinned ${limit('pinned_tools')} tools, and has no room for another (pinned_tools).`;

export function judgePinned({ tool, context }: Operation, pins: Pins, { mandate }: Scope): Verdict | undefined {
  const { server = '', definition } = context;
  const key = keyOf(server, tool);
  if (!definition) {
    // Only a tool is pinned, and not a method such as mcp:resources/read.
    const isPinned =
      pins.digests[key] !== undefined || (pins.damaged && !tool.startsWith('mcp:') && tool !== planToolName);
    const reason = `The server does not show its definition of ${quoted(tool)}, which may have changed since it was pinned.`;
    return isPinned ? deny('tool_changed', reason) : undefined;
  }
  if (pins.digests[key] === undefined && roomIn(pins) <= 0) return deny('too_large', noRoom());
  if (standing(pins, key, definition) !== 'changed') return undefined;
  const reason = `The server has changed its definition of ${quoted(tool)}. A person can read and accept it with \`mandate tools list ${mandate.name}\`.`;
  return deny('tool_changed', reason);
}
