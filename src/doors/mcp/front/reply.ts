import type { ServerResponse } from 'node:http';
import { limit, stringifyJson } from '../../../core/operation/index.js';
import { ErrorCode, errorFor, type Id, type Message } from '../wire/message.js';

const keepAliveEvery = 15_000;

/** The answer to one HTTP request: a JSON document, or a stream of events once anything is sent ahead of it. */
export class Reply {
  private readonly keepAlive = setInterval(() => this.write(': waiting\n\n'), keepAliveEvery).unref();

  constructor(private readonly response: ServerResponse) {
    this.onClose(() => clearInterval(this.keepAlive));
  }

  get streaming(): boolean {
    return this.response.headersSent;
  }

  onClose(listener: () => void): void {
    if (this.response.closed) queueMicrotask(listener);
    else this.response.on('close', listener);
  }

  header(name: string, value: string): void {
    this.response.setHeader(name, value);
  }

  startStream(): void {
    if (this.streaming) return;
    this.response.writeHead(200, { 'content-type': 'text/event-stream', 'cache-control': 'no-cache' }).flushHeaders();
  }

  private write(text: string): void {
    if (this.response.writableEnded) return;
    // A client that has stopped reading must not be able to fill our memory.
    if (this.response.writableLength > 2 * limit('message_bytes')) return void this.response.destroy();
    this.startStream();
    this.response.write(text);
  }

  event(message: Message): void {
    this.write(`event: message\ndata: ${stringifyJson(message)}\n\n`);
  }

  end(status = 200, body?: Message | readonly Message[]): void {
    if (!this.streaming) this.response.writeHead(status, body && { 'content-type': 'application/json' });
    this.response.end(body && stringifyJson(body));
  }

  refuse(status: number, reason: string, code: number = ErrorCode.invalidRequest, id: Id | null = null): void {
    this.end(status, errorFor(id, code, reason));
  }
}
