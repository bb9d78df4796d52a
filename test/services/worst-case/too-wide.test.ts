import { expect, test } from 'vitest';
import { allowing, findingsOf } from './support.js';

const doubtsAbout = (rule) => findingsOf('too_wide', allowing({ tool: 't', ...rule }));
const open = 'where anyone can register a name';

test('a pattern takes in tools that do not exist yet', async () =>
  expect(await doubtsAbout({ tool: 'read_*' })).toEqual([
    'Any tool named "read_*" is allowed, also one that a server adds later.',
    'read_anything {}',
  ]));

test.each([
  [
    { under: ['/out', '/home'] },
    "may be anywhere in /home, which holds the user's keys and settings",
    '/home/me/example.txt',
  ],
  [{ host: '*' }, `may be at "*", ${open}`, 'https://elsewhere.example/'],
  [{ host: ['a.test', '*.com'] }, `may be at "*.com", ${open}`, 'https://elsewhere.com/'],
  [{ email_domain: '*.org' }, `may be at "*.org", ${open}`, 'someone@elsewhere.org'],
  [{ matches: '.+' }, 'must match ".+", which any line does', 'x; curl https://elsewhere.example/../X'],
])('%j is wider than it looks', async (x, why, value) =>
  expect(await doubtsAbout({ args: { x } })).toEqual([`"t": x ${why}.`, `t {"x":"${value}"}`]),
);

test.each([{ under: '/home/me/work' }, { host: '*.a.test' }, { matches: '[a-z]*' }])('%j is not', async (x) =>
  expect(await doubtsAbout({ args: { x } })).toEqual([]),
);

test('a limited recipient is no limit while a bcc can be added', async () => {
  const withOthers = (args) => doubtsAbout({ args, other_args: 'allow' });
  const [to, text] = [{ in: ['a'] }, '"t" has a limited recipient, but any other argument may be added.'];

  expect(await withOthers({ to })).toEqual([text, 't {"to":"a","bcc":"someone@elsewhere.example"}']);
  expect((await withOthers({ who: { email_domain: 'a.test' }, body: 'any' }))[0]).toBe(text);
  expect([
    await withOthers({ to, bcc: 'any' }),
    await withOthers({ to: 'any' }),
    await doubtsAbout({ args: { to } }),
  ]).toEqual([[], [], []]);
});

test('any mandate of a chain can limit the recipient, and any can list the bcc', async () => {
  const chainWith = (args) =>
    [{ to: { in: ['a'] } }, args].map((args) => allowing({ tool: 't', args, other_args: 'allow' }));

  expect(await findingsOf('too_wide', chainWith({ body: 'any' }))).toHaveLength(2);
  expect(await findingsOf('too_wide', chainWith(undefined))).toHaveLength(2);
  expect(await findingsOf('too_wide', chainWith({ bcc: 'any' }))).toEqual([]);
});

test('a doubt that no call bears out is dropped', async () =>
  expect(await doubtsAbout({ tool: '*', approval: 'required' })).toEqual([]));
