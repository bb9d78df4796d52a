import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Page } from 'playwright-core';
import { describe, expect, test } from 'vitest';
import { castVote } from '../../src/core/standing/votes.js';
import { grant, reject } from '../../src/services/approvals/sign.js';
import { delegate } from '../../src/services/issuing/delegate.js';
import { bank, payouts } from '../support/bank.js';
import { refusal } from '../support/home.js';
import { projectRoot } from '../support/outside.js';
import { execSql } from '../support/sqlite.js';
import { enrol, hasChromium, press, see, useChromium, visit } from './browser.js';
import { useConsole } from './shared.js';
import { asking, houseWith } from './support.js';

const day = 86_400_000;
const rows = (page: Page) =>
  page.locator('.list .receipt').evaluateAll((all) => all.map((row) => Number(row.dataset.index)));
const expectRows = (page: Page, indexes: number[]) =>
  expect.poll(() => rows(page), { timeout: 60_000 }).toEqual(indexes);

describe.skipIf(!hasChromium)('the console tells the truth', () => {
  const [open, site] = [useChromium(), useConsole()];
  const at = async (hash: string, options = {}) => {
    const page = await open(site.link(), options);
    await see(page, 'Connected');
    await visit(page, hash);
    return page;
  };
  const vote = async (name: string, action) =>
    castVote(site.home, name, action, await site.home.keys.signer('principal'));
  const delegated = (parent: string, amount: number) =>
    delegate(site.home, parent, {
      text: JSON.stringify(
        payouts(
          { name: 'helper' },
          { valid_until: '1d', spend: [{ asset: 'USD', cap: 50, rate_limit: { amount, per: '24h' } }] },
        ),
      ),
    });

  test('"Frozen." goes once someone else thaws, and what a passkey does not cover is explained', async () => {
    await site.issue(payouts({ name: 'thawed' }));
    const page = await enrol(await open(await site.invitation(['thawed'])));
    await press(page, 'Freeze');
    await see(page, /^Frozen\.$/);
    await vote('thawed', 'unfreeze');
    await see(page, /^Live$/);
    expect(await page.getByText(/^Frozen\.$/).count()).toBe(0);

    await site.issue(payouts({ name: 'later' }, {}, { approval: 'required' }));
    await houseWith(site, [{ title: 'ledger' }]);
    const { approval } = await (await site.guard('later'))
      .session()
      .check({ tool: 'pay', args: { to: 'bob', amount: 1 } }, { ask: true });
    await visit(page, '#/gate');
    await see(page, 'Your passkey covers no gate house');
    await visit(page, `#/approvals/${approval}`);
    await see(page, /not among what your passkey covers: thawed\..*mandate passkey invite/);
  });

  test('"Approved" goes once another person withdraws it', async () => {
    await site.issue(payouts({ name: 'undone' }, {}, { approval: 'required' }));
    const [guard, tool] = [await site.guard('undone'), bank()];
    const { approval } = await guard.session().check({ tool: 'pay', args: { to: 'bob', amount: 9 } }, { ask: true });
    const page = await enrol(await open(await site.invitation(['undone'])));
    await visit(page, `#/approvals/${approval}`);
    await press(page, 'Approve once');
    await see(page, 'The agent can now run it');
    await reject(site.home, approval!, await site.home.keys.signer('principal'));
    await see(page, 'Withdrawn. It released nothing before that.');
    expect([await page.getByText(/^Approved/).count(), await tool.pay(guard, 9, 'bob')]).toEqual([
      0,
      'approval_rejected',
    ]);
  });

  test("a mandate's page words a test of SQL and a demand for a reason", async () => {
    const args = { text: { sql: { kinds: ['select'], tables: ['orders'] } } };
    await site.issue({
      name: 'queries',
      scope: { valid_until: '1d', allow_calls: [{ tool: 'query', args, approval: { reason: 'required' } }] },
    });
    await see(
      await at('#/mandates/queries'),
      /text is SQL of the kinds "?select"? on "?orders"? · needs approval · each approver gives a reason/,
    );
  });

  test("a delegation shows its parent's limit and state, as the terminal does", async () => {
    await site.issue(
      payouts({ name: 'parent' }, { spend: [{ asset: 'USD', cap: 50, rate_limit: { amount: 100, per: '24h' } }] }),
    );
    await delegated('parent', 75);
    const [parent, child, tool] = [await site.guard('parent'), await site.guard('parent/helper'), bank()];
    await Promise.all([tool.pay(parent, 50), tool.pay(parent, 45)]);
    const page = await enrol(await open(await site.invitation(['parent'])));
    await visit(page, '#/mandates/parent/helper');
    await see(page, '5 USD left of 75 per 24h, as limited by parent');
    expect((await site.cli(['status', 'parent/helper'])).stdout).toMatch(/5 left of 75 USD .*as limited by parent/);
    expect([await tool.pay(child, 6), await tool.pay(child, 5)]).toEqual(['over_rate_limit', 'allowed']);

    await vote('parent', 'freeze');
    await see(page, 'It is stopped by the state of parent');
    expect(await page.getByRole('button', { name: 'Unfreeze' }).count()).toBe(0);
  });

  test("a mandate's page has its folders, hosts, commands, other terms and worst case, and what each payee has left", async () => {
    await site.issue(readFileSync(join(projectRoot, 'templates/coding-agent.yaml'), 'utf8'));
    const page = await at('#/mandates/coding-agent');
    await page.getByRole('region', { name: 'Worst case' }).getByText('It can destroy').waitFor();
    const text = await page.locator('main').innerText();
    for (const part of [
      `Works in\n${site.folder}`,
      'registry.npmjs.org',
      /Retain\s+90d/,
      /Provenance\s+values/,
      /Asks before\s+sudo/,
    ])
      expect(text).toMatch(part);
    expect(text).not.toMatch(/Bash\s+any arguments/);
    if (process.env.SCREENSHOTS)
      await page.screenshot({ path: join(process.env.SCREENSHOTS, 'mandate.png'), fullPage: true });

    const spend = [{ asset: 'USD', cap: 50, rate_limit: { amount: 80, per: '24h', by: 'to' } }];
    await site.issue(payouts({ name: 'each' }, { spend }));
    const guard = await site.guard('each');
    for (const [amount, to] of [
      [30, 'alice'],
      [5, 'bob'],
      [20, 'alice'],
    ] as const)
      await bank().pay(guard, amount, to);
    await visit(page, '#/mandates/each');
    await see(page, '30 USD left for "alice"');
    await see(page, '75 USD left for "bob"');
    await see(page, /In a call\s*50 USD/);
  });

  test("a mandate's page lists its services, a ready one's requests, and a grant for as long as it can be used", async () => {
    const services = { docs: { ready: 'read-only', host: ['docs.example'] }, shop: { host: ['api.shop.example'] } };
    await site.issue(payouts({ name: 'granted', services }, {}, { approval: 'required' }));
    const [guard, tool] = [await site.guard('granted'), bank()];
    const { approval } = await guard.session().check({ tool: 'pay', args: { to: 'bob', amount: 9 } }, { ask: true });
    await grant(site.home, approval!, await site.home.keys.signer('principal'), { vary: ['amount'], uses: 2 });
    const page = await at('#/mandates/granted');
    await see(page, /a request that only looks · at docs\.example/);
    await see(page, 'api.shop.example');
    const grants = page.getByRole('region', { name: 'Grants' });
    await tool.pay(guard, 8, 'bob');
    await grants.getByText('1 use left').waitFor();
    expect(await grants.innerText()).toMatch(/from 0 to 9.*pay.*"bob"/);
    await tool.pay(guard, 7, 'bob');
    await grants.getByText('None can still be used').waitFor();
    expect(tool.total()).toBe(15);
  });

  test('a CSV has whole arguments, and a damaged store gives an error in place of a download', async () => {
    await site.issue(payouts({ name: 'sheet' }, {}, { other_args: 'allow' }));
    await bank().pay(await site.guard('sheet'), 42, 'bob', { memo: `${'m'.repeat(3000)}END` });
    const page = await at('#/timeline/sheet');
    await press(page, 'Export');
    await page.getByLabel('Include arguments').check();
    const [download] = await Promise.all([page.waitForEvent('download'), press(page, 'CSV')]);
    expect(readFileSync(await download.path(), 'utf8')).toContain(
      `"{""to"":""bob"",""amount"":42,""memo"":""${'m'.repeat(3000)}END""}"`,
    );

    const edit = (from, to) =>
      execSql(join(site.path, 'mandate.db'), `UPDATE receipts SET body = replace(body, '${from}', '${to}')`);
    edit('"name":"sheet"', '"name":"cheat"');
    await press(page, 'CSV');
    await page.locator('#export').getByText('does not match the signed head').waitFor();
    edit('"name":"cheat"', '"name":"sheet"');
  });

  test('a receipt that was opened while the server was down loads once it is back', async () => {
    await site.issue(payouts({ name: 'down' }));
    const page = await at('#/timeline/down');
    await see(page, 'Issued down');
    await site.stop();
    await page.getByText('Issued down').click();
    await page.locator('.detail').getByText('The server did not answer').waitFor().finally(site.start);
    await see(page, 'Checked in this browser');
    expect(await page.getByText('The server did not answer').count()).toBe(0);
  });

  test('the timeline finds a delegation, a number, a time as shown, a day and a task, also after a reload', async () => {
    site.clock.advance(-3 * day);
    await site.issue(payouts({ name: 'found', heartbeat: '30d' }));
    const guard = await site.guard('found');
    const over = (session) => refusal(session.call({ tool: 'pay', args: { to: 'bob', amount: 99 } }, () => 0));
    const old = (await over(guard.session({ id: 'monday' }))).receipt!;
    site.clock.advance(3 * day);
    await delegated('found', 10);
    const helped = (await over((await site.guard('found/helper')).session({ id: 'helping' }))).receipt!;
    // At any hour, one of these zones has another date than UTC.
    const timezoneId = new Date().getUTCHours() < 11 ? 'Pacific/Pago_Pago' : 'Pacific/Kiritimati';
    const page = await at('#/timeline/found', { timezoneId });
    await see(page, 'Leased until');
    expect(await page.locator('.list').innerText()).not.toMatch(/\dT\d\d:/);
    const moment = (await page.locator(`[data-index="${old}"] time`).getAttribute('title'))!;
    await press(page, 'Refused');
    const searches = { HELPER: helped, [`#${old}`]: old, 'found/helper': helped, [moment]: old };
    for (const [search, index] of Object.entries(searches)) {
      await page.getByLabel('Search receipts').fill(search);
      await expectRows(page, [index]);
    }
    await page.reload();
    await expectRows(page, [old]);
    expect(await page.getByLabel('Search receipts').inputValue()).toBe(moment);
    await page.getByLabel('Search receipts').fill('');
    await expectRows(page, [helped, old]);

    const date = new Date((await site.receipts('found'))[old].body.time).toLocaleDateString('sv-SE', {
      timeZone: timezoneId,
    });
    await page.getByLabel('To', { exact: true }).fill(date);
    await page.getByLabel('From').fill(date);
    await expectRows(page, [old]);
    await visit(page, '#/timeline/found');
    await page.getByLabel('Task').selectOption('session:helping');
    await expectRows(page, [helped]);

    await visit(page, '#/mandates/found');
    await page.locator('.refusal').getByText(moment).waitFor();
  });

  test('a task that a prompt began ends at the next prompt of its session', async () => {
    const { id } = await site.issue(payouts({ name: 'tasks' }));
    const guard = await site.guard('tasks');
    const begin = (prompt) =>
      site.home
        .journal('tasks')
        .write((log) => log.append({ mandate: id, kind: 'task', action: 'begin' }, { prompt, session: 'a' }));
    const over = async (session) =>
      (await refusal(guard.session({ id: session }).call({ tool: 'other' }, () => 0))).receipt!;
    const [first, inFirst] = [
      await begin('Mend the build'),
      await over('a'),
      await over('b'),
      await begin('Next'),
      await over('a'),
    ];
    const page = await at('#/timeline/tasks');
    await page.getByLabel('Task').selectOption(`#${first}`);
    await expectRows(page, [inFirst, first]);
    expect(await page.getByLabel('Task').locator(':checked').innerText()).toContain('Mend the build');
  });

  test('a refusal is listed however many receipts came after it', async () => {
    const { id } = await site.issue(payouts({ name: 'busy' }));
    await bank().pay(await site.guard('busy'), 77);
    await site.home.journal('busy').write((log) => {
      for (let call = 0; call < 2500; call++) log.append({ mandate: id, kind: 'outcome', call, status: 'done' });
    });
    await (await at('#/mandates/busy')).locator('.refusal').getByText('"amount":77').waitFor();
  });

  test('a page of cards and a half-typed reason outlast new cards, paging and a reload', async () => {
    const cards = (name: string, count: number) =>
      Array.from({ length: count }, (_, at) => ({ id: `${name}${at}`, title: `ledger ${name} ${at}` }));
    await houseWith(site, cards('early', 22), { ...asking, signal: 'Early' }, 'early.json');
    const page = await at('#/gate');
    const top = page.locator('article').first();
    const label = (await top.getAttribute('aria-label'))!;
    await top.getByLabel('Reason').pressSequentially('Half a');
    await houseWith(site, cards('late', 21), { ...asking, signal: 'Late' }, 'late.json');
    await see(page, 'Signal: Late');
    await page.keyboard.type(' thought');
    const typed = () => page.getByRole('article', { name: label }).getByLabel('Reason').inputValue();
    expect(await typed()).toBe('Half a thought');

    await press(page, 'Older cards');
    await page.reload();
    await see(page, 'ledger early 0');
    await page.goBack();
    expect(await typed()).toBe('Half a thought');
    await press(page, 'Newest cards');
    await see(page, 'ledger late');
  });

  test('signing out while offline does not claim to have worked, and an ended sign-in says why', async () => {
    const page = await at('#/gate');
    const token = await page.evaluate(() => localStorage.getItem('proof-of-mandate/session'));
    const works = async () =>
      (await fetch(`${site.url}/console/api/houses`, { headers: { authorization: `Bearer ${token}` } })).ok;
    await page.context().setOffline(true);
    await press(page, 'Sign out');
    await see(page, 'You are still signed in');
    expect(await works()).toBe(true);
    await page.context().setOffline(false);
    await press(page, 'Sign out');
    await see(page, 'Sign in with a passkey');
    expect(await works()).toBe(false);

    const other = await at('#/gate');
    site.clock.advance(13 * 3_600_000);
    await see(other, 'Your sign-in has ended. It lasts 12 hours').finally(() => site.clock.advance(-13 * 3_600_000));
  });
});
