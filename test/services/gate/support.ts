import { askQuestion, houseNamed, ingest, readCards, summarizeCard } from '../../../src/services/gate/index.js';
import { collect, scratchHome } from '../../support/home.js';

export const jsonFeed = (items: object[]) =>
  JSON.stringify({
    version: 'https://jsonfeed.org/version/1.1',
    title: 'Feed',
    items: items.map((item, at) => ({ id: String(at), ...item })),
  });

export const rss = (titles: string[]) =>
  `<rss version="2.0"><channel><title>Feed</title>${titles.map((title) => `<item><title>${title}</title></item>`).join('')}</channel></rss>`;

export async function gated(terms = ['bundler'], name = 'wallet') {
  const scratch = await scratchHome();
  const house = houseNamed(scratch.home, name);
  const question = await askQuestion(house, { decision: 'Upgrade?', terms, signal: 'A breaking change' });
  const read = (sources: string[], options = {}) => collect(ingest(house, sources, options));
  const cards = async () => (await collect(readCards(house))).map(summarizeCard);
  return {
    ...scratch,
    house,
    question,
    read,
    cards,
    principal: await scratch.home.keys.signer('principal'),
    /** Ingests these JSON Feed items, and resolves to all cards. */
    feed: async (...items: object[]) => read([scratch.write('feed.json', jsonFeed(items))]).then(cards),
  };
}
