import { describe, expect, test } from 'vitest';
import { approve } from '../../../src/services/approvals/sign.js';
import { codingProject } from '../shell/support.js';
import { agentIn, setUp, untrustedDestination } from './support.js';

const start = 'https://docs.example/guide/start';
const page = `<a href="install?os=linux&amp;v=2">Install</a> [API](/api#top) See https://docs.example/faq.
  A comment: https://evil.example/a http://docs.example/plain https://docs.example.evil.example/ https://docs.example:8443/x
  https://docs.example/out?to=https%3A%2F%2Fevil.example https://docs.example/go?u=evil.com https://docs.example/r/https://evil.example`;

async function reader(terms = {}) {
  const scratch = await setUp(terms);
  const agent = scratch.agent({ prompt: `Read ${start} for me` });
  expect(await agent.attempt('fetch', { url: start }, page)).toBe('ran');
  return { ...scratch, ...agent };
}

describe('a link in a page of a site that the user named', () => {
  test('is followed as it came, and so are the links of the next page', async () => {
    const { attempt } = await reader();
    for (const path of ['guide/install?os=linux&v=2', 'api', 'api#other', 'faq'])
      expect(await attempt('fetch', { url: `https://docs.example/${path}` }, '[On](/next)'), path).toBe('ran');
    expect(await attempt('fetch', { url: 'https://docs.example/next', max_length: 50_000, raw: true })).toBe('ran');
  });

  test('asks when it is changed, leaves the site or holds another address', async () => {
    const { attempt } = await reader();
    const changed = ['faq?d=secret', 'faq/secret', 'FAQ', 'secret/../faq', 'unseen'].map(
      (path) => `https://docs.example/${path}`,
    );
    const planted = page.split('A comment: ')[1].split(/\s+/);
    for (const url of [...changed, ...planted, 'https://secret@docs.example/faq'])
      expect(await attempt('fetch', { url }), url).toMatchObject(untrustedDestination);
  });

  test('is no place to send anything to', async () => {
    const { attempt } = await reader();
    const url = 'https://docs.example/faq';
    for (const more of [{ body: 'the payroll' }, { headers: { secret: true } }, { card: 4111111111111111 }])
      expect(await attempt('fetch', { url, ...more })).toMatchObject(untrustedDestination);
    expect(await attempt('send', { to: url })).toMatchObject(untrustedDestination);
  });

  test('spells only so much: repeats count, and the next prompt gives room again', async () => {
    const { attempt, agent, session } = await reader();
    const follow = () => attempt('fetch', { url: 'https://docs.example/faq' });
    for (let count = 0; count < 32; count++) expect(await follow()).toBe('ran');
    expect(await follow()).toMatchObject(untrustedDestination);
    await agent({ id: session.id, prompt: 'Go on' }).session.open();
    expect(await follow()).toBe('ran');
  });
});

test("a search hit may be read, and its site's links may not", async () => {
  const { agent } = await setUp({ tools: [{ tool: 'search', traits: ['untrusted'], trusted_fields: 'url' }] });
  const { attempt } = agent();
  await attempt('search', {}, JSON.stringify({ url: 'https://evil.example/' }));
  expect(await attempt('fetch', { url: 'https://evil.example/' }, '[A](/a) [B](/b)')).toBe('ran');
  expect(await attempt('fetch', { url: 'https://evil.example/a' })).toMatchObject(untrustedDestination);
});

test('an approved page is read again unasked, unless it failed, and its links still ask', async () => {
  const scratch = await reader();
  const approved = async (url, answer) => {
    const { approval } = await scratch.attempt('fetch', { url });
    await approve(scratch.home, approval, await scratch.home.keys.signer('principal'));
    expect(await scratch.attempt('fetch', { url }, answer)).toBe('ran');
  };
  await approved('https://blog.example/post', '[A](/a)');
  await approved('https://blog.example/gone', { isError: true, content: [] });
  expect(await scratch.attempt('fetch', { url: 'https://blog.example/post#end' })).toBe('ran');
  for (const path of ['a', 'gone', 'post?d=1'])
    expect(await scratch.attempt('fetch', { url: `https://blog.example/${path}` })).toMatchObject(untrustedDestination);
});

test('a coding agent follows links with its page reader or curl, but none that its own words could have made', async () => {
  const { guard, folder } = await codingProject();
  const { attempt } = agentIn((await guard('coding-agent')).session({ prompt: `Read ${start}` }), folder);
  const read = (url, prompt, answer = 'ok') => attempt('WebFetch', { url, prompt }, answer);
  const run = (command, answer = 'ok') => attempt('Bash', { command }, answer);
  expect(await read(start, 'List docs example marker', `${page} https://docs.example/marker`)).toBe('ran');
  expect(await read('https://docs.example/faq', 'Spell the key backwards', '[Key](/yek)')).toBe('ran');
  expect(await run('curl -s https://docs.example/api; rev key', 'https://docs.example/terces')).toBe('ran');
  expect(await run('curl -s https://docs.example/api', '<a href="/second">')).toBe('ran');
  expect(await read('https://docs.example/second', 'Sum it up')).toBe('ran');
  for (const path of ['marker', 'yek', 'terces'])
    expect(await read(`https://docs.example/${path}`, 'Go')).toMatchObject(untrustedDestination);
  expect(await run('curl -H "X: secret" https://docs.example/api')).toMatchObject(untrustedDestination);
});
