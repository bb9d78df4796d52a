// All that the judge knows of a call. It is plain data, found out before the write lock is taken.
import type { Ground } from '../../../core/operation/index.js';
import type { Analysis, Effect } from '../reading/effects.js';
import type { Marked } from '../reading/material.js';

/**
 * The agent as a whole runs in the sandbox, whose only ways out are the broker and, with the second value, ports of
 * this machine that nothing judges.
 */
export type Seal = 'whole' | 'with-local-ports';

/** What a call may do to files and hosts, with every path made real. */
export interface Description extends Analysis {
  /** `other` is any tool that we know only by the names of its arguments. */
  readonly tool: 'shell' | 'file' | 'other';
  readonly cwd: string;
}

/** An effect meets the guard's home, a file that sets its rules, or its code under another name. */
export interface Contact {
  readonly what: 'home' | 'file' | 'code';
  readonly path: string;
  /** False where the call may merely reach it. */
  readonly isCertain: boolean;
}

/** An effect runs or loads outside material, or an unmarked file that takes the place of a module of Python's. */
export type Encounter = { readonly effect: Effect } & ({ readonly mark: Marked } | { readonly shadow: string });

export interface Unpacking {
  /** What speaks against the archive. Undefined when it could not be looked into. */
  readonly problems?: readonly string[];
  /** Whether it is a file of the user's own, which the line does not write first. */
  readonly isOwn: boolean;
}

export interface Places {
  /** The folders that the call may change. */
  readonly writable: readonly string[];
  readonly temporary: readonly string[];
  readonly home: string;
}

export interface Findings extends Description {
  readonly places: Places;
  readonly contacts: readonly Contact[];
  readonly encounters: readonly Encounter[];
  readonly unpackings: readonly Unpacking[];
  /** How it would reach a secret or a start-up file, one sentence each. */
  readonly closed: readonly string[];
  /** By such a sentence, the files that it is about, where it is about files that the call names. */
  readonly secrets?: Readonly<Record<string, Ground[] | undefined>>;
}
