import { describe, expect, test } from 'vitest';
import { beginAtPrompt } from '../../src/services/snapshots/prompt.js';
import { template } from '../defences/shell/support.js';
import { hasChromium, see, seriousFindings, useChromium } from './browser.js';
import { consoleHome } from './support.js';

const hostile = '<img src=x onerror=alert(1)>\u202e';

describe.skipIf(!hasChromium)('in Chromium', () => {
  const open = useChromium();

  test("a task's page has its prompt, diffs, refusals and the way to undo it, as text and with no secret", async () => {
    const { home, issue, write, folder, guard, link } = await consoleHome();
    await issue(template);
    write('a.txt', 'same\nold line\n');
    await beginAtPrompt({ home, mandate: 'coding-agent', session: 'one', prompt: `Tidy ${hostile}`, cwd: folder });
    write('a.txt', `same\nnew line ${hostile}\n`);
    write('.env', 'KEY=secret-marker');
    write(`${hostile}/package.json`, '{}');
    const session = (await guard('coding-agent')).session({ id: 'one' });
    await session.begin({ tool: 'Bash', args: { command: 'mandate approve 1' }, cwd: folder }).catch(() => undefined);

    const page = await open(await link(), { viewport: { width: 390, height: 900 } });
    await page.getByRole('link', { name: 'Tasks' }).click();
    await see(page, '1 refused');
    expect(await seriousFindings(page)).toEqual([]);
    await page.getByText('Tidy <img').click();
    for (const name of ['a.txt', '.env']) await page.getByText(name, { exact: true }).click();
    for (const text of [
      'old line',
      'new line <img',
      'It holds secrets',
      'Build script',
      'mandate approve 1',
      /mandate undo coding-agent --to \d/,
    ])
      await see(page, text);

    expect(await page.locator('main').innerText()).not.toMatch(/secret-marker|\u202e/);
    expect(await page.locator('main img').count()).toBe(0);
    expect(await page.evaluate(() => document.documentElement.scrollWidth > innerWidth)).toBe(false);
    expect(await seriousFindings(page)).toEqual([]);
  }, 200_000);
});
