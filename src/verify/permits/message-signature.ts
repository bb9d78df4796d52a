import { base64 } from '@scure/base';
import { type InnerList, parseDictionary, serializeDictionary, serializeInnerList } from 'structured-headers';
import { sha256, utf8 } from '../../core/keys/bytes.js';
import type { Did } from '../../core/keys/did.js';
import { type Signer, verifySignature } from '../../core/keys/signer.js';

// One profile of HTTP Message Signatures (RFC 9421): Ed25519, under the label `mandate`, over these components.

export const permitHeader = 'mandate-permit';

const label = 'mandate';
const required = ['@method', '@target-uri', 'content-digest', permitHeader];

export interface Message {
  readonly method: string;
  readonly url: string;
  readonly headers: Headers;
}

const listOf = (names: readonly string[], parameters: Record<string, string | number>): InnerList => [
  names.map((name) => [name, new Map()]),
  new Map(Object.entries(parameters)),
];

/** The `Accept-Signature` header (section 5.1). */
export const acceptSignature: string = serializeDictionary({ [label]: listOf(required, { alg: 'ed25519' }) });

/** The `Content-Digest` header of RFC 9530. */
export function contentDigest(body: Uint8Array): string {
  return `sha-256=:${base64.encode(sha256(body))}:`;
}

/** The media type decides how a handler reads the body, so it is covered whenever it is sent. */
const componentsOf = (headers: Headers): string[] =>
  headers.has('content-type') ? [...required, 'content-type'] : required;

/** Section 2.5. It throws for a component that the message lacks or that this profile does not derive. */
function signatureBase({ method, url, headers }: Message, input: InnerList): Uint8Array {
  const lines = input[0].map(([name, parameters]) => {
    if (typeof name !== 'string' || parameters.size > 0) throw new Error('Unsupported component.');
    const value = name === '@method' ? method : name === '@target-uri' ? url : headers.get(name);
    if (value === null) throw new Error('Missing component.');
    return `"${name}": ${value}\n`;
  });
  return utf8(`${lines.join('')}"@signature-params": ${serializeInnerList(input)}`);
}

/** Sets the message's `Signature-Input` and `Signature` headers. */
export async function signMessage(message: Message, signer: Signer, now: number): Promise<void> {
  const input = listOf(componentsOf(message.headers), {
    created: Math.floor(now / 1000),
    keyid: signer.did,
    alg: 'ed25519',
  });
  const signature = await signer.sign(signatureBase(message, input));
  message.headers.set('signature-input', serializeDictionary({ [label]: input }));
  message.headers.set('signature', `${label}=:${base64.encode(signature)}:`);
}

/**
 * Whether this key signed the message. Freshness comes from the permit, which the signature covers; a signature
 * that names an earlier end of its own is held to it.
 */
export function isSignedBy(message: Message, did: Did, now: number): boolean {
  try {
    const input = parseDictionary(message.headers.get('signature-input') ?? '').get(label) as InnerList;
    const [signature] = parseDictionary(message.headers.get('signature') ?? '').get(label) ?? [];
    const names = input[0].map(([name]) => name);
    return (
      signature instanceof ArrayBuffer &&
      new Set(names).size === names.length &&
      componentsOf(message.headers).every((name) => names.includes(name)) &&
      (input[1].get('alg') ?? 'ed25519') === 'ed25519' &&
      now < Number(input[1].get('expires') ?? Number.POSITIVE_INFINITY) * 1000 &&
      verifySignature(did, signatureBase(message, input), new Uint8Array(signature))
    );
  } catch {
    return false;
  }
}
