// A principal's name, by did:web: the mandate names a domain, and that domain's DID document lists the principal's key.
import { base64urlnopad } from '@scure/base';
import { InputError, isJsonObject, type JsonObject, quoted } from '../core/operation/index.js';
import { type Did, keyFromDid, type Mandate } from '../core/pure.js';

/** Resolves to the JSON at `https://DOMAIN/.well-known/did.json`. A stranger chooses the domain. */
export type DomainLookup = (domain: string) => Promise<unknown>;

/** Its last label starts with a letter, so that no IP address passes. */
const domainName = /^(?=.{1,259}$)([a-z\d]([a-z\d-]{0,61}[a-z\d])?\.)*[a-z]([a-z\d-]{0,61}[a-z\d])?(:\d{1,5})?$/;

/** In lower case and Punycode, where no name can pass for another. */
export function readDomain(text: string): string {
  const url = `https://${text.replace(/^did:web:/i, '').replace(/%3A/i, ':')}`;
  const { host = '', href } = URL.canParse(url) ? new URL(url) : ({} as Partial<URL>);
  if (href === `https://${host}/` && domainName.test(host)) return host;
  throw new InputError(`${quoted(text)} is not a domain. Write it like example.com, with no scheme or path.`);
}

const didOf = (domain: string): string => `did:web:${domain.replace(':', '%3A')}`;

const multibaseOf = (key: Did): string => key.slice('did:key:'.length);

/** What the domain must serve. */
export function didDocument(domain: string, key: Did): JsonObject {
  const id = didOf(domain);
  const method = { id: `${id}#principal`, type: 'Multikey', controller: id, publicKeyMultibase: multibaseOf(key) };
  return {
    '@context': ['https://www.w3.org/ns/did/v1', 'https://w3id.org/security/multikey/v1'],
    id,
    verificationMethod: [method],
    assertionMethod: [method.id],
  };
}

/** A key that is listed for another purpose, such as encryption, does not speak for the domain. */
function asserts(document: unknown, domain: string, key: Did): boolean {
  if (!isJsonObject(document) || document.id !== didOf(domain)) return false;
  const absolute = (id: unknown): string => String(id).replace(/^#/, `${didOf(domain)}#`);
  const methods = [document.verificationMethod].flat().filter(isJsonObject);
  const x = base64urlnopad.encode(keyFromDid(key) as Uint8Array);
  return [document.assertionMethod].flat().some((entry) => {
    const method = typeof entry === 'string' ? methods.find(({ id }) => absolute(id) === absolute(entry)) : entry;
    if (!isJsonObject(method)) return false;
    const { publicKeyMultibase, publicKeyJwk: jwk } = method;
    return publicKeyMultibase === multibaseOf(key) || (isJsonObject(jwk) && jwk.crv === 'Ed25519' && jwk.x === x);
  });
}

/** The mandate's domain if it is proved. A look-up that fails proves nothing. */
export async function provenDomain({ domain, principal }: Mandate, lookUp?: DomainLookup): Promise<string | undefined> {
  try {
    if (!lookUp || !domain || readDomain(domain) !== domain) return undefined;
    return asserts(await lookUp(domain), domain, principal) ? domain : undefined;
  } catch {
    return undefined;
  }
}
