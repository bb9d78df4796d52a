// Signed notes, as c2sp.org/signed-note defines them.
import { equalBytes } from '@noble/curves/utils.js';
import { concatBytes } from '@noble/hashes/utils.js';
import { base64 } from '@scure/base';
import { sha256, toHex, utf8 } from '../keys/bytes.js';
import { type Did, keyFromDid } from '../keys/did.js';
import { type Signer, verifySignature } from '../keys/signer.js';

export interface NoteSignature {
  readonly name: string;
  /** Four bytes of key id, then the signature. */
  readonly bytes: Uint8Array;
}

export interface Note {
  /** It ends with a newline. */
  readonly text: string;
  readonly signatures: readonly NoteSignature[];
}

export interface NoteKey {
  readonly name: string;
  readonly did: Did;
}

const ed25519Type = 0x01;
const mostSignatures = 100;

function typedKey(did: Did, type: number): Uint8Array {
  return Uint8Array.of(type, ...(keyFromDid(did) ?? []));
}

/** `type` names the signature scheme: 1 for Ed25519, 4 for a witness's cosignature. */
export function noteKeyId({ name, did }: NoteKey, type = ed25519Type): Uint8Array {
  return sha256(concatBytes(utf8(`${name}\n`), typedKey(did, type))).subarray(0, 4);
}

/** The key as other transparency tools take it: `name+id+key`. */
export function formatVerifierKey(key: NoteKey, type = ed25519Type): string {
  return `${key.name}+${toHex(noteKeyId(key, type))}+${base64.encode(typedKey(key.did, type))}`;
}

export function decodeBase64(text: string): Uint8Array | undefined {
  try {
    return base64.decode(text);
  } catch {
    return undefined;
  }
}

export function formatNote({ text, signatures }: Note): string {
  return `${text}\n${signatures.map(({ name, bytes }) => `— ${name} ${base64.encode(bytes)}\n`).join('')}`;
}

export function parseNote(note: string): Note | undefined {
  const split = note.lastIndexOf('\n\n');
  if (split < 0 || !note.endsWith('\n') || /(?![\n\x7f-\x9f])\p{Cc}/u.test(note) || !note.isWellFormed())
    return undefined;
  const lines = note.slice(split + 2, -1).split('\n');
  if (lines.length > mostSignatures) return undefined;
  const signatures: NoteSignature[] = [];
  for (const line of lines) {
    const [, name, encoded = ''] = /^— ([^\s+]+) (\S+)$/.exec(line) ?? [];
    const bytes = decodeBase64(encoded);
    if (name === undefined || !bytes || bytes.length < 5) return undefined;
    signatures.push({ name, bytes });
  }
  return { text: note.slice(0, split + 1), signatures };
}

/** A log signs under one name at every commit. */
const keyIds = new WeakMap<Signer, Map<string, Uint8Array>>();

export async function signNote(note: Note, name: string, signer: Signer): Promise<Note> {
  const ids = keyIds.get(signer) ?? new Map<string, Uint8Array>();
  const id = ids.get(name) ?? noteKeyId({ name, did: signer.did });
  keyIds.set(signer, ids.set(name, id));
  const bytes = concatBytes(id, await signer.sign(utf8(note.text)));
  return { text: note.text, signatures: [...note.signatures, { name, bytes }] };
}

/** Signatures by other keys are ignored. One that claims this key and fails spoils the note. */
export function isSignedBy({ text, signatures }: Note, key: NoteKey): boolean {
  const id = noteKeyId(key);
  const claimed = signatures.filter(({ name, bytes }) => name === key.name && equalBytes(bytes.subarray(0, 4), id));
  return claimed.length > 0 && claimed.every(({ bytes }) => verifySignature(key.did, utf8(text), bytes.subarray(4)));
}
