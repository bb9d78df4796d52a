import { type Decimal, decimal, numberFromText, type Operation, quoted, zero } from '../../core/operation/index.js';
import { compile, decimalsOf } from '../../core/pure.js';
import { type Bound, exceeds, unlimited } from './bound.js';
import { operationOf } from './examples.js';
import { type Finding, findAllowed, type Inquiry } from './inquiry.js';
import { common, type Route, rulesTouching } from './routes.js';
import { around, hugeAmount, samplesOf } from './samples.js';
import { type Payer, payersOf } from './spending.js';
import { toolsText } from './words.js';

/** The amounts at which some limit begins or ends, as the tool would be given them, largest first. */
function amountsToTry({ chain }: Inquiry, route: Route, { spend }: Payer, decimals: number, most: Bound): Decimal[] {
  const scale = `1e${decimals}`;
  const rules = chain.flatMap((mandate) => rulesTouching(mandate, route));
  const limits = chain.flatMap(({ scope }) => scope.spend.flatMap(({ cap, rate_limit }) => [cap, rate_limit?.amount]));
  const top = (most === unlimited ? decimal(hugeAmount) : most).times(scale);
  const edges = [...limits, ...rules.map(({ approval }) => approval?.above), '1']
    .flatMap((amount) => (amount === undefined ? [] : around(decimal(amount).times(scale).toFixed())))
    .concat(
      rules.flatMap(({ args }) => samplesOf(args?.[spend.arg] ?? {}).map(String)),
      around(top.toFixed()),
    );
  return [...new Set(edges)]
    .filter((text) => /^\d+(\.\d+)?$/.test(text))
    .map(decimal)
    .filter((amount) => amount.gt(zero) && (most === unlimited || amount.lte(top)))
    .sort((a, b) => b.cmp(a));
}

/** The largest payment that could be shown to run with no person. */
export async function largestPayment(
  inquiry: Inquiry,
  routes: readonly Route[],
  asset: string,
  most: Bound,
): Promise<Finding | undefined> {
  const spending = (operation: Operation) =>
    inquiry.chain.flatMap((mandate) => compile(mandate).assess(operation).costs.spending);
  const paysNoOther = (operation: Operation): boolean => {
    const paid = spending(operation);
    return paid.length === 0 || paid.some((one) => one.asset === asset);
  };
  let best: { amount: Decimal; finding: Finding } | undefined;
  for (const payer of inquiry.chain.flatMap((mandate) => payersOf(mandate, asset))) {
    const [arg, decimals] = [payer.spend.arg, decimalsOf(payer.spend, asset)];
    for (const whole of routes) {
      if (best && !exceeds(most, best.amount)) return best.finding;
      const tools = common(whole, payer);
      if (!tools) continue;
      const route = { ...whole, ...tools };
      for (const written of amountsToTry(inquiry, route, payer, decimals, most)) {
        const amount = written.times(`1e-${decimals}`);
        if (best?.amount.gte(amount)) break;
        const wanted = { [arg]: [numberFromText(written.toFixed()), written.toFixed()] };
        const operation = await findAllowed(inquiry, route, wanted, paysNoOther);
        if (!operation) continue;
        const escapes = spending(operationOf(operation)).length === 0;
        const how = escapes ? `, and no cap or budget counts it: the rule has no \`spend\` for ${quoted(arg)}` : '';
        const text = `${toolsText(route)} can pay ${amount.toFixed()} ${asset} in one call${how}.`;
        best = { amount, finding: { kind: 'spend', rule: route.place, text, operation } };
      }
    }
  }
  return best?.finding;
}
