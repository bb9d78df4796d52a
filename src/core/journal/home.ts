import type { Did } from '../keys/did.js';
import type { Signer } from '../keys/signer.js';
import type { Store } from '../store/store.js';
import type { Journal } from './journal.js';

/** Signing keys by name. */
export interface Keys {
  has(name: string): boolean;
  signer(name: string): Promise<Signer>;
  /** The DID of the key that any text may name. */
  didOf(name: string): Promise<Did | undefined>;
}

/** What the core needs of one user's keys and store. */
export interface Home {
  readonly path: string;
  readonly keys: Keys;
  readonly store: Store;
  clock(): number;
  /** The log that the mandate of this name writes to. */
  journal(name: string): Journal;
  /** Work that nobody waits for, except the closing of the home. */
  background(work: Promise<unknown>): void;
}
