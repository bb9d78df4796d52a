import { rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { castVote } from '../../../src/core/standing/votes.js';
import { listGiven } from '../../../src/services/approvals/inbox.js';
import { grant, grantScope, reject } from '../../../src/services/approvals/sign.js';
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

test('a recipient or an address varies freely only when that is spelled out', async () => {
  const { home, carol, ask, call, ran } = await bank();
  const first = { to: 'alice', hook: 'https://a.test/1' };
  const id = await ask(first);
  await expect(grant(home, id, carol, { vary: ['to'] })).rejects.toThrow('--freely to');
  await grant(home, id, carol, { vary: ['hook'], freely: ['to'] });
  for (const hook of ['https://a.test/2', 'https://b.test/2']) await call({ to: 'bob', hook }).catch(() => {});
  expect(ran).toEqual([{ to: 'bob', hook: 'https://a.test/2' }]);
  expect((await listGiven(home))[0].words).toContain('"to" ANY recipient at all');
});

test('a grant of an earlier release, which states no bounds, varies nothing that steers the call', async () => {
  const { home, carol, ask, call, ran } = await bank();
  const first = { to: 'alice', account: 20, cmd: ['ls', '-l'], file: 'a', url: 'https://a.test', memo: 'May' };
  await grantScope(home, await ask(first), carol, { vary: Object.keys(first) });
  const changes = [
    { memo: 'June' },
    { to: 'eve' },
    { account: 19 },
    { cmd: ['ls'] },
    { file: 'b' },
    { url: 'https://b.test' },
  ];
  for (const change of changes) await call({ ...first, ...change }).catch(() => {});
  expect(ran).toEqual([{ ...first, memo: 'June' }]);
});

test('a varying grant never releases a call that its words do not cover', async () => {
  const { home, carol, ask, call, ran, clock } = await bank();
  const pools = {
    to: ['alice', 'bob', 'alice '],
    amount: [5, 20, 21, -1, '20'],
    memo: ['May', 'June', 7],
    url: ['https://a.test/1', 'https://a.test/2', 'https://a.test.b.test/'],
    command: ['ls', 'rm x'],
  };
  const names = Object.keys(pools);
  const args = fc.record(Object.fromEntries(names.map((name) => [name, fc.constantFrom(...pools[name])])));
  /** Reads the words as a person would. */
  const allows = (words: string, name: string, value: any) => {
    const [, said = ''] = new RegExp(`"${name}" (.*?)(, "\\w+" | and ("\\w+" |all else))`).exec(words) ?? [];
    const [, most] = /^from 0 to "?(\d+)/.exec(said) ?? [];
    if (most) return value >= 0 && value <= Number(most);
    if (said.startsWith('a plain web address')) return said.endsWith(` ${new URL(value).hostname}:443`);
    if (said.startsWith('one of')) return said.includes(JSON.stringify(value));
    return said.startsWith('ANY') || (said === 'any text' && typeof value === 'string');
  };
  const changes = fc.array(fc.tuple(args, fc.subarray(names, { minLength: 1, maxLength: 2 })), {
    minLength: 8,
    maxLength: 8,
  });
  const terms = fc.record({ vary: fc.subarray(names), freely: fc.subarray(['to', 'url']) });
  let varied = 0;
  const property = fc.asyncProperty(args, terms, changes, async (first, asked, others) => {
    clock.advance(61 * minute);
    if (!(await grant(home, await ask(first), carol, asked).catch(() => undefined))) return;
    const [{ words }] = await listGiven(home);
    ran.length = 0;
    for (const [other, changed] of others)
      await call({ ...first, ...Object.fromEntries(changed.map((name) => [name, other[name]])) }).catch(() => {});
    for (const name of names) {
      const values = ran.map((one) => one[name]).filter((value) => value !== first[name]);
      varied += values.length;
      expect(
        values.filter((value) => !allows(words, name, value)),
        `${name}: ${words}`,
      ).toEqual([]);
    }
  });
  await fc.assert(property, { numRuns: 50 });
  expect(varied).toBeGreaterThan(5);
});
