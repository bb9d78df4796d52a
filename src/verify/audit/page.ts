// A report as one page with no script. It depends on the report alone, so that a verifier can make it again.
import { html, raw } from 'hono/html';
import { visible } from '../../core/operation/index.js';
import { barsOf, chartOf, grouped } from './chart.js';
import { type AuditReport, type LogSection, reportFiles } from './document.js';
import type { ReportPeriod } from './figures.js';
import { type Term, termsOf } from './terms.js';

const style = `:root { color-scheme: light dark; --ink: #1b2230; --dim: #586174; --line: #d9dde5; --bar: #2f5fd0; --paper: #fff }
@media (prefers-color-scheme: dark) { :root { --ink: #e6e9ef; --dim: #a2abbd; --line: #343c4b; --bar: #7aa2ff; --paper: #14181f } }
body { font: 15px/1.5 system-ui, sans-serif; color: var(--ink); background: var(--paper); max-width: 56rem; margin: 2.5rem auto; padding: 0 1rem; overflow-wrap: anywhere }
h1 { margin: 0 } h2 { margin-top: 3rem; border-bottom: 2px solid var(--ink) } h3 { margin: 2rem 0 .5rem } h4 { margin: 1rem 0 .25rem }
p { margin: .5rem 0 } .dim, th, summary { color: var(--dim) } summary { cursor: pointer }
table { border-collapse: collapse; width: 100%; margin: .5rem 0; font-variant-numeric: tabular-nums }
th, td { text-align: left; vertical-align: top; padding: .3rem 1rem .3rem 0; border-bottom: 1px solid var(--line); overflow-wrap: normal }
th { font-size: .85rem } .rows { overflow-x: auto } .number { text-align: right } time { white-space: nowrap }
code { font: .85rem ui-monospace, monospace; overflow-wrap: anywhere } td code { display: inline-block; min-width: 7rem }
svg { width: 100% } rect { fill: var(--bar) } path { stroke: var(--line) } text { fill: var(--dim); font-size: 12px }
@media print { body { margin: 0 } tr, svg { break-inside: avoid } h2, h3, h4 { break-after: avoid } }`;

const stopWords: Readonly<Record<string, string>> = {
  freeze: 'Frozen',
  unfreeze: 'Thawed',
  revoke: 'Revoked',
  user_freeze: 'Frozen for one user',
  user_unfreeze: 'Thawed for one user',
};
const answerWords: Readonly<Record<string, string>> = { approval: 'Approved', grant: 'Granted', rejection: 'Rejected' };

const code = (text: string): unknown => html`<code>${visible(text)}</code>`;
const inWords = (time: string): string => time.slice(0, 19).replace('T', ' ').replace(' 00:00:00', '');
const moment = (time: string): unknown => html`<time>${inWords(time)}</time>`;

/** A heading that begins with # stands over numbers. */
function table(headings: readonly string[], rows: readonly (readonly unknown[])[]): unknown {
  if (rows.length === 0) return html`<p class="dim">None in this period.</p>`;
  const align = (at: number): unknown => (headings[at]?.startsWith('#') ? raw(' class="number"') : '');
  const shown = (cell: unknown): unknown =>
    typeof cell === 'number' ? grouped(cell) : typeof cell === 'string' ? visible(cell) : cell;
  return html`<div class="rows"><table><tr>${headings.map((text, at) => html`<th${align(at)}>${text.replace('#', '')}</th>`)}</tr>
${rows.map((cells) => html`<tr>${cells.map((cell, at) => html`<td${align(at)}>${shown(cell)}</td>`)}</tr>\n`)}</table></div>`;
}

function mandatesOf({ figures: { mandates }, in_force }: LogSection): unknown {
  const rows = (how: string, terms: readonly Term[]): unknown[][] =>
    terms.map(({ field, value }) => [how, field, code(value)]);
  const issues = mandates.map(({ name, id, issued, valid_until, replaced, changes }, at) => {
    const terms = in_force.slice(at, at + 1).flatMap(({ subject }) => termsOf(subject));
    const changed = changes && [...rows('Removed', changes.removed), ...rows('Added', changes.added)];
    return html`<h4>${visible(name)} ${code(id.slice(0, 12))}</h4>
<p>${changes ? 'Reissued' : 'Issued'} ${moment(issued)}, ${replaced ? html`replaced ${moment(replaced)}` : html`valid until ${moment(valid_until)}`}.</p>
${changed && (changed.length > 0 ? table(['Change', 'Field', 'Term'], changed) : html`<p>No term was changed.</p>`)}
<details><summary>All its terms</summary>${table(
      ['Field', 'Term'],
      terms.map(({ field, value }) => [field, code(value)]),
    )}</details>\n`;
  });
  return issues.length > 0 ? issues : table([], []);
}

function spendingOf({ figures: { spent, daily } }: LogSection, period: ReportPeriod): unknown {
  if (!spent || !daily)
    return html`<p>Not known: the receipts lack what some calls spent, as they do once values are erased.</p>`;
  const assets = Object.keys(daily).sort();
  if (assets.length === 0) return table([], []);
  return assets.map((asset) => {
    const bars = barsOf(daily[asset] ?? {}, period);
    return html`<h4>${grouped(spent[asset] ?? 0)} ${visible(asset)} in all</h4>
${chartOf(asset, bars)}
<details><summary>The chart's figures</summary>${table(
      ['When', '#Spent'],
      bars.map(([label, sum]) => [label, grouped(sum.toFixed())]),
    )}</details>\n`;
  });
}

function sectionOf(section: LogSection, at: number, period: ReportPeriod): unknown {
  const { name, figures } = section;
  const issues = new Map([...section.in_force, ...section.others].map(({ mandate, subject }) => [mandate, subject]));
  const people = (mandate: string, by: readonly string[], names = by): unknown =>
    by.map((signer, place) => {
      const known =
        names[place] !== signer
          ? names[place]
          : Object.entries(issues.get(mandate)?.names ?? {}).find(([did]) => did === signer)?.[1];
      const isPrincipal = signer === issues.get(mandate)?.principal;
      const called =
        known ?? (isPrincipal ? 'principal' : signer.startsWith('did:') ? undefined : signer.replace(/^person:/, ''));
      return html`${place > 0 ? ', ' : ''}<span title="${visible(signer)}">${called === undefined ? code(signer) : visible(called)}</span>`;
    });
  const nameOf = (mandate: string): string => issues.get(mandate)?.name ?? mandate;
  const refusals = figures.refusals.toSorted((a, b) => b.times - a.times);
  const outcomes = Object.entries(figures.outcomes)
    .filter(([, count]) => count > 0)
    .sort(([a], [b]) => (a < b ? -1 : 1));
  return html`<h2 id="log-${at}">${visible(name)}</h2>
<p class="dim">Receipts in the period: ${grouped(figures.receipts)} of the log's ${grouped(figures.size)}, in ${code(reportFiles.receipts(name))}.
${outcomes.length > 0 && `Outcomes: ${visible(outcomes.map(([status, count]) => `${grouped(count)} ${status.replaceAll('_', ' ')}`).join(', '))}.`}</p>
<h3>Mandates in force</h3>
${mandatesOf(section)}
<h3>Spending</h3>
${spendingOf(section, period)}
<h3>Approvals</h3>
${table(
  ['Time', 'Answer', 'By', 'Call', 'Request', '#Receipt'],
  figures.answers.map(({ time, action, mandate, by, names, call, request, receipt }) => [
    moment(time),
    answerWords[action],
    people(mandate, by, names),
    call ? code(call) : 'asked earlier',
    code(request),
    String(receipt),
  ]),
)}
<h3>Refusals</h3>
${table(
  ['Code', 'Call', '#Times', '#First receipt'],
  refusals.map(({ code: why, call, times, first }) => [
    why,
    call === undefined ? 'all others' : code(call),
    times,
    String(first),
  ]),
)}
<h3>Freezes and revocations</h3>
${table(
  ['Time', 'Change', 'Mandate', 'By', '#Receipt'],
  figures.stops.map(({ time, action, mandate, by, receipt }) => [
    moment(time),
    stopWords[action],
    nameOf(mandate),
    people(mandate, by),
    String(receipt),
  ]),
)}\n`;
}

function overviewOf({ name, figures: { calls, spent, stops } }: LogSection, at: number): unknown[] {
  const sums = Object.keys(spent ?? {})
    .sort()
    .map((asset) => `${grouped(spent?.[asset] ?? 0)} ${asset}`);
  const stopped = stops.filter(({ action }) => !action.endsWith('unfreeze')).length;
  const link = html`<a href="#log-${at}">${visible(name)}</a>`;
  return [
    link,
    calls.allowed,
    calls.approved,
    calls.asked,
    calls.denied,
    stopped,
    spent ? sums.join(', ') || 'nothing' : 'not known',
  ];
}

export function pageOf(report: AuditReport): string {
  const { since, until, made, notary, covers, logs } = report;
  return String(html`<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="content-security-policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Mandate report, ${inWords(since)} to ${inWords(until)}</title>
<style>${raw(style)}</style></head><body><main>
<h1>Mandate report</h1>
<p>From ${moment(since)} up to, but not including, ${moment(until)}, for ${covers === 'all' ? 'every mandate of the store' : 'the mandates named below'}. All times are UTC.</p>
${table(['Mandate', '#Calls allowed', '#Of those, approved', '#Asked', '#Refused', '#Stops', '#Spent'], logs.map(overviewOf))}
${logs.map((section, at) => sectionOf(section, at, report))}
<h2>Check this report</h2>
<p>This page proves nothing by itself. Get the notary's public key from a source that you trust, and run <code>mandate verify FOLDER --key KEY</code>
on the folder that holds this page. It checks that no receipt of the period is missing, and recomputes every figure.</p>
<p class="dim">Made ${moment(made)} by the notary ${code(notary)}. A receipt shows what the guard decided, not what a tool did.</p>
</main></body></html>\n`);
}
