import { type Amendment, amend, type Defence, type Home, type Steps, type View } from '../../../core/index.js';
import {
  Failure,
  InputError,
  type JsonObject,
  type Operation,
  parseJson,
  quoted,
  stringifyJson,
  type Verdict,
} from '../../../core/operation/index.js';
import { putRow, type Signer, table, type Write } from '../../../core/pure.js';
import { keyOf } from '../key.js';
import { digestOf, judgePinned, noRoom, type Pins, roomIn, standing } from '../pins.js';
import { asPerson } from './person.js';
import { readList, writeList } from './records.js';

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

const toolTable = table<ToolRecord>({ name: 'tool', retention: 'until it is replaced' });

async function readPins(view: View): Promise<Pins> {
  const pins = await readList<Pins>(view, 'pins');
  return typeof pins === 'object' ? pins : { digests: {}, damaged: pins === 'lost' };
}

const toolKey = (server: string | undefined, { name }: JsonObject): string => keyOf(server ?? '', String(name));

/** Pins these definitions in place of any others of their tools. */
function pin(pins: Pins, tools: readonly { server?: string; definition: JsonObject }[]): Write[] {
  if (tools.length === 0) return [];
  const digests = { ...pins.digests };
  const rows = tools.map(({ server, definition }) => {
    const key = toolKey(server, definition);
    digests[key] = digestOf(definition);
    return putRow(toolTable, key, { tool: String(definition.name), server, pinned: stringifyJson(definition) });
  });
  return [...rows, writeList('pins', { ...pins, digests })];
}

/** Whether a definition means what the one that the first release pinned by its words does. */
async function isReworded(view: View, pins: Pins, key: string, definition: JsonObject): Promise<boolean> {
  const text = (await view.get(toolTable, key))?.pinned;
  const pinned = text === undefined ? undefined : (parseJson(text) as JsonObject);
  return pinned !== undefined && standing(pins, key, pinned) === 'same' && digestOf(pinned) === digestOf(definition);
}

/** Pins the definitions that are new, notes those that changed, and returns the rest. It rejects when they do not fit. */
export function screenTools(
  home: Home,
  name: string,
  server: string | undefined,
  definitions: readonly JsonObject[],
): Promise<JsonObject[]> {
  return amend(home, name, async (view) => {
    const before = await readPins(view);
    // A list can name one tool twice, and its first definition is then the one that is pinned.
    const pins = { ...before, digests: { ...before.digests } };
    const [added, shown, changes] = [[] as JsonObject[], [] as JsonObject[], new Map<string, JsonObject>()];
    for (const definition of definitions) {
      const key = toolKey(server, definition);
      let state = standing(pins, key, definition);
      if (state === 'changed' && (await isReworded(view, pins, key, definition))) state = 'new';
      if (state === 'new') {
        pins.digests[key] = digestOf(definition);
        added.push(definition);
      }
      if (state === 'changed') changes.set(key, definition);
      else shown.push(definition);
    }
    if (added.length > 0 && roomIn(pins) < 0) throw new Failure('too_large', noRoom());
    const writes = pin(
      before,
      added.map((definition) => ({ server, definition })),
    );
    const rows = new Map(writes.map(({ key, row }) => [key, row as ToolRecord]));
    for (const [key, definition] of changes) {
      const row = rows.get(key) ?? (await view.get(toolTable, key));
      writes.push(
        putRow(toolTable, key, { ...row, tool: String(definition.name), server, changed: stringifyJson(definition) }),
      );
    }
    return { writes, result: shown };
  });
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
export async function acceptTool(home: Home, name: string, digest: string, person: Signer): Promise<PinnedTool[]> {
  const acceptNext = async (view: View): Promise<Amendment<PinnedTool | undefined>> => {
    const next = (await listPins(view)).find((tool) => tool.digest === digest);
    if (!next?.changed) return { writes: [] };
    await asPerson(view, name, person);
    const { tool, server, changed } = next;
    return {
      writes: pin(await readPins(view), [{ server, definition: changed }]),
      receipt: { fields: { kind: 'tool', action: 'accepted', by: person.did }, detail: { tool, server, digest } },
      result: next,
    };
  };
  const accepted: PinnedTool[] = [];
  // Two servers can offer the same definition, and each acceptance has a receipt of its own.
  for (let next = await amend(home, name, acceptNext); next; next = await amend(home, name, acceptNext))
    accepted.push(next);
  if (accepted.length > 0) return accepted;
  throw new InputError(`No changed tool has the digest ${quoted(digest)}. \`mandate tools list ${name}\` shows them.`);
}

const call: Steps<Operation, unknown, Pins, Verdict> = {
  load: (_, __, view) => readPins(view),
  judge: judgePinned,
  record: ({ context: { server, definition } }, pins) =>
    definition && standing(pins, toolKey(server, definition), definition) === 'new'
      ? pin(pins, [{ server, definition }])
      : [],
};

/** For a gateway, whose definitions are another party's text. */
export const pins: Defence = { name: 'pins', atEveryDoor: true, appliesTo: () => true, call };
