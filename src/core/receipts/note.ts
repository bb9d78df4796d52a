// Signed notes, as c2sp.org/signed-note defines them.
import { concatBytes } from '@noble/hashes/utils.js';
import { base64 } from '@scure/base';
import { sha256, utf8 } from '../keys/bytes.js';
import { type Did, keyFromDid } from '../keys/did.js';
import type { Signer } from '../keys/signer.js';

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

export const ed25519Type = 0x01;

export function typedKey(did: Did, type: number): Uint8Array {
  return Uint8Array.of(type, ...(keyFromDid(did) ?? []));
}

/** `type` names the signature scheme: 1 for Ed25519, 4 for a witness's cosignature. */
export function noteKeyId({ name, did }: NoteKey, type = ed25519Type): Uint8Array {
  return sha256(concatBytes(utf8(`${name}\n`), typedKey(did, type))).subarray(0, 4);
}

export function formatNote({ text, signatures }: Note): string {
  return `${text}\n${signatures.map(({ name, bytes }) => `— ${name} ${base64.encode(bytes)}\n`).join('')}`;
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
