// A parser cannot see what a function or a view does. So a query that is allowed because it only reads runs in a
// transaction that the server itself keeps from writing.
import type { Chain } from '../../../core/index.js';
import type { Operation } from '../../../core/operation/index.js';
import { compile, sha256Hex } from '../../../core/pure.js';
import type { Answers } from './answers.js';
import { message } from './wire.js';

const ours = 'mandate_broker';
const none = Buffer.alloc(2);

/** Whether some mandate would be stricter if the statement ran code of any kind. */
export function restsOnReading(operation: Operation, chain: Chain): boolean {
  const layers = { sql: { [sha256Hex(String(operation.args.text))]: { kinds: ['select', 'code'] } } };
  const asCode = { ...operation, context: { ...operation.context, layers } };
  return chain
    .map(compile)
    .some(({ assess }) => assess(asCode).verdict.decision !== assess(operation).verdict.decision);
}

/** The broker's own statements, between the client's. Safety never rests on what it believes of the transaction. */
export class Interjections {
  #inSavepoint = false;

  constructor(private readonly answers: Answers) {}

  /** Under a name of its own, so that the client's unnamed statement and portal stay. */
  run(text: string): void {
    const send = (type: 'C' | 'P' | 'B' | 'E', ...parts: (string | Buffer)[]): void =>
      this.answers.send(message(type, ...parts), { type, hidden: true });
    send('C', `S${ours}`);
    send('P', ours, text, none);
    send('B', ours, ours, none, none, none);
    send('E', ours, none, none);
    send('C', `P${ours}`);
  }

  /** A transaction cannot be made writable again, but a savepoint takes the setting with it when it ends. */
  before(readOnly: boolean, inTransaction: boolean, isAborted: boolean): void {
    if (readOnly && inTransaction && !this.#inSavepoint) this.run(`SAVEPOINT ${ours}`);
    if (readOnly) this.run('SET transaction_read_only = on');
    else if (this.#inSavepoint && inTransaction && !isAborted) this.run(`RELEASE ${ours}`);
    this.#inSavepoint = readOnly && inTransaction;
  }
}
