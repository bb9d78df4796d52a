import fc from 'fast-check';
import { expect, test } from 'vitest';
import { allowedArguments } from '../../../src/core/policy/decide.js';
import { around } from '../../../src/services/worst-case/apart.js';
import { operationOf, proposals, verdictAtBest } from '../../../src/services/worst-case/examples.js';
import { widerCalls } from '../../../src/services/worst-case/wider-calls.js';
import { termsWith } from './support.js';

const listed = fc.record({ in: fc.subarray(['a', 'b', 'c', 1, null], { minLength: 1 }), optional: fc.boolean() });
const rules = fc.record(
  {
    tool: fc.constantFrom('t', 't', '*'),
    args: fc.record({ x: listed, y: listed }),
    approval: fc.constant('required'),
  },
  { requiredKeys: ['tool', 'args'] },
);
const scopes = fc.record({ allow_calls: fc.array(rules, { maxLength: 6 }), otherwise: fc.constantFrom('ask', 'deny') });

test('leaving out the rules that are apart from one changes no decision on its calls', () => {
  let shortened = 0;
  fc.assert(
    fc.property(scopes, rules, (scope, written) => {
      const [mandate, rule] = [termsWith(scope), termsWith({ allow_calls: [written] }).scope.allow_calls[0]];
      const near = around(mandate, rule);
      shortened += Number(near.scope.allow_calls.length < mandate.scope.allow_calls.length);
      for (const call of [...proposals({ tool: rule.tool, rules: [rule], place: '' }, [mandate])].map(operationOf)) {
        if (allowedArguments(rule)(call)) continue;
        expect(verdictAtBest([near], call).decision).toBe(verdictAtBest([mandate], call).decision);
      }
    }),
    { numRuns: 400 },
  );
  expect(shortened).toBeGreaterThan(0);
});

test.each(['equals', 'matches'])(
  'of 400 rules for one tool that use `%s`, only the changed one is named',
  async (how) => {
    const vendors = (changed: number) =>
      termsWith({
        allow_calls: Array.from({ length: 400 }, (_, at) => ({
          tool: 'pay',
          args: { vendor: { [how]: `v${at}` }, account: { [how]: at === changed ? 'other' : `a${at}` } },
        })),
      });
    expect(await widerCalls(vendors(-1), vendors(7))).toMatchObject([{ rule: 'allow_calls[7]' }]);
  },
);
