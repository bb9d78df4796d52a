// A witness's timestamped signature on a checkpoint, as c2sp.org/tlog-cosignature defines it.
import { equalBytes } from '@noble/curves/utils.js';
import { concatBytes } from '@noble/hashes/utils.js';
import { type Did, formatNote, noteKeyId, type Signer, utf8, verifySignature } from '../core/pure.js';
import { formatVerifierKey, parseNote } from './checkpoint.js';

const cosignatureType = 0x04;

const messageOf = (text: string, seconds: bigint): Uint8Array => utf8(`cosignature/v1\ntime ${seconds}\n${text}`);

/** The witness's key as other transparency tools take it. Its name is its DID. */
export function witnessKey(did: Did): string {
  return formatVerifierKey({ name: did, did }, cosignatureType);
}

/** The checkpoint with one more signature line. The caller has checked that the log grew consistently. */
export async function cosign(checkpoint: string, witness: Signer, now: number): Promise<string> {
  const note = parseNote(checkpoint);
  if (!note) throw new TypeError('Only a signed note can be cosigned.');
  const { did } = witness;
  const seconds = BigInt(Math.floor(now / 1000));
  const time = new DataView(new ArrayBuffer(8));
  time.setBigUint64(0, seconds);
  const signature = await witness.sign(messageOf(note.text, seconds));
  const bytes = concatBytes(noteKeyId({ name: did, did }, cosignatureType), new Uint8Array(time.buffer), signature);
  return formatNote({ text: note.text, signatures: [...note.signatures, { name: did, bytes }] });
}

/** When this witness cosigned the checkpoint, in milliseconds since 1970, or undefined if it did not. */
export function cosignedAt(checkpoint: string, did: Did): number | undefined {
  const note = parseNote(checkpoint);
  for (const { name, bytes } of note?.signatures ?? []) {
    if (bytes.length !== 76 || !equalBytes(bytes.subarray(0, 4), noteKeyId({ name, did }, cosignatureType))) continue;
    const seconds = new DataView(bytes.buffer, bytes.byteOffset).getBigUint64(4);
    if (verifySignature(did, messageOf(note?.text ?? '', seconds), bytes.subarray(12))) return Number(seconds) * 1000;
  }
  return undefined;
}
