import { InputError, quoted } from '../../../core/operation/index.js';
import { units } from '../../../core/pure.js';

const year = 365 * 86_400_000;
const longest = 100 * year;
const durationShape = /^(\d{1,12}(\.\d{1,6})? ?[a-z]{1,12} ?){1,6}$/i;

/** Milliseconds in a duration such as `45s`, `1h30m` or `30 days`. */
export function parseDuration(text: string): number {
  if (/^(an? )?(second|minute|hour|day|week|year)$/i.test(text.trim()))
    return parseDuration(`1 ${text.trim().split(' ').at(-1)}`);
  const refuse = (cause: string): never => {
    throw new InputError(`${quoted(text)} ${cause}. Write a duration such as 45s, 5m, 24h or 30d.`);
  };
  if (!durationShape.test(text.trim())) refuse(/^\d+$/.test(text) ? 'has no unit' : 'is not a duration');
  let total = 0;
  for (const [, count, unit = ''] of text.matchAll(/([\d.]+) ?([a-z]+)/gi)) {
    if (unit === 'M') refuse('could mean minutes or months');
    const size = /^(y|yrs?|years?)$/i.test(unit) ? year : units.find(([, , spellings]) => spellings.test(unit))?.[1];
    total += Number(count) * (size ?? refuse(`has a unit, ${unit}, that is unknown or has no fixed length`));
  }
  return total <= longest ? Math.round(total) : refuse('is longer than 100 years');
}

const months = 'january february march april may june july august september october november december'.split(' ');
const clockTime =
  /(?:T|,? +)(\d{1,2}):(\d\d)(?::(\d\d)(\.\d+)?)? ?([ap]m)? ?(z|utc|gmt|(?:gmt)?[+-]\d\d(?::?\d\d)?|gmt[+-]\d(?::\d\d)?)?$/i;

/** Year, month and day, or the reason why they cannot be told. */
function calendarDate(text: string): number[] | string {
  const parts = text.toLowerCase().split(/[-/., ]+/);
  const numbers = parts.map((part) => Number(part.replace(/(?<=\d)(st|nd|rd|th)$/, '')));
  const yearAt = parts.findIndex((part) => /^\d{4}$/.test(part));
  if (parts.length !== 3 || (yearAt !== 0 && yearAt !== 2)) return 'is neither a duration nor a date with a full year';
  const [year = 0] = numbers.splice(yearAt, 1);
  parts.splice(yearAt, 1);
  const [first = 0, second = 0] = numbers;
  const named = parts.map((part) => months.findIndex((month) => part.length >= 3 && month.startsWith(part)) + 1);
  if (named[0]) return [year, named[0], second];
  if (named[1]) return [year, named[1], first];
  if (yearAt === 0 || second > 12 || first === second) return [year, first, second];
  return first > 12 ? [year, second, first] : 'could have its day or its month first';
}

/** The same day of a later month, or the last day of one that is shorter. */
function monthsAfter(now: number, count: number): number {
  const moment = new Date(now);
  const day = moment.getUTCDate();
  moment.setUTCMonth(moment.getUTCMonth() + count);
  return moment.getUTCDate() === day ? moment.getTime() : moment.setUTCDate(0);
}

/** The moment that a duration after `now` (or, with -1, before it), or a date, stands for. A date alone means its first moment in UTC. */
export function parseMoment(written: string, now: number, direction: 1 | -1 = 1): number {
  const text = written.trim();
  const [, count, unit = ''] = /^(\d{1,2}|an?) ?(y|yrs?|years?|mos?|months?)$/i.exec(text) ?? [];
  if (count) return monthsAfter(now, direction * (/^a/i.test(count) ? 1 : Number(count)) * (/^y/i.test(unit) ? 12 : 1));
  if (durationShape.test(text) && !/\d{4}$/.test(text)) return now + direction * parseDuration(text);
  const refuse = (cause: string): never => {
    throw new InputError(`${quoted(text)} ${cause}. Write 30d, 2030-01-31 or 2030-01-31T17:00:00+09:00.`);
  };
  const time = text.length <= 64 ? clockTime.exec(text) : refuse('is too long for a date');
  const date = calendarDate(text.slice(0, time?.index));
  const [year = 0, month = 0, day = 0] = typeof date === 'string' ? refuse(date) : date;
  const midnight = new Date(Date.UTC(year, month - 1, day));
  if (midnight.getUTCMonth() !== month - 1 || midnight.getUTCDate() !== day) refuse('is not a day of the calendar');
  if (!time) return midnight.getTime();

  const [, hours, minutes, seconds = '00', fraction = '', half, zone = refuse('has no time zone')] = time;
  if (half && !/^(0?[1-9]|1[0-2])$/.test(hours ?? '')) refuse(`has ${half} after an hour that is not from 1 to 12`);
  const hour = half ? (Number(hours) % 12) + (/p/i.test(half) ? 12 : 0) : Number(hours);
  const [, sign, ahead = '', part = '00'] = /([+-])(\d\d?):?(\d\d)?$/.exec(zone) ?? [];
  const offset = sign ? `${sign}${ahead.padStart(2, '0')}:${part}` : 'Z';
  const clock = `${String(hour).padStart(2, '0')}:${minutes}:${seconds}${fraction}${offset}`;
  const moment = Date.parse(midnight.toISOString().slice(0, 11) + clock);
  return Number.isNaN(moment) ? refuse('is not a time of day') : moment;
}
