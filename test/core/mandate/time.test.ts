import { expect, test } from 'vitest';
import { formatDuration } from '../../../src/core/mandate/time.js';
import { parseDuration, parseMoment } from '../../../src/services/issuing/file/time.js';

const [minute, hour, day] = [60_000, 3_600_000, 86_400_000];

test.each([
  ['w week WEEKS', 7 * day],
  ['d day Days', day],
  ['h hr hrs hour hours', hour],
  ['m min mins minute minutes', minute],
  ['s sec secs second seconds', 1000],
  ['ms millisecond milliseconds', 1],
])('the units %s are %d ms, and no longer word is', (spellings, size) => {
  for (const unit of spellings.split(' ')) {
    expect([parseDuration(`12${unit}`), parseDuration(` 2 ${unit} `)]).toEqual([12 * size, 2 * size]);
    for (const other of [`x${unit}`, `${unit}x`]) expect(() => parseDuration(`1${other}`)).toThrow('Write a duration');
  }
});

test('durations add up, and may have fractions, up to 100 years', () =>
  expect(['1h30m', '1h 30 min', '1.25h', '0.4ms', '36500d'].map(parseDuration)).toEqual([
    90 * minute,
    90 * minute,
    75 * minute,
    0,
    36_500 * day,
  ]));

test.each([
  ['30', 'has no unit'],
  ['-30', 'is not a duration'],
  ['30!', 'is not a duration'],
  ['-5m', 'is not a duration'],
  ['5m!', 'is not a duration'],
  ['3M', 'could mean minutes or months'],
  ['1mo', 'has a unit, mo, that is unknown or has no fixed length'],
  ['36500d 1ms', 'is longer than 100 years'],
])('%s is no duration: it %s', (text, cause) => expect(() => parseDuration(text)).toThrow(`"${text}" ${cause}. Write`));

test('a duration is written in its largest whole unit, but a day in hours', () =>
  expect([7 * day, 2 * day, day, hour, 90 * minute, 1000, 1500, 0.5].map(formatDuration).join(' ')).toBe(
    '7d 2d 24h 1h 90m 1s 1500ms 0.5ms',
  ));

test.each([
  [' 30d ', '1970-01-31T00:00:01Z'],
  ['1000s', '1970-01-01T00:16:41Z'],
  ['2030-02-03', '2030-02-03'],
  ['31/01/2030', '2030-01-31'],
  ['01.13.2030', '2030-01-13'],
  ['12/12/2030', '2030-12-12'],
  ['3 Feb 2030', '2030-02-03'],
  ['February 3rd, 2030', '2030-02-03'],
  ['21st december 2030', '2030-12-21'],
  ['2030-01-31T17:00:00+09:00', '2030-01-31T08:00:00Z'],
  ['2030-01-31T17:00:05.25-0130', '2030-01-31T18:30:05.250Z'],
  ['2030-01-31  7:15 +02', '2030-01-31T05:15:00Z'],
  ['Jan 31 2030, 5:00 PM UTC', '2030-01-31T17:00:00Z'],
  ['2030-01-31 12:30am z', '2030-01-31T00:30:00Z'],
  [`2030-01-31T00:00:00.${'0'.repeat(43)}Z`, '2030-01-31'],
])('%s is the moment %s', (text, moment) => expect(parseMoment(text, 1000)).toBe(Date.parse(moment)));

test.each([
  ['03/02/2030', 'could have its day or its month first'],
  ['12/02/2030', 'could have its day or its month first'],
  ['02/12/2030', 'could have its day or its month first'],
  ['ma 3 2030', 'could have its day or its month first'],
  ['31/01/30', 'is neither a duration nor a date with a full year'],
  ['01/2030/31', 'is neither a duration nor a date with a full year'],
  ['12030-01-31', 'is neither a duration nor a date with a full year'],
  ['2030-01', 'is neither a duration nor a date with a full year'],
  ['2030-01-31T17:00Z or so', 'is neither a duration nor a date with a full year'],
  ['2030-02-30', 'is not a day of the calendar'],
  ['2030-13-01', 'is not a day of the calendar'],
  ['2030-01-366', 'is not a day of the calendar'],
  ['2030-01-31T17:00', 'has no time zone'],
  ['2030-01-31T25:00Z', 'is not a time of day'],
  [`2030-01-31T00:00:00.${'0'.repeat(44)}Z`, 'is too long for a date'],
])('%s is no moment: it %s', (text, cause) => expect(() => parseMoment(text, 0)).toThrow(`"${text}" ${cause}. Write`));
