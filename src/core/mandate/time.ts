export const units: readonly (readonly [short: string, milliseconds: number, spellings: RegExp])[] = [
  ['w', 604_800_000, /^(w|weeks?)$/i],
  ['d', 86_400_000, /^(d|days?)$/i],
  ['h', 3_600_000, /^(h|hrs?|hours?)$/i],
  ['m', 60_000, /^(m|mins?|minutes?)$/i],
  ['s', 1000, /^(s|secs?|seconds?)$/i],
  ['ms', 1, /^(ms|milliseconds?)$/i],
];
/** The shortest exact spelling, in hours up to two days because budgets are thought of as "per 24h". */
export function formatDuration(milliseconds: number): string {
  const fitting = units.filter(([short, size]) => milliseconds % size === 0 && short !== 'w');
  const [short, size] = fitting.find(([unit]) => unit !== 'd' || milliseconds > 86_400_000) ?? ['ms', 1];
  return `${milliseconds / size}${short}`;
}

/** A rolling window of `per` milliseconds or, with `calendar`, the present day or month, which is at most that long. */
export interface Period {
  readonly per: number;
  readonly calendar?: { readonly unit: 'day' | 'month'; readonly zone: string };
}

export const formatPeriod = ({ per, calendar }: Period): string =>
  calendar ? `calendar ${calendar.unit} (${calendar.zone})` : formatDuration(per);

const calendars = new WeakMap<object, { format: Intl.DateTimeFormat; name?: string; last: number }>();

/** The last moment before the period that holds `now`. */
export function momentBefore({ per, calendar }: Period, now: number): number {
  if (!calendar) return now - per;
  const day = calendar.unit === 'day' ? 'numeric' : undefined;
  const known = calendars.get(calendar) ?? {
    format: new Intl.DateTimeFormat('en', { timeZone: calendar.zone, year: 'numeric', month: 'numeric', day }),
    last: 0,
  };
  const name = known.format.format(now);
  if (name === known.name) return known.last;
  let [last, first] = [now - per, now];
  while (first - last > 1) {
    const middle = Math.floor((last + first) / 2);
    if (known.format.format(middle) === name) first = middle;
    else last = middle;
  }
  calendars.set(calendar, { ...known, name, last });
  return last;
}
