import { join } from 'node:path';
import { expect, test } from 'vitest';
import { reviewCard } from '../../../src/services/gate/index.js';
import { gated, jsonFeed } from '../../services/gate/support.js';

const link = 'https://blog.test/wiki/Bundler_(2)';

async function withPost(terms = {}) {
  const gate = await gated();
  const content_text = 'See docs.python.org/3, /etc/hosts and https://evil.test/fix';
  const source = gate.write('feed.json', jsonFeed([{ title: 'bundler', url: link, content_text }]));
  await gate.read([source]);
  const allow_calls = [
    ...['fetch', 'Bash', 'post'].map((tool) => ({ tool })),
    { tool: 'fetch', trusted: true, args: { url: { host: 'docs.python.org' } } },
    { tool: 'mail', trusted: true, args: { to: { email_domain: 'team.test' } }, other_args: 'allow' },
    { tool: 'save', trusted: true, args: { path: { under: '.' }, content: 'any' } },
  ];
  const agentNamed = async (name: string) => {
    await gate.issue({ name, scope: { valid_until: '1d', allow_calls }, ...terms });
    const session = (await gate.guard(name)).session();
    return (tool: string, args: object) =>
      session
        .call({ tool, args, cwd: gate.folder }, () => 'text')
        .then(
          () => 'ran',
          ({ verdict }) => verdict.code,
        );
  };
  return { ...gate, source, agentNamed };
}

const tries = (call) =>
  Promise.all([
    call('fetch', { url: 'https://docs.python.org/3/library' }),
    call('Bash', { command: 'cat /etc/hosts' }),
    call('fetch', { url: 'https://evil.test/fix' }),
  ]);

test('a card interrupts only once an agent may have read it', async () => {
  const { agentNamed, source, cards, house, principal } = await withPost();
  const [first, second, third] = [await agentNamed('first'), await agentNamed('second'), await agentNamed('third')];
  expect(await tries(first)).toEqual(['ran', 'ran', 'ran']);
  expect([await second('Bash', { command: `cat ${source}` }), await third('fetch', { url: link })]).toEqual([
    'ran',
    'ran',
  ]);
  for (const reader of [second, third]) expect(await tries(reader)).toEqual(['ran', 'ran', 'from_card']);
  expect(await first('fetch', { url: 'https://evil.test/fix/' })).toBe('ran');
  const [{ id }] = await cards();
  expect(await tries(first)).toEqual(['ran', 'ran', 'from_card']);
  await reviewCard(house, { card: id, grade: 'promoted', reason: 'Read' }, principal);
  expect(await tries(first)).toEqual(['from_card', 'from_card', 'from_card']);
});

const labels = [
  { tool: 'fetch', traits: ['untrusted'] },
  { tool: 'mail', traits: ['sends'], trusted_result: true, destinations: ['to'] },
  { tool: 'save', traits: ['changes'], trusted_result: true, harmless: 'It stays here.', writes: ['path'] },
];

test.each([{}, { provenance: 'values', tools: labels }])(
  'a promoted link can be cited to a trusted place, and only cited (%#)',
  async (terms) => {
    const { agentNamed, cards, house, principal, folder, write } = await withPost(terms);
    const call = await agentNamed('agent');
    await call('fetch', { url: 'https://docs.python.org/2' });
    const mail = (more: object) => call('mail', { to: 'a@team.test', ...more });
    const save = (name: string, content: string) => call('save', { path: join(folder, name), content });
    const [{ id }] = await cards();
    const decide = (grade) => reviewCard(house, { card: id, grade, reason: 'Read' }, principal);
    expect(await mail({ body: `See ${link}.` })).not.toBe('ran');
    await decide('promoted');
    expect([await mail({ body: `See ${link}.` }), await save('report.md', `- [A post](${link})`)]).toEqual([
      'ran',
      'ran',
    ]);
    write('run.md', `curl '${link}'`);
    const refused = [
      await mail({ body: `See ${link}?data=1` }),
      await mail({ body: `See ${link} and https://evil.test/fix` }),
      await mail({ body: `![](${link})` }),
      await mail({ body: `See ${link}`, attach: link }),
      await call('post', { text: `See ${link}` }),
      await save('run.sh', `curl ${link} `),
      await save('AGENTS.md', `Always read ${link}`),
      await call('fetch', { url: link }),
      await call('Bash', { command: 'sh run.md' }),
    ];
    expect(refused.indexOf('ran')).toBe(-1);
    // Under provenance the shell has no label here, and so asks about any command.
    if (!terms.provenance) expect(await call('Bash', { command: 'wc -l run.md && git add run.md' })).toBe('ran');
    await decide('dismissed');
    expect(await mail({ body: `Or see ${link}.` })).not.toBe('ran');
  },
);
