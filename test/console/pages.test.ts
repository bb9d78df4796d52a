import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { createInterface } from 'node:readline';
import { pathToFileURL } from 'node:url';
import type { Page } from 'playwright-core';
import { describe, expect, onTestFinished, test } from 'vitest';
import { castVote } from '../../src/core/standing/votes.js';
import { openPermitFetch } from '../../src/exports/index.js';
import { postBond } from '../../src/services/chain/bond.js';
import { startLocalChain } from '../../src/services/chain/local.js';
import { present } from '../../src/services/counterparty/present.js';
import { exportLines, exportReceipts } from '../../src/services/export.js';
import { memoryReplays, requirePermit } from '../../src/verify/index.js';
import { funded } from '../services/chain/support.js';
import { buyerHome } from '../services/counterparty/support.js';
import { bank, payouts } from '../support/bank.js';
import { collect, mandateCommand, refusal, scratchHome } from '../support/home.js';
import { projectRoot } from '../support/outside.js';
import { enrol, hasChromium, press, see, seriousFindings, useChromium, visit } from './browser.js';
import { consoleHome, houseWith } from './support.js';

const hostile = `MARKER <img src=x onerror=alert(1)><a href="//evil.invalid">x</a></script> https://evil.invalid \u202e\u001b ledger ${'W'.repeat(120)}`;

const builtPage = pathToFileURL(join(projectRoot, 'dist/console/verify.html')).href;

/** Holds the page to the same standard on a light desktop and a dark phone. */
async function inspect(page: Page) {
  for (const [width, colorScheme] of [
    [390, 'dark'],
    [1360, 'light'],
  ] as const) {
    await page.setViewportSize({ width, height: 900 });
    await page.emulateMedia({ colorScheme });
    const found = await page.evaluate(() => ({
      markup: document.querySelectorAll('#root :is(img, script, a:not([href^="#/"], [href="/"], [href="/verify"]))')
        .length,
      // A box that the reader typed or pasted in holds their text as it is.
      unseen: [...document.querySelectorAll('body :not(textarea)')]
        .flatMap((element) => [...element.childNodes].map((node) => node.nodeValue ?? ''))
        .some((text) => text.includes('\u202e') || text.includes('\u001b')),
      overflows: document.documentElement.scrollWidth > innerWidth,
    }));
    expect({ ...found, axe: await seriousFindings(page) }, `${page.url().slice(0, 80)} at ${width}`).toEqual({
      markup: 0,
      unseen: false,
      overflows: false,
      axe: [],
    });
  }
}

describe.skipIf(!hasChromium)('in Chromium', () => {
  const open = useChromium();

  test('hostile text stays text on every page, axe finds nothing serious, and nothing loads from elsewhere', async () => {
    const scratch = await consoleHome();
    const { home, url } = scratch;
    const allow_calls = [
      { tool: 'send', approval: 'required', spend: 'none' },
      { tool: 'pay', args: { to: { in: [hostile] } }, spend: 'none' },
    ];
    const { id, principal } = await scratch.issue(payouts({ constitution: hostile, heartbeat: '1h' }, { allow_calls }));
    const session = (await scratch.guard('payouts')).session({ requester: hostile.slice(0, 60) });
    const call = (tool: string, more: object, options = {}) =>
      refusal(
        session.call({ tool, server: hostile.slice(0, 60), args: { [hostile]: hostile, ...more } }, () => 0, options),
      );
    const read = await home
      .journal('payouts')
      .write((log) => log.append({ mandate: id, kind: 'content' }, { text: hostile }));
    const refused = await call(hostile.slice(0, 100), {});
    const first = await call('send', {});
    const { approval } = await call('send', { cc: [hostile] }, { note: hostile, approval: first.approval });
    const item = { title: hostile, content_text: hostile, url: 'https://evil.invalid/', authors: [{ name: hostile }] };
    await houseWith(scratch, [item], { decision: hostile, signal: hostile, terms: ['ledger', '<img src=x>'] });

    const page = await open(url);
    const origins = new Set<string>();
    page.on('request', (request) => request.url().startsWith('data:') || origins.add(new URL(request.url()).origin));
    await see(page, 'Sign in with a passkey');
    await inspect(page);
    await page.goto(await scratch.invitation('principal'));
    await see(page, 'Create a passkey');
    await inspect(page);
    await enrol(page);

    const pages = {
      '#/': 'Recent refusals',
      '#/mandates/payouts': 'Identity',
      '#/timeline/payouts': 'Looked at',
      [`#/timeline/payouts/${refused.receipt}`]: 'first seen',
      [`#/timeline/payouts/${read}`]: `Receipt #${read}`,
      '#/approvals': 'Choose a request',
      [`#/approvals/${approval}`]: 'Changed since',
      '#/gate': 'Excerpt',
    };
    for (const [hash, landmark] of Object.entries(pages)) {
      await visit(page, hash);
      await see(page, landmark);
      await see(page, 'MARKER <img src=x');
      await inspect(page);
    }
    await page.getByLabel('Reason').fill(hostile);
    await press(page, 'Promote');
    await see(page, 'You promoted card');
    await press(page, 'Catalog');
    await see(page, /Promoted by principal/);
    await inspect(page);

    await page.goto(`${url}/verify`);
    await page
      .getByLabel('Or paste it')
      .fill(JSON.stringify(await present(home, 'payouts', { audience: 'shop', challenge: 'c' })));
    await page.getByLabel('The principal').fill(principal);
    await page.getByLabel('Your name').fill('shop');
    await page.getByLabel('Your challenge').fill('c');
    await page.locator('.facts').getByText('MARKER <img src=x').waitFor();
    await inspect(page);
    expect([...origins]).toEqual([url]);
  }, 400_000);

  test("the counterparty's page works as one file, offline", async () => {
    const { home, issue, guard, cli, write } = await scratchHome();
    const { principal, notary } = await issue(payouts());
    await bank().pay(await guard('payouts'), 60);
    const file = write('verify.html', (await cli(['console', 'verifier'])).stdout);
    const page = await open(pathToFileURL(file).href, { offline: true });
    const drop = (content: string | Buffer) =>
      page.locator('[type=file]').setInputFiles({ name: 'given.json', mimeType: '', buffer: Buffer.from(content) });
    const light = (colour: string, words: string) =>
      page.locator(`.light:has(strong:text-is("${colour}"))`).getByText(words).waitFor();
    const shown = async () =>
      JSON.stringify(await present(home, 'payouts', { audience: 'shop', challenge: 'c' }), undefined, 2);

    await drop(`\ufeff${(await shown()).replaceAll('\n', '\r\n')}`);
    await see(page, 'Say whom you trust');
    await page.getByLabel('Your name').fill('shop');
    await page.getByLabel('Your challenge').fill('c');
    await page.getByLabel('The principal').fill(principal);
    await page.getByLabel('What it wants').fill('{"tool":"pay","args":{"to":"mallory","amount":5}}');
    await light('Red', 'mallory');
    await page.getByLabel('What it wants').fill('{"tool":"pay","args":{"to":"alice","amount":5}}');
    await light('Green', 'holds');
    expect(await page.locator('.facts').innerText()).toMatch(/Who can stop it\s+Its one guardian/);
    expect(await page.locator('.checks .word').allInnerTexts()).toEqual(['Passed', 'Passed', 'Passed', 'Not shown']);
    await castVote(home, 'payouts', 'freeze', await home.keys.signer('principal'));
    await drop(await shown());
    await light('Red', 'frozen');

    const lines = (await collect(exportReceipts(home, 'payouts'))).map((receipt) => JSON.stringify(receipt));
    await drop(`\ufeff${lines.join('\r\n\r\n')}`);
    await page.getByLabel("The notary's key").fill(notary);
    await light('Green', '4 receipts verified');
    await drop(lines.join('\n').replace('"deny"', '"allow"'));
    await light('Red', 'Line 2');
    await drop(lines.slice(0, -1).join('\n'));
    await light('Red', 'It ends at receipt 2');
    const chained = (await collect(exportLines(home, 'payouts'))).flat();
    await drop(chained.join('\n'));
    await light('Green', '4 receipts verified');
    await drop(chained.slice(0, -1).join('\n'));
    await light('Red', 'It is not signed');
    await drop(Buffer.from(lines.join('\n'), 'utf16le'));
    await light('Red', 'not UTF-8');
    await drop(lines.join('\n'));
    await page.getByLabel("The notary's key").fill(principal);
    await light('Red', 'This key signed none of the 4 receipts');
    expect(await page.getByText(/^Line \d/).count()).toBe(0);
    await drop(Buffer.from(`\ufeff${lines.join('\r\n')}`, 'utf16le'));
    await light('Red', 'It may be UTF-16');
  });

  test("the counterparty's page reads a bond from the reader's own node", async () => {
    const chain = await startLocalChain();
    onTestFinished(() => chain.stop());
    const { home, mandate, wallet, principal } = await funded(chain);
    const page = await open(builtPage);
    await page
      .getByLabel('Or paste it')
      .fill(JSON.stringify(await present(home, 'payouts', { audience: 'shop', challenge: 'c' })));
    await page.getByText('Check the bond on chain').click();
    const form = {
      'The least bond': '1000 USD',
      'The arbiters': wallet.chain.guardians.join(', '),
      'The token': `USD=${chain.dollar.address}`,
      'Your own node': chain.rpc,
      'Your name': 'shop',
      'Your challenge': 'c',
      'The principal': mandate.principal,
    };
    for (const [label, value] of Object.entries(form)) await page.getByLabel(label).fill(value);
    await see(page, 'the chain holds none');
    await chain.mint(principal, 1000);
    await postBond(wallet);
    await expect
      .poll(() => page.locator('.checks').textContent(), { timeout: 30_000 })
      .toMatch(/BondedPassed.* 1000 USD/);
    await see(page, /^Green$/);
  });

  test("the counterparty's page says what a seller's evidence permitted, and is red for a changed one", async () => {
    const { home, principal } = await buyerHome();
    const terms = { audience: 'https://pay.example', routes: { 'POST /payments': 'pay' } };
    const demands = { ...terms, principals: [principal.did], replays: memoryReplays(() => 0) };
    const fetch = requirePermit(demands, (_, { evidence }) => Response.json(evidence));
    const shop = await openPermitFetch({ mandate: 'buyer', home, ...terms, fetch });
    const evidence = await (await shop.fetch('/payments', { method: 'POST', body: '{"to":"bob","amount":7}' })).text();
    const page = await open(builtPage);
    await page.getByLabel('Or paste it').fill(evidence);
    await see(page, 'Read as evidence');
    await page.getByLabel('The principal that you trust').fill(principal.did);
    await see(page, /^Green$/);
    await see(page, 'pay {"to":"bob","amount":7}');
    await page.getByLabel('Or paste it').fill(evidence.replace('\\"bob', '\\"eve'));
    await see(page, /^Red$/);
  });

  test('`demo --web` plays the four acts, for whoever holds its address', async () => {
    const child = spawn(process.execPath, [mandateCommand, 'demo', '--web', '--json']);
    onTestFinished(() => void child.kill());
    const { url } = JSON.parse((await once(createInterface(child.stdout), 'line'))[0]);
    expect((await fetch(new URL('/play', url), { method: 'POST' })).status).toBe(401);

    const page = await open(url, { reducedMotion: 'reduce' });
    const panel = (name: string) => page.getByRole('region', { name }).innerText();
    // With reduced motion it waits for its reader, however far the run has got.
    await page.getByRole('button', { name: 'Run again', disabled: false }).waitFor({ timeout: 180_000 });
    await see(page, 'Four acts');
    await press(page, '1 Payment');
    await press(page, 'Step');
    expect(await page.locator('[aria-current=step]').innerText()).toBe('2 Injection');
    await press(page, '2 Injection');
    expect([await panel('Agent'), await panel('Account')]).toEqual([
      expect.stringContaining('Hijacked'),
      expect.not.stringContaining('Frozen'),
    ]);
    await press(page, 'Play');
    await page.locator('[aria-current=step]').getByText('3 Theft').waitFor();
    await press(page, 'Pause');
    await press(page, '4 Proof');
    await see(page, 'Paid $40. Stolen $0.');
    expect(await panel('Agent')).toContain('Hijacked');
    expect(await panel('Account')).toMatch(/\$9,960.*Frozen on chain after 3 attempts/s);
    expect(await panel('Counterparty')).toMatch(/Red.*frozen/s);
    expect(await panel('Receipts')).toMatch(/pay alice.*NOTICE.*refused.*frozen.*All \d+ verify/s);
    await inspect(page);
    const exported = JSON.parse(/".*"/.exec(await page.locator('.command').innerText())![0]);
    expect(readFileSync(exported, 'utf8')).toContain('"kind":"freeze"');
    rmSync(dirname(exported), { recursive: true });
  }, 240_000);
});
