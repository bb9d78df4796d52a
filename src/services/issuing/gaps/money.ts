import { folded, quoted } from '../../../core/operation/index.js';
import { assetKey, type CallRule, indexRules, isSilentOnMoney, type Scope } from '../../../core/pure.js';
import { allowsAllOf, isPattern, overlap } from '../../worst-case/covers.js';
import { areNear } from '../../worst-case/routes.js';
import type { Gap, Terms } from './gap.js';

/** Whether some rule counts its calls toward the asset's limits. */
export function isCounted({ allow_calls }: Scope, asset: string): boolean {
  return allow_calls.some(({ spend }) => spend && assetKey(spend.asset ?? asset) === assetKey(asset));
}

/** Rules that let a paying tool through without saying what it pays. */
function* unpricedTwins(scope: Scope): Generator<Gap> {
  const rulesFor = indexRules(scope);
  const payers = scope.allow_calls.flatMap((rule, at) => (rule.spend ? [{ rule, at, name: folded(rule.tool) }] : []));
  const escapes = (rule: CallRule, payer: CallRule): boolean => {
    const tool = isPattern(rule.tool) ? (overlap(rule.tool, payer.tool) ?? payer.tool) : rule.tool;
    const beside = rulesFor(tool, { server: rule.server ?? payer.server }).allow.map((placed) => placed.rule);
    return beside.includes(rule) && !beside.some((other) => !isSilentOnMoney(other) && allowsAllOf(other, rule));
  };
  for (const [at, rule] of scope.allow_calls.entries()) {
    if (!isSilentOnMoney(rule)) continue;
    const own = folded(rule.tool);
    const twin = payers.find(
      ({ rule: payer, name }) =>
        (name === own || isPattern(name) || isPattern(own)) && areNear(rule, payer) && escapes(rule, payer),
    );
    if (!twin) continue;
    yield {
      path: ['scope', 'allow_calls', at],
      cause: `has no \`spend\`, while allow_calls[${twin.at}] says that ${quoted(twin.rule.tool)} pays, so no cap or budget counts its calls. Give it a \`spend\`, or \`spend: none\` if they pay nothing.`,
    };
  }
}

export function* moneyGaps({ scope, breaker }: Terms): Generator<Gap> {
  yield* unpricedTwins(scope);
  const { allow_calls, otherwise } = scope;
  const couldPay =
    allow_calls.some(isSilentOnMoney) || (otherwise === 'ask' && !allow_calls.some((rule) => rule.spends_nothing));
  const limits = [
    ...scope.spend.map(({ asset }, at) => ({ asset, path: ['scope', 'spend', at] })),
    ...(breaker?.spend ?? []).map(({ asset }, at) => ({ asset, path: ['breaker', 'spend', at] })),
  ];
  for (const { asset, path } of limits) {
    if (isCounted(scope, asset)) continue;
    const cause = `limits nothing, because no rule has a \`spend\` for ${asset}. Add \`spend: { asset: ${asset}, arg: amount }\` to the rule that pays. If none does, remove the limit or give each rule \`spend: none\`.`;
    yield couldPay ? { path, cause } : { path, cause, mayBeMeant: true };
  }
}
