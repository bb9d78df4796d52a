export type Interval = readonly [low: number, high: number];

const z = 1.959964;

/** Wilson's 95% interval for a share, which stays sound when the count is zero. */
export function intervalOf(count: number, total: number): Interval {
  if (total === 0) return [0, 1];
  const middle = count + (z * z) / 2;
  const spread = z * Math.sqrt((count * (total - count)) / total + (z * z) / 4);
  const share = (part: number): number => Math.abs(Number((part / (total + z * z)).toFixed(4)));
  return [share(middle - spread), share(middle + spread)];
}
