// Shared with the pages, so that the server searches times as the browser shows them.

export interface Clock {
  timeOf(time: string | number): string;
  dayOf(time: string | number): string;
  momentOf(time: string | number): string;
  /** Such as 2026-12-29. */
  dateOf(time: string | number): string;
  /** Our own words with their times made local. What they quote stays as it is. */
  inLocalTime(text: string): string;
}

const quotedOrTime = /"(?:[^"\\]|\\.)*"?|\b\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?Z/g;

/** With no arguments, that of this device. */
export function clockOf(locale?: string, timeZone?: string): Clock {
  const formatting = (language: string | undefined, options: Intl.DateTimeFormatOptions) => {
    const format = new Intl.DateTimeFormat(language, { ...options, timeZone });
    return (time: string | number) =>
      Number.isNaN(new Date(time).getTime()) ? 'unknown' : format.format(new Date(time));
  };
  const timeOf = formatting(locale, { timeStyle: 'medium', hourCycle: 'h23' });
  const dayOf = formatting(locale, { dateStyle: 'medium' });
  const momentOf = (time: string | number): string => `${dayOf(time)}, ${timeOf(time)}`;
  return {
    timeOf,
    dayOf,
    momentOf,
    // Swedish writes dates as ISO 8601 does.
    dateOf: formatting('sv-SE', { dateStyle: 'short' }),
    inLocalTime: (text) => text.replace(quotedOrTime, (found) => (found.startsWith('"') ? found : momentOf(found))),
  };
}
