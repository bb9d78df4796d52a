import { describe, expect, test } from 'vitest';
import { matchesPattern } from '../../../src/core/mandate/pattern.js';
import { addStrike, isStrike } from '../../../src/core/policy/breaker.js';
import { compile } from '../../../src/core/policy/decide.js';
import { findWidening } from '../../../src/services/issuing/narrower.js';
import { decideWith, issuedAt, mandateWith } from '../../support/policy.js';

const day = 86_400_000;
const usd = { asset: 'USD', cap: 50, rate_limit: { amount: 500, per: '24h' } };
const pay = { tool: 'pay', spend: { asset: 'USD', arg: 'amount' } };
const costsOf = (mandate: any, args: object, context = {}) => {
  const { charges, budgets, spending } = compile(mandate).assess({ tool: 'pay', args, context } as any).costs;
  const plain = (list: readonly any[]) =>
    list.map(({ meter, asset, by, amount }) => [meter ?? asset, by, amount.toFixed()]);
  return { charges: plain(charges), budgets: plain(budgets), spending: plain(spending) };
};

describe('which rules apply', () => {
  const mandate = mandateWith({
    allow_calls: [
      { tool: '*_file' },
      { tool: 'write_file', args: { path: { equals: 'a' } } },
      { tool: 'write_file', args: { path: { equals: 'b' } } },
      { tool: 'query', server: 'db' },
      { tool: 'list_*', server: 'db' },
    ],
    deny_calls: [
      { tool: 'delete_*' },
      { tool: 'read_file', server: 'secrets' },
      { tool: 'move_file', args: { to: 'any' } },
    ],
  });

  test.each([
    ['read_file', {}, 'files', 'allowed', 'allow_calls[0]'],
    ['read_file', {}, undefined, 'not_in_scope', 'deny_calls[1]'],
    ['write_file', { path: 'b' }, undefined, 'allowed', 'allow_calls[2]'],
    ['write_file', { path: 'c' }, undefined, 'argument_refused', 'allow_calls[1]'],
    ['Write_file', { path: 'c' }, undefined, 'not_in_scope', undefined],
    ['read_FILE', {}, 'files', 'not_in_scope', undefined],
    ['delete_file', {}, undefined, 'not_in_scope', 'deny_calls[0]'],
    ['DELETE_file', {}, undefined, 'not_in_scope', 'deny_calls[0]'],
    ['move_file', { to: 1 }, undefined, 'argument_refused', 'deny_calls[2]'],
    ['read_file', {}, 'secrets', 'not_in_scope', 'deny_calls[1]'],
    ['query', {}, 'db', 'allowed', 'allow_calls[3]'],
    ['query', {}, 'other', 'not_in_scope', undefined],
    ['list_tables', {}, undefined, 'not_in_scope', undefined],
  ])('%s %j on %s: %s by %s', (tool, args, server, code, rule) => {
    const verdict = decideWith(mandate, tool, args, { server });
    expect([verdict.decision, verdict.code, verdict.rule]).toEqual([code === 'allowed' ? 'allow' : 'deny', code, rule]);
    if (code === 'not_in_scope') expect(verdict.reason).toContain(`"${tool}"`);
  });

  test('only tools that some call could pass are in scope', () => {
    const tools = ['read_file', 'write_file', 'Write_file', 'move_file', 'delete_file', 'query', 'other'];
    expect(tools.filter((tool) => compile(mandate).inScope(tool, 'files'))).toEqual([
      'read_file',
      'write_file',
      'move_file',
    ]);
  });

  test('`otherwise: ask` is for tools that no rule names, and lifts no deny', () => {
    const asking = mandateWith({
      otherwise: 'ask',
      allow_calls: [
        { tool: 'a', args: {} },
        { tool: 'p*', args: {} },
      ],
      deny_calls: [{ tool: 'b' }],
    });
    expect(['a', 'A', 'pp', 'b', 'c'].map((tool) => decideWith(asking, tool, { x: 1 }).code)).toEqual([
      'argument_refused',
      'not_in_scope',
      'argument_refused',
      'not_in_scope',
      'approval_required',
    ]);
    expect(decideWith(asking, 'c')).toMatchObject({
      decision: 'ask',
      rule: 'otherwise',
      reason: expect.stringContaining('"c"'),
    });
    expect(['a', 'b', 'c'].map((tool) => compile(asking).inScope(tool, undefined))).toEqual([true, false, true]);
  });

  test.each([
    ['a*b*c', 'abc', true],
    ['a*b*c', 'a-b-b-c', true],
    ['a*b*c', 'ac', false],
    ['a*a', 'a', false],
    ['*b*b', 'b', false],
    ['a*', 'ba', false],
    ['*a', 'ab', false],
    ['a.c', 'abc', false],
  ])('%s matches %s: %s', (pattern, name, expected) => {
    expect(matchesPattern(pattern, name)).toBe(expected);
  });

  test("an application's fact about the region must be within the jurisdiction", () => {
    const regional = mandateWith({ jurisdiction: ['us', 'EU'], allow_calls: [{ tool: 't' }] });
    const regions = [undefined, 'US', 'eu', 'BR', 5];
    expect(regions.map((jurisdiction) => decideWith(regional, 't', {}, { facts: { jurisdiction } }).code)).toEqual([
      'allowed',
      'allowed',
      'allowed',
      'not_in_scope',
      'not_in_scope',
    ]);
    expect(decideWith(regional, 't', {}, { facts: { jurisdiction: 'BR' } })).toMatchObject({
      rule: 'jurisdiction',
      reason: expect.stringContaining('US, EU'),
    });
    expect(decideWith(mandate, 'read_file', {}, { server: 'files', facts: { jurisdiction: 'BR' } }).code).toBe(
      'allowed',
    );
  });
});

describe('money', () => {
  const mandate = mandateWith({ spend: [usd], allow_calls: [{ ...pay, args: {}, approval: { above: 25 } }] });

  test.each([
    ['0', '0', 'allowed'],
    ['25', '0', 'allowed'],
    ['"25.00"', '0', 'allowed'],
    ['25.000000000000000001', '0', 'approval_required'],
    ['50', '450', 'approval_required'],
    ['50.000000000000000001', '0', 'over_cap'],
    ['0.3', '499.7', 'allowed'],
    ['0.31', '499.7', 'over_rate_limit'],
    ['40', '470', 'over_rate_limit'],
    ...['-1', '"-1"', '"1e1"', '"010"', '"1,000"', '" 5"', 'null', 'true', '[5]', '[5,5]', '{}', '1e999'].map(
      (amount) => [amount, '0', 'argument_refused'],
    ),
  ])('%s with %s used: %s', (amount, used, code) => {
    expect(decideWith(mandate, 'pay', `{"amount":${amount}}`, {}, { used }).code).toBe(code);
  });

  test('a refusal gives the figures and the rule', () => {
    expect(decideWith(mandate, 'pay', { amount: 51 })).toMatchObject({
      rule: 'spend[0]',
      reason: '51 USD is over the cap of 50 for one call.',
    });
    expect(decideWith(mandate, 'pay', { amount: 20 }, {}, { used: '490' })).toMatchObject({
      rule: 'spend[0]',
      reason: 'The limit is 500 USD in any 24h; 10 is left, and this call needs 20.',
    });
    expect(decideWith(mandate, 'pay', { amount: 20 }, {}, { used: '600' }).reason).toContain('; 0 is left');
    expect(decideWith(mandate, 'pay', {})).toMatchObject({
      code: 'argument_refused',
      rule: 'allow_calls[0]',
      reason: expect.stringContaining('"amount"'),
    });
    expect(decideWith(mandate, 'pay', { amount: 30 })).toMatchObject({
      rule: 'allow_calls[0]',
      reason: expect.stringContaining('above 25'),
    });
  });

  test('a second spelling of the amount is refused even where other arguments are free', () => {
    const open = mandateWith({ spend: [usd], allow_calls: [pay] });
    expect(
      [
        { amount: 1, memo: 9 },
        { amount: 1, Amount: 9000 },
      ].map((args) => decideWith(open, 'pay', args).code),
    ).toEqual(['allowed', 'argument_refused']);
  });

  test('an amount inside a list counts only when it is the only one', () => {
    const nested = mandateWith({
      spend: [usd],
      allow_calls: [{ ...pay, spend: { asset: 'USD', arg: 'items.amount' } }],
    });
    const lists = [[{ amount: 5 }], [{ amount: 5 }, { amount: 5 }], [{ amount: 5 }, {}], [{ amount: 5 }, 7]];
    expect(lists.map((items) => decideWith(nested, 'pay', { items }).decision)).toEqual([
      'allow',
      'deny',
      'deny',
      'deny',
    ]);
  });

  test('cents are scaled, and `max` reads the amount as the tool writes it', () => {
    const cents = mandateWith({
      spend: [usd],
      allow_calls: [{ ...pay, args: { amount: { max: 6000 } }, spend: { ...pay.spend, decimals: 2 } }],
    });
    expect(['5000', 5001, '6001'].map((amount) => decideWith(cents, 'pay', { amount }).code)).toEqual([
      'allowed',
      'over_cap',
      'argument_refused',
    ]);
  });

  test("the asset comes from the application's fact before the agent's argument, and must be listed", () => {
    const any = mandateWith({
      spend: [usd, { asset: 'JPY', cap: 5000 }],
      allow_calls: [{ tool: 'pay', args: {}, spend: { asset_from: 'currency', arg: 'amount' } }],
    });
    const codeFor = (currency: unknown, facts?: object) =>
      decideWith(any, 'pay', { amount: 100, currency }, { facts }).code;
    expect([
      codeFor('jpy'),
      codeFor('USD'),
      codeFor('EUR'),
      codeFor(5),
      codeFor('JPY', { currency: 'USD' }),
      codeFor('JPY', {}),
    ]).toEqual(['allowed', 'over_cap', 'argument_refused', 'argument_refused', 'over_cap', 'allowed']);
    expect(decideWith(any, 'pay', { amount: 1 })).toMatchObject({
      rule: 'allow_calls[0]',
      reason: expect.stringMatching(/"currency".*USD, JPY/),
    });
    expect(decideWith(any, 'pay', { amount: 9000, currency: 'JPY' }, { facts: { amount: 1 } }).code).toBe('over_cap');
  });

  test('where several rules match, the strictest decision and all their limits apply', () => {
    const overlapping = mandateWith({
      spend: [usd, { asset: 'usd', rate_limit: { amount: 100, per: '1h' } }],
      allow_calls: [
        { tool: 'pay' },
        { ...pay, approval: { above: 10, approvers: 3 }, rate_limit: { calls: 9, per: '1m' } },
        { ...pay, spend: { ...pay.spend, decimals: 1 }, approval: { above: 2, approvers: 2 } },
        { tool: 'pay', spend: { asset: 'USD', arg: 'fee' }, rate_limit: { calls: 5, per: '1m' } },
      ],
    });
    expect(costsOf(overlapping, { amount: 8, fee: 1 })).toEqual({
      spending: [['USD', undefined, '9']],
      charges: [
        ['spend:USD', undefined, '9'],
        ['calls::pay#0', undefined, '1'],
        ['calls::pay#1', undefined, '1'],
      ],
      budgets: [
        ['calls::pay#0', undefined, '1'],
        ['calls::pay#1', undefined, '1'],
        ['spend:USD', undefined, '9'],
        ['spend:USD', undefined, '9'],
      ],
    });
    const ruling = (amount: number) =>
      compile(overlapping).assess({ tool: 'pay', args: { amount, fee: 1 }, context: {} });
    expect(
      [8, 30].map((amount) => [ruling(amount).verdict.decision, ruling(amount).approvers, ruling(amount).rules.length]),
    ).toEqual([
      ['allow', 1, 4],
      ['ask', 3, 4],
    ]);
    expect(ruling(50).verdict.code).toBe('over_cap');
    expect(decideWith(overlapping, 'pay', { amount: 1, fee: 0 }, {}, { used: '5' }).reason).toContain(
      '5 calls in any 1m',
    );
  });

  test('each customer has one budget, however the name is spelled', () => {
    const each = mandateWith({
      spend: [{ asset: 'USD', rate_limit: { amount: 5, per: '1d', by: 'customer' } }],
      allow_calls: [{ ...pay, server: 's', rate_limit: { calls: 9, per: '1m', by: 'customer' } }],
    });
    const at = { server: 's' };
    expect(costsOf(each, { amount: 1, customer: ' Ａnn' }, at).charges).toEqual([
      ['spend:USD', undefined, '1'],
      ['calls:s:pay#0 by customer', 'ann', '1'],
      ['spend:USD by customer', 'ann', '1'],
    ]);
    expect(costsOf(each, { amount: 1, customer: 'x' }, { ...at, facts: { customer: 7 } }).budgets[0]?.[1]).toBe('7');
    for (const customer of [undefined, ' ', {}, ['a', 'b']]) {
      expect(decideWith(each, 'pay', { amount: 1, customer }, at)).toMatchObject({
        code: 'argument_refused',
        rule: 'allow_calls[0]',
        reason: expect.stringContaining('"customer"'),
      });
    }
    expect(decideWith(each, 'pay', { amount: 6, customer: 'Ann' }, at).reason).toContain('limit for "ann" is 5 USD');
  });

  test("a rule's call count is its own", () => {
    const limited = { rate_limit: { calls: 1, per: '1m' } };
    const several = mandateWith({
      allow_calls: [
        { tool: 'other', ...limited },
        { tool: 'pay', server: 'x', ...limited },
        { tool: 'pay' },
        { tool: 'pay', ...limited },
      ],
    });
    expect(costsOf(several, {}, { server: 'y' }).charges).toEqual([['calls::pay#0', undefined, '1']]);
  });
});

describe("the mandate's state comes before everything", () => {
  const mandate = mandateWith({ allow_calls: [{ tool: 't' }] }, { heartbeat: '5m' });
  const forever = issuedAt + 9 * day;

  test.each([
    [{ leaseExpires: issuedAt + 1 }, 'allowed', 'allows'],
    [{ leaseExpires: issuedAt }, 'suspended', 'ended at 2030-01-01T00:00:00.000Z'],
    [{}, 'suspended', 'no lease'],
    [{ leaseExpires: forever, now: issuedAt + day - 1 }, 'allowed', 'allows'],
    [{ leaseExpires: forever, now: issuedAt + day }, 'expired', 'expired at 2030-01-02'],
    [{ leaseExpires: forever, now: Number.NaN }, 'expired', 'expired'],
    [{ status: 'frozen', now: forever }, 'frozen', 'frozen'],
    [{ status: 'revoked', leaseExpires: forever }, 'revoked', 'revoked'],
  ])('%j: %s', (facts, code, says) => {
    expect(decideWith(mandate, 't', {}, {}, facts)).toMatchObject({ code, reason: expect.stringContaining(says) });
    expect(decideWith(mandate, 'other', {}, {}, facts).code).toBe(code === 'allowed' ? 'not_in_scope' : code);
  });
});

describe('the breaker', () => {
  test('counts attempts outside the mandate, and nothing else', () => {
    const counts = (code: any, more = {}) => isStrike({ decision: 'deny', code, reason: '', ...more });
    for (const code of [
      'not_in_scope',
      'argument_refused',
      'over_cap',
      'guard_protected',
      'secret_in_arguments',
      'off_plan',
    ])
      expect(counts(code), code).toBe(true);
    for (const code of ['suspended', 'expired', 'frozen', 'store_unavailable', 'approval_rejected', 'over_rate_limit'])
      expect(counts(code), code).toBe(false);
    expect([
      counts('over_rate_limit', { rule: 'spend[0]' }),
      counts('over_rate_limit', { rule: 'allow_calls[0]' }),
      counts('suspended', { rule: 'spend[0]' }),
      counts('off_plan', { decision: 'ask' }),
    ]).toEqual([true, false, false, false]);
  });

  test('forgets an attempt once its window has passed', () => {
    const tripsAt = (time: number) =>
      addStrike({ denials: 2, within: 100 }, [{ time: 0, receipt: 1 }], { time, receipt: 2 }).tripped;
    expect([tripsAt(99), tripsAt(100)]).toEqual([true, false]);
  });
});

describe('a delegation that claims more than its parent is pointed out', () => {
  const args = {
    to: { in: ['a', 'b'] },
    n: { min: 1, max: 9 },
    p: { under: '/x' },
    u: { host: ['*.a.test', 'b.test:81'] },
    m: { email_domain: 'a.test' },
  };
  const parent = mandateWith({
    jurisdiction: ['US', 'EU'],
    spend: [usd, { asset: 'EUR', rate_limit: { amount: 5, per: '1d', by: 'c' } }],
    allow_calls: [
      { tool: 't', args: { to: { equals: 'z' } } },
      { tool: 't', args },
      { tool: 'read_*' },
      { tool: 'q', server: 'db' },
    ],
  }).scope;
  const rule = (changed: object) => ({ allow_calls: [{ tool: 't', args: { to: { equals: 'a' }, ...changed } }] });

  test.each([
    [{}, undefined],
    [{ valid_until: '25h' }, 'valid_until'],
    [{ jurisdiction: 'US' }, undefined],
    [{ jurisdiction: ['US', 'BR'] }, 'jurisdiction'],
    [{ otherwise: 'ask' }, 'otherwise'],
    [{ spend: [usd] }, undefined],
    [{ spend: [{ asset: 'JPY', cap: 1 }] }, 'spend.0.asset'],
    [{ spend: [{ ...usd, cap: 51 }] }, 'spend.0.cap'],
    [{ spend: [{ asset: 'USD', rate_limit: { amount: 501, per: '24h' } }] }, 'spend.0.rate_limit'],
    [{ spend: [{ asset: 'USD', rate_limit: { amount: 501, per: '7d' } }] }, undefined],
    [{ spend: [{ asset: 'EUR', cap: 1, rate_limit: { amount: 50, per: '1d' } }] }, undefined],
    [{ allow_calls: [{ tool: 'read_f*' }, { tool: 'q' }, { tool: 't' }] }, undefined],
    [{ allow_calls: [{ tool: 'read_file' }, { tool: 'r*' }] }, 'allow_calls.1'],
    [{ allow_calls: [{ tool: 'q', server: 'other' }] }, 'allow_calls.0'],
    [
      rule({
        n: { min: 1, max: 9 },
        p: { under: '/x/y' },
        u: { host: ['c.a.test', 'b.test:81'] },
        m: { email_domain: 'a.test' },
      }),
      undefined,
    ],
    ...[
      { to: { in: ['a', 'c'] } },
      { n: { max: 10 } },
      { n: { min: 0 } },
      { p: { under: '/' } },
      { u: { host: 'b.test' } },
      { m: { email_domain: 'b.test' } },
    ].map((changed) => [rule(changed), 'allow_calls.0']),
  ] as [object, string | undefined][])('%j: %s', (scope, place) => {
    const widening = findWidening(mandateWith(scope).scope, parent);
    expect(widening?.path.join('.')).toBe(place);
    if (place) expect(widening?.cause).toMatch(/^\w.+\. A delegated mandate can only be narrower\.$/);
  });

  test('a parent that asks about other tools can hand them on', () => {
    const asking = { otherwise: 'ask', allow_calls: [{ tool: 'new' }] };
    expect(findWidening(mandateWith(asking).scope, mandateWith({ otherwise: 'ask' }).scope)).toBeUndefined();
  });
});
