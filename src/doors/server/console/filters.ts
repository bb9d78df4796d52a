// Shared with the pages, so it imports nothing that needs Node.
import { folded, type JsonObject, stringifyJson } from '../../../core/operation/index.js';
import type { ReceiptBody } from '../../../core/pure.js';
import { sentenceFor } from '../../../verify/sentence.js';
import type { Clock } from './local-time.js';

const oversight = [
  'mandate',
  'lease',
  'vote',
  'freeze',
  'unfreeze',
  'revoke',
  'account',
  'passkey',
  'credential',
  'credit',
  'claim',
];

export const filters = {
  events: ({ kind, status }) => kind !== 'outcome' || (status !== 'done' && status !== 'permitted'),
  refused: ({ decision }) => decision === 'deny',
  allowed: ({ decision }) => decision === 'allow',
  approvals: ({ approval }) => approval !== undefined,
  oversight: ({ kind }) => oversight.includes(kind),
  all: () => true,
} satisfies Record<string, (body: ReceiptBody) => boolean>;

export type Filter = keyof typeof filters;

export interface Wanted {
  readonly filter: Filter;
  readonly search: string;
  /** The first and the last day, such as 2026-12-29, in the reader's time zone. */
  readonly since?: string;
  readonly until?: string;
}

/**
 * Every word of the search must be in the sentence, the body or the values. `#15` is that receipt, and a time is found
 * as the reader is shown it. `names` must have the names of delegations.
 */
export function compileSearch(
  { filter, search, since, until }: Wanted,
  clock: Clock,
  names: Readonly<Record<string, string>>,
): (body: ReceiptBody, detail?: JsonObject) => boolean {
  const words = folded(search).split(/\s+/).filter(Boolean);
  const mayBeMoment = /\d/.test(search) && search.trim().length >= 5;
  return (body, detail) => {
    if (!filters[filter](body)) return false;
    const { log: _log, prev: _prev, commitment: _commitment, mandate, time, index, ...said } = body;
    if ((since && clock.dateOf(time) < since) || (until && clock.dateOf(time) > until)) return false;
    if (words.length === 0) return true;
    const moment = mayBeMoment ? folded(`${clock.momentOf(time)} ${clock.dateOf(time)}`).replace(/\s+/g, ' ') : '';
    if (moment.includes(words.join(' '))) return true;
    const values = stringifyJson([Object.values(said), Object.values(detail ?? {})]);
    // The guard's own times are in UTC, where the day can be another.
    const all = `${sentenceFor(body, detail, names)} ${values}`.replace(/\d{4}-\d\d-\d\dT[\d:.]{12}Z/g, '');
    const text = folded(`${names[mandate] ?? ''} ${all}`);
    return words.every((word) =>
      /^#\d+$/.test(word) && Number(word.slice(1)) === index
        ? true
        : text.includes(word) || (/\d[:./-]\d/.test(word) && moment.includes(word)),
    );
  };
}
