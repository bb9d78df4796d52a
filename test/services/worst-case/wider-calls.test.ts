import { expect, test } from 'vitest';
import { widerCalls } from '../../../src/services/worst-case/wider-calls.js';
import { allowing, budget, callText, cap, pay, termsWith, usd } from './support.js';

async function wider(before, after) {
  const found = await widerCalls(termsWith(before), termsWith(after));
  return found.map(
    ({ rule, text, operation }) => `${rule}: ${text}${operation ? ` ${callText(operation as any)}` : ''}`,
  );
}

const t = (more = {}) => allowing({ tool: 't', ...more });
const on = (x, more = {}) => t({ args: { x }, ...more });
const rate = (calls, per, by?) => t({ rate_limit: { calls, per, by } });
const asks = { approval: 'required' };
const asking = (scope = {}) => ({ ...scope, otherwise: 'ask' });
const runs = (call, tools = '"t"', at = 0) => `allow_calls[${at}]: ${tools} runs in calls that were refused. ${call}`;
const unproved = (tools = '"t"') =>
  `allow_calls[0]: ${tools} has other rules than before, which could not be shown to be narrower.`;
const approvable = (call, tools = '"t"') => `otherwise: ${tools} can be approved in calls that were refused. ${call}`;
const paying = (limit, more) => ({ spend: [limit], ...allowing(pay(more)) });
const cents = { ...asks, spend: { ...usd, decimals: 2 } };

test.each([
  ['a new tool', t(), allowing({ tool: 't' }, { tool: 'b' }), runs('b {}', '"b"', 1)],
  [
    'one more of many values',
    on({ in: [...'abcdefghijklmnopqrst'] }),
    on({ in: [...'abcdefghijklmnopqrstu'] }),
    runs('t {"x":"u"}'),
  ],
  ['a higher maximum', on({ max: 5 }), on({ max: 6 }), runs('t {"x":6}')],
  ['the folder above', on({ under: '/a/b' }), on({ under: '/a' }), runs('t {"x":"/a/example.txt"}')],
  ['subdomains', on({ host: 'b.a.test' }), on({ host: '*.a.test' }), runs('t {"x":"https://any.a.test/"}')],
  ['an optional argument', on({ max: 5 }), on({ max: 5, optional: true }), runs('t {}')],
  ['other arguments', on('any'), on('any', { other_args: 'allow' }), runs('t {"unlisted":"anything"}')],
  ['every server', t({ server: 's' }), t(), runs('t {}')],
  ['a deny rule less', { ...on('any'), deny_calls: on({ equals: 'm' }).allow_calls }, on('any'), runs('t {"x":"m"}')],
  ['no approval', t(asks), t(), 'allow_calls[0]: "t" runs in calls that needed a person. t {}'],
  [
    'an exact rule less under a pattern',
    allowing({ tool: '*' }, { tool: 'rm', ...asks }),
    allowing({ tool: '*' }),
    'allow_calls[0]: Any tool runs in calls that needed a person. rm {}',
  ],
  [
    'a higher cap for approved calls',
    paying(cap(5), cents),
    paying(cap(9), cents),
    'allow_calls[0]: "pay" can be approved in calls that were refused. pay {"amount":900}',
  ],
  ['a larger budget', paying(budget(5, '1h'), {}), paying(budget(9, '1h'), {}), runs('pay {"amount":9}', '"pay"')],
  [
    'a higher threshold',
    paying(cap(9), { approval: { above: 2 } }),
    paying(cap(9), { approval: { above: 3 } }),
    'allow_calls[0]: "pay" runs in calls that needed a person. pay {"amount":3}',
  ],
  ['no call rate', rate(2, '1m'), t(), 'allow_calls[0]: "t" is no longer held to 2 calls in 1m.'],
  ['a higher call rate', rate(2, '1m'), rate(3, '1m'), 'allow_calls[0]: "t" is no longer held to 2 calls in 1m.'],
  ['a shorter window', rate(2, '1m'), rate(2, '59s'), 'allow_calls[0]: "t" is no longer held to 2 calls in 1m.'],
  ['fewer approvers', t({ approval: { approvers: 2 } }), t(asks), 'allow_calls[0]: "t" needs fewer approvers than 2.'],
  [
    'a file less',
    t({ files: ['a', 'b'] }),
    t({ files: ['a'] }),
    'allow_calls[0]: "t" no longer binds its files to an approval.',
  ],
  ['no files', t({ files: ['a'] }), t(), 'allow_calls[0]: "t" no longer binds its files to an approval.'],
  [
    'trust',
    on({ under: '/a' }),
    on({ under: '/a' }, { trusted: true }),
    'allow_calls[0]: "t" has places that provenance now trusts.',
  ],
  ['no rule where the rest asks', asking(on({ max: 5 }, asks)), asking(), approvable('t {}')],
  [
    'no deny rule where the rest asks',
    asking({ deny_calls: [{ tool: 't', server: 's' }] }),
    asking(),
    approvable('t@s {}', '"t" of "s"'),
  ],
])('a reissue with %s is wider, and the way back is not', async (_, narrow, wide, said) => {
  expect(await wider(narrow, wide)).toEqual([said]);
  expect([await wider(wide, narrow), await wider(wide, wide)]).toEqual([[], []]);
});

test('a call rate holds only for the same holder, or for all callers together', async () => {
  const lost = 'allow_calls[0]: "t" is no longer held to 2 calls in 1m.';

  expect(await wider(rate(2, '1m'), rate(2, '1m', 'user'))).toEqual([lost]);
  expect(await wider(rate(2, '1m', 'user'), rate(1, '1m', 'user'))).toEqual([]);
  expect(await wider(rate(2, '1m', 'user'), rate(1, '1m'))).toContain(runs('t {}'));
});

test('an amount that is counted in another way is said to be', async () =>
  expect(await wider(paying(cap(5), {}), paying(cap(5), { spend: { ...usd, decimals: 2 } }))).toContain(
    'allow_calls[0]: "pay" no longer counts amount as it did.',
  ));

test('a limit may move to a wider rule, and one on other calls may go', async () => {
  const limits = { rate_limit: { calls: 2, per: '1m' }, approval: { approvers: 2 }, files: ['x'] };
  const [narrow, wide] = [
    { tool: 't', args: { x: { under: '/a' } } },
    { tool: 't', args: { x: { under: '/' } } },
  ];
  const spend = [cap(5)];

  expect(
    await wider(
      allowing({ ...narrow, ...limits, trusted: true }, wide),
      allowing({ ...narrow, trusted: true }, { ...wide, ...limits }),
    ),
  ).toEqual([]);
  expect(
    await wider(
      allowing(...on({ in: ['a'] }, limits).allow_calls, ...on({ in: ['b'] }).allow_calls),
      on({ in: ['b'] }),
    ),
  ).toEqual([]);
  expect(await wider({ spend, ...allowing(pay()) }, { spend, ...allowing(pay(), { tool: 'pay', ...asks }) })).toEqual(
    [],
  );
});

test('a change that is neither shown to be wider nor proved narrower is said to be unknown', async () => {
  const [few, more] = [on({ matches: 'git status' }), on({ matches: 'git (status|push)' })];
  const denial = (tool) => ({ tool, args: { x: { equals: 'other' } } });

  expect([await wider(few, more), await wider(more, few)]).toEqual([[runs('t {"x":"git push"}')], [unproved()]]);
  expect(await wider({ ...few, deny_calls: [denial('u'), denial('t')] }, few)).toEqual([unproved()]);
  expect(
    await wider(
      { ...on({ max: 5 }), deny_calls: [denial('u'), denial('t')] },
      { ...on({ max: 4 }), deny_calls: [denial('t')] },
    ),
  ).toEqual([]);
});

test("a pattern that takes over an exact rule's tool must be within that rule too", async () => {
  const any = { tool: '*', args: { x: { matches: 'a' } } };

  expect(await wider(allowing(any, { tool: '_', args: { x: { matches: 'a+' } } }), allowing(any))).toEqual([
    unproved('Any tool'),
  ]);
  expect(
    await wider(allowing(any, { tool: '_' }, { tool: 'u*', args: { x: { matches: 'a+' } } }), allowing(any)),
  ).toEqual([]);
});

test('a rule that asks, or can never allow, adds nothing to a mandate that asked for the rest', async () => {
  expect(await wider(asking(), asking(t(asks)))).toEqual([]);
  expect(await wider({}, { ...t(), deny_calls: [{ tool: 't' }] })).toEqual([]);
  expect(await wider(asking(on({ matches: 'a+' }, asks)), asking(on({ matches: 'a' }, asks)))).toEqual([unproved()]);
});

test('another letter case of a tool whose rule is gone can now be asked for', async () => {
  expect(await wider(asking(t()), asking())).toEqual([approvable('T {}')]);
  expect(await wider(asking(t({ tool: 'T' })), asking())).toEqual([approvable('t {}', '"T"')]);
  expect([await wider(t(), asking()), await wider(asking(t()), {})]).toEqual([[], []]);
});

test('a rule is not doubted while nothing that touches it changes', async () => {
  const [rule] = on({ in: ['/a'], under: '/a' }).allow_calls;

  expect(await wider({ spend: [cap(5)], ...allowing(rule, { tool: 'u' }) }, allowing(rule))).toEqual([]);
});

test('a new rule for which no call is found is doubted, unless it asks where the old mandate did', async () => {
  const obscure = { host: 'a.test', matches: '.*/v1/.*' };

  expect([await wider({}, on(obscure, asks)), await wider(asking(), asking(on(obscure)))]).toEqual([
    [unproved()],
    [unproved()],
  ]);
});

test('a tool that goes from a deny rule to an allow rule is put down to that rule alone', async () =>
  expect(await wider(asking({ deny_calls: [{ tool: '_' }] }), asking(t({ tool: '_' })))).toEqual([
    runs('_ {}', '"_"'),
  ]));

test('a call is put down only to the rule that was added or dropped', async () => {
  const kept = { allow_calls: [{ tool: 'a*' }], deny_calls: [{ tool: 'A*', args: { x: { equals: 1 } } }] };
  const before = {
    allow_calls: [...kept.allow_calls, { tool: '_' }],
    deny_calls: [...kept.deny_calls, { tool: 'AB' }],
  };

  expect(await wider(on('any'), allowing(...on({ max: 5 }).allow_calls, { tool: 'T' }))).toEqual([
    runs('T {}', '"T"', 1),
  ]);
  expect(await wider(asking(before), asking(kept))).toEqual([
    runs('ab {}', 'Any tool named "a*"'),
    approvable('AB {}', '"AB"'),
  ]);
});

test('an amount that is counted in another asset, or no more, is said to be', async () => {
  const counting = (spend) => ({ spend: [cap(5), cap(5, 'EUR')], ...allowing(pay({ spend })) });

  for (const spend of [{ ...usd, asset: 'EUR' }, { asset_from: 'currency', arg: 'amount' }, undefined]) {
    expect(await wider(counting(usd), counting(spend))).toContain(
      'allow_calls[0]: "pay" no longer counts amount as it did.',
    );
  }
});
