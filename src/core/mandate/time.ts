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
