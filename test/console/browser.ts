import { createHash, generateKeyPairSync } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { delimiter, join } from 'node:path';
import { type Browser, type BrowserContextOptions, chromium, type Page } from 'playwright-core';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';

export const programAt = (name: string) =>
  process.env
    .PATH!.split(delimiter)
    .map((folder) => join(folder, name))
    .find(existsSync);

const executablePath = programAt('chromium');

export const hasChromium = executablePath !== undefined;

/** Passkeys need a certificate that the browser trusts. It trusts this key's, and finds mandate.test on this machine. */
const { privateKey, publicKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
export const tlsKey = privateKey.export({ type: 'pkcs8', format: 'pem' }) as string;
const pin = createHash('sha256')
  .update(publicKey.export({ type: 'spki', format: 'der' }))
  .digest('base64');
const args = [
  '--host-resolver-rules=MAP mandate.test 127.0.0.1',
  `--ignore-certificate-errors-spki-list=${pin}`,
  '--no-proxy-server',
];

/** One Chromium for a suite. Each page is a device of its own, with its own storage and authenticator. */
export function useChromium() {
  let browser: Browser;
  beforeAll(async () => {
    browser = await chromium.launch({ executablePath, args, timeout: 150_000 });
  });
  afterAll(() => browser?.close());

  return async (url: string, options: BrowserContextOptions = {}) => {
    const context = await browser.newContext({ viewport: { width: 1360, height: 900 }, ...options });
    context.setDefaultTimeout(60_000);
    const page = await context.newPage();
    const faults: string[] = [];
    page.on('pageerror', (error) => faults.push(error.message));
    page.on('dialog', (dialog) => faults.push(`dialog: ${dialog.message()}`));
    page.on('console', (message) => {
      if (/Content Security Policy|Trusted/.test(message.text())) faults.push(message.text());
    });
    onTestFinished(async () => {
      await context.close();
      expect(faults).toEqual([]);
    });
    const cdp = await context.newCDPSession(page);
    await cdp.send('WebAuthn.enable');
    await cdp.send('WebAuthn.addVirtualAuthenticator', {
      options: {
        protocol: 'ctap2',
        transport: 'internal',
        hasResidentKey: true,
        hasUserVerification: true,
        isUserVerified: true,
      },
    });
    await page.goto(url);
    return page;
  };
}

export const press = (page: Page, name: string) => page.getByRole('button', { name, exact: true }).first().click();

export const see = (page: Page, text: string | RegExp) =>
  page.getByText(text).filter({ visible: true }).first().waitFor();

export const visit = (page: Page, hash: string) => page.evaluate((to) => location.assign(to), hash);

const axe = readFileSync(createRequire(import.meta.url).resolve('axe-core/axe.min.js'), 'utf8');

export async function seriousFindings(page: Page) {
  if (!(await page.evaluate('"axe" in window'))) await page.evaluate(axe);
  const { violations }: any = await page.evaluate('axe.run({ resultTypes: ["violations"], preload: false })');
  return violations
    .filter(({ impact }) => impact === 'serious' || impact === 'critical')
    .flatMap(({ id, nodes }) => nodes.map(({ html, failureSummary }) => `${id}: ${html} ${failureSummary}`));
}

/** Follows an invitation to the overview. */
export async function enrol(page: Page) {
  await press(page, 'Create a passkey');
  await press(page, 'Open the console');
  await see(page, 'Connected');
  return page;
}
