import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { resolve } from 'node:path';

/** Milliseconds. */
export interface Timing {
  readonly p50: number;
  readonly p99: number;
}

/** One line of the table: a figure of ours beside its peer or floor, from the same run. */
export interface Row {
  readonly measure: string;
  readonly ours: string;
  readonly beside: string;
  readonly theirs: string;
  readonly result: string;
  readonly target: string;
  /** Undefined for a figure that is only reported. */
  readonly met?: boolean;
}

/** A file in bench/suites exports one as its default. `quick` asks for a small run that only shows that it works. */
export type Suite = (options: { readonly quick: boolean; readonly receipts?: string }) => Promise<Row[]>;

export function summarize(samples: readonly number[]): Timing {
  const sorted = samples.toSorted((a, b) => a - b);
  const at = (share: number): number =>
    sorted[Math.min(sorted.length - 1, Math.floor(sorted.length * share))] ?? Number.NaN;
  return { p50: at(0.5), p99: at(0.99) };
}

/**
 * Times the contenders in turns, so that a busy moment of the machine falls on all of them. A fifth more rounds run
 * first, untimed. `batch` times that many calls as one sample, for work near the clock's resolution.
 */
export async function timeTogether<Name extends string>(
  contenders: Readonly<Record<Name, () => unknown>>,
  rounds: number,
  batch = 1,
): Promise<Record<Name, Timing>> {
  const runs = (Object.entries(contenders) as [Name, () => unknown][]).map(([name, run]) => ({
    name,
    run,
    samples: [] as number[],
  }));
  for (let round = -Math.ceil(rounds / 5); round < rounds; round += 1) {
    for (const { run, samples } of runs) {
      const start = performance.now();
      for (let call = 0; call < batch; call += 1) {
        const result = run();
        if (result instanceof Promise) await result;
      }
      if (round >= 0) samples.push((performance.now() - start) / batch);
    }
  }
  return Object.fromEntries(runs.map(({ name, samples }) => [name, summarize(samples)])) as Record<Name, Timing>;
}

export function formatTime(milliseconds: number): string {
  const [value, unit] =
    milliseconds < 1
      ? [milliseconds * 1000, 'µs']
      : milliseconds < 1000
        ? [milliseconds, 'ms']
        : [milliseconds / 1000, 's'];
  return `${Number(value.toPrecision(3))} ${unit}`;
}

export function formatTiming({ p50, p99 }: Timing): string {
  return `${formatTime(p50)} / ${formatTime(p99)}`;
}

/** A row whose target is "within so many times", on the medians. */
export function within(times: number, measure: string, ours: Timing, beside: string, theirs: Timing): Row {
  const ratio = ours.p50 / theirs.p50;
  return {
    measure,
    ours: formatTiming(ours),
    beside,
    theirs: formatTiming(theirs),
    result: `${ratio.toFixed(2)}×`,
    target: `within ${times}×`,
    met: ratio <= times,
  };
}

/** A folder on the project's own disk, because the temporary folder may be in memory, where syncing is free. */
export async function onRealDisk<Result>(task: (folder: string) => Promise<Result>): Promise<Result> {
  const parent = resolve(import.meta.dirname, '../.cache');
  mkdirSync(parent, { recursive: true });
  const folder = mkdtempSync(`${parent}/bench-`);
  try {
    return await task(folder);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

/** The rate of a step that does so many things at once. */
export function perSecond(count: number, { p50 }: Timing): string {
  return `${Number(((count * 1000) / p50).toPrecision(3)).toLocaleString('en')} a second`;
}
