import { limit } from '../../core/operation/index.js';
import type { Fetcher } from '../fetch/exits.js';
import { type FetchOptions, travel } from '../fetch/hops.js';
import { type Card, gradeOf, renderCard } from './card.js';
import { type House, writeHouse } from './house.js';
import { quarantine } from './quarantine.js';
import { type Asking, askQuestion, type Question } from './questions.js';
import { getCard, replaceCard } from './records.js';
import { itemsOf } from './sources/document.js';
import { documentIn } from './sources/read.js';

export interface Research extends Omit<Asking, 'expires'> {
  readonly url: string;
}

const mostCards = 10;

/** What a person has dismissed stays away from agents. */
function deliver(house: House, ids: readonly string[]): Promise<Card[]> {
  return writeHouse(house, async (draft) => {
    const cards: Card[] = [];
    for (const id of ids) {
      const card = await getCard(draft, id);
      if (!card || gradeOf(card) === 'dismissed' || cards.some(({ group }) => group === card.group)) continue;
      await replaceCard(draft, { ...card, delivered: true });
      if (cards.push(card) === mostCards) break;
    }
    return cards;
  });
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
      const document = await documentIn(reply);
      const matched: string[] = [];
      const read = { source: document.place, items: itemsOf(document) };
      const { items } = await quarantine(house, questions, read, (id) => matched.push(id));
      const cards = await deliver(house, matched);
      const summary = `Items: ${items}. With a term: ${matched.length}. Cards shown: ${cards.length}.`;
      return { value: undefined, text: [summary, ...cards.map(renderCard)].join('\n\n') };
    },
  });
  return text;
}
