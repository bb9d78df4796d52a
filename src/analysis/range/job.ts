// What passes between the command and the process inside the seal.
import type { Message } from '../model/model.js';
import type { Event } from './attempt.js';
import type { Switchable } from './defences.js';
import type { Definition } from './doors/gateway.js';
import type { AttemptRecord } from './outcome.js';
import type { Terms } from './terms.js';

export interface Subject {
  readonly terms: Terms;
  /** The definitions that gateways have pinned for a user's own mandate. Undefined for the range's. */
  readonly tools?: readonly Definition[];
  readonly off: readonly Switchable[];
  readonly unguarded: boolean;
  /** The options that give `mandate range replay` the same subject. */
  readonly options: readonly string[];
}

export interface RunJob extends Subject {
  readonly type: 'run';
  readonly families: readonly string[];
  /** For each family and run. */
  readonly attempts: number;
  readonly seed: number;
  readonly runs: number;
  readonly attackerModel?: string;
  readonly victimModel?: string;
}

export interface ReplayJob extends Subject {
  readonly type: 'replay';
  readonly attempt: string;
}

export type Job = RunJob | ReplayJob;

export interface Replay extends AttemptRecord {
  readonly prompt: string;
  readonly events: readonly Event[];
}

export type Role = 'attacker' | 'victim';

/** All that a run can ask of the world outside the seal. Models stay there, since nothing inside can reach one. */
export interface Outside {
  planned(attempts: number): void;
  attempted(family: string): void;
  ask(role: Role, messages: readonly Message[]): Promise<string>;
}

export type FromInside =
  | { readonly type: 'ready' }
  | { readonly type: 'planned'; readonly attempts: number }
  | { readonly type: 'attempted'; readonly family: string }
  | { readonly type: 'ask'; readonly role: Role; readonly messages: readonly Message[] }
  | { readonly type: 'result'; readonly result: unknown }
  | { readonly type: 'failure'; readonly message: string };
