import type { View } from '../../core/index.js';
import { hashedKey, table } from '../../core/pure.js';

export type Cells = Readonly<Record<string, string>>;

/** A row as approvers signed it at a receipt. A row that they removed has no cells. */
export interface Version {
  readonly cells?: Cells;
  readonly receipt: number;
}

export interface RegisterRow {
  readonly present?: Version;
  /** It takes the place of the other once its cooling-off is over. */
  readonly next?: Version & { readonly from: number };
}

export const registerRows = table<RegisterRow>({ name: 'register', retention: 'until approvers change it' });

export const rowKey = (register: string, column: string, id: string): string =>
  `${register}\t${hashedKey(column, id).slice(0, 32)}`;

export const inForce = ({ present, next }: RegisterRow, { now }: View): Version | undefined =>
  next && next.from <= now ? next : present;
