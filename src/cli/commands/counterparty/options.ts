import type { Did } from '../../../core/pure.js';
import { parsePublicKey } from '../../../verify/public-key.js';

/** An option that may be repeated, or given a list with commas. */
export function list(text: string, earlier: readonly string[] = []): string[] {
  return [...earlier, ...text.split(',').flatMap((item) => item.trim() || [])];
}

export function keys(text: string, earlier: readonly Did[] = []): Did[] {
  return list(text, earlier).map(parsePublicKey);
}
