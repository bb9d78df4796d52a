// A slow, plain reading of the mandate file's rules, for whole numbers and flat arguments. It shares no code with src/.
import fc from 'fast-check';

const covers = (pattern: string, tool: string) => new RegExp(`^${pattern.replaceAll('*', '.*')}$`).test(tool);

/** True, false, or undefined where the test cannot judge the value. */
function holds(test: any, value: unknown) {
  if (test === 'any') return true;
  if (test.in) return typeof value === 'string' ? test.in.includes(value) : undefined;
  if (test.matches) return typeof value === 'string' ? new RegExp(`^(${test.matches})$`).test(value) : undefined;
  return typeof value === 'number' ? value >= test.min && value <= test.max : undefined;
}

function allows(rule: any, args: any) {
  if (!rule.args) return true;
  const listed = [...Object.keys(rule.args), rule.spend?.arg];
  if (rule.other_args !== 'allow' && Object.keys(args).some((key) => !listed.includes(key))) return false;
  return Object.entries<any>(rule.args).every(([key, test]) =>
    key in args
      ? [args[key]].flat().every((value) => holds(test, value) === true)
      : test === 'any' || test.optional === true,
  );
}

const forbids = (rule: any, args: any) =>
  Object.entries<any>(rule.args ?? {}).every(([key, test]) =>
    key in args ? [args[key]].flat().some((value) => holds(test, value) !== false) : test.optional === true,
  );

export function model(scope: any, { tool, args, server }: any, { state, spent, calls }: any): string {
  if (state !== 'live') return state;
  const about = (rules: any[], on: string | undefined) =>
    rules.filter((rule) => covers(rule.tool, tool) && (!rule.server || rule.server === on));
  // A call that names no server might be on any.
  const servers = server ? [server] : [undefined, 's', 'z'];
  const denials = servers.flatMap((on) => about(scope.deny_calls, on)).filter((rule) => forbids(rule, args));
  const denial = denials.find((rule) => rule.tool === tool) ?? denials[0];
  if (denial) return Object.keys(denial.args ?? {}).length > 0 ? 'argument_refused' : 'not_in_scope';

  const isNamed = about(scope.allow_calls, server).length > 0;
  if (!isNamed && scope.otherwise !== 'ask') return 'not_in_scope';
  const rules: any[] = [];
  for (const on of servers) {
    const named = about(scope.allow_calls, on);
    const exact = named.filter((rule) => rule.tool === tool);
    const matching = (exact.length > 0 ? exact : named).filter((rule) => allows(rule, args));
    if (named.length > 0 && matching.length === 0) return 'argument_refused';
    rules.push(...matching);
  }
  if (rules.some((rule) => rule.spend?.arg)) {
    const [{ cap, rate_limit }] = scope.spend;
    if (typeof args.amount !== 'number' || args.amount < 0) return 'argument_refused';
    if (args.amount > cap) return 'over_cap';
    if (spent + args.amount > rate_limit.amount) return 'over_rate_limit';
  }
  if (rules.some((rule) => rule.rate_limit && calls >= rule.rate_limit.calls)) return 'over_rate_limit';
  const asks = (rule: any) => rule.approval === 'required' || args.amount > rule.approval?.above;
  const payers = scope.allow_calls.filter((rule: any) => rule.spend?.arg);
  const hasNumber = Object.values(args)
    .flat()
    .some((value) => typeof value === 'number');
  const couldPay = payers.length > 0 ? servers.some((on) => about(payers, on).length > 0) : hasNumber;
  if (couldPay && !rules.some((rule) => rule.spend)) return 'approval_required';
  return !isNamed || rules.some(asks) ? 'approval_required' : 'allowed';
}

const some = <Value>(...values: Value[]) => fc.constantFrom(...values);
const argumentTest = fc.oneof(
  fc.constant('any'),
  fc
    .tuple(
      some<object>({ in: ['a'] }, { in: ['a', 'b'] }, { matches: 'a+' }, { min: 1, max: 3 }),
      some({}, { optional: true }),
    )
    .map(([test, more]) => ({ ...test, ...more })),
);
const denyRule = fc.record(
  {
    tool: some('pay', 'send', 'p*', '*', '*d'),
    server: some('s', 's', 'z'),
    args: fc.record({ to: argumentTest, n: argumentTest }, { requiredKeys: [] }),
  },
  { requiredKeys: ['tool'] },
);
const spend = { asset: 'USD', arg: 'amount' };
const allowRule = fc
  .tuple(
    denyRule,
    some({}, { other_args: 'allow' }),
    some<object>(
      {},
      { spend: 'none' },
      { spend },
      { spend },
      { spend, approval: { above: 4 } },
      { approval: 'required' },
    ),
    some({}, {}, { rate_limit: { calls: 2, per: '1m' } }),
  )
  .map((parts) => Object.assign({}, ...parts));

/** The scope as it can be issued: each rule says whether it pays. */
export const priced = (scope: any) => ({
  ...scope,
  allow_calls: scope.allow_calls.map((rule: any) => ({ spend: 'none', ...rule })),
});

export const scopes = fc.record({
  spend: fc
    .tuple(fc.integer({ min: 3, max: 9 }), fc.integer({ min: 9, max: 30 }))
    .map(([cap, amount]) => [{ asset: 'USD', cap, rate_limit: { amount, per: '1h' } }]),
  allow_calls: fc.array(allowRule, { minLength: 1, maxLength: 4 }),
  deny_calls: fc.array(denyRule, { maxLength: 1 }),
  otherwise: some('deny', 'ask'),
});

const value = some<unknown>('a', 'a', 'b', 'aa', 'c', 1, 3, 4, true, ['a', 'a'], ['a', 'c'], [1, 4]);

export const operations = fc.record({
  tool: some('pay', 'pay', 'send', 'ping', 'other'),
  server: some('s', 's', undefined),
  args: fc.record(
    { to: value, n: value, amount: fc.oneof(fc.integer({ min: -1, max: 11 }), fc.nat(5), fc.constant(true)) },
    { requiredKeys: ['amount'] },
  ),
});
