import { visible } from '../core/operation/index.js';

const interval = 250;

/**
 * Keeps one line on standard error up to date while a task runs, and clears it afterwards. Short work shows nothing,
 * and neither does a pipe or a log. The task must not print to the terminal meanwhile.
 */
export async function withProgress<Result>(
  task: (report: (text: string) => void) => Promise<Result>,
  isWanted = true,
): Promise<Result> {
  const { stderr } = process;
  if (!isWanted || !stderr.isTTY || process.env.TERM === 'dumb') return task(() => {});
  const started = Date.now();
  let [latest, drawnAt] = ['', started];
  // Work that never yields to a timer is drawn from its own reports.
  const report = (text = latest): void => {
    latest = text;
    if (Date.now() - drawnAt < interval) return;
    drawnAt = Date.now();
    const line = `${visible(text)} (${Math.round((drawnAt - started) / 1000)} s)`;
    stderr.write(`\r${line.slice(0, (stderr.columns || 80) - 1)}\x1b[K`);
  };
  const timer = setInterval(report, interval).unref();
  try {
    return await task(report);
  } finally {
    clearInterval(timer);
    if (drawnAt !== started) stderr.write('\r\x1b[K');
  }
}

/** The same items, with their count reported as they pass. A batch counts as all that it holds. */
export async function* counted<Item>(
  items: AsyncIterable<Item>,
  what: string,
  report: (text: string) => void,
): AsyncGenerator<Item> {
  let count = 0;
  for await (const item of items) {
    count += Array.isArray(item) ? item.length : 1;
    report(`${what}: ${count}`);
    yield item;
  }
}
