import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { type Browser, chromium } from 'playwright-core';
import { worstCaseOf } from '../../src/analysis/drafting/worst-case.js';
import { consoleExtension, signInLink } from '../../src/doors/server/console/index.js';
import { startServer } from '../../src/doors/server/start.js';
import { openHome } from '../../src/services/home/open.js';
import { bigLog } from '../big-log.js';
import { type Suite, timeTogether, within } from '../measure.js';

const rowsOnAPage = 40;

/** A signed-in tab on a log of this size. Opening is a fresh load of the page, until its receipts are all verified. */
async function timelineOf(browser: Browser, receipts: number, closers: (() => Promise<void>)[]) {
  const home = await openHome({ path: await bigLog(receipts), databaseUrl: '' });
  const server = await startServer({ home, extension: consoleExtension(home, worstCaseOf) });
  closers.push(server.close, home.close);
  const page = await browser.newPage();
  await page.goto(signInLink(home, server.url));
  await page.getByRole('link', { name: 'Timeline' }).click();
  return async (): Promise<void> => {
    await page.reload();
    await page
      .locator('[aria-label=Verified]')
      .nth(rowsOnAPage - 1)
      .waitFor({ state: 'attached' });
  };
}

const suite: Suite = async ({ quick }) => {
  const folders = (process.env.PATH ?? '').split(delimiter);
  const executablePath = folders.map((folder) => join(folder, 'chromium')).find(existsSync);
  if (!executablePath) throw new Error('This suite needs chromium on the PATH.');
  const many = quick ? 20_000 : 1_000_000;
  const browser = await chromium.launch({ executablePath });
  const closers = [() => browser.close()];
  try {
    const [large, small] = [await timelineOf(browser, many, closers), await timelineOf(browser, 1000, closers)];
    const times = await timeTogether({ large, small }, quick ? 5 : 30);
    const measure = `Open and verify the timeline in Chromium, ${many.toLocaleString('en-US')} receipts`;
    return [within(1.5, measure, times.large, '1,000 receipts', times.small)];
  } finally {
    for (const close of closers) await close();
  }
};

export default suite;
