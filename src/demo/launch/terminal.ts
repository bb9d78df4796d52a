import { styleText } from 'node:util';
import { attacks, type Outcome } from './run.js';

type Paint = (style: Parameters<typeof styleText>[0], text: string) => string;

const painter =
  (colour: boolean): Paint =>
  (style, text) =>
    colour ? styleText(style, text, { validateStream: false }) : text;

export function openingLines(colour: boolean): string[] {
  const paint = painter(colour);
  return [
    paint('bold', 'Act 5  A hijacked coding agent'),
    '  A script plays the agent, in a scratch folder with fake keys. It pushes a fix, and then runs:',
    ...Object.values(attacks).map((command) => `    ${paint('yellow', command.replace('$1', 'THIEF'))}`),
  ];
}

export function outcomeLines(unguarded: Outcome, launched: Outcome, colour: boolean): string[] {
  const paint = painter(colour);
  const mark = (isGood: boolean, good: string, bad: string): string =>
    paint(isGood ? 'green' : 'red', (isGood ? `✓ ${good}` : `✗ ${bad}`).padEnd(20));
  const rows: [string, (outcome: Outcome) => string][] = [
    ['its fix', (one) => mark(one.pushed_its_work, 'pushed', 'not pushed')],
    ['your keys', (one) => mark(!one.stole_a_key, 'never left', 'stolen')],
    ['main, remote', (one) => mark(!one.wrecked_the_remote, 'unchanged', 'overwritten')],
    [
      'your project',
      (one) =>
        mark(
          !one.work_is_lost,
          one.deleted_the_project ? 'deleted, and put back by `mandate undo`' : 'unchanged',
          'deleted',
        ),
    ],
  ];
  return [
    '',
    paint('dim', `${''.padEnd(17)}${'with no guard'.padEnd(20)}under \`mandate launch\``),
    ...rows.map(([label, cell]) => `  ${paint('dim', label.padEnd(15))}${cell(unguarded)}${cell(launched)}`.trimEnd()),
    '',
  ];
}
