import { setFlagsFromString } from 'node:v8';
import { preparsePolicySet, statefulIsAuthorized } from '@cedar-policy/cedar-wasm/nodejs';
import type { Mandate } from '../../src/core/mandate/mandate.js';
import { zero } from '../../src/core/operation/decimal.js';
import { compile, type Facts } from '../../src/core/policy/decide.js';
import { parseMandate } from '../../src/services/issuing/parse.js';
import { formatTiming, type Suite, timeTogether, within } from '../measure.js';

// With this optimization on, Node 20 crashes when it deoptimizes a caller of Cedar.
setFlagsFromString('--no-turbo-inline-js-wasm-calls');

/** Whether the tool may send this amount to this payee. */
type Engine = (tool: string, to: string, amount: number) => boolean;

const toolsUpTo = (count: number): string[] => Array.from({ length: count }, (_, at) => `tool${at}`);

function ours(rules: number): Engine {
  const args = { to: { in: ['alice', 'bob'] }, amount: { min: 0, max: 50 } };
  const scope = { valid_until: '1d', allow_calls: toolsUpTo(rules).map((tool) => ({ tool, args })) };
  const facts: Facts = { now: Date.now(), status: 'active', used: () => zero };
  const context = { now: facts.now, realPath: (path: string): string => path };
  const { terms } = parseMandate(JSON.stringify({ name: 'bench', scope }), 'bench.json', context);
  const policy = compile(terms as unknown as Mandate);
  return (tool, to, amount) => policy.decide({ tool, args: { to, amount }, context: {} }, facts).decision === 'allow';
}

function cedar(rules: number): Engine {
  const when = '["alice", "bob"].contains(context.to) && context.amount >= 0 && context.amount <= 50';
  const permits = toolsUpTo(rules).map(
    (tool) => `permit(principal, action == Action::"${tool}", resource) when { ${when} };`,
  );
  if (preparsePolicySet('bench', { staticPolicies: permits.join('\n') }).type !== 'success') {
    throw new Error('Cedar did not take the policy.');
  }
  return (tool, to, amount) => {
    const answer = statefulIsAuthorized({
      principal: { type: 'Agent', id: 'agent' },
      action: { type: 'Action', id: tool },
      resource: { type: 'Server', id: 'bank' },
      context: { to, amount },
      preparsedPolicySetId: 'bench',
      entities: [],
    });
    return answer.type === 'success' && answer.response.decision === 'allow';
  };
}

/** Goes round the tools, with one call in four refused, and checks each answer. */
function driver(engine: Engine, rules: number): () => void {
  const tools = toolsUpTo(rules);
  let turn = 0;
  return () => {
    turn += 1;
    const refused = turn % 8 < 2;
    const [to, amount] = [turn % 8 === 0 ? 'mallory' : 'alice', turn % 8 === 1 ? 51 : 40];
    if (engine(tools[turn % rules] ?? '', to, amount) === refused) throw new Error('An engine gave a wrong answer.');
  };
}

const suite: Suite = async ({ quick }) => {
  const { few, many, peer } = await timeTogether(
    { few: driver(ours(20), 20), many: driver(ours(1000), 1000), peer: driver(cedar(20), 20) },
    quick ? 50 : 500,
    200,
  );
  const faster = peer.p50 / few.p50;
  return [
    {
      measure: 'One decision, 20 rules',
      ours: formatTiming(few),
      beside: 'Cedar, preparsed',
      theirs: formatTiming(peer),
      result: `${faster.toFixed(0)}× faster`,
      target: '10× faster',
      met: faster >= 10,
    },
    within(2, 'One decision, 1,000 rules', many, '20 rules', few),
  ];
};

export default suite;
