import fc from 'fast-check';
import { expect, test } from 'vitest';
import { decimal } from '../../../src/core/operation/decimal.js';
import { compile } from '../../../src/core/policy/decide.js';
import { issuedAt, mandateWith } from '../../support/policy.js';
import { model, operations, scopes } from './model.js';

const states = {
  live: {},
  suspended: { leaseExpires: 0 },
  frozen: { status: 'frozen' },
  revoked: { status: 'revoked' },
  expired: { now: issuedAt + 1e9 },
};
const situations = fc.record({
  state: fc.oneof(
    { weight: 9, arbitrary: fc.constant('live') },
    { weight: 1, arbitrary: fc.constantFrom(...Object.keys(states)) },
  ),
  spent: fc.nat(20),
  calls: fc.nat(2),
});

test('decide agrees with an independent model on 20,000 cases that reach every verdict', () => {
  const reached = new Map<string, number>();
  fc.assert(
    fc.property(
      scopes,
      fc.array(fc.tuple(operations, situations), { minLength: 100, maxLength: 100 }),
      (scope, cases) => {
        const policy = compile(mandateWith(scope, { heartbeat: '1m' }));
        for (const [operation, situation] of cases) {
          const facts: any = {
            now: issuedAt,
            status: 'active',
            leaseExpires: Infinity,
            ...states[situation.state],
            used: ({ unit }) => decimal(String(unit === 'calls' ? situation.calls : situation.spent)),
          };
          const { code } = policy.decide(
            { tool: operation.tool, args: operation.args as any, context: { server: operation.server } },
            facts,
          );
          const expected = model(scope, operation, situation);
          if (code !== expected)
            throw new Error(`${JSON.stringify([operation, situation])} is ${code}, and the model says ${expected}.`);
          reached.set(code, (reached.get(code) ?? 0) + 1);
        }
      },
    ),
    { numRuns: 200, endOnFailure: true },
  );
  const fixed = [
    'allowed',
    'not_in_scope',
    'argument_refused',
    'over_cap',
    'over_rate_limit',
    'expired',
    'suspended',
    'frozen',
    'revoked',
    'approval_required',
  ];
  expect(fixed.filter((code) => (reached.get(code) ?? 0) < 50)).toEqual([]);
});
