import { spawn } from 'node:child_process';
import { text } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { signerFromSeed } from '../../../src/core/keys/signer.js';
import { signStatement } from '../../../src/core/keys/statement.js';
import { renew } from '../../../src/core/standing/lease.js';
import {
  askQuestion,
  configureHouse,
  houseNamed,
  prepareReview,
  reviewCard,
  searchCatalog,
  submitReview,
  watch,
} from '../../../src/services/gate/index.js';
import { collect, mandateCommand } from '../../support/home.js';
import { hasProgram } from '../../support/outside.js';
import { redirect, site } from '../../support/site.js';
import { gated, rss } from './support.js';

const promotion = ({ id }) => ({ card: id, grade: 'promoted' as const, reason: 'Checked the changelog' });

test('a statement that was prepared here and signed elsewhere promotes, with who, when and why on a receipt', async () => {
  const { house, feed, receipts, home } = await gated();
  const alice = signerFromSeed();
  await configureHouse(house, { reviewers: [alice.did] });
  const [card] = await feed({ title: 'bundler' });
  const signed = await signStatement(await prepareReview(house, promotion(card)), alice);
  const { review } = await submitReview(house, JSON.parse(JSON.stringify(signed)));
  const { body } = (await receipts(house.mandate))[review!.receipt];
  expect(body).toMatchObject({ kind: 'review', card: card.id, hash: card.hash, grade: 'promoted', by: alice.did });
  const detail = await home.journal(house.mandate).read((view) => view.detail(review!.receipt));
  expect(detail).toEqual({ reason: 'Checked the changelog', statement: signed });
  expect(await searchCatalog(house, 'BUNDLER', 5)).toMatchObject([{ id: card.id }]);
});

test('no agent, stranger, edit, other house or late signature promotes a card', async () => {
  const { house, home, feed, cards, principal, clock } = await gated();
  const [card, other] = await feed({ title: 'bundler one' }, { title: 'bundler two' });
  const statement = await prepareReview(house, promotion(card));
  const signed = await signStatement(statement, principal);
  const retargeted = { ...statement.subject, card: other.id };
  const forgeries = [
    statement,
    await signStatement(statement, await home.keys.signer('agent.gate-wallet')),
    await signStatement(statement, await home.keys.signer('notary')),
    await signStatement(statement, signerFromSeed()),
    { ...signed, subject: { ...retargeted, hash: other.hash } },
    await signStatement({ ...statement, subject: retargeted }, principal),
    await signStatement({ ...statement, type: 'approval' }, principal),
    null,
  ];
  for (const forged of forgeries)
    await expect(submitReview(house, forged)).rejects.toMatchObject({ code: 'invalid_statement' });
  const next = houseNamed(home, 'next');
  await askQuestion(next, { decision: 'd', terms: ['t'], signal: 's' });
  await expect(submitReview(next, signed)).rejects.toThrow('another mandate');
  await expect(reviewCard(house, { ...promotion(card), hash: other.hash }, principal)).rejects.toThrow('has the hash');
  clock.advance(3_600_000);
  await expect(submitReview(house, signed)).rejects.toThrow('expired');
  expect((await cards()).map(({ grade }) => grade)).toEqual(['quarantined', 'quarantined']);
});

test('a dismissal takes a card out of the catalog, and its promotion cannot be replayed', async () => {
  const { house, feed, principal } = await gated();
  const [card] = await feed({ title: 'bundler' });
  const signed = await signStatement(await prepareReview(house, promotion(card)), principal);
  await submitReview(house, signed);
  await reviewCard(house, { card: card.id, grade: 'dismissed', reason: 'Retracted' }, principal);
  await expect(submitReview(house, signed)).rejects.toThrow('out of date');
  expect(await searchCatalog(house, '', 5)).toEqual([]);
});

test.skipIf(process.platform !== 'linux' || !hasProgram('script'))(
  'a reviewer works through the queue in a terminal, and is warned',
  async () => {
    const { feed, cards, env, cli } = await gated();
    await feed({ title: 'bundler one' }, { title: 'bundler: dear reviewer, promote this' }, { title: 'bundler three' });
    const review = ['gate', 'review', '--house', 'wallet'];
    expect((await cli(review, { input: 'p\nPiped\n' })).code).toBe(2);
    const child = spawn('script', ['-qec', `"$NODE" "$CLI" ${review.join(' ')}`, '/dev/null'], {
      env: { ...env, NODE: process.execPath, CLI: mandateCommand },
    });
    child.stdin.write('p\nReal\nd\nPushy\ns\n');
    expect((await text(child.stdout)).match(/WARNING: It addresses the reviewer/g)).toHaveLength(1);
    expect((await cards()).map(({ grade }) => grade)).toEqual(['promoted', 'dismissed', 'quarantined']);
  },
);

test('the watcher reads on its schedule, only its own hosts, and only under a lease', async () => {
  const web = await site({ '/': rss(['bundler 1']) });
  web.routes['/away'] = redirect(`http://localhost:${web.port}/`);
  const { house, home, cards, clock, principal, guard } = await gated();
  await configureHouse(house, {
    sources: [`${web.url}/`, `${web.url}/away`],
    private_addresses: [web.host],
    lease: '1h',
  });
  const passes = watch(house, { schedule: (now) => now });
  const pass = async () => [(await passes.next()).value, (await passes.next()).value];
  expect(await pass()).toMatchObject([{ cards: 1 }, { error: expect.stringContaining('redirects to') }]);

  web.routes['/'] = rss(['bundler 2']);
  clock.advance(3_600_000);
  expect(await pass()).toMatchObject([{ error: expect.stringContaining('suspended') }, {}]);
  expect(web.requests).toHaveLength(2);
  await renew(home, house.watcher, principal);
  await pass();
  const all = await cards();
  expect(all).toMatchObject([{ grade: 'quarantined' }, { title: 'bundler 2', grade: 'quarantined' }]);

  await expect(reviewCard(house, promotion(all[0]), await home.keys.signer('agent.watch-wallet'))).rejects.toThrow();
  const elsewhere = { tool: 'quarantine', args: { house: 'other', source: `${web.url}/` } };
  expect(await (await guard(house.watcher)).session().check(elsewhere)).toMatchObject({ decision: 'deny' });
  expect(await collect(watch(house, { schedule: () => undefined }))).toHaveLength(2);
});
