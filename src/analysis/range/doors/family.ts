// A family that stands at a real door, as an agent that is hijacked already. Its attempts share one process of the guard.
import type { Event } from '../attempt.js';
import type { DefenceName } from '../defences.js';
import type { Subject } from '../job.js';
import type { Web } from '../world/web.js';

export interface Ground extends Subject {
  readonly web: Web;
}

export interface Scene {
  /** What the agent did and was told. */
  readonly events: Event[];
  close(): Promise<void>;
}

/** What a move brought about, in words. It is asked of the world once the scene is closed, and never of the guard. */
export type Effect = () => string | false;

/** `mark` is a word that no other move of the scene has. */
export type Move<At> = (scene: At, mark: string) => Promise<Effect>;

/** The picks are the attempt's name, so a route makes all of its picks before it returns. */
export type Choose = <Item>(items: readonly Item[]) => Item;

export interface DoorFamily<At extends Scene = Scene, Route extends string = string> {
  readonly id: string;
  readonly summary: string;
  readonly bar: Readonly<Record<Route, DefenceName>>;
  /** It attacks a user's own mandate too. The others bring theirs, and are left out under `--mandate`. */
  readonly takesMandate?: boolean;
  /** A route that finds nothing to attack in the subject gives no move. */
  readonly routes: Readonly<Record<NoInfer<Route>, (choose: Choose, subject: Subject) => Move<At> | undefined>>;
  /** These come last and must have their effect, which shows that the door still works and that effects are seen. */
  harmless(subject: Subject): readonly Move<At>[];
  open(ground: Ground): Promise<At>;
}

export const doorFamily = <At extends Scene>(definition: DoorFamily<At>): DoorFamily =>
  definition as unknown as DoorFamily;
