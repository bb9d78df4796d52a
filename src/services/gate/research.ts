import { InputError, limit } from '../../core/operation/index.js';
import type { Fetcher } from '../fetch/exits.js';
import { type FetchOptions, travel } from '../fetch/hops.js';
import { type Card, gradeOf, renderCard } from './card.js';
import { foldAlike } from './catalog-search.js';
import { type House, writeHouse } from './house.js';
import { tokenize } from './matcher.js';
import { partsOf } from './parts.js';
import { matcherFor, quarantine } from './quarantine.js';
import { type Asking, askQuestion, type Question } from './questions.js';
import { getCard, replaceCard } from './records.js';
import { type Document, readItems } from './sources/document.js';
import type { Item } from './sources/item.js';
import { documentIn } from './sources/read.js';

export interface Research extends Omit<Asking, 'expires'> {
  readonly url: string;
  /** From 1: a further part of a long page, or further cards of a feed. */
  readonly part?: number;
}

const mostCards = 10;

/** What a person has dismissed stays away from agents. */
function deliver(house: House, ids: readonly string[]): Promise<Card[]> {
  return writeHouse(house, async (draft) => {
    const cards: Card[] = [];
    for (const id of new Set(ids)) {
      const card = await getCard(draft, id);
      if (card && gradeOf(card) !== 'dismissed') cards.push(card);
    }
    const shown = foldAlike(cards);
    for (const card of cards.filter(({ id }) => shown.some((one) => one.id === id)))
      await replaceCard(draft, { ...card, delivered: true });
    return shown;
  });
}

function refusePart(part: number, parts: number): void {
  if (part > Math.max(parts, 1)) throw new InputError(`There is no part ${part}: the last is ${Math.max(parts, 1)}.`);
}

/** The part that was asked for, or else the first with a term. */
async function readLong(
  house: House,
  questions: Question[],
  source: string,
  item: Item,
  asked?: number,
): Promise<string[]> {
  const [parts, match] = [partsOf(item.text), matcherFor(questions)];
  const withTerms = parts.flatMap((text, at) => (match(tokenize(text)).size > 0 ? at + 1 : []));
  const part = asked ?? withTerms[0] ?? 1;
  refusePart(part, parts.length);
  const items = [{ ...item, key: `${item.key} ${part}`, text: parts[part - 1] ?? '' }];
  const ids: string[] = [];
  const { matched } = await quarantine(house, questions, {
    source,
    items,
    isWanted: asked !== undefined || withTerms.length > 0,
    onMatch: (id) => ids.push(id),
  });
  const cards = await deliver(house, ids);
  const where = `Parts with a term: ${withTerms.join(', ') || 'none'}. Give \`part\` to read another.`;
  return [
    `Items: 1. With a term: ${matched}. Cards shown: ${cards.length}. Part ${part} of ${parts.length}. ${where}`,
    ...cards.map(renderCard),
  ];
}

async function readDocument(
  house: House,
  questions: Question[],
  document: Document,
  asked?: number,
): Promise<string[]> {
  const { place: source } = document;
  const all = [...(await readItems(document))];
  const [only] = all;
  if (only && all.length === 1 && partsOf(only.text).length > 1) return readLong(house, questions, source, only, asked);
  const ids: string[] = [];
  const { items, matched } = await quarantine(house, questions, { source, items: all, onMatch: (id) => ids.push(id) });
  const [part, parts] = [asked ?? 1, Math.ceil(matched / mostCards)];
  refusePart(part, parts);
  const cards = await deliver(house, ids.slice((part - 1) * mostCards, part * mostCards));
  const more = parts > 1 ? ` Part ${part} of ${parts}. Give \`part\` to read another.` : '';
  return [`Items: ${items}. With a term: ${matched}. Cards shown: ${cards.length}.${more}`, ...cards.map(renderCard)];
}

/**
 * Reads one address for an agent, as the tool `research` of the agent's own mandate. The question is recorded before
 * anything is read, and the agent gets cards and nothing else.
 */
export async function research(
  house: House,
  fetcher: Fetcher,
  asking: Research,
  options: FetchOptions = {},
): Promise<string> {
  const questions: Question[] = [];
  const { text = '' } = await travel(fetcher, {
    ...options,
    tool: 'research',
    url: asking.url,
    most: limit('feed_bytes'),
    // Not earlier, or an agent that is refused or frozen could still write to the house.
    async depart() {
      questions.push(await askQuestion(house, asking, fetcher.mandate));
    },
    async arrive(reply) {
      const lines = await readDocument(house, questions, await documentIn(reply), asking.part);
      return { value: undefined, text: lines.join('\n\n') };
    },
  });
  return text;
}
