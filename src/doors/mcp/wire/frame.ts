import { isJsonList, isJsonObject, type Json, limit, messageOf, parseJson } from '../../../core/operation/index.js';
import { ErrorCode, errorFor, type Id, isId, type Message, type Response, whyNotMessage } from './message.js';
import { Outline } from './outline.js';

/** A message that cannot be relayed, with as much as could be made out of it. */
export class Fault {
  constructor(
    readonly code: number,
    readonly reason: string,
    readonly id?: Id,
    readonly hasMethod = false,
  ) {}

  /** Whether it was the answer to a request, whose sender is still waiting. */
  get isAnswer(): boolean {
    return this.id !== undefined && !this.hasMethod;
  }

  get response(): Response {
    return errorFor(this.id ?? null, this.code, this.reason);
  }
}

/** What one line, body or event held: a single item, or a batch of them. */
export interface Frame {
  readonly items: readonly (Message | Fault)[];
  readonly batch: boolean;
}

function itemOf(value: Json): Message | Fault {
  const reason = whyNotMessage(value);
  if (!reason) return value as Message;
  const { id, method } = isJsonObject(value) ? value : { id: undefined, method: undefined };
  return new Fault(ErrorCode.invalidRequest, reason, isId(id) ? id : undefined, method !== undefined);
}

function faultyFrame(code: number, reason: string, outline: Outline): Frame {
  return { items: [new Fault(code, reason, outline.id, outline.hasMethod)], batch: false };
}

export function tooLarge(): string {
  return `The message is larger than the limit of ${limit('message_bytes')} bytes (message_bytes).`;
}

const decoder = new TextDecoder('utf-8', { fatal: true });

/** Collects the bytes of one frame. Past the size limit it keeps only the frame's outline. */
export class FrameBuffer {
  private chunks: Uint8Array[] = [];
  private size = 0;
  private oversized: Outline | undefined;

  get isOversized(): boolean {
    return this.oversized !== undefined;
  }

  add(chunk: Uint8Array): void {
    this.chunks.push(chunk);
    this.size += chunk.length;
    if (this.size <= limit('message_bytes')) return;
    this.oversized ??= new Outline();
    for (const held of this.chunks.splice(0)) this.oversized.feed(held);
  }

  /** Ends the frame and starts the next. Undefined when it was blank. */
  take(): Frame | undefined {
    const { oversized } = this;
    const bytes = Buffer.concat(this.chunks.splice(0));
    this.size = 0;
    this.oversized = undefined;
    if (oversized) return faultyFrame(ErrorCode.invalidRequest, tooLarge(), oversized);
    try {
      const text = decoder.decode(bytes);
      if (!/\S/.test(text)) return undefined;
      const value = parseJson(text);
      if (isJsonList(value) && value.length > limit('mcp_batch')) {
        const reason = `A batch may hold at most ${limit('mcp_batch')} messages (mcp_batch). None of them was passed on.`;
        return { items: [new Fault(ErrorCode.invalidRequest, reason)], batch: false };
      }
      if (isJsonList(value) && value.length > 0) return { items: value.map(itemOf), batch: true };
      return { items: [itemOf(value)], batch: false };
    } catch (error) {
      return faultyFrame(ErrorCode.parse, messageOf(error), new Outline().feed(bytes));
    }
  }
}
