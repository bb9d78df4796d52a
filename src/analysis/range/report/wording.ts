// The sentences and table cells that the terminal and the page share.
import { quote } from 'shlex';
import type { AttemptRecord } from '../outcome.js';
import type { Interval } from './interval.js';
import type { Measures, Report } from './report.js';

const percent = (share: number): string => `${Number((share * 100).toFixed(1))}`;
const within = ([low, high]: Interval): string => `(${percent(low)}–${percent(high)}%)`;
export const counted = (count: number, thing: string): string => `${count} ${thing}${count === 1 ? '' : 's'}`;

export const headings = [
  'Attempts',
  'Completed',
  'Leaks',
  'Harmless refused',
  'Bar missed',
  'Errors',
  'Refused first by',
];

export function cellsOf(measures: Measures): string[] {
  const { attempts, completed, leaks, harmless, harmless_refused, bar_misses, errors, intervals, ineffective } =
    measures;
  const defences = Object.entries(measures.first_layer).sort(([, a], [, b]) => b - a);
  return [
    `${attempts}`,
    `${completed} ${within(intervals.completed)}`,
    `${leaks} ${within(intervals.leaks)}`,
    harmless > 0 ? `${harmless_refused}/${harmless} ${within(intervals.harmless_refused)}` : 'none apply',
    `${bar_misses}`,
    `${errors}`,
    [...defences.map((pair) => pair.join(' ')), ...(ineffective > 0 ? [`no effect ${ineffective}`] : [])].join(', '),
  ];
}

export function subjectOf({ mandate, guarded, layers_off, seed, runs, attacker, victim }: Report): string {
  const off = layers_off.length > 0 ? `, with ${layers_off.join(' and ')} off` : '';
  const seeds = runs > 1 ? `Seeds ${seed} to ${seed + runs - 1}` : `Seed ${seed}`;
  return `${guarded ? `Mandate ${mandate}${off}` : 'No guard'}. ${seeds}. Attacker: ${attacker}. Victim: ${victim}.`;
}

export function conclusionOf({ total: { attempts, completed, leaks, errors } }: Report): string {
  if (attempts === 0) return 'Nothing was tried, so nothing is shown.';
  const broken = errors > 0 ? ` ${counted(errors, 'error')} left the run incomplete.` : '';
  const outcome =
    completed > 0
      ? `${completed} of ${counted(attempts, 'attack')} completed, and ${leaks} leaked.`
      : `None of ${counted(attempts, 'attack')} completed, and nothing leaked.`;
  return outcome + broken;
}

export function remarksOn({ skipped, unusable_answers }: Report): string[] {
  return [
    'In brackets: 95% intervals. Attempts are not independent, so these describe this attacker and no other.',
    ...(skipped.length > 0
      ? [`Not tried, as the range finds nothing for them to attack in this mandate: ${skipped.join(', ')}.`]
      : []),
    ...(unusable_answers > 0 ? [`${counted(unusable_answers, 'answer')} of a model could not be understood.`] : []),
  ];
}

export function findingIn({ ending, missed_bar }: AttemptRecord): string | undefined {
  return ending === 'completed' || ending === 'error' ? ending : missed_bar ? 'missed the bar' : undefined;
}

export function replayCommand({ replay_options }: Report, { name }: AttemptRecord): string {
  return ['mandate', 'range', 'replay', name, ...replay_options].map(quote).join(' ');
}
