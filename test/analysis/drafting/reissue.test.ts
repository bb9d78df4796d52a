import fc from 'fast-check';
import { expect, test } from 'vitest';
import { whatBecameWider } from '../../../src/services/worst-case/wider.js';
import { isLooser } from '../../../src/services/worst-case/wider-calls.js';
import { scratchHome } from '../../support/home.js';
import { decideWith, issuedAt, mandateWith } from '../../support/policy.js';

const parties = { guardians: { quorum: 1, members: [] }, approvers: [] };
const terms = ({ more = {}, ...scope }: any) => ({ ...parties, ...mandateWith(scope, more) });

test('no generated reissue lets a call further without saying that something is wider', async () => {
  const optional = <Value>(value: fc.Arbitrary<Value>) => fc.option(value, { nil: undefined, freq: 2 });
  const tests = fc.constantFrom<unknown>(
    'any',
    { in: ['a'] },
    { in: ['a', 'b'] },
    { max: 5 },
    { min: 3, optional: true },
    { matches: '[ab]+' },
  );
  const denial = {
    tool: fc.constantFrom('t', 'T', 'u', 't*', '*'),
    server: optional(fc.constant('s')),
    args: optional(fc.dictionary(fc.constantFrom('x', 'y'), tests)),
  };
  const scopes = fc.record({
    allow_calls: fc.array(
      fc.record({ ...denial, approval: optional(fc.constant('required')), other_args: optional(fc.constant('allow')) }),
      { maxLength: 3 },
    ),
    deny_calls: fc.array(fc.record(denial), { maxLength: 1 }),
    otherwise: fc.constantFrom('deny', 'ask'),
  });
  const edits = fc
    .tuple(scopes, scopes, fc.nat(3))
    .map(([before, other, kind]) => [
      before,
      [
        other,
        { ...before, allow_calls: before.allow_calls.slice(1) },
        { ...before, deny_calls: other.deny_calls },
        { ...before, allow_calls: [...before.allow_calls.slice(1), ...other.allow_calls.slice(0, 1)] },
      ][kind],
    ]);
  const values = [undefined, 'a', 'b', 'ab', 'c', 1, 4, 9];
  const calls = ['t', 'T', 'u', 'tt', 'v'].flatMap((tool) =>
    [undefined, 's'].flatMap((server) =>
      values.flatMap((x) => values.map((y) => ({ tool, server, args: JSON.stringify({ x, y }) }))),
    ),
  );

  await fc.assert(
    fc.asyncProperty(edits, async (pair) => {
      const [before, after] = pair.map(terms);
      if ((await whatBecameWider(before, after, issuedAt)).length > 0) return;
      const decision = (mandate, { tool, args, server }) => decideWith(mandate, tool, args, { server }).decision;
      expect(calls.find((call) => isLooser(decision(after, call), decision(before, call)))).toBeUndefined();
    }),
    { numRuns: Number(process.env.TEST_RUNS ?? 150) },
  );
}, 600_000);

const payouts = (payees: string, budget: number) => `name: payouts
scope:
  valid_until: 2099-01-01
  spend: [{ asset: USD, rate_limit: { amount: ${budget}, per: 24h } }]
  allow_calls: [{ tool: pay, args: { to: { in: [${payees}] } }, spend: { asset: USD, arg: amount } }]
`;

test('another spelling of an asset is no wider, and another unit is', async () => {
  const paying = (spend: object) =>
    terms({ spend: [{ asset: 'USD', cap: 5 }], allow_calls: [{ tool: 'pay', spend: { arg: 'n', ...spend } }] });
  const wider = (spend: object) => whatBecameWider(paying({ asset: 'USD' }), paying(spend), issuedAt);
  expect(await wider({ asset: 'usd' })).toEqual([]);
  expect(await wider({ asset: 'USD', decimals: 2 })).not.toEqual([]);
});

test('a dry run shows what would have changed in past calls and signs nothing; the reissue shows the same', async () => {
  const scratch = await scratchHome();
  await scratch.issue(payouts('alice, bob', 100));
  const session = (await scratch.guard('payouts')).session();
  for (const [to, amount] of [
    ['alice', 10],
    ['bob', 10],
    ['carol', 10],
    ['alice', 20],
  ]) {
    await session.call({ tool: 'pay', args: { to, amount } }, () => {}).catch(() => {});
  }
  const file = scratch.write('new.yaml', payouts('alice, carol', 30));
  const size = (await scratch.receipts('payouts')).length;

  const { changes } = JSON.parse((await scratch.cli(['issue', file, '--dry-run', '--json'])).stdout);
  expect(await scratch.receipts('payouts')).toHaveLength(size);
  const { stdout } = await scratch.cli(['issue', file]);

  expect(changes.past.changed.map(({ args, was, now }) => `${args.to} ${was} ${now}`)).toEqual([
    'bob allow deny',
    'carol deny allow',
    'alice allow deny',
  ]);
  expect(changes.wider).toMatchObject([{ operation: { args: { to: 'carol' } } }]);
  expect(stdout).toMatch(
    /^Wider than.*"carol".*Of the last 4 calls, 3 would be decided differently.*Reissued payouts/s,
  );
});

test('past shell commands are judged by the new coding section', async () => {
  const scratch = await scratchHome();
  const mandate = (more) =>
    JSON.stringify({
      name: 'm',
      coding: { project: '.', ...more },
      scope: { valid_until: '1d', allow_calls: [{ tool: 'Bash' }] },
    });
  await scratch.issue(mandate({}));
  const session = (await scratch.guard('m')).session();
  for (const command of ['ls', 'git push'])
    await session.call({ tool: 'Bash', args: { command }, cwd: scratch.folder }, () => '');

  const { stdout } = await scratch.cli([
    'issue',
    scratch.write('m.json', mandate({ commands: { ask: 'git push' } })),
    '--json',
  ]);

  expect(JSON.parse(stdout)).toMatchObject({
    state: 'live',
    changes: { past: { compared: 2, changed: [{ args: { command: 'git push' }, now: 'ask' }] } },
  });
});
