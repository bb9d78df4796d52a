export type Topic = 'settings' | 'door' | 'mandate' | 'strength' | 'route' | 'upkeep';

export interface Finding {
  readonly topic: Topic;
  /** `note` is a limit to know of, with nothing to mend. */
  readonly level: 'ok' | 'note' | 'warn' | 'fail';
  readonly subject: string;
  readonly message: string;
  readonly mandate?: string;
  readonly file?: string;
  /** The receipt of the refused call that proves a door. */
  readonly receipt?: number;
  /** For a route: what guards it, or null when nothing does. */
  readonly mechanism?: string | null;
}
