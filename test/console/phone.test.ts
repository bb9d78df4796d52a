import { join } from 'node:path';
import type { Page } from 'playwright-core';
import { describe, expect, test } from 'vitest';
import { toolCall } from '../../src/doors/hooks/tools.js';
import { bank, payouts } from '../support/bank.js';
import { hasChromium, see, useChromium, visit } from './browser.js';
import { useConsole } from './shared.js';
import { houseWith } from './support.js';

const phone = { viewport: { width: 390, height: 664 }, hasTouch: true, isMobile: true };
const numbered = (count: number, text: string) => Array.from({ length: count }, (_, at) => `${text} ${at}\n`).join('');

/** Set SCREENSHOTS to a folder to look at the pages. */
const shoot = (page: Page, name: string) =>
  process.env.SCREENSHOTS && page.screenshot({ path: join(process.env.SCREENSHOTS, `${name}.png`) });

/** The texts that lie wholly above the navigation, with nothing scrolled. */
const firstScreen = (page: Page) =>
  page.evaluate(() => {
    const bottom = document.querySelector('nav')!.getBoundingClientRect().top;
    return [...document.querySelectorAll('[aria-label=Request] :is(h3, p, code)')]
      .filter((element) => element.checkVisibility() && element.getBoundingClientRect().bottom + scrollY <= bottom)
      .map((element) => element.textContent)
      .join('\n');
  });

const smallTargets = (page: Page) =>
  page.evaluate(() =>
    [...document.querySelectorAll('a, button:not(.skip), select, summary, input:not([type=checkbox]), label.choice')]
      .filter((element) => element.checkVisibility() && getComputedStyle(element).display !== 'inline')
      .filter(
        (element) => Math.min(element.getBoundingClientRect().height, element.getBoundingClientRect().width) < 43.5,
      )
      .map((element) => element.outerHTML.slice(0, 120)),
  );

describe.skipIf(!hasChromium)('on a phone', () => {
  const [open, site] = [useChromium(), useConsole()];

  test('what will happen is on the first screen of each kind of request', async () => {
    const asking = ['Bash', 'Edit', 'Write', 'sql', 'git push', 'POST /v1/webhooks', 'send_mail'].map((tool) => ({
      tool,
      approval: 'required',
      spend: 'none',
    }));
    const pay = { tool: 'pay', spend: { asset: 'USD', arg: 'cents', decimals: 2 }, approval: 'required' };
    await site.issue(payouts({ name: 'kinds' }, { allow_calls: [...asking, pay] }));
    const session = (await site.guard('kinds')).session();
    const hosted = (name, input) => toolCall(name, input, site.folder).request;
    const file_path = join(site.folder, 'src/billing/invoice.ts');
    const command = `docker run --rm -e "MODE=release" -v "$PWD":/src -w /src node:22 sh -c 'npm ci && npm run build -- --target "es2022"' && tar czf dist.tgz dist && sha256sum dist.tgz | tee dist.sha256`;
    const same = numbered(40, '  // note');
    const kinds: Record<string, [object, ...(string | RegExp)[]]> = {
      command: [hosted('Bash', { command }), `$${command}`],
      edit: [
        hosted('Edit', {
          file_path,
          old_string: `${same}  const rate = 0.19;`,
          new_string: `${same}  const rate = "0.21";`,
        }),
        /invoice\.ts\n.*- {2}const rate = 0\.19;\n\+ {2}const rate = "0\.21";/s,
      ],
      write: [
        hosted('Write', { file_path, content: numbered(150, 'export const a =') }),
        'Write 150 lines',
        file_path,
        '+export const a = 3',
      ],
      patch: [
        hosted('apply_patch', {
          command: '*** Begin Patch\n*** Update File: a.ts\n@@\n-old\n+new\n*** Delete File: b.ts\n*** End Patch',
        }),
        'Update a.ts',
        'Delete b.ts',
      ],
      request: [
        {
          tool: 'POST /v1/webhooks',
          server: 'shop',
          args: { body: { url: 'https://hooks.example/in' } },
          facts: { host: 'api.shop.example' },
        },
        'Send a request to api.shop.example',
        'POST /v1/webhooks',
        'https://hooks.example/in',
      ],
      push: [
        {
          tool: 'git push',
          server: 'forge',
          args: { repository: '/team/app.git', ref: ['refs/heads/main'], change: ['rewrite'] },
        },
        'Overwrite the history of refs/heads/main',
        'It cannot be undone',
      ],
      sql: [
        { tool: 'sql', server: 'db', args: { text: 'DELETE FROM "orders"\nWHERE id = $1', parameters: ['7'] } },
        'DELETE FROM "orders"',
        '"7"',
      ],
      payment: [
        { tool: 'pay', args: { memo: numbered(60, 'Memo'), to: 'alice', cents: 4050 } },
        'Pay 40.50 USD to "alice"',
        'It cannot be undone',
      ],
      other: [
        { tool: 'send_mail', args: { body: numbered(60, 'Dear Kim'), to: 'kim@example.com' } },
        'Call "send_mail"',
        '"kim@example.com"',
      ],
    };
    const page = await open(site.link(), phone);
    await see(page, 'Connected');
    for (const [kind, [call, ...expected]] of Object.entries(kinds)) {
      const { approval, reason } = await session.check(call as any, { ask: true, note: numbered(80, 'Trust me') });
      expect(approval, reason).toBeDefined();
      await visit(page, `#/approvals/${approval}`);
      await see(page, `Request ${approval}`);
      await see(page, 'Asked because');
      await shoot(page, kind);
      const shown = await firstScreen(page);
      for (const part of expected) expect(shown, kind).toMatch(part);
      expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(390);
    }
    expect(await page.getByText('Digest').isVisible()).toBe(false);
    expect(await smallTargets(page)).toEqual([]);
  });

  test('closing a receipt goes back to its row, and every target fits a finger', async () => {
    await site.issue(payouts({ name: 'long' }));
    await houseWith(site, [{ title: 'ledger' }]);
    const guard = await site.guard('long');
    for (let amount = 51; amount < 71; amount++) await bank().pay(guard, amount);
    const page = await open(site.link(), phone);
    await see(page, 'Connected');
    await visit(page, '#/timeline/long?filter=refused');
    const row = page.locator('.list [data-index="3"]');
    await row.click();
    await see(page, 'Checked in this browser');
    await page.getByRole('link', { name: 'Close' }).click();
    await expect.poll(() => row.evaluate((link) => link === document.activeElement)).toBe(true);
    const { y, height } = (await row.boundingBox())!;
    expect([y > 0, y + height < 610, page.url().endsWith('?filter=refused')]).toEqual([true, true, true]);

    const pages = { '': 'Recent refusals', 'mandates/long': 'In a day', 'timeline/long': 'Looked at', gate: 'Promote' };
    for (const [path, landmark] of Object.entries(pages)) {
      await visit(page, `#/${path}`);
      await see(page, landmark);
      await shoot(page, `page-${path.split('/')[0]}`);
      expect(await smallTargets(page), path).toEqual([]);
    }
  });
});
