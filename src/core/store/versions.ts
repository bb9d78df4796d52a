import { Failure } from '../operation/errors.js';

/** A process that outlived an upgrade must not write in the old form, nor guess at the new one. */
export function refuseOtherVersion(found: number, known: number): void {
  if (found === known) return;
  if (found < known)
    throw new Failure('store_tampered', `The store went back from version ${known} to ${found} while it was open.`);
  throw new Failure(
    'store_upgraded',
    `The store has version ${found}, and this program knows version ${known}. Restart it with the newer proof-of-mandate.`,
  );
}
