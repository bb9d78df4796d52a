// The client's side of a session. A query is decided as it comes, and a prepared statement when it gets its parameters.
import { isUtf8 } from 'node:buffer';
import type { Duplex } from 'node:stream';
import {
  Failure,
  InputError,
  type Json,
  type JsonObject,
  limit,
  type Operation,
  quoted,
  Refusal,
} from '../../../core/operation/index.js';
import { type CallRule, compile, type Outcome, verdictFor } from '../../../core/pure.js';
import { readingsOf, sqlTool } from '../../../defences/sql/defence.js';
import { readSql, type SqlReading } from '../../../defences/sql/read.js';
import type { Link } from '../protocol.js';
import type { Answers, Awaited } from './answers.js';
import { Interjections, restsOnReading } from './read-only.js';
import { drained, errorOf, Fields, message, take } from './wire.js';

interface Statement {
  readonly text: string;
  readonly reading: SqlReading;
  readonly types: readonly number[];
}

/** A statement that was released. */
interface Portal {
  readonly reading?: SqlReading;
  readonly readOnly: boolean;
  /** Only its first call counts. */
  settle(outcome: Outcome): Promise<void>;
}

/** The server reads no more of a name. */
const keyOf = (name: string): string => Buffer.from(name).toString('latin1', 0, 63);

/** A cursor that SQL declared may run a query that was only allowed to read. */
const ofCursor: Portal = { readOnly: true, settle: async () => undefined };

const copying = 'dcf';
const mostNamed = 10_000;

/** Some drivers send even texts in the binary format, and an approver and provenance should still read them. */
function parameterOf(value: Buffer | null, format = 0): Json {
  if (value === null) return null;
  const text = isUtf8(value) ? value.toString() : undefined;
  if (text !== undefined && format === 0) return text;
  return text !== undefined && !/[^\P{Cc}\s]/u.test(text) ? { binary: text } : { hex: value.toString('hex'), format };
}

const testsParameters = ({ spend, args = {} }: CallRule): boolean =>
  spend !== undefined || Object.entries(args).some(([name, terms]) => name !== 'text' && Object.keys(terms).length > 0);

export class Session {
  readonly #statements = new Map<string, Statement>();
  readonly #portals = new Map<string, Portal>();
  /** The portals whose outcome the server's answer will give. */
  readonly #running = new WeakSet<Portal>();
  readonly #interjections: Interjections;
  /** What the requests since the server was last ready have done. */
  #turn: { opens?: boolean; ran?: boolean; refused?: boolean; prepared?: Portal } = {};
  #waiting = new AbortController();

  constructor(
    private readonly link: Link,
    private readonly client: Duplex,
    private readonly server: Duplex,
    private readonly answers: Answers,
  ) {
    this.#interjections = new Interjections(answers);
  }

  get #facts(): JsonObject {
    return { host: this.link.service.host[0] ?? '' };
  }

  /** Gives up a statement that waits for a person. */
  cancel(): void {
    this.#waiting.abort();
    this.#waiting = new AbortController();
  }

  /** Runs until the client has gone. */
  async serve(): Promise<void> {
    try {
      for (;;) {
        const head = await take(this.client, 5);
        const [type, length] = [head.toString('latin1', 0, 1), head.readInt32BE(1) - 4];
        if (type === 'X') return;
        if (length < 0) throw new InputError('A message has no valid length.');
        const most = limit(copying.includes(type) ? 'message_bytes' : 'http_body_bytes');
        const body = await take(this.client, length, length <= most);
        if (type !== 'H' && !copying.includes(type)) await this.answers.ready();
        if (type !== 'S' && (this.#turn.refused || this.answers.isSkipping)) continue;
        const tooLarge = length > most && new Failure('too_large', `A message is over the limit of ${most} bytes.`);
        if (tooLarge && copying.includes(type)) throw tooLarge;
        await (tooLarge ? Promise.reject(tooLarge) : this.#handle(type, body)).catch((error) =>
          this.#refuse(type, error),
        );
        if ('QSF'.includes(type)) this.#turn = {};
        await drained(this.server);
      }
    } finally {
      await this.#closePortals();
    }
  }

  async #handle(type: string, body: Buffer): Promise<void> {
    const [fields, whole] = [new Fields(body), message(type, body)];
    if (type === 'Q') return this.#query(fields, whole);
    if (type === 'P') return this.#parse(fields, whole);
    if (type === 'B') return this.#bind(fields, whole);
    if (type === 'E') return this.#execute(fields, whole);
    if (type === 'H' || copying.includes(type)) return this.answers.send(whole);
    if (type === 'S') return this.answers.send(message('S'), { type, ended: () => this.#afterTransaction() });
    if (type !== 'D' && type !== 'C') throw new InputError(`The message ${quoted(type)} cannot be judged. Use SQL.`);
    const [kind, name] = [fields.bytes(1).toString(), keyOf(fields.text())];
    if (type === 'C' && kind === 'S') this.#statements.delete(name);
    if (type === 'C' && kind === 'P') await this.#closePortals([name]);
    this.answers.send(whole, { type });
  }

  /** The server gets something that fails, so a refusal ends a transaction or a pipeline just as an error does. */
  async #refuse(type: string, error: unknown): Promise<void> {
    const verdict = error instanceof Refusal ? verdictFor(error) : await this.link.refuse(sqlTool, error);
    if (verdict.decision !== 'ask') this.link.tell(`${this.link.name}: ${verdict.reason}`);
    const refusal = errorOf(verdict, 'ERROR');
    const failing = 'REFUSED BY THE MANDATE';
    if ('QF'.includes(type)) return this.answers.send(message('Q', failing), { type: 'Q', refusal });
    this.answers.send(message('P', 'refused', failing, Buffer.alloc(2)), { type: 'P', refusal });
    this.#turn.refused = true;
  }

  async #read(text: string): Promise<SqlReading> {
    const reading = await readSql(text);
    // SQL and the protocol share their names, and one must not swap or run what the other had judged.
    const shared = reading.names.find((name) => this.#statements.has(keyOf(name)) || this.#portals.has(keyOf(name)));
    if (shared !== undefined) throw new InputError(`The name ${quoted(shared)} is one that the client's driver uses.`);
    return reading;
  }

  async #decide(args: JsonObject, reading: SqlReading, facts?: JsonObject): Promise<Portal> {
    const release = await this.link.begin(
      { tool: sqlTool, args, facts: { ...this.#facts, ...facts } },
      { signal: this.#waiting.signal },
    );
    let settling: Promise<void> | undefined;
    const settle = (outcome: Outcome): Promise<void> => {
      settling ??= this.link.settle(release, outcome);
      return settling;
    };
    if (release.operation.args.text !== args.text) {
      await settle({ status: 'not_dispatched' });
      throw new InputError('A handle cannot stand in SQL.');
    }
    return { reading, settle, readOnly: reading.looks && restsOnReading(release.operation, this.link.chain()) };
  }

  #before({ readOnly }: Pick<Portal, 'readOnly'>): void {
    const { status } = this.answers;
    this.#interjections.before(readOnly, this.#turn.opens ?? status !== 'I', status === 'E');
  }

  /** The server reports a changed setting only when it is next ready, which a pipeline can put off. */
  #pinSettings(): void {
    if (!this.#turn.ran) return;
    this.#interjections.run('SET standard_conforming_strings = on');
    this.#interjections.run("SET client_encoding = 'UTF8'");
    this.#turn.ran = false;
  }

  async #query(fields: Fields, whole: Buffer): Promise<void> {
    const text = fields.text();
    fields.end();
    const portal = await this.#decide({ text }, await this.#read(text));
    this.#pinSettings();
    this.#before(portal);
    const ended: Awaited['ended'] = (outcome) => Promise.all([portal.settle(outcome), this.#afterTransaction()]);
    this.answers.send(whole, { type: 'Q', ended });
  }

  /** Preparing has no effect, but it shows a table's columns. So what could never run is refused at once. */
  async #parse(fields: Fields, whole: Buffer): Promise<void> {
    const [name, text, types] = [keyOf(fields.text()), fields.text(), fields.list(fields.int32)];
    fields.end();
    if (this.#statements.size >= mostNamed)
      throw new Failure('too_large', `A connection can prepare ${mostNamed} statements.`);
    const reading = await this.#read(text);
    const context = { server: this.link.name, facts: this.#facts, layers: { sql: await readingsOf([text]) } };
    const operation: Operation = { tool: sqlTool, args: { text }, context };
    const chain = this.link.chain();
    const isHopeless = chain
      .map(compile)
      .some(
        (policy) =>
          policy.assess(operation).verdict.decision === 'deny' &&
          !policy.rulesMet(sqlTool, context).allow.some(({ rule }) => testsParameters(rule)),
      );
    if (isHopeless) await (await this.#decide({ text }, reading)).settle({ status: 'not_dispatched' });
    this.#pinSettings();
    const statement = { text, reading, types };
    this.#statements.set(name, statement);
    // The server may keep an earlier statement of that name, which must not be taken for this one.
    const ended = ({ status }: Outcome): unknown => status === 'done' || this.#statements.delete(name);
    this.answers.send(whole, { type: 'P', ended });
  }

  async #bind(fields: Fields, whole: Buffer): Promise<void> {
    const [name, source] = [keyOf(fields.text()), fields.text()];
    const [formats, values] = [fields.list(fields.int16), fields.list(fields.value), fields.list(fields.int16)];
    fields.end();
    const statement = this.#statements.get(keyOf(source));
    if (!statement) throw new InputError(`The prepared statement ${quoted(source)} does not exist.`);
    if (this.#portals.size >= mostNamed) throw new Failure('too_large', `A connection can open ${mostNamed} portals.`);
    const { text, types } = statement;
    const parameters = values.map((value, at) => parameterOf(value, formats[formats.length === 1 ? 0 : at]));
    const args: JsonObject = parameters.length > 0 ? { text, parameters } : { text };
    const portal = await this.#decide(args, await this.#read(text), types.some(Boolean) ? { types } : undefined);
    await this.#closePortals([name]);
    this.#portals.set(name, portal);
    // Planning already runs functions.
    this.#before(portal);
    this.#turn = { ...this.#turn, prepared: portal, ran: true };
    const ended = async (outcome: Outcome): Promise<void> => {
      if (outcome.status === 'done') return;
      this.#portals.delete(name);
      await portal.settle(outcome);
    };
    this.answers.send(whole, { type: 'B', ended });
  }

  #execute(fields: Fields, whole: Buffer): void {
    const portal = this.#portals.get(keyOf(fields.text())) ?? ofCursor;
    if (portal !== this.#turn.prepared) this.#before(portal);
    this.#turn = { opens: portal.reading?.opens ?? this.#turn.opens, ran: true };
    this.#running.add(portal);
    this.answers.send(whole, { type: 'E', ended: portal.settle });
  }

  #afterTransaction(): Promise<void> | undefined {
    return this.answers.status === 'I' ? this.#closePortals() : undefined;
  }

  /** One that was bound and never run has still been sent. */
  async #closePortals(names: readonly string[] = [...this.#portals.keys()]): Promise<void> {
    for (const name of names) {
      const portal = this.#portals.get(name);
      this.#portals.delete(name);
      if (portal && !this.#running.has(portal)) await portal.settle({ status: 'done' });
    }
  }
}
