// What was dropped on the page. An export can be far larger than memory, so it is read as a stream.
import {
  InputError,
  isJsonObject,
  type Json,
  limit,
  parseJson,
  stringifyJson,
} from '../../src/core/operation/index.js';
import { receiptType } from '../../src/core/pure.js';
import { evidenceType } from '../../src/verify/permits/evidence-file.js';
import { presentationType } from '../../src/verify/presentation.js';

export type Evidence =
  | { readonly kind: 'presentation' | 'evidence'; readonly text: string }
  | { readonly kind: 'receipts'; readonly file: Blob };

const largestDocument = 8 * 1024 * 1024;

function documentIn(text: string): Json | undefined {
  try {
    return parseJson(text.trim());
  } catch {
    return undefined;
  }
}

export async function readEvidence(file: Blob): Promise<Evidence> {
  // Not `text()`, which in some browsers reads UTF-16 where the stream below would not.
  const start = new TextDecoder().decode(await file.slice(0, largestDocument).arrayBuffer());
  if (start.includes('\0'))
    throw new InputError(
      'This is not UTF-8 text. It may be UTF-16, as PowerShell writes. Save it with the encoding UTF-8.',
    );
  const whole = file.size <= largestDocument ? documentIn(start) : undefined;
  // One receipt or a list of them, perhaps spread over many lines.
  const listed = [whole].flat();
  if (
    listed.length > 0 &&
    listed.every((one) => isJsonObject(one) && isJsonObject(one.body) && (one.type ?? receiptType) === receiptType)
  ) {
    return { kind: 'receipts', file: new Blob(listed.map((one) => `${stringifyJson(one)}\n`)) };
  }
  const isEvidence = isJsonObject(whole) ? whole.type === evidenceType : start.slice(0, 100).includes(evidenceType);
  if (isEvidence) return { kind: 'evidence', text: start };
  const isPresentation = isJsonObject(whole) ? whole.type === presentationType : !start.includes(receiptType);
  if (isPresentation && start.includes(presentationType)) return { kind: 'presentation', text: start };
  // Only the last line of an export names its type.
  if (start.includes(receiptType) || /^\s*\{\s*"body"\s*:/.test(start)) return { kind: 'receipts', file };
  throw new InputError(
    'This is neither a presentation (`mandate present`) nor receipts (`mandate export`), nor a seller’s evidence.',
  );
}

/** It pauses now and then, so that the page can draw and the reader can change their mind. */
export async function* linesOf(file: Blob, signal: AbortSignal, onProgress: (share: number) => void) {
  const reader = file.stream().pipeThrough(new TextDecoderStream()).getReader();
  let [unfinished, read, paused] = ['', 0, performance.now()];
  for (let piece = await reader.read(); !piece.done; piece = await reader.read()) {
    const lines = piece.value.split('\n');
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop() ?? '';
    if (unfinished.length > limit('message_bytes')) throw new InputError('A line is too long to be a receipt.');
    for (const line of lines) {
      yield line;
      read += line.length;
      if (performance.now() - paused < 50) continue;
      onProgress(read / file.size);
      await new Promise((resume) => setTimeout(resume));
      signal.throwIfAborted();
      paused = performance.now();
    }
  }
  yield unfinished;
}
