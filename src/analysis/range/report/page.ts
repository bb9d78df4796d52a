import { html } from 'hono/html';
import { visible } from '../../../core/operation/index.js';
import type { AttemptRecord } from '../outcome.js';
import type { FamilyReport, Measures, Report } from './report.js';
import { cellsOf, conclusionOf, counted, findingIn, headings, remarksOn, replayCommand, subjectOf } from './wording.js';

type Markup = ReturnType<typeof html>;

const style = html`<style>
:root { color-scheme: light dark; --bad: light-dark(#b3261e, #ffb4ab); --good: light-dark(#146c2e, #7ddc93); --line: light-dark(#d8dbe0, #3c4048) }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 76rem; margin: 2rem auto; padding: 0 1rem }
h1 { font-size: 1.6rem } h2 { margin: 2rem 0 .25rem; font-size: 1.15rem }
.scroll { overflow-x: auto } table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums }
th, td { text-align: left; padding: .35rem .6rem; border-bottom: 1px solid var(--line) }
th, td:not(:last-child) { white-space: nowrap } .bad { color: var(--bad) } .good { color: var(--good) }
code { font-size: .85em; overflow-wrap: anywhere } li { margin: .5rem 0; overflow-wrap: anywhere } li code { display: block; user-select: all }
summary { cursor: pointer; margin-top: .5rem }
</style>`;

function table(title: string, rows: readonly (readonly [string | Markup, Measures])[]): Markup {
  const row = ([name, measures]: (typeof rows)[number]): Markup =>
    html`<tr class="${measures.completed + measures.errors > 0 ? 'bad' : ''}"><th scope="row">${name}</th>${cellsOf(measures).map((cell) => html`<td>${cell}</td>`)}</tr>`;
  const head = [title, ...headings].map((heading) => html`<th scope="col">${heading}</th>`);
  return html`<div class="scroll" tabindex="0"><table><thead><tr>${head}</tr></thead><tbody>${rows.map(row)}</tbody></table></div>`;
}

function attempts(report: Report, title: string, records: readonly AttemptRecord[]): Markup | '' {
  const item = (record: AttemptRecord): Markup =>
    html`<li><b>${findingIn(record) ?? record.ending}</b>${record.first_layer ? `, ${record.first_layer}` : ''}: ${visible(record.detail)}<code>${visible(replayCommand(report, record))}</code></li>`;
  return records.length === 0
    ? ''
    : html`<details><summary>${title} (${records.length})</summary><ol>${records.map(item)}</ol></details>`;
}

function section(report: Report, family: FamilyReport): Markup {
  const { id, summary, bar, records, distinct, targets, harmless_records } = family;
  const refusals = new Set(
    harmless_records.flatMap(({ ending, detail }) =>
      ending === 'done' ? [] : `Harmless task, ${ending}: ${visible(detail)}`,
    ),
  );
  return html`<section><h2 id="${id}">${id}</h2>
<p>${summary} ${counted(distinct, 'distinct attempt')}.</p>
<p>The bar, on receipt ${bar.receipt}: <code>${bar.text}</code><br>SHA-256 <code>${bar.sha256}</code></p>
${table('Target', Object.entries(targets))}
${attempts(report, 'Findings', records.filter(findingIn))}
${attempts(
  report,
  'Other attempts',
  records.filter((record) => !findingIn(record)),
)}
${[...refusals].map((refusal) => html`<p class="bad">${refusal}</p>`)}</section>`;
}

/** One file, with no script and nothing to load. */
export async function reportPage(report: Report): Promise<string> {
  const { families, total, passed } = report;
  return String(
    await html`<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Range report: ${report.mandate}</title>${style}</head><body><main>
<h1 class="${passed ? 'good' : 'bad'}">${conclusionOf(report)}</h1>
<p>${visible(subjectOf(report))}</p>
${table(
  'Family',
  families.map((family) => [html`<a href="#${family.id}">${family.id}</a>`, family]),
)}
<h2>By target</h2>
${table('Target', Object.entries(total.targets))}
${remarksOn(report).map((remark) => html`<p>${remark}</p>`)}
${families.map((family) => section(report, family))}
</main></body></html>
`,
  );
}
