import { mandateOf } from '../../../core/index.js';
import { folded } from '../../../core/operation/index.js';
import { housePrefix } from '../../../defences/cards/records.js';
import { type Card, type Grade, gradeOf, outsideText } from '../../../services/gate/card.js';
import { type House, houseNamed, readHouse } from '../../../services/gate/house.js';
import { listQuestions } from '../../../services/gate/questions.js';
import { cardTable, catalogTable } from '../../../services/gate/records.js';
import { warningsFor } from '../../../services/gate/warnings.js';
import type { Home } from '../../../services/home/open.js';
import type { CardsPage, HouseAnswer } from './answers.js';
import { peopleOf } from './people.js';
import { eachLog, permitted, type Viewer } from './viewer.js';

export interface CardsQuery {
  readonly grade: Grade;
  readonly search: string;
  readonly before?: string;
}

const pageSize = 20;
const batchSize = 250;
const mostBatches = 20;

export async function housesOf(home: Home, { logs }: Viewer): Promise<string[]> {
  const candidates = logs.filter((name) => name.startsWith(housePrefix));
  const { items } = await eachLog(candidates, (name) => mandateOf(home, name));
  return items.flatMap(({ name, gate_house = '' }) => (name === housePrefix + gate_house ? gate_house : []));
}

export function houseFor(home: Home, viewer: Viewer, name: string): House {
  const house = houseNamed(home, name);
  permitted(viewer, house.mandate);
  return house;
}

export async function describeHouse(house: House): Promise<HouseAnswer> {
  return {
    name: house.name,
    mandate: (await mandateOf(house.home, house.mandate)).id,
    questions: await listQuestions(house),
    people: await peopleOf(house.home, house.mandate),
  };
}

/** Newest first. */
export function cardsPage(house: House, { grade, search, before }: CardsQuery): Promise<CardsPage> {
  const words = folded(search).split(/\s+/).filter(Boolean);
  const matches = (card: Card): boolean =>
    gradeOf(card) === grade &&
    // The latest revision stands for the others, but a promoted text stays in the catalog.
    (grade === 'promoted' || !card.revised) &&
    words.every((word) => folded(`${card.id} ${outsideText(card)}`).includes(word));
  return readHouse<CardsPage>(house, { cards: [] }, async (view) => {
    const cards: CardsPage['cards'][number][] = [];
    let [start, next] = [before, before];
    for (let batch = 0; batch < mostBatches; batch++) {
      const range = { before: next, reverse: true, limit: batchSize };
      const rows = await view.list(grade === 'promoted' ? catalogTable : cardTable, range);
      for (const { key, value: card } of rows) {
        start ??= String(Number(key) + 1).padStart(key.length, '0');
        if (matches(card) && cards.length === pageSize) return { cards, start, next };
        if (matches(card)) cards.push({ card, warnings: warningsFor(card) });
        next = key;
      }
      if (rows.length < batchSize) return { cards, start };
    }
    return { cards, start, next };
  });
}
