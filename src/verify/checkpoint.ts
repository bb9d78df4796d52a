// Reads the signed notes and checkpoints that the core writes.
import { equalBytes } from '@noble/curves/utils.js';
import { base64 } from '@scure/base';
import {
  type Checkpoint,
  type Did,
  ed25519Type,
  hashSize,
  type Note,
  type NoteKey,
  type NoteSignature,
  noteKeyId,
  originOf,
  toHex,
  typedKey,
  utf8,
  verifySignature,
} from '../core/pure.js';

const mostSignatures = 100;

/** The key as other transparency tools take it: `name+id+key`. */
export function formatVerifierKey(key: NoteKey, type = ed25519Type): string {
  return `${key.name}+${toHex(noteKeyId(key, type))}+${base64.encode(typedKey(key.did, type))}`;
}

function decodeBase64(text: string): Uint8Array | undefined {
  try {
    return base64.decode(text);
  } catch {
    return undefined;
  }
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

/** Signatures by other keys are ignored. One that claims this key and fails spoils the note. */
export function isSignedBy({ text, signatures }: Note, key: NoteKey): boolean {
  const id = noteKeyId(key);
  const claimed = signatures.filter(({ name, bytes }) => name === key.name && equalBytes(bytes.subarray(0, 4), id));
  return claimed.length > 0 && claimed.every(({ bytes }) => verifySignature(key.did, utf8(text), bytes.subarray(4)));
}

/** Reads a checkpoint without checking who signed it. */
export function parseCheckpoint(text: string): (Checkpoint & { readonly note: Note }) | undefined {
  const note = parseNote(text);
  const [, log, size, encoded = ''] =
    /^proof-of-mandate\/([0-9a-f]{64})\n(0|[1-9]\d{0,14})\n(\S+)\n$/.exec(note?.text ?? '') ?? [];
  const root = decodeBase64(encoded);
  return note && log && root?.length === hashSize ? { log, size: Number(size), root, note } : undefined;
}

/** The checkpoint, when this notary signed it. */
export function verifyCheckpoint(text: string, notary: Did): (Checkpoint & { readonly note: Note }) | undefined {
  const checkpoint = parseCheckpoint(text);
  return checkpoint && isSignedBy(checkpoint.note, { name: originOf(checkpoint.log), did: notary })
    ? checkpoint
    : undefined;
}
