// A slow, plain reading of the rules over records, for flat arguments. It shares no code with src/.
import fc from 'fast-check';

const some = <Value>(...values: Value[]) => fc.constantFrom(...values);
const isPlain = (value: unknown) => typeof value === 'string' || typeof value === 'number';
const sole = (field: unknown) => (Array.isArray(field) && field.length === 1 ? field[0] : field);
const comparable = (value: unknown, bound: unknown) =>
  isPlain(value) && typeof value === typeof bound && !Number.isNaN(Number(bound));

const tests = {
  same_as: (value, field) => isPlain(value) && value === sole(field),
  one_of: (value, field) => isPlain(value) && [field].flat().includes(value),
  at_most: (value, field) => comparable(value, sole(field)) && Number(value) <= Number(sole(field)),
  at_least: (value, field) => comparable(value, sole(field)) && Number(value) >= Number(sole(field)),
};

export interface Past {
  reads: { session: string; time: number; result: any }[];
  paid: { args: any; time: number }[];
}

/** What becomes of a call of `pay` under one rule. */
export function model(rule: any, { reads, paid }: Past, { args, facts, session }: any, now: number): string {
  const isRecent = (time: number, span = '1000h') => now - time < Number.parseInt(span, 10) * 3_600_000;
  const sumOf = ({ by, per }: any) =>
    [...paid.filter((one) => one.args[by] === args[by] && isRecent(one.time, per)), { args }].reduce(
      (sum, one) => sum + Number(one.args.amount),
      0,
    );
  const fits = (source: string, record: any) => {
    const fieldOf = (to: unknown) =>
      String(to).startsWith(`${source}.`) && { field: record?.[String(to).split('.')[1]!] };
    const bound = fieldOf(rule.total?.at_most);
    if (bound && !(comparable(args.amount, sole(bound.field)) && sumOf(rule.total) <= Number(sole(bound.field))))
      return false;
    return Object.entries<any>(rule.args).every(([name, terms]) =>
      Object.entries(terms === 'any' ? {} : terms).every(([test, to]) => {
        const found = fieldOf(to);
        return !found || tests[test](args[name], found.field);
      }),
    );
  };
  const seen = reads.filter((read) => read.session === session && isRecent(read.time, rule.after.within ?? '24h'));
  if (!seen.some(({ result }) => fits('order', result)) || !fits('facts', facts)) return 'deny';
  if (rule.once_per && paid.some((one) => rule.once_per.every((name) => one.args[name] === args[name]))) return 'deny';
  if (typeof rule.total?.at_most === 'number' && sumOf(rule.total) > rule.total.at_most) return 'deny';
  return rule.approval && sumOf(rule.approval) > rule.approval.above ? 'ask' : 'allow';
}

export const rules = fc.record(
  {
    tool: some('pay'),
    spend: some({ asset: 'USD', arg: 'amount' }),
    after: some({}, {}, { within: '2h' }).map((more) => ({ tool: 'get_order', as: 'order', ...more })),
    args: fc.record({
      id: some<unknown>('any', { same_as: 'order.id' }, { same_as: 'order.id' }, { one_of: 'order.id' }),
      who: some<unknown>('any', 'any', { same_as: 'order.who' }, { same_as: 'facts.who' }, { one_of: 'facts.who' }),
      amount: some<unknown>('any', { at_most: 'order.total' }, { at_least: 'order.total' }, { at_most: 'facts.total' }),
    }),
    once_per: some(['id'], ['id', 'who']),
    total: some<object>(
      { by: 'id', at_most: 'order.total' },
      { by: 'who', at_most: 7, per: '2h' },
      { by: 'who', at_most: 9, per: '2h' },
      { by: 'who', at_most: 'facts.total' },
    ),
    approval: some<object>(
      { above: 4, by: 'who', per: '2h' },
      { above: 6, by: 'who', per: '2h' },
      { above: 6, by: 'id' },
    ),
  },
  { requiredKeys: ['tool', 'spend', 'after', 'args'] },
);

const record = fc.record({
  id: some<unknown>('a', 'a', 'a', 'b', 'b', ['a', 'b'], null),
  who: some<unknown>('x', 'x', 'x', 'y', ['x', 'y'], undefined),
  total: some<unknown>(3, 5, 8, 8, '5', 'many', [5, 8]),
});
const session = some('one', 'one', 'one', 'two');
const args = fc.record({
  id: some('a', 'a', 'b'),
  who: some('x', 'x', 'y'),
  amount: some<unknown>(1, 2, 3, 5, 6, '3'),
});

export const steps = fc.array(
  fc.oneof(
    { weight: 4, arbitrary: fc.record({ read: record, session, fails: some(false, false, false, true) }) },
    { weight: 7, arbitrary: fc.record({ args, facts: record, session }) },
    { weight: 1, arbitrary: fc.record({ hours: some(1, 2, 23) }) },
    { weight: 1, arbitrary: fc.record({ credit: fc.nat(3) }) },
  ),
  { minLength: 40, maxLength: 40 },
);
