import { isJsonList, isJsonObject, type JsonObject, limit, messageOf } from '../../core/operation/index.js';
import { weightOf } from '../load.js';
import type { Link } from './link.js';
import { envelopeOf } from './revision.js';
import { ownId, type Request, type Response } from './wire/message.js';

export type Definition = JsonObject & { readonly name: string };

const listTimeout = 30_000;

export function definitionsIn({ tools }: JsonObject): Definition[] {
  if (!isJsonList(tools)) return [];
  return tools.filter((tool): tool is Definition => isJsonObject(tool) && typeof tool.name === 'string');
}

/** One server's tools by name. It refuses to grow past the limits. */
export class ToolList extends Map<string, Definition> {
  private weight = 0;

  add(page: readonly Definition[]): void {
    for (const definition of page) {
      const earlier = this.get(definition.name);
      if (!earlier && this.size >= limit('mcp_tools'))
        throw new Error(`The server lists more than ${limit('mcp_tools')} tools (mcp_tools).`);
      const weight = this.weight + weightOf(definition) - (earlier ? weightOf(earlier) : 0);
      if (weight > limit('mcp_list_bytes'))
        throw new Error(`The server's tools take more than ${limit('mcp_list_bytes')} bytes (mcp_list_bytes).`);
      this.weight = weight;
      this.set(definition.name, definition);
    }
  }

  /** Adds every page. Resolves to the server's error, if it gave one in place of a page. */
  async fill(ask: (params: JsonObject) => Promise<Response>): Promise<JsonObject | undefined> {
    let [cursor, usedEmpty]: [string | undefined, boolean] = [undefined, false];
    for (let pages = 0; pages < limit('mcp_tools'); pages++) {
      const { result, error } = await ask(cursor === undefined ? {} : { cursor });
      if (!result) return cursor === '' ? undefined : error;
      this.add(definitionsIn(result));
      // An empty cursor is a cursor like any other, but some servers mean the end by it, and then start over or fail.
      if (typeof result.nextCursor !== 'string' || (result.nextCursor === '' && usedEmpty)) return undefined;
      cursor = result.nextCursor;
      usedEmpty ||= cursor === '';
    }
    throw new Error(`The server's list of tools goes on past ${limit('mcp_tools')} pages (mcp_tools).`);
  }
}

/** The server's current tool definitions. They are part of each operation, whether or not the client listed them. */
export class Catalog {
  private known = new ToolList();
  private fetching: Promise<ToolList> | undefined;

  constructor(private readonly link: Link) {}

  forget(): void {
    this.known = new ToolList();
    this.fetching = undefined;
  }

  knows(tool: string): boolean {
    return this.known.has(tool);
  }

  /** Call it before asking for a page, and give it the page. One that was overtaken by a change is not kept. */
  learner(): (page: readonly Definition[]) => void {
    const { known } = this;
    return (page) => known.add(page);
  }

  /** `cause` is the client's request, whose revision a request of our own must speak. */
  async definitionOf(tool: string, cause: Request): Promise<Definition | undefined> {
    const known = this.known.get(tool);
    if (known) return known;
    this.fetching ??= this.fetch(cause);
    const { fetching } = this;
    try {
      return (await fetching).get(tool);
    } finally {
      if (this.fetching === fetching) this.fetching = undefined;
    }
  }

  private async fetch(cause: Request): Promise<ToolList> {
    const [before, found] = [this.known, new ToolList()];
    const signal = AbortSignal.timeout(listTimeout);
    const ask = (page: JsonObject): Promise<Response> =>
      this.link.request(
        { jsonrpc: '2.0', id: ownId(), method: 'tools/list', params: { ...envelopeOf(cause), ...page } },
        signal,
      );
    await found.fill(ask).catch((error) => {
      const why = signal.aborted ? 'The server did not list its tools in time.' : messageOf(error);
      throw new Error(`${why} The call was not sent.`, { cause: error });
    });
    if (this.known === before) this.known = found;
    return found;
  }
}
