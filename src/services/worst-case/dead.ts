// Terms that can never have an effect. Each is proved so, and none is called dead for want of an example.

import { decimal } from '../../core/operation/index.js';
import { assetKey, type CallRule, compile, compileTests, type Mandate, type PlacedRule } from '../../core/pure.js';
import { allowsAllOf, companionsOf, deniesAllOf, isPattern, rulesAround, valueOfLiteral } from './covers.js';
import { areNear, common, mayBeRouted, placed } from './routes.js';
import { payersOf } from './spending.js';

export interface Remark {
  readonly rule: string;
  readonly text: string;
}

function contradiction({ args = {}, spend }: CallRule): string | undefined {
  return Object.entries(args).find(([argument, { in: listed, under: _, sql: _read, optional, ...others }]) => {
    const tests = compileTests(others, 'allow', argument === spend?.arg);
    const passes = listed?.some(
      (literal) => literal === null || tests.every((test) => test.judge(valueOfLiteral(literal), {})),
    );
    return passes === false && !optional;
  })?.[0];
}

/** Why no call can run by the rule. */
export function whyNeverAllows(chain: readonly Mandate[], mandate: Mandate, rule: CallRule): string | undefined {
  const denial = rulesAround(mandate, rule).deny.find((other) => deniesAllOf(other.rule, rule));
  if (denial) return `${denial.place} denies every call that it allows.`;
  const impossible = contradiction(rule);
  if (impossible) return `No value of ${impossible} passes all its tests.`;
  const parent = chain.find(
    (above) =>
      above !== mandate &&
      !mayBeRouted(above, rule) &&
      (isPattern(rule.tool) || rule.server === undefined
        ? above.scope.otherwise === 'deny' && !above.scope.allow_calls.some((other) => common(other, rule))
        : !compile(above).inScope(rule.tool, rule.server)),
  );
  return parent && `${parent.name} allows none of its tools.`;
}

function whyNeedless(mandate: Mandate, { rule, place }: PlacedRule): string | undefined {
  const { approval, spend, rate_limit, trusted, files } = rule;
  if (approval?.above !== undefined && spend?.asset && !rule.records?.approval) {
    const cap = mandate.scope.spend.find(
      (limit) =>
        assetKey(limit.asset) === assetKey(spend.asset ?? '') &&
        limit.cap !== undefined &&
        decimal(limit.cap).lte(approval.above ?? '0'),
    )?.cap;
    if (cap !== undefined)
      return `Its approval above ${approval.above} is never asked for: the cap of ${cap} refuses first.`;
  }
  // Provenance trusts the values that a rule lists, so with it such a rule adds something.
  const vouches = mandate.provenance !== 'off' && Object.values(rule.args ?? {}).some((terms) => terms.in);
  if (
    rule.records ||
    rule.keep ||
    approval ||
    spend ||
    rate_limit ||
    trusted ||
    files ||
    vouches ||
    mayBeRouted(mandate, rule)
  )
    return undefined;
  const { allow_calls } = mandate.scope;
  const wider = companionsOf(mandate, rule).find(({ rule: other, place: elsewhere }) => {
    const isTwin = other.tool === rule.tool && other.server === rule.server && allowsAllOf(rule, other);
    return elsewhere !== place && !other.records && (!isTwin || allow_calls.indexOf(other) < allow_calls.indexOf(rule));
  });
  return wider && `Its tests limit nothing, because ${wider.place} takes the same calls.`;
}

export function deadTerms(chain: readonly Mandate[], mandate: Mandate): Remark[] {
  const { scope } = mandate;
  const remarks = [
    ...placed('allow_calls', mandate).map((one) => ({
      rule: one.place,
      text: whyNeverAllows(chain, mandate, one.rule) ?? whyNeedless(mandate, one),
    })),
    ...placed('deny_calls', mandate).map(({ rule, place }) => {
      const isIdle =
        scope.otherwise === 'deny' &&
        !mayBeRouted(mandate, rule) &&
        !scope.allow_calls.some((other) => areNear(other, rule));
      return { rule: place, text: isIdle ? 'It denies tools that no rule allows. Check its spelling.' : undefined };
    }),
    ...scope.spend.map(({ asset }, at) => ({
      rule: `spend[${at}]`,
      text:
        payersOf(mandate, assetKey(asset)).length > 0
          ? undefined
          : `No rule has a \`spend\` for ${asset}, so this limit counts nothing.`,
    })),
  ];
  return remarks.filter((remark): remark is Remark => remark.text !== undefined);
}
