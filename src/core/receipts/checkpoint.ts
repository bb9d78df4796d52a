// A log's signed tree head, as c2sp.org/tlog-checkpoint defines it.
import { base64 } from '@scure/base';
import type { Did } from '../keys/did.js';
import type { Signer } from '../keys/signer.js';
import { hashSize, type TreeHead } from './merkle.js';
import { decodeBase64, formatNote, isSignedBy, type Note, parseNote, signNote } from './note.js';

export interface Checkpoint extends TreeHead {
  /** The log's id. */
  readonly log: string;
}

/** A checkpoint's first line, which is also the name of the notary's key in it. */
export function originOf(log: string): string {
  return `proof-of-mandate/${log}`;
}

export function checkpointText({ log, size, root }: Checkpoint): string {
  return `${originOf(log)}\n${size}\n${base64.encode(root)}\n`;
}

export async function signCheckpoint(checkpoint: Checkpoint, notary: Signer): Promise<string> {
  return formatNote(
    await signNote({ text: checkpointText(checkpoint), signatures: [] }, originOf(checkpoint.log), notary),
  );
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
