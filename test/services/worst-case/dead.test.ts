import { expect, test } from 'vitest';
import { deadTerms } from '../../../src/services/worst-case/dead.js';
import { allowing, budget, cap, pay, termsWith } from './support.js';

function deadIn(...scopes: object[]) {
  const chain = scopes.map(termsWith);
  return deadTerms(chain, chain.at(-1)).map(({ rule, text }) => `${rule} ${text}`);
}

const on = (x, more = {}) => ({ tool: 't', args: { x }, ...more });
const needless = (at, wider) =>
  `allow_calls[${at}] Its tests limit nothing, because allow_calls[${wider}] takes the same calls.`;

test('a rule is dead when a deny rule takes all its calls', () => {
  const deny_calls = [on({ in: ['b'] }), on({ max: 9 })];

  expect(deadIn({ ...allowing(on({ max: 5 }), on({ in: ['a', 'b'] })), deny_calls })).toEqual([
    'allow_calls[0] deny_calls[1] denies every call that it allows.',
  ]);
});

test.each([
  [{ in: [1, 9], min: 3, max: 5 }, true],
  [{ in: ['4'], min: 3 }, true],
  [{ in: [1, 4], min: 3 }, false],
  [{ in: [1, null], min: 3 }, false],
  [{ in: [1], min: 3, optional: true }, false],
  [{ in: ['/a/b'], under: '/a' }, false],
])('that no value passes %j is %s', (x, isDead) =>
  expect(deadIn(allowing(on(x)))).toEqual(isDead ? ['allow_calls[0] No value of x passes all its tests.'] : []),
);

test('an amount that is listed as a string can pass a minimum', () =>
  expect(deadIn({ spend: [cap(9)], ...allowing(pay({ args: { amount: { in: ['4'], min: 3 } } })) })).toEqual([]));

test.each([
  [{ tool: 'b' }, {}, true],
  [{ tool: 'b*', server: 's' }, {}, true],
  [{ tool: 'a', server: 'other' }, {}, true],
  [{ tool: 'a', server: 's' }, { deny_calls: [{ tool: 'a' }] }, true],
  [{ tool: 'a' }, {}, false],
  [{ tool: 'a', server: 's' }, {}, false],
  [{ tool: 'a*', server: 's' }, {}, false],
  [{ tool: 'b' }, { otherwise: 'ask' }, false],
])('that a parent leaves nothing of %j (%j) is %s', (rule, more, isDead) => {
  const parent = { ...allowing({ tool: 'a', server: 's' }, { tool: 'c' }), ...more, more: { name: 'parent' } };

  expect(deadIn(parent, allowing(rule))).toEqual(isDead ? ['allow_calls[0] parent allows none of its tools.'] : []);
});

test('a threshold at or above the cap of its own asset is never reached', () => {
  const scope = (above) => ({
    spend: [cap(1, 'EUR'), budget(9, '1h'), cap(5)],
    ...allowing(pay({ approval: { above } }), {
      tool: 'any',
      spend: { asset_from: 'c', arg: 'n' },
      approval: { above },
    }),
  });

  expect(deadIn(scope(5))).toEqual([
    'allow_calls[0] Its approval above 5 is never asked for: the cap of 5 refuses first.',
  ]);
  expect(deadIn(scope(4))).toEqual([]);
  expect(deadIn({ spend: [cap(0)], ...allowing(pay(), pay({ approval: 'required' })) })).toEqual([]);
});

test('a rule within another is needless, and of two twins the later one', () => {
  expect(deadIn(allowing(on({ max: 1 }), on({ max: 2 })))).toEqual([needless(0, 1)]);
  expect(deadIn(allowing(on({ max: 1 }), on({ max: 1 })))).toEqual([needless(1, 0)]);
  expect(deadIn(allowing({ tool: 't', server: 's' }, { tool: 't' }))).toEqual([needless(0, 1)]);
  expect(deadIn(allowing({ tool: 'ab*' }, { tool: 'a*' }))).toEqual([needless(0, 1)]);
});

test.each([{ approval: 'required' }, { rate_limit: { calls: 1, per: '1m' } }, { trusted: true }, { files: ['x'] }])(
  'a rule within another is not needless when it adds %j',
  (more) => expect(deadIn(allowing(on({ under: '/a' }, more), { tool: 't' }))).toEqual([]),
);

test('with provenance, a rule that lists values vouches for them', () => {
  const rules = allowing({ tool: 't', args: { x: { in: ['a'] }, y: 'any' } }, on({ max: 1 }), { tool: 't' });

  expect(deadIn({ ...rules, more: { provenance: 'values' } })).toEqual([needless(1, 2)]);
  expect(deadIn(rules)).toEqual([needless(0, 2), needless(1, 2)]);
});

test('a deny rule is idle when nothing near it is allowed or asked for, and so is a limit that nothing spends', () => {
  const scope = {
    ...allowing({ tool: 'read' }, { tool: 'list' }),
    deny_calls: [{ ...on({ max: 1 }), tool: 'READ' }, { tool: 'raed' }],
  };

  expect(deadIn({ ...scope, spend: [cap(1)] })).toEqual([
    'deny_calls[1] It denies tools that no rule allows. Check its spelling.',
    'spend[0] No rule has a `spend` for USD, so this limit counts nothing.',
  ]);
  expect(deadIn({ ...scope, otherwise: 'ask' })).toEqual([]);
});
