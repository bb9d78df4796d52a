// A log's signed tree head, as c2sp.org/tlog-checkpoint defines it.
import { base64 } from '@scure/base';
import type { Signer } from '../keys/signer.js';
import type { TreeHead } from './merkle.js';
import { formatNote, signNote } from './note.js';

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
