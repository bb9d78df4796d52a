// The broker's own look at a repository, in version 0 of git's protocol, which every forge speaks.
import { bodyOf } from '../http/body.js';
import type { Outgoing } from '../http/dialect.js';
import type { Objects } from './objects.js';
import { Unpacker } from './pack.js';
import { flush, packet, Reader } from './packets.js';

/** Sends a request below the repository's path, with the credential, and gives the body of a good answer. */
export type Ask = (request: Omit<Outgoing, 'host'>) => Promise<AsyncIterable<Buffer>>;

export interface Wish {
  readonly want: readonly string[];
  /** Whatever these commits lead back to is left out. */
  readonly have?: readonly string[];
  /** `snapshots` are the wanted commits with their trees, and none of their parents. */
  readonly only?: 'commits' | 'snapshots';
}

/** The pack in an answer comes on band 1, after some talk and between notes of progress on band 2. */
async function* packIn(reader: Reader): AsyncGenerator<Buffer> {
  while ((await reader.peek(1)).length > 0) {
    for await (const line of reader.section()) {
      if (line[0] === 1) yield line.subarray(1);
      else if (line[0] !== 2 && !/^(ACK|NAK|shallow|unshallow)/.test(line.toString('latin1')))
        throw new Error('the forge does not have all the commits that it builds on');
    }
  }
}

export class Forge {
  /** The branches, the tags, and the refs that `list` was asked about. */
  readonly refs = new Map<string, string>();
  #capabilities: string[] = [];
  readonly #unpacker: Unpacker;

  constructor(
    private readonly ask: Ask,
    objects: Objects,
    private readonly signal: AbortSignal,
  ) {
    this.#unpacker = new Unpacker(objects);
  }

  async #exchange(request: Omit<Outgoing, 'host'>, read: (reader: Reader) => Promise<void>): Promise<void> {
    const reader = new Reader(await this.ask(request));
    await read(reader).finally(() => reader.close());
  }

  list(named: ReadonlySet<string>): Promise<void> {
    const request = { method: 'GET', target: '/info/refs?service=git-upload-pack', headers: {} };
    return this.#exchange(request, async (reader) => {
      for await (const _service of reader.section());
      for await (const line of reader.section()) {
        const [, id = '', ref = '', offered] = /^([\da-f]+) ([^\0\n]+)(?:\0(.*))?/.exec(line.toString()) ?? [];
        if (offered) this.#capabilities = offered.split(' ');
        if (/^refs\/(heads|tags)\//.test(ref) || named.has(ref)) this.refs.set(ref, id);
      }
    });
  }

  async fetch({ want, have = [], only }: Wish): Promise<void> {
    if (want.length === 0) return;
    const asked = this.#capabilities.filter((name) =>
      /^(side-band-64k|ofs-delta|no-progress|shallow|filter|multi_ack_detailed|object-format=\w+)$/.test(name),
    );
    const wishes = [
      ...[...new Set(want)].map((id, at) => ['want', id, ...(at === 0 ? asked : [])].join(' ')),
      ...(only === 'snapshots' ? ['deepen 1'] : []),
      ...(asked.includes('filter') ? ['filter blob:none'] : []),
    ];
    const lines = (texts: string[]): Buffer[] => texts.map((text) => packet(`${text}\n`));
    const body = bodyOf(
      Buffer.concat([...lines(wishes), flush, ...lines([...have.map((id) => `have ${id}`), 'done'])]),
    );
    const headers = {
      'content-type': 'application/x-git-upload-pack-request',
      accept: 'application/x-git-upload-pack-result',
    };
    await this.#exchange({ method: 'POST', target: '/git-upload-pack', headers, body }, (reader) =>
      this.#unpacker.read(new Reader(packIn(reader)), this.signal, only !== 'commits'),
    );
    // What the forge leaves out of an answer is taken to be on its branches, so nothing else may be left out.
    if (this.#unpacker.hasDropped) throw new Error("the forge's history is too large to examine");
  }
}
