// The seller's signed answer to one permit, as the seller makes it and as the buyer takes it in.
import { concatBytes } from '@noble/hashes/utils.js';
import { limit } from '../../core/operation/index.js';
import type { Did, Signer } from '../../core/pure.js';
import {
  answerHeader,
  contentDigest,
  isSignedBy,
  type Message,
  permitHeader,
  signedHeaders,
  signMessage,
} from './message-signature.js';

const words = ['served', 'refused', 'failed'] as const;

/** Only `refused` says that nothing was done. A failure may have come half way. */
export type AnswerWord = (typeof words)[number];

function wordFor(status: number, headers: Headers): AnswerWord {
  const said = words.find((word) => word === headers.get(answerHeader));
  return said ?? (status < 400 ? 'served' : status < 500 ? 'refused' : 'failed');
}

export interface Answering {
  /** Whether the client will see the body as it is here, and soon enough to wait for it. */
  coversBody(headers: Headers): boolean;
  /** The headers to add. It never rejects: the order may have been served, so its answer must go out. */
  sign(status: number, headers: Headers, body?: Uint8Array): Promise<Record<string, string>>;
}

export function answeringWith(signer: Signer, request: Message, clock: () => number): Answering {
  return {
    coversBody: (headers) =>
      request.method !== 'HEAD' &&
      !headers.has('content-encoding') &&
      !/^text\/event-stream/i.test(headers.get('content-type') ?? ''),
    async sign(status, given, body) {
      const headers = new Headers(given);
      headers.set(answerHeader, wordFor(status, headers));
      if (body) headers.set('content-digest', contentDigest(body));
      return signMessage({ status, headers, request }, signer, clock()).then(
        () => signedHeaders(headers),
        () => ({}),
      );
    },
  };
}

/** The whole body, unless it is over the limit or breaks off. The response can still be read. */
async function peek(response: Response): Promise<Uint8Array | undefined> {
  const reader = response.clone().body?.getReader();
  const chunks: Uint8Array[] = [];
  for (let size = 0; size <= limit('permit_body_bytes'); size += chunks.at(-1)?.length ?? 0) {
    const piece = reader ? await reader.read().catch(() => undefined) : ({ done: true } as const);
    if (!piece) return undefined;
    if (piece.done) return concatBytes(...chunks);
    chunks.push(piece.value);
  }
  // Not awaited: a clone is cancelled only once its twin has been read.
  void reader?.cancel().catch(() => {});
  return undefined;
}

export async function signResponse(response: Response, answering: Answering | undefined): Promise<Response> {
  // An upgrade to another protocol cannot be made anew.
  if (!answering || response.status < 200) return response;
  const { status, statusText } = response;
  const headers = new Headers(response.headers);
  const body = answering.coversBody(headers) ? await peek(response) : undefined;
  for (const [name, value] of Object.entries(await answering.sign(status, headers, body))) headers.set(name, value);
  return new Response(response.body, { status, statusText, headers });
}

/** What a buyer shows its guard. It holds no body. */
export interface Answer {
  /** The `Mandate-Permit` header, as it was sent. */
  readonly permit: string;
  readonly status: number;
  readonly headers: Readonly<Record<string, string>>;
}

/** A signature over another body than the one that came is dropped, so that no receipt vouches for it. */
export async function answerIn(response: Response, permit: string): Promise<Answer> {
  const headers = signedHeaders(response.headers);
  const digest = headers['content-digest'];
  const body = digest ? await peek(response) : undefined;
  return { permit, status: response.status, headers: body && contentDigest(body) !== digest ? {} : headers };
}

/** What the answer says, and which of these sellers signed it. */
export function readAnswer(answer: Answer, sellers: readonly Did[], now: number): { word: AnswerWord; by?: Did } {
  const { status } = answer;
  const [headers, request] = [new Headers(answer.headers), { headers: new Headers({ [permitHeader]: answer.permit }) }];
  const by = sellers.find((seller) => isSignedBy({ status, headers, request }, seller, now));
  // A word that is not known here must not be taken for a refusal.
  if (by) return { by, word: words.find((word) => word === headers.get(answerHeader)) ?? 'failed' };
  return { word: wordFor(status, headers) };
}
