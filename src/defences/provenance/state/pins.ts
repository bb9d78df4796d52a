import type { Layer } from '../../../core/call/defence.js';
import type { Home } from '../../../core/journal/home.js';
import { table } from '../../../core/journal/table.js';
import type { Draft, View } from '../../../core/journal/view.js';
import type { Signer } from '../../../core/keys/signer.js';
import { Failure, InputError } from '../../../core/operation/errors.js';
import { type JsonObject, parseJson, stringifyJson } from '../../../core/operation/json.js';
import { limit } from '../../../core/operation/limits.js';
import { quoted } from '../../../core/operation/text.js';
import { deny } from '../../../core/operation/verdict.js';
import { digestValue, planToolName } from '../plan.js';
import { actAsPerson } from './person.js';
import { keyOf, readAnchored, writeAnchored } from './records.js';

/** The digest of each accepted definition. With the list lost, a tool that is not on it counts as changed. */
interface Pins {
  readonly digests: Readonly<Record<string, string>>;
  readonly damaged?: boolean;
}

/** For a person to read. Definitions are JSON text, which keeps their numbers exact. */
interface ToolRecord {
  readonly tool: string;
  readonly server?: string;
  readonly pinned?: string;
  readonly changed?: string;
}

export interface PinnedTool {
  readonly tool: string;
  readonly server?: string;
  readonly pinned?: JsonObject;
  /** What the server offers now, and the digest by which a person accepts just that. */
  readonly changed?: JsonObject;
  readonly digest?: string;
}

const pinning = new WeakSet<Home>();

const toolTable = table<ToolRecord>({ name: 'tool', retention: 'until it is replaced' });

/** From now on, calls through this home pin the definitions that they carry. A gateway's are another party's text. */
export function pinTools(home: Home): void {
  pinning.add(home);
}

const digestOf = (definition: JsonObject): string => digestValue({ ...definition, _meta: undefined }).slice(0, 32);

async function readPins(view: View): Promise<Pins> {
  const pins = await readAnchored<Pins>(view, 'pins');
  return typeof pins === 'object' ? pins : { digests: {}, damaged: pins === 'lost' };
}

function standing({ digests, damaged }: Pins, key: string, definition: JsonObject): 'same' | 'new' | 'changed' {
  if (digests[key] !== undefined) return digests[key] === digestOf(definition) ? 'same' : 'changed';
  return damaged ? 'changed' : 'new';
}

const roomIn = ({ digests }: Pins): number => limit('pinned_tools') - Object.keys(digests).length;

const noRoom = (): string =>
  `This mandate has pinned ${limit('pinned_tools')} tools, and has no room for another (pinned_tools).`;

/** Pins the definitions that are new, notes those that changed, and returns the rest. It throws when they do not fit. */
export async function screenTools(
  draft: Draft,
  server: string | undefined,
  definitions: readonly JsonObject[],
): Promise<JsonObject[]> {
  const found = await readPins(draft);
  const states = definitions.map((definition) => {
    const key = keyOf(server ?? '', String(definition.name));
    return { definition, key, isKnown: found.digests[key] !== undefined };
  });
  const added = states.filter(({ isKnown }) => !isKnown).length;
  if (added > 0 && added > roomIn(found)) throw new Failure('too_large', noRoom());
  const pins = { ...found, digests: added > 0 ? { ...found.digests } : (found.digests as Record<string, string>) };
  const shown: JsonObject[] = [];
  for (const { definition, key } of states) {
    const tool = String(definition.name);
    const state = standing(pins, key, definition);
    if (state === 'new') {
      pins.digests[key] = digestOf(definition);
      draft.put(toolTable, key, { tool, server, pinned: stringifyJson(definition) });
    }
    if (state !== 'changed') shown.push(definition);
    else {
      const record = await draft.get(toolTable, key);
      draft.put(toolTable, key, { ...record, tool, server, changed: stringifyJson(definition) });
    }
  }
  if (added > 0 && !found.damaged) writeAnchored(draft, 'pins', pins);
  return shown;
}

export async function listPins(view: View): Promise<PinnedTool[]> {
  const parsed = (json: string | undefined): JsonObject | undefined =>
    json === undefined ? undefined : (parseJson(json) as JsonObject);
  return (await view.list(toolTable))
    .map(({ value: { tool, server, pinned, changed } }) => ({
      tool,
      server,
      pinned: parsed(pinned),
      changed: parsed(changed),
    }))
    .map((pin) => ({ ...pin, digest: pin.changed && digestOf(pin.changed) }))
    .sort((a, b) => `${a.server} ${a.tool}`.localeCompare(`${b.server} ${b.tool}`));
}

/** The digest names the definition that the person read, so a server cannot change it again in between. */
export async function acceptTool(draft: Draft, name: string, digest: string, person: Signer): Promise<PinnedTool[]> {
  const accepted = (await listPins(draft)).filter((pin) => pin.digest === digest);
  if (accepted.length === 0) {
    throw new InputError(
      `No changed tool has the digest ${quoted(digest)}. \`mandate tools list ${name}\` shows them.`,
    );
  }
  for (const { tool, server, changed } of accepted) {
    await actAsPerson(draft, name, person, 'tool', 'accepted', { tool, server, digest });
    const key = keyOf(server ?? '', tool);
    const pins = await readPins(draft);
    writeAnchored(draft, 'pins', { ...pins, digests: { ...pins.digests, [key]: digest } });
    draft.put(toolTable, key, { tool, server, pinned: stringifyJson(changed) });
  }
  return accepted;
}

export const pinsLayer: Layer = {
  name: 'pins',
  atEveryDoor: true,
  appliesTo: (_, home) => pinning.has(home),
  async review({ tool, context: { server = '', definition } }, { mandate }, view) {
    const [pins, key] = [await readPins(view), keyOf(server, tool)];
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
  },
  async released({ operation: { context } }, _, draft) {
    if (context.definition) await screenTools(draft, context.server, [context.definition]);
  },
};
