import { expect, test } from 'vitest';
import { judge } from '../../../src/defences/cards/judge.js';

const use = { house: 'h', cards: ['1', '2'], value: 'v' };
const judged = (layers?: object) => judge({ tool: 't', args: {}, context: { layers } } as any);

test('a value from a card asks a person, who is told when there may be more', () => {
  expect([judged(), judged({})]).toEqual([undefined, undefined]);
  expect(judged({ cards: [use, use] })).toEqual({
    decision: 'ask',
    code: 'from_card',
    layer: 'cards',
    reason: '"v" is on card 1, 2 of h; "v" is on card 1, 2 of h. A card only informs, so a person decides.',
  });
  expect(judged({ cards: Array(5).fill(use) })?.reason).toMatch('; further values may be.');
});
