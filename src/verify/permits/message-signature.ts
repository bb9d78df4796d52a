import { base64 } from '@scure/base';
import {
  type InnerList,
  parseDictionary,
  serializeDictionary,
  serializeInnerList,
  serializeItem,
} from 'structured-headers';
import { type Did, type Signer, sha256, utf8, verifySignature } from '../../core/pure.js';

// One profile of HTTP Message Signatures (RFC 9421): Ed25519, under the label `mandate`, over these components.

export const permitHeader = 'mandate-permit';
export const answerHeader = 'mandate-answer';

const label = 'mandate';
const required = ['@method', '@target-uri', 'content-digest', permitHeader];

/** A request, with its method and URL, or a response, with its status and the request that it answers. */
export interface Message {
  readonly method?: string;
  readonly url?: string;
  readonly status?: number;
  readonly headers: Headers;
  readonly request?: Message;
}

/** `name;req` is that component of the request (section 2.4). */
const listOf = (names: readonly string[], parameters: Record<string, string | number>): InnerList => [
  names.map((text) => {
    const [name = '', ...flags] = text.split(';');
    return [name, new Map(flags.map((flag) => [flag, true]))];
  }),
  new Map(Object.entries(parameters)),
];

/** The `Accept-Signature` header (section 5.1). */
export const acceptSignature: string = serializeDictionary({ [label]: listOf(required, { alg: 'ed25519' }) });

/** The `Content-Digest` header of RFC 9530. */
export function contentDigest(body: Uint8Array): string {
  return `sha-256=:${base64.encode(sha256(body))}:`;
}

/** The media type decides how a body is read, so it is covered whenever it is sent. */
function componentsOf({ headers, request }: Message): string[] {
  const sent = (...names: string[]): string[] => names.filter((name) => headers.has(name));
  if (!request) return [...required, ...sent('content-type')];
  return ['@status', answerHeader, `${permitHeader};req`, ...sent('content-digest', 'content-type')];
}

function componentIn(message: Partial<Message> | undefined, name: string): string | number | null | undefined {
  if (name === '@method') return message?.method;
  if (name === '@target-uri') return message?.url;
  return name === '@status' ? message?.status : message?.headers?.get(name);
}

/** Section 2.5. It throws for a component that the message lacks or that this profile does not derive. */
function signatureBase(message: Message, input: InnerList): Uint8Array {
  const lines = input[0].map((item) => {
    const [name, parameters] = item;
    const ofRequest = parameters.get('req') === true;
    if (typeof name !== 'string' || parameters.size > Number(ofRequest)) throw new Error('Unsupported component.');
    const value = componentIn(ofRequest ? message.request : message, name);
    if (value === null || value === undefined) throw new Error('Missing component.');
    return `${serializeItem(item)}: ${value}\n`;
  });
  return utf8(`${lines.join('')}"@signature-params": ${serializeInnerList(input)}`);
}

/** Sets the message's `Signature-Input` and `Signature` headers. */
export async function signMessage(message: Message, signer: Signer, now: number): Promise<void> {
  const input = listOf(componentsOf(message), { created: Math.floor(now / 1000), keyid: signer.did, alg: 'ed25519' });
  const signature = await signer.sign(signatureBase(message, input));
  message.headers.set('signature-input', serializeDictionary({ [label]: input }));
  message.headers.set('signature', `${label}=:${base64.encode(signature)}:`);
}

const inputOf = (headers: Headers): InnerList =>
  parseDictionary(headers.get('signature-input') ?? '').get(label) as InnerList;

const namesIn = ([items]: InnerList): string[] =>
  items.map(([name, parameters]) => [name, ...parameters.keys()].join(';'));

/** The headers that it takes to check the signature again, and no others: those may hold credentials. */
export function signedHeaders(headers: Headers): Record<string, string> {
  try {
    const names = [...namesIn(inputOf(headers)), 'signature-input', 'signature'];
    return Object.fromEntries([...headers].filter(([name]) => names.includes(name)));
  } catch {
    return {};
  }
}

/**
 * Whether this key signed the message. Freshness comes from the permit, which the signature covers; a signature
 * that names an earlier end of its own is held to it.
 */
export function isSignedBy(message: Message, did: Did, now: number): boolean {
  try {
    const input = inputOf(message.headers);
    const [signature] = parseDictionary(message.headers.get('signature') ?? '').get(label) ?? [];
    const names = namesIn(input);
    return (
      signature instanceof ArrayBuffer &&
      new Set(names).size === names.length &&
      componentsOf(message).every((name) => names.includes(name)) &&
      (input[1].get('alg') ?? 'ed25519') === 'ed25519' &&
      now < Number(input[1].get('expires') ?? Number.POSITIVE_INFINITY) * 1000 &&
      verifySignature(did, signatureBase(message, input), new Uint8Array(signature))
    );
  } catch {
    return false;
  }
}
