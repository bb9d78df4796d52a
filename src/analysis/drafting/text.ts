// The reports, for a terminal.

import { type Decision, quoted, stringifyJson, visible } from '../../core/operation/index.js';
import { formatDuration } from '../../core/pure.js';
import { placeText } from '../../services/issuing/place.js';
import { localTime } from '../../services/local-time.js';
import type { Remark } from '../../services/worst-case/dead.js';
import type { Finding } from '../../services/worst-case/inquiry.js';
import type { Explanation } from './explain.js';
import type { ReissuePreview } from './reissue.js';
import type { Change } from './smallest-change.js';
import type { WorstCaseReport } from './worst-case.js';
import { counted, flow, indented } from './yaml.js';

const mostCallsShown = 10;
const longestArguments = 100;

const page = (lines: readonly string[]): string => lines.map(visible).join('\n');
const remarkLine = ({ rule, text }: Remark): string => `${rule}: ${text}`;
const headed = (heading: string, lines: readonly string[]): string[] =>
  lines.length > 0 ? ['', heading, ...indented(lines)] : [];

export function worstCaseText(report: WorstCaseReport): string {
  const { name, state, spend, findings, dead, unshown, heartbeat_ms, valid_until } = report;
  const of = (kind: Finding['kind']): string[] =>
    findings
      .filter((finding) => finding.kind === kind)
      .flatMap((finding) => [
        remarkLine(finding),
        `  ${stringifyJson(finding.operation)}`,
        ...(finding.asks_after_untrusted ? ['  This call asks once the session has read untrusted content.'] : []),
      ]);
  const orNone = (lines: readonly string[]): readonly string[] => (lines.length > 0 ? lines : ['Nothing was found.']);
  const lease =
    heartbeat_ms === undefined ? 'there is no heartbeat' : `${formatDuration(heartbeat_ms)} after the last renewal`;
  const figures = spend.flatMap(({ asset, per_call, per_day, before_lease_lapses, before_expiry }) => [
    `per call                 ${per_call} ${asset}`,
    `per day                  ${per_day} ${asset}`,
    `before the lease lapses  ${before_lease_lapses} ${asset} (${lease})`,
    `before expiry            ${before_expiry} ${asset} (${valid_until})`,
  ]);
  return page([
    `What a hijacked agent could do under ${name}, with no person.`,
    ...(state === 'live'
      ? []
      : [`The mandate is ${state}, so nothing runs now. The calls below would if it were live.`]),
    ...headed(
      'It can spend, at most',
      figures.length > 0 ? [...figures, ...of('spend')] : ['No rule counts a tool as paying.'],
    ),
    ...headed('It can send data', orNone(of('send'))),
    ...headed('It can destroy', orNone(of('destroy'))),
    ...headed('Too wide', of('too_wide')),
    ...headed('Dead', dead.map(remarkLine)),
    ...headed('Not shown by a call', unshown.map(remarkLine)),
    ...(findings.length > 0
      ? ['', `Each JSON line is a call that \`mandate check ${name}\` allows while the budgets have room.`]
      : []),
  ]);
}

const outcomes: Readonly<Record<Decision, string>> = { allow: 'run', ask: 'ask', deny: 'be refused' };
const pastOutcomes: Readonly<Record<Decision, string>> = { allow: 'runs', ask: 'asks', deny: 'is refused' };

function widerLines(wider: ReissuePreview['wider'], than: string): string[] {
  const lines = wider.flatMap((one) => [
    remarkLine(one),
    ...(one.operation ? [`  ${stringifyJson(one.operation)}`] : []),
  ]);
  return wider.length > 0 ? [`Wider than ${than}:`, ...indented(lines)] : [`Nothing is wider than in ${than}.`];
}

export const diffText = (wider: ReissuePreview['wider'], old: string): string => page(widerLines(wider, old));

export function previewText({ wider, guessed, past }: ReissuePreview): string {
  const { compared, erased, changed, provenance_changed, records_changed } = past;
  const calls = changed.slice(-mostCallsShown).flatMap(({ receipt, tool, args, was, now, reason }) => {
    const written = stringifyJson(args);
    const shown = written.length > longestArguments ? `${written.slice(0, longestArguments)}…` : written;
    return [
      `receipt ${receipt}: ${quoted(tool)} ${shown} ${pastOutcomes[was]} now, and would ${outcomes[now]}.`,
      ...(now === 'allow' ? [] : [`  ${reason}`]),
    ];
  });
  const notes = [
    ...(changed.length > mostCallsShown ? [`These are the latest ${mostCallsShown}; --json has them all.`] : []),
    ...(erased > 0 ? [`The values of ${counted(erased, 'more call')} are not on record.`] : []),
    ...(provenance_changed
      ? ['The change to provenance is not replayed, since what the sessions had read is not kept.']
      : []),
    ...(records_changed ? ['The change to rules over records is not replayed. Try it with --observe.'] : []),
  ];
  const summary = `Of the last ${counted(compared, 'call')}, ${changed.length || 'none'} would be decided differently.`;
  return page([
    ...widerLines(wider, 'the mandate in force'),
    ...guessed.map(
      ({ rule, calls, until }) =>
        `${rule}: the record of ${counted(calls, 'earlier call')} does not say how much or for whom. Until ${until}, this limit takes the worst for granted.`,
    ),
    ...(compared + erased > 0 ? [summary, ...indented([...calls, ...notes])] : []),
  ]);
}

function changeLine({ mandate, path, value }: Change, own: string): string {
  const whose = mandate === own ? '' : `in ${mandate}, `;
  if (value === undefined) return `${whose}remove ${placeText(path)}`;
  return typeof path.at(-1) === 'number'
    ? `${whose}add to ${placeText(path.slice(0, -1))}: ${flow(value)}`
    : `${whose}${placeText(path)}: ${flow(value)}`;
}

export function explanationText(explanation: Explanation): string {
  const { receipt, time, mandate, summary, code, layer, rule, terms, cites, changes, file, advice } = explanation;
  const unruled =
    code === 'not_in_scope'
      ? 'No allow rule names the tool.'
      : `No rule of the mandate, but ${layer ? `the ${layer} defence` : `the guard's check ${code}`}.`;
  const decider =
    rule === undefined
      ? unruled
      : `${rule}${terms === undefined ? '' : `: ${flow(terms)}`}${layer ? ` (the ${layer} defence)` : ''}`;
  const caution = `The agent chose this call. If you would have too, edit ${file ?? 'the mandate'} and issue it again.`;
  return page([
    `Receipt ${receipt} of ${mandate}, ${localTime(time)}`,
    `  ${summary}`,
    ...headed('Decided by', [decider, ...(cites?.length ? [`See receipts ${cites.join(', ')}.`] : [])]),
    ...headed(
      'The smallest change that allows it',
      changes.length > 0 ? [...changes.map((change) => changeLine(change, mandate)), caution] : [],
    ),
    ...(advice.length > 0 ? ['', ...advice] : []),
  ]);
}
