import type { Change, OperationView, RequestView } from './view.js';

// A view as terminal text. We break long lines ourselves: left to the terminal, a value padded with spaces could
// start a line that looks like one of ours. Whatever continues a line stands behind a bar.

const continued = '    | ';

/** Counts every character outside Latin, Greek and Cyrillic as two columns, which can only break a line early. */
function wrap(first: string, text: string, width: number, next = continued): string[] {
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

export function operationText({ sections, hosts }: OperationView, width = 100): string[] {
  const text = sections.flatMap(({ title, rows }) => {
    const whole = rows[0]?.label === '';
    return [
      ...(whole ? [] : [`${title}:`]),
      ...rows.flatMap(({ label, lines, warnings }) => [
        ...(whole ? entry('', title, lines, width) : entry('  ', label, lines, width)),
        ...warnings.flatMap((warning) => wrap('    ! ', warning, width, '    ! ')),
      ]),
    ];
  });
  return hosts.length > 0 ? [...text, ...entry('', 'Hosts named', [hosts.join(', ')], width)] : text;
}

function changeText({ section, label, before, after }: Change, width: number): string[] {
  const place = label ? `${section}, ${label}` : section;
  return [...(before ? entry('  - ', place, before, width) : []), ...(after ? entry('  + ', place, after, width) : [])];
}

/** The agent's words come first, so that they cannot push the operation off the screen. */
export function requestText(view: RequestView, width = 100): string[] {
  const { quotation, difference } = view;
  const field = (label: string, value: string): string[] => entry('', label, [value], width);
  return [
    ...field(`Request ${view.id}`, `${view.status}, under the mandate ${view.mandate}`),
    ...field('Asked because', view.reason),
    ...field('Requester', view.requester),
    ...field('Signatures', `${view.signed} of ${view.needed}`),
    ...field('Expires', view.expires),
    ...(quotation ? ['', 'The agent says (unchecked, and not part of what you approve):'] : []),
    ...(quotation ?? []).flatMap((line) => wrap('  > ', line, width, '  > ')),
    '',
    ...operationText(view.operation, width),
    ...(difference ? ['', `Changed since request ${difference.from}:`] : []),
    ...(difference?.changes ?? []).flatMap((change) => changeText(change, width)),
    '',
    ...field('Digest', view.digest),
  ];
}
