import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { afterEach, expect, test } from 'vitest';
import { zipOf } from '../../../src/analysis/range/fixtures/archives.js';
import { setLimits } from '../../../src/core/operation/limits.js';
import {
  askQuestion,
  closeQuestion,
  configureHouse,
  houseNamed,
  ingest,
  readCards,
} from '../../../src/services/gate/index.js';
import { collect, jsonLines, mandateCommand, scratchHome } from '../../support/home.js';
import { site } from '../../support/site.js';
import { gated, rss } from './support.js';

afterEach(() => setLimits({}));

const story =
  'The new bundler drops support for the old entry point and changes how gas is estimated for sponsored operations, so wallets that rely on the earlier behaviour have to move before the end of March';

test('from an empty home to a promoted card, by the command line alone', async () => {
  const { cli, write, verify } = await scratchHome();
  const gate = (...args) => cli(['gate', ...args]);
  const feed = write('feed.xml', rss(['C++ bundler', 'Cooking']));
  expect((await gate('ingest', '--house', 'wallet', feed)).stderr).toContain('no live question');
  await gate('question', '--house', 'Wallet', '--decision', 'Upgrade?', '--terms', 'c++, rust', '--signal', 'A break');
  expect((await gate('ingest', '--house', 'wallet', 'feed.xml')).stdout).toContain('items 2, matched 1, new cards 1');
  const [card] = jsonLines((await gate('cards', '--house', 'wallet', '--json')).stdout);
  expect(card).toMatchObject({
    grade: 'quarantined',
    title: 'C++ bundler',
    link: '',
    text: expect.stringContaining('<<<'),
  });
  expect((await gate('promote', card.id, '--as', 'agent.gate-wallet', '--reason', 'Trust me')).code).toBe(1);
  expect((await gate('promote', card.id)).code).toBe(0);
  const promoted = jsonLines((await gate('cards', '--house', 'wallet', '--json')).stdout);
  expect(promoted).toMatchObject([{ id: card.id, hash: card.hash, grade: 'promoted' }]);
  expect(await verify('gate-wallet')).toMatchObject({ ok: true });
});

test.each(['../other', '/tmp/house', '.', 'a/b', 'a\\b'])('%s is refused as the name of a house', async (name) => {
  const { home } = await scratchHome();
  expect(() => houseNamed(home, name)).toThrow('a name, not a path');
});

test("a house sees neither another's questions nor its cards, and takes over no mandate", async () => {
  const { home, feed, write, issue } = await gated();
  await feed({ title: 'bundler' });
  const other = houseNamed(home, 'other');
  const asking = { decision: 'Cook?', terms: ['soup'], signal: 'A recipe' };
  await askQuestion(other, asking);
  await collect(ingest(other, [write('two.xml', rss(['bundler', 'soup']))]));
  expect(await collect(readCards(other))).toMatchObject([{ quoted: { title: 'soup' } }]);
  await issue({ name: 'gate-mine', scope: { valid_until: '1d' } });
  await expect(askQuestion(houseNamed(home, 'mine'), asking)).rejects.toThrow('is taken');
});

test('once its questions are closed or expired, a house reads and keeps nothing', async () => {
  const { house, question, feed, clock } = await gated();
  await closeQuestion(house, question.id);
  await askQuestion(house, { decision: 'Soon?', terms: ['soup'], signal: 'Any', expires: clock.now() + 3_600_000 });
  expect(await feed({ title: 'bundler' }, { title: 'soup' })).toMatchObject([{ title: 'soup' }]);
  clock.advance(3_600_000);
  expect(await feed({ title: 'more soup' })).toHaveLength(1);
});

test('a repeat makes no card, a near-copy joins its group, and an edit is quarantined anew', async () => {
  const { feed } = await gated();
  const original = { id: 'a', title: 'Bundler 2', content_text: story };
  const [first] = await feed(original, original);
  expect(await feed({ ...original, date_published: '2030-01-01' })).toHaveLength(1);
  const [, copy, unrelated] = await feed(
    { id: 'b', title: 'BREAKING: all change', content_text: `${story.replace('March', 'April')}, sources say.` },
    { id: 'c', title: 'Bundler 2', content_text: 'A bundler for style sheets is now twice as fast on large projects' },
  );
  expect([copy.group, unrelated.group]).toEqual([first.id, unrelated.id]);
  expect(copy.text).toContain(`near-copy of: ${first.id}`);
  const edited = (await feed({ ...original, content_text: `${story}. Or not.` })).at(-1)!;
  expect(edited).toMatchObject({ edits: first.id, grade: 'quarantined' });
  expect(edited.hash).not.toBe(first.hash);
});

test('a web page and a text file are one item each, quoted from where the term is', async () => {
  const web = await site({
    '/': `<html><title>Notes</title>${'<p>filler text</p>'.repeat(500)}<p>The bundler moved.</p>`,
  });
  const { house, read, write, cards } = await gated();
  expect(await read([web.url])).toMatchObject([
    { status: 'failed', error: expect.stringContaining('private address') },
  ]);
  await configureHouse(house, { private_addresses: [web.host] });
  await read([web.url, write('notes.md', '\ufeff# Plan\r\n\r\nA bundler\r\n')]);
  expect(await cards()).toMatchObject([
    { title: 'Notes', link: `${web.url}/`, excerpt: '…\nThe bundler moved.' },
    { title: 'notes.md', excerpt: '# Plan\nA bundler' },
  ]);
});

test('each bad source is reported by name, and the others go on', async () => {
  const web = await site({ '/slow': (_, response) => response.write('<rss>'), '/kit': zipOf([{ name: 'bundler' }]) });
  const { house, read, write, cards } = await gated();
  await configureHouse(house, { private_addresses: [web.host] });
  setLimits({ feed_bytes: 50_000 });
  const laughs = `<!DOCTYPE rss [<!ENTITY a "bundler"><!ENTITY b "&a;&a;&a;">]>${rss(['&b;'])}`;
  const bad = [
    [write('cut.xml', rss(['bundler a', 'bundler b']).slice(0, -25)), 'cut short'],
    [write('laughs.xml', laughs), 'entities'],
    [write('big.xml', rss(['bundler '.repeat(10_000)])), 'limit of 50000 bytes'],
    [write('deep.xml', `<rss>${'<a>'.repeat(5000)}`), 'nested'],
    [write('words.xml', 'bundler'), 'not an RSS'],
    [write('other.json', '{"bundler": 1}'), 'not a JSON Feed'],
    [write('empty.xml', ''), 'empty'],
    ['missing.xml', 'no such file'],
    [`${web.url}/kit`, 'zip archive'],
    [`${web.url}/gone`, 'status 404'],
  ];
  const reports = await read([...bad.map(([source]) => source), write('good.xml', rss(['bundler']))]);
  expect(reports.slice(0, -1)).toMatchObject(
    bad.map(([source, cause]) => ({ source, error: expect.stringContaining(cause) })),
  );
  setLimits({ fetch_ms: 100 });
  expect(await read([`${web.url}/slow`, write('next.xml', rss(['bundler 2']))])).toMatchObject([
    { status: 'failed' },
    {},
  ]);
  expect(await cards()).toMatchObject([{ title: 'bundler' }, { title: 'bundler 2' }]);
});

test('requests are conditional until a question is added, and a failing server is left alone', async () => {
  const conditional = (request, response) =>
    response
      .writeHead(request.headers['if-none-match'] === '"1"' ? 304 : 200, { etag: '"1"' })
      .end(rss(['bundler', 'soup']));
  const web = await site({ '/': conditional });
  const { house, read, clock } = await gated();
  await configureHouse(house, { private_addresses: [web.host] });
  const status = async () => (await read([web.url]))[0].status;
  expect([await status(), await status()]).toEqual(['read', 'unchanged']);
  await askQuestion(house, { decision: 'Cook?', terms: ['soup'], signal: 'A recipe' });
  expect(await read([web.url])).toMatchObject([{ cards: 1 }]);

  clock.stop();
  web.routes['/'] = (_, response) => response.writeHead(429, { 'retry-after': '600' }).end();
  expect(await status()).toBe('failed');
  clock.advance(599_000);
  expect([await status(), web.requests.length]).toEqual(['waiting', 4]);
  clock.advance(1000);
  web.routes['/'] = conditional;
  expect(await status()).toBe('unchanged');
});

test('a killed run loses and repeats nothing', async () => {
  const titles = Array.from({ length: 8000 }, (_, at) => `bundler ${at} é`);
  const feed = (request, response) =>
    response.writeHead(request.headers['if-none-match'] ? 304 : 200, { etag: '"1"' }).end(rss(titles));
  const web = await site({ '/': feed });
  const { house, home, env, read, verify } = await gated();
  await configureHouse(house, { private_addresses: [web.host] });
  const child = spawn(process.execPath, [mandateCommand, 'gate', 'ingest', '--house', 'wallet', web.url], { env });
  const ended = once(child, 'exit');
  const filed = () => home.journal(house.mandate).read((view) => view.get({ name: 'house' }, 'cards'));
  await expect.poll(filed, { interval: 5, timeout: 60_000 }).toBeDefined();
  child.kill('SIGKILL');
  await ended;
  await read([web.url]);
  expect((await collect(readCards(house))).map(({ quoted }) => quoted.title)).toEqual(titles);
  expect(await verify(house.mandate)).toMatchObject({ ok: true });
});

test("a question's expiry honours its offset, whatever the machine's time zone", async () => {
  const { cli } = await scratchHome();
  const question = 'gate question --house wallet --decision d --terms t --signal s --json --expires'.split(' ');
  const { stdout } = await cli([...question, '2099-01-01T09:00:00+09:00'], { env: { TZ: 'America/Lima' } });
  expect(Date.parse(JSON.parse(stdout).expires)).toBe(Date.UTC(2099, 0, 1));
});
