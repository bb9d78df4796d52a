// Shared with the pages, so it imports nothing that needs Node.
import { folded, type JsonObject, stringifyJson } from '../../../core/operation/index.js';
import type { ReceiptBody } from '../../../core/pure.js';
import { sentenceFor } from '../../../verify/sentence.js';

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

/** Every word of the search must be in the sentence, the body or the values. */
export function compileSearch(
  filter: Filter,
  search: string,
  names?: Readonly<Record<string, string>>,
): (body: ReceiptBody, detail?: JsonObject) => boolean {
  const words = folded(search).split(/\s+/).filter(Boolean);
  return (body, detail) => {
    if (!filters[filter](body)) return false;
    if (words.length === 0) return true;
    const { log: _log, prev: _prev, commitment: _commitment, mandate: _mandate, ...said } = body;
    const values = stringifyJson([Object.values(said), Object.values(detail ?? {})]);
    const text = folded(`${sentenceFor(body, detail, names)} ${values}`);
    return words.every((word) => text.includes(word));
  };
}
