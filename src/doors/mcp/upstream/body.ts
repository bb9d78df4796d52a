import { createParser } from 'eventsource-parser';
import { limit } from '../../../core/operation/index.js';
import { type Fault, FrameBuffer, tooLarge } from '../wire/frame.js';
import { ErrorCode, type Message, RpcError } from '../wire/message.js';
import { headerOf, type Reply } from './endpoint.js';

/** Where an event stream had got to, so that it can be picked up again. */
export interface Position {
  lastEventId?: string;
  retry: number;
}

export function isEventStream(reply: Reply): boolean {
  return headerOf(reply, 'content-type').toLowerCase().startsWith('text/event-stream');
}

async function* events(reply: Reply, position: Position): AsyncGenerator<Message | Fault> {
  const buffer = new FrameBuffer();
  const data: string[] = [];
  const parser = createParser({
    maxBufferSize: limit('message_bytes') + 'data: '.length,
    onRetry(retry) {
      position.retry = retry;
    },
    onEvent(event) {
      position.lastEventId = event.id ?? position.lastEventId;
      if ((event.event ?? 'message') === 'message') data.push(event.data);
    },
    onError({ type }) {
      if (type === 'max-buffer-size-exceeded') throw new RpcError(ErrorCode.invalidRequest, tooLarge());
    },
  });
  const decoder = new TextDecoder();
  for await (const chunk of reply.body) {
    parser.feed(decoder.decode(chunk, { stream: true }));
    for (const text of data.splice(0)) {
      buffer.add(Buffer.from(text));
      yield* buffer.take()?.items ?? [];
    }
  }
}

/** The messages in a reply, whether it is one JSON document or a stream of events. */
export async function* messagesOf(reply: Reply, position: Position): AsyncGenerator<Message | Fault> {
  if (isEventStream(reply)) return yield* events(reply, position);
  const buffer = new FrameBuffer();
  for await (const chunk of reply.body) buffer.add(chunk);
  yield* buffer.take()?.items ?? [];
}
