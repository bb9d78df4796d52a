import { messageOf } from '../../core/operation/index.js';
import type { GuardedCalls } from './calls/guarded.js';
import type { Link } from './link.js';
import { harmlessQuestions, methodPrefix } from './methods.js';
import { Recent } from './recent.js';
import { warn } from './warn.js';
import type { Fault } from './wire/frame.js';
import { ErrorCode, errorFor, idKey, type Request, type Response } from './wire/message.js';

/** The server's requests to the client. A sample or a confirmation lets work go on, so neither passes a freeze. */
export class Questions {
  /** Those that the client has yet to answer. */
  private readonly open = new Recent<Pick<Request, 'id' | 'method'>>(1000);

  constructor(
    private readonly link: Link,
    private readonly calls: GuardedCalls,
  ) {}

  /** Whether the exchange may go on. If not, the server has been told. */
  private async passes({ id, method }: Pick<Request, 'id' | 'method'>): Promise<boolean> {
    if (harmlessQuestions.has(method)) return true;
    const reason = await this.calls
      .stoppage({ tool: methodPrefix + method, args: {} })
      .then((verdict) => verdict?.reason, messageOf);
    if (reason !== undefined) this.link.tell(errorFor(id, ErrorCode.internal, `Refused by the mandate. ${reason}`));
    return reason === undefined;
  }

  /** Resolves to whether the client may be asked. */
  async ask({ id, method }: Request): Promise<boolean> {
    const passes = await this.passes({ id, method });
    if (passes) this.open.set(idKey(id), { id, method });
    return passes;
  }

  async answer(response: Response): Promise<void> {
    const question = this.open.get(idKey(response.id));
    this.open.delete(idKey(response.id));
    if (!question) warn('The client answered a request that the server had not made. It was not passed on.');
    else if (await this.passes(question)) this.link.tell(response);
  }

  /** The error that the client gets for a message that could not be read. A server that waits for it is told too. */
  fault(fault: Fault): Response {
    if (!fault.isAnswer || !this.open.delete(idKey(fault.id))) return fault.response;
    this.link.tell(fault.response);
    // The id is the server's, and the client may have a request of its own under the same one.
    return { ...fault.response, id: null };
  }
}
