import { expect, test } from 'vitest';
import { whatBecameWider } from '../../../src/services/worst-case/wider.js';
import { issuedAt } from '../../support/policy.js';
import { allowing, budget, cap, pay, termsWith } from './support.js';

async function wider(before, after) {
  const found = await whatBecameWider(termsWith(before), termsWith(after), issuedAt);
  return found.filter(({ rule }) => !rule.startsWith('allow_calls')).map(({ rule, text }) => `${rule}: ${text}`);
}

const top = (more) => ({ more });
const signed = (fields) => ({ signed: fields });
const coding = (terms = {}) => top({ coding: { project: '.', ...terms } });
const sandbox = (terms) => top({ sandbox: terms });
const breaker = (terms) => top({ breaker: { within: '1m', ...terms } });
const bursts = (...amounts) => breaker({ spend: amounts.map((amount, at) => ({ asset: ['USD', 'EUR'][at], amount })) });
const guardians = (quorum, ...members) => signed({ guardians: { quorum, members } });
const paying = (spend, rule = {}, more = {}) => ({ spend, ...allowing(pay(rule)), more });
const approved = (...spend) => paying(spend, { approval: 'required' });

test.each([
  ['valid_until: Lasts until 2030-01-02T00:01:01.000Z, not 2030-01-02T00:00:00.000Z.', {}, { valid_until: '86461s' }],
  ['otherwise: A tool that no rule names can now be approved.', {}, { otherwise: 'ask' }],
  ['jurisdiction: Now holds in US, EU.', { jurisdiction: 'US' }, { jurisdiction: ['US', 'EU'] }],
  ['jurisdiction: Now holds in every region.', { jurisdiction: 'US' }, {}],
  ['heartbeat: A lease now lasts 6m.', top({ heartbeat: '5m' }), top({ heartbeat: '6m' })],
  ['heartbeat: Needs no lease any more.', top({ heartbeat: '5m' }), {}],
  ['breaker: Is gone.', breaker({ denials: 3 }), {}],
  ['breaker: Trips later.', breaker({ denials: 3 }), breaker({ denials: 4 })],
  ['breaker: Trips later.', breaker({ denials: 3 }), breaker({ denials: 3, within: '59s' })],
  ['breaker: Trips later.', breaker({ denials: 3, spend: { asset: 'USD', amount: 1 } }), breaker({ denials: 3 })],
  ['breaker: Trips later.', breaker({ denials: 3, spend: { asset: 'USD', amount: 1 } }), bursts(1)],
  ['breaker: Trips later.', bursts(1, 5), bursts(1, 6)],
  ['provenance: Is off, not values.', top({ provenance: 'values' }), {}],
  ['plan: Is no longer required.', top({ plan: 'required' }), {}],
  ['fence: Untrusted results are no longer fenced.', top({ fence: true }), {}],
  ['coding: Is gone, so no folders or hosts bound the shell and the file tools.', coding({ scratch: false }), {}],
  ['coding.scratch: Temporary folders may now be changed.', coding({ scratch: false }), coding()],
  [
    'coding.commands.otherwise: Is now ask.',
    coding({ commands: { otherwise: 'deny' } }),
    coding({ commands: { otherwise: 'ask' } }),
  ],
  ['coding.commands.otherwise: Is now allow.', coding({ commands: { otherwise: 'ask' } }), coding()],
  ['approvers: Adds B.', signed({ approvers: ['A'] }), signed({ approvers: ['A', 'B'] })],
  ['recovery: Adds A.', {}, signed({ recovery: 'A' })],
  ['trusted_values: Adds a, b.', {}, top({ trusted_values: ['a', 'b'] })],
  ['layers_off: Adds intent.', {}, top({ layers_off: 'intent' })],
  ['private_addresses: Adds 127.0.0.1:8080.', {}, top({ private_addresses: '127.0.0.1:8080' })],
  ['coding.project: Adds /a.', coding({ project: '/a/b' }), coding({ project: '/a' })],
  ['coding.write: Adds /a.', coding({ write: '/a/b' }), coding({ write: '/a' })],
  ['coding.hosts: Adds *.a.test.', coding({ hosts: 'b.a.test' }), coding({ hosts: '*.a.test' })],
  ['coding.send_to: Adds a.test.', coding(), coding({ send_to: 'a.test' })],
  [
    'coding.commands.allow: Adds git.',
    coding({ commands: { allow: 'ls' } }),
    coding({ commands: { allow: ['ls', 'git'] } }),
  ],
  ['sandbox.hosts: Adds a.test.', {}, sandbox({ hosts: 'a.test' })],
  ['sandbox.read: Adds /a.', sandbox({ read: '/a/b' }), sandbox({ read: '/a' })],
  ['sandbox.write: Adds /a.', {}, sandbox({ write: '/a' })],
  ['sandbox.env: Adds LANG.', {}, sandbox({ env: 'LANG' })],
  ['sandbox.hide: Drops /a.', sandbox({ hide: '/a' }), sandbox({ hide: '/a/b' })],
  ['coding.secrets: Drops /a.', coding({ secrets: '/a' }), coding()],
  ['coding.shell_tools: Drops run.', coding({ shell_tools: 'run' }), coding()],
  ['coding.commands.deny: Drops sudo.', coding({ commands: { deny: 'sudo' } }), coding({ commands: { ask: 'sudo' } })],
  ['coding.commands.ask: Drops sudo.', coding({ commands: { ask: 'sudo' } }), coding()],
  ['spend: USD with no person: 9 per call (was 5).', paying([cap(5)]), paying([cap(9)])],
  [
    'spend: USD with no person: 120 per day (was 5), 120 before expiry (was 5).',
    paying([budget(5, '24h')]),
    paying([budget(5, '1h')]),
  ],
  [
    'spend: USD with no person: 120 per day (was 60), 10 before the lease lapses (was 5), 120 before expiry (was 60).',
    paying([budget(5, '2h')], {}, { heartbeat: '2h' }),
    paying([budget(5, '1h')], {}, { heartbeat: '2h' }),
  ],
  ['spend: No longer held to 5 USD in 24h.', approved(cap(5), budget(5, '24h')), approved(cap(5), budget(6, '24h'))],
  ['spend: No longer held to 5 USD in 24h.', approved(budget(5, '24h')), approved(budget(5, '24h', 'to'))],
  [
    'spend: No longer held to 5 USD in 24h.',
    approved(budget(5, '24h'), cap(1, 'EUR')),
    approved(cap(5), { ...cap(1, 'EUR') }),
  ],
])('%s That is said only of the wider issue (%#)', async (said, narrow, wide) => {
  expect(await wider(narrow, wide)).toEqual([said]);
  expect([await wider(wide, narrow), await wider(wide, wide), await wider(narrow, narrow)]).toEqual([[], [], []]);
});

test('a change that can be wider either way is said both ways', async () => {
  const both = async (a, b) => [...(await wider(a, b)), ...(await wider(b, a))];
  const labels = (provenance, ...tools) => top({ provenance, tools: tools.map((tool) => ({ tool, traits: [] })) });

  expect(await both(guardians(1, 'A'), guardians(1, 'A', 'B'))).toEqual([
    'guardians.members: Adds B.',
    'guardians.members: Are fewer, so fewer people can freeze it.',
  ]);
  expect(await both(guardians(1), guardians(2))).toEqual([
    'guardians.quorum: Is 2, not 1: freezing is harder.',
    'guardians.quorum: Is 1, not 2: thawing is easier.',
  ]);
  expect(await both(labels('values', 'a'), labels('rule-of-two'))).toEqual([
    'provenance: Is rule-of-two, not values.',
    'provenance: Is values, not rule-of-two.',
  ]);
  expect(await both(labels('values', 'a', 'b'), labels('values', 'a', 'c'))).toEqual([
    'tools: Describes b, c differently, so provenance may ask less.',
    'tools: Describes c, b differently, so provenance may ask less.',
  ]);
  expect(await both(labels('off', 'a'), labels('off', 'b'))).toEqual([]);
  expect(await both({}, signed({ chain: { id: 1 } }))).toEqual(
    Array(2).fill('chain: Has changed: check each address and fee.'),
  );
});

test('an expiry up to a minute later is no news, and a later one is not counted as more spending', async () => {
  const scope = paying([budget(5, '24h')]);

  expect(await wider({}, { valid_until: '86460s' })).toEqual([]);
  expect(await wider(scope, { ...scope, valid_until: '9d' })).toEqual([expect.stringMatching(/^valid_until/)]);
});
