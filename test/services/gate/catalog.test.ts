import { execFile } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { signStatement } from '../../../src/core/pure.js';
import {
  askQuestion,
  prepareReview,
  renderCard,
  reviewCards,
  searchCatalog,
  submitReview,
} from '../../../src/services/gate/index.js';
import { jsonLines } from '../../support/home.js';
import { projectRoot } from '../../support/outside.js';
import { site } from '../../support/site.js';
import { gated, jsonFeed } from './support.js';

const template =
  'A flaw in the bundler lets a remote attacker who can reach the service read memory that belongs to other users, and the maintainers urge everyone who runs it in production to upgrade without delay';

function promote({ house, principal }, [first, ...also]: { id: string }[]) {
  const reviewing = {
    card: first.id,
    also: also.map(({ id }) => ({ card: id })),
    grade: 'promoted',
    reason: 'Read',
  } as const;
  return reviewCards(house, reviewing, principal);
}

test('advisories on one template are all found, and a search names the copies that it folded', async () => {
  const gate = await gated();
  const advisories = Array.from({ length: 14 }, (_, at) =>
    at % 2
      ? { title: `CVE-2031-${at}`, content_text: template }
      : { title: 'A new CVE', content_text: `${template} to 1.${at}.0` },
  );
  const cards = await gate.feed(...advisories, {
    title: 'Word of a CVE',
    content_text: `${template} to 1.0.0, we hear`,
  });
  await promote(gate, cards);
  const found = await searchCatalog(gate.house, 'CVE', 50);
  expect(found).toHaveLength(14);
  const [folding, ...others] = found.filter(({ folded }) => folded?.length);
  expect([[folding.id, ...folding.folded!].sort(), others]).toEqual([[cards[0].id, cards[14].id].sort(), []]);
  expect(renderCard(folding)).toContain(`as near-copies or revisions: ${folding.folded}`);
  expect(await searchCatalog(gate.house, 'cve-2031-1', 50)).toMatchObject([{ id: cards[1].id }]);
});

test('a search finds every form of a word, the best card first, and nothing that has left the catalog', async () => {
  const gate = await gated();
  const cards = await gate.feed(
    { title: 'A bundler vulnerability', content_text: 'The vulnerability is patched.' },
    { title: 'Bundler notes', content_text: `${template}. One vulnerability remains.` },
    { title: 'Bundler soup' },
  );
  await promote(gate, cards);
  const ids = async (query) => (await searchCatalog(gate.house, query, 10)).map(({ id }) => id);
  expect([await ids('Vulnerabilities'), await ids('patching bundlers')]).toEqual([
    [cards[0].id, cards[1].id],
    [cards[0].id],
  ]);
  await reviewCards(gate.house, { card: cards[0].id, grade: 'dismissed', reason: 'Old' }, gate.principal);
  expect(await ids('vulnerabilities')).toEqual([cards[1].id]);
});

test('a post that changes daily is one card, and a promotion covers only the text that was read', async () => {
  const gate = await gated();
  const post = (day: number) => ({
    id: 'p',
    url: 'https://blog.test/p',
    title: `A bundler (${day} comments)`,
    content_text: `${day} likes`,
  });
  const [read] = await gate.feed(post(1));
  for (let day = 2; day <= 6; day += 1) await gate.feed(post(day));
  await promote(gate, [read]);
  const [card, ...others] = await gate.cards();
  expect([card.grade, card.excerpt, card.revisions!.length, others]).toEqual(['quarantined', '6 likes', 5, []]);
  expect(await searchCatalog(gate.house, 'likes', 10)).toMatchObject([{ quoted: { excerpt: '1 likes' } }]);
  expect((await gate.cli(['gate', 'cards', '--house', 'wallet'])).stdout).toMatch(
    `revision 6  the catalog has ${read.id}\n`,
  );
  await promote(gate, [card]);
  expect(await searchCatalog(gate.house, 'likes', 10)).toMatchObject([{ id: card.id, folded: [read.id] }]);
  expect(await gate.feed({ id: 'p', title: 'Another bundler story, under the same id' })).toHaveLength(2);
});

test('several cards are shown, and then signed at once or not at all', async () => {
  const { feed, cli, cards, receipts, house, principal } = await gated();
  const ids = (await feed({ title: 'bundler a' }, { title: 'bundler b' }, { title: 'bundler c' })).map(({ id }) => id);
  const late = await prepareReview(house, { card: ids[2], also: [{ card: ids[0] }], grade: 'dismissed', reason: 'No' });
  const { stdout } = await cli(['gate', 'promote', ids[0], ids[1]]);
  expect(stdout).toMatch(/title \| bundler a.*title \| bundler b.*is promoted.*is promoted/s);
  expect(
    (await receipts('gate-wallet')).filter(({ body, detail }) => body.kind === 'review' && detail?.statement),
  ).toHaveLength(1);
  await expect(submitReview(house, await signStatement(late, principal))).rejects.toThrow('out of date');
  expect((await cards()).map(({ grade }) => grade)).toEqual(['promoted', 'promoted', 'quarantined']);
  expect(jsonLines((await cli(['gate', 'dismiss', ...ids, '--json'])).stdout)).toMatchObject(
    ids.map((id) => ({ id, grade: 'dismissed' })),
  );
});

test('each question with news gets one notice for a run, with none of the text', async () => {
  const hook = await site({
    '/': (request, response) => request.toArray().then((body) => response.end(void sent.push(JSON.parse(`${body}`)))),
  });
  const sent: any[] = [];
  const { path, house, read, write } = await gated();
  await askQuestion(house, { decision: 'Lunch?', terms: ['soup'], signal: 'Any' });
  writeFileSync(join(path, 'notify.yaml'), `webhook: ${hook.url}\n`);
  const sources = (text) =>
    ['a', 'b'].map((name) =>
      write(`${name}.json`, jsonFeed([{ title: `bundler SECRET ${name}`, content_text: text }])),
    );
  for (const text of ['one', 'one', 'two']) await read(sources(text));
  expect(sent).toMatchObject([
    { event: 'cards', count: 2, text: expect.stringContaining('2 new cards for "Upgrade?"') },
  ]);
  expect(JSON.stringify(sent)).not.toContain('SECRET');
});

test('the example ends its week with a sourced report', async () => {
  const { stdout } = await promisify(execFile)(process.execPath, [join(projectRoot, 'examples/research/week.js')]);
  expect(stdout.match(/^- \[CVE.*\]\(http.*\)$/gm)).toHaveLength(7);
  expect(stdout).toMatch(/Day 7: 1 promoted, 2 left.*still a new decision.*but the feed: 0/s);
});
