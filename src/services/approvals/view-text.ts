import { localTime } from '../local-time.js';
import type { Change, OperationView, RequestView, Section } from './view.js';
import type { Block } from './view-blocks.js';

// A view as terminal text. We break long lines ourselves: left to the terminal, a value padded with spaces could
// start a line that looks like one of ours. Whatever continues a line stands behind a bar.

const continued = '    | ';
/** The agent's words are not approved, and more of them would push the operation off the screen. */
const mostQuoted = 6;

/** Counts every character outside Latin, Greek and Cyrillic as two columns, which can only break a line early. */
export function wrap(first: string, text: string, width: number, next = continued): string[] {
  const lines: string[] = [];
  let line = first;
  let columns = first.length;
  for (const character of text) {
    const wide = character < '\u0530' ? 1 : 2;
    if (columns + wide >= width && line !== next) {
      lines.push(`${line}\\`);
      line = next;
      columns = next.length;
    }
    line += character;
    columns += wide;
  }
  return [...lines, line];
}

function entry(lead: string, label: string, [first = '', ...rest]: readonly string[], width: number): string[] {
  return [
    ...wrap(lead, label ? `${label}: ${first}` : first, width),
    ...rest.flatMap((line) => wrap(continued, line, width)),
  ];
}

const warningsText = (warnings: readonly string[], width: number): string[] =>
  warnings.flatMap((warning) => wrap('    ! ', warning, width, '    ! '));

function sectionsText(sections: readonly Section[], width: number): string[] {
  return sections.flatMap(({ title, rows }) => {
    const whole = rows[0]?.label === '';
    return [
      ...(whole ? [] : [`${title}:`]),
      ...rows.flatMap(({ label, lines, warnings }) => [
        ...(whole ? entry('', title, lines, width) : entry('  ', label, lines, width)),
        ...warningsText(warnings, width),
      ]),
    ];
  });
}

/** A line of a command may itself end in a backslash, so one that we broke goes on behind a colon. */
function blockText({ heading, lines, warnings }: Block, width: number): string[] {
  return [
    ...(heading === undefined ? [] : wrap('  = ', heading, width, '  : ')),
    ...lines.flatMap(({ mark, text }) => wrap(`  ${mark} `, text, width, '  : ')),
    ...warningsText(warnings, width),
  ];
}

function readingText({ title, blocks, rest, hosts }: OperationView, width: number): string[] {
  return [
    ...wrap('', title, width),
    ...blocks.flatMap((block) => blockText(block, width)),
    ...sectionsText(rest, width),
    ...(hosts.length > 0 ? entry('', 'Hosts named', [hosts.join(', ')], width) : []),
  ];
}

export function operationText(view: OperationView, width = 100): string[] {
  return [...readingText(view, width), ...sectionsText(view.details, width)];
}

/** Our own sentences, broken between words. */
function prose(first: string, text: string, width: number): string[] {
  const pieces = text.match(new RegExp(`.{1,${Math.max(1, width - 6)}}(?: |$)|\\S+ ?`, 'gu')) ?? [];
  return pieces.flatMap((piece, at) => wrap(at === 0 ? first : '    ', piece.trimEnd(), width, '    '));
}

function changeText({ section, label, before, after }: Change, width: number): string[] {
  const place = label ? `${section}, ${label}` : section;
  return [...(before ? entry('  - ', place, before, width) : []), ...(after ? entry('  + ', place, after, width) : [])];
}

function quotationText(quotation: readonly string[], width: number): string[] {
  const lines = quotation.flatMap((line) => wrap('  > ', line, width, '  > '));
  return [
    '',
    'The agent says (unchecked, and not part of what you approve):',
    ...lines.slice(0, mostQuoted),
    ...(lines.length > mostQuoted ? [`  (and ${lines.length - mostQuoted} more lines, which --json shows)`] : []),
  ];
}

export function requestText(view: RequestView, width = 100): string[] {
  const { operation, quotation, difference } = view;
  const field = (label: string, value: string): string[] => entry('', label, [value], width);
  const expires = Date.parse(view.expires);
  const waiting = [
    ...field('Signatures', `${view.signed} of ${view.needed}`),
    ...field('Expires', Number.isNaN(expires) ? view.expires : localTime(expires)),
  ];
  return [
    ...field(`Request ${view.id}`, `${view.status}, under the mandate ${view.mandate}`),
    '',
    ...readingText(operation, width),
    '',
    'Asked because:',
    ...view.reasons.flatMap((reason) => prose('  - ', reason, width)),
    ...prose('', operation.undoing.words, width),
    ...(difference ? ['', `Changed since request ${difference.from}:`] : []),
    ...(difference?.changes ?? []).flatMap((change) => changeText(change, width)),
    ...(quotation ? quotationText(quotation, width) : []),
    '',
    ...sectionsText(operation.details, width),
    ...field('Requester', view.requester),
    ...(view.status === 'pending' ? waiting : []),
    ...field('Digest', view.digest),
  ];
}
