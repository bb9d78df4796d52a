import { rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { castVote } from '../../../src/core/standing/votes.js';
import { grant, reject } from '../../../src/services/approvals/sign.js';
import { bank, codeOf, minute, toAlice } from './support.js';

test('a grant covers the same call until its uses are gone', async () => {
  const { home, carol, ask, call, ran } = await bank();
  await grant(home, await ask(), carol, { uses: 3 });
  await Promise.allSettled(Array.from({ length: 9 }, () => call()));
  expect(ran).toEqual([toAlice, toAlice, toAlice]);
});

test.each([
  ['its hour is over', ({ clock }) => clock.advance(60 * minute), 'approval_required'],
  ['it is withdrawn', ({ home, dave }, id) => reject(home, id, dave), 'approval_rejected'],
  ['the mandate is frozen', ({ home, principal }) => castVote(home, 'bank', 'freeze', principal), 'frozen'],
  [
    'the mandate is reissued',
    ({ issue, mandate }) => issue({ ...mandate, constitution: 'Other.' }),
    'approval_required',
  ],
])('a grant ends when %s', async (_, end: any, code) => {
  const scratch = await bank();
  const { home, carol, ask, call, ran } = scratch;
  const id = await ask();
  await grant(home, id, carol);
  await call();
  await end(scratch, id);
  expect([await codeOf(call()), ran.length]).toEqual([code, 1]);
});

test('only the named arguments vary, and nothing in them grows or changes shape', async () => {
  const { home, carol, guard, dispatch, ask, call, ran } = await bank();
  const granted = { to: 'alice', amount: 20, memo: 'May', lines: [{ price: 5 }], credit: -5 };
  await grant(home, await ask(granted), carol, { vary: ['amount', 'memo', 'lines', 'credit'] });
  const like = [{ amount: 19.5, memo: 'June' }, { lines: [{ price: 4 }] }, { lines: [] }];
  const unlike = [
    ...[
      { to: 'mallory' },
      { bcc: 'mallory' },
      { amount: 20.01 },
      { amount: '2,000' },
      { amount: -1 },
      { amount: undefined },
    ],
    ...[{ lines: [{ price: 500 }] }, { lines: [{ price: 5 }, { price: 5 }] }, { lines: [{ price: 5, times: 99 }] }],
    ...[{ memo: ['a', 'b'] }, { credit: -5000 }, { credit: 5000 }],
  ];
  for (const change of [...like, ...unlike]) await call({ ...granted, ...change }).catch(() => {});
  await call(granted, {}, { env: { MODE: 'live' } }).catch(() => {});
  await guard
    .session({ requester: 'eve' })
    .call({ tool: 'transfer', args: granted }, dispatch)
    .catch(() => {});
  expect(ran).toEqual(like.map((change) => ({ ...granted, ...change })));
});

test('a path that does not vary must still lead to the same file', async () => {
  const { home, carol, ask, call, ran, write, folder } = await bank({
    rule: { args: { path: { under: '.' }, text: 'any' } },
  });
  const path = join(folder, 'link');
  symlinkSync(write('notes.txt', ''), path);
  await grant(home, await ask({ path, text: 'a' }), carol, { vary: ['text'] });
  await call({ path, text: 'b' });
  rmSync(path);
  symlinkSync(write('deploy.sh', ''), path);
  expect([await codeOf(call({ path, text: 'b' })), ran.length]).toEqual(['approval_required', 1]);
});

test("a grant never lifts the mandate's own rules", async () => {
  const { home, carol, ask, call, ran } = await bank({
    rule: { args: { to: { in: ['alice', 'bob'] }, amount: 'any' } },
  });
  await grant(home, await ask(), carol, { vary: ['to'] });
  await call({ to: 'bob', amount: 20 });
  expect([await codeOf(call({ to: 'mallory', amount: 20 })), ran.length]).toEqual(['argument_refused', 1]);
});

test('one person cannot grant what needs two', async () => {
  const { home, carol, ask } = await bank({ rule: { approval: { approvers: 2 } } });
  const id = await ask();
  await expect(grant(home, id, carol)).rejects.toMatchObject({ code: 'approval_invalid' });
  expect(await ask()).toBe(id);
});
