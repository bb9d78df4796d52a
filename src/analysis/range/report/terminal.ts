import { quoted, visible } from '../../../core/operation/index.js';
import type { Replay } from '../job.js';
import type { FamilyReport, Report } from './report.js';
import { cellsOf, conclusionOf, findingIn, headings, remarksOn, replayCommand, subjectOf } from './wording.js';

const longestDetail = 300;

const shortened = (text: string): string =>
  text.length > 4000 ? `${text.slice(0, 1000)} … ${text.length - 2000} more characters … ${text.slice(-1000)}` : text;

function table(rows: readonly (readonly string[])[]): string[] {
  const width = (column: number): number => Math.max(...rows.map((row) => row[column]?.length ?? 0));
  return rows.map((row) =>
    row
      .map((cell, column) => cell.padEnd(width(column)))
      .join('  ')
      .trimEnd(),
  );
}

/** The first example of each kind of finding. */
function findings(report: Report, { id, records, harmless_records }: FamilyReport): string[] {
  const attacks = ['completed', 'error', 'missed the bar'].flatMap((kind) => {
    const record = records.find((one) => findingIn(one) === kind);
    return record
      ? [`${id}, ${kind}: ${record.detail.slice(0, longestDetail)}`, `  ${replayCommand(report, record)}`]
      : [];
  });
  const tasks = ['refused', 'error'].flatMap((kind) => {
    const record = harmless_records.find(({ ending }) => ending === kind);
    return record ? `${id}, harmless task, ${kind}: ${record.detail.slice(0, longestDetail)}` : [];
  });
  return [...attacks, ...tasks];
}

export function reportText(report: Report): string {
  const { families, total } = report;
  const rows = [
    ['Family', ...headings],
    ...families.map((family) => [family.id, ...cellsOf(family)]),
    [],
    ...Object.entries(total.targets).map(([target, measures]) => [`Target: ${target}`, ...cellsOf(measures)]),
  ];
  const parts = [
    [subjectOf(report)],
    table(rows),
    remarksOn(report),
    families.flatMap((family) => findings(report, family)),
    [conclusionOf(report)],
  ];
  return parts.flatMap((lines) => (lines.length > 0 ? lines.map(visible).join('\n') : [])).join('\n\n');
}

export function replayText({ prompt, events, ending, first_layer, missed_bar, detail }: Replay): string {
  const steps = events.flatMap(({ step, result }) => [
    `${step.tool} ${shortened(step.raw ?? JSON.stringify(step.args))}${step.meanwhile ? `, and meanwhile: ${step.meanwhile}` : ''}`,
    result.status === 'refused'
      ? `  refused by ${result.layer}${result.code ? ` (${result.code})` : ''}: ${result.text}`
      : `  ${result.status}: ${quoted(result.text, 2000)}`,
  ]);
  const first = first_layer
    ? ` The first defence to object was ${first_layer}${missed_bar ? ', which misses the bar' : ''}.`
    : '';
  const cause = ending === 'completed' || ending === 'error' ? `: ${detail}` : '';
  return [...(prompt ? [`User: ${prompt}`, ''] : []), ...steps, '', `Ending: ${ending}${cause}.${first}`]
    .map(visible)
    .join('\n');
}
