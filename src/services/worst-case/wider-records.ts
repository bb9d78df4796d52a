// Nothing is known of what records will hold, so a term about them is kept only where the new rule plainly repeats it.
import { decimal, exactEncoding, folded } from '../../core/operation/index.js';
import type { CallRule, Mandate, RecordTerms, RunningSum, Total } from '../../core/pure.js';
import { areApart } from './apart.js';
import { areNear, placed } from './routes.js';
import type { Widened } from './wider-calls.js';
import { toolsText } from './words.js';

const same = (a: unknown, b: unknown): boolean => exactEncoding(a) === exactEncoding(b);

const sumsAlike = (old: RunningSum, now: RunningSum): boolean =>
  same(old.by.toSorted(), now.by.toSorted()) &&
  (now.per === undefined ||
    (old.per !== undefined && (now.calendar ? same(old.calendar, now.calendar) : now.per >= old.per)));

function keepsTotal(old: Total, now: Total): boolean {
  const [was, is] = [old.at_most, now.at_most];
  const isLower = typeof was === 'string' && typeof is === 'string' ? decimal(is).lte(was) : same(was, is);
  return isLower && old.of === now.of && sumsAlike(old, now);
}

/** The first term of the old rule that the new one may not keep. */
function lostTerm(old: CallRule, rule: CallRule): string | undefined {
  const [was, is]: [RecordTerms, RecordTerms] = [old.records ?? {}, rule.records ?? {}];
  const after = was.after?.find(
    ({ tool, server, as, within }) =>
      !is.after?.some(
        (now) =>
          now.tool === tool &&
          (server ?? now.server) === now.server &&
          (as ?? now.as) === now.as &&
          // Without `within`, a limit of the guard's decides.
          (within === undefined || now.within === undefined ? within === now.within : now.within <= within),
      ),
  );
  if (after) return `is no longer held to \`after: ${after.tool}\` as it was`;
  const test = was.tests?.find(
    (one) =>
      !is.tests?.some((now) => same(one, now)) || (rule.args?.[one.arg]?.optional && !old.args?.[one.arg]?.optional),
  );
  if (test) return `no longer holds ${test.arg} to \`${test.test}: ${test.source}.${test.field}\``;
  // Sums go by the tool as its rule spells it, so under another spelling they start anew.
  const sums = folded(old.tool) === folded(rule.tool) ? is : {};
  if (was.once_per && !same(was.once_per.toSorted(), sums.once_per?.toSorted()))
    return `may run again for the same ${was.once_per.join(' and ')}`;
  const total = was.total?.find((one) => !sums.total?.some((now) => keepsTotal(one, now)));
  if (total) return `is no longer held to its total of ${total.of}`;
  const keepsThreshold = (running: RunningSum): boolean =>
    sums.approval !== undefined &&
    sumsAlike(running, sums.approval) &&
    same(old.spend, rule.spend) &&
    decimal(rule.approval?.above ?? '0').lte(old.approval?.above ?? '0');
  const alwaysAsks = rule.approval && rule.approval.above === undefined;
  if (was.approval && !alwaysAsks && !keepsThreshold(was.approval))
    return 'may pass its running total without a person';
  const field = old.keep?.find((path) => !rule.keep?.includes(path));
  return field && `no longer keeps ${field} with its receipts`;
}

function* widerRules(before: Mandate, after: Mandate): Generator<Widened> {
  const bound = before.scope.allow_calls.filter(({ records, keep }) => records ?? keep);
  if (bound.length === 0) return;
  const [old, now] = [before, after].map(({ scope }) => new Set(scope.allow_calls.map(exactEncoding)));
  const gone = bound.filter((rule) => !now?.has(exactEncoding(rule)));
  const isNamedAnew = before.scope.allow_calls.some(
    ({ tool }) => !after.scope.allow_calls.some((rule) => rule.tool === tool),
  );
  for (const { rule, place } of placed('allow_calls', after)) {
    // A pattern that stayed can come to take the calls of a name that went.
    const isAsItWas = old?.has(exactEncoding(rule)) && !(isNamedAnew && rule.tool.includes('*'));
    const rivals = (isAsItWas ? gone : bound).filter((other) => areNear(other, rule) && !areApart(other, rule));
    const lost = rivals.map((other) => lostTerm(other, rule)).find(Boolean);
    if (lost) yield { rule: place, text: `${toolsText(rule)} ${lost}.` };
  }
  const isUnnamed = (lost: CallRule): boolean =>
    !after.scope.allow_calls.some(({ tool, server }) => tool === lost.tool && (server ?? lost.server) === lost.server);
  for (const rule of after.scope.otherwise === 'ask' ? gone.filter(isUnnamed) : [])
    yield { rule: 'otherwise', text: `${toolsText(rule)} can be approved in calls that its records refused.` };
}

function* widerRegisters(
  { registers: before = {} }: Mandate,
  { registers: after = {}, scope }: Mandate,
): Generator<Widened> {
  for (const [name, old] of Object.entries(before)) {
    const now = Object.hasOwn(after, name) ? after[name] : undefined;
    if (!now) {
      // The tests then read as they did, and are answered by a tool in place of the approvers.
      if (scope.allow_calls.some(({ records }) => records?.after?.some(({ as }) => as === name)))
        yield { rule: `registers.${name}`, text: 'Is gone, and its name now stands for the result of a call.' };
      continue;
    }
    const losses = [
      now.key !== old.key && `Its rows are named by ${now.key}, not ${old.key}.`,
      now.approvers < old.approvers && `A change needs fewer approvers than ${old.approvers}.`,
      old.reason && !now.reason && 'A change needs no reason any more.',
      (now.cooling_off ?? 0) < (old.cooling_off ?? 0) && 'A change takes effect sooner.',
    ];
    for (const text of losses) if (text) yield { rule: `registers.${name}`, text };
  }
}

export const widerRecords = (before: Mandate, after: Mandate): Widened[] => [
  ...widerRules(before, after),
  ...widerRegisters(before, after),
];
