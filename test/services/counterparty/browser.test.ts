import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { build } from 'esbuild';
import { chromium } from 'playwright-core';
import { expect, onTestFinished, test } from 'vitest';
import { exportReceipts, present } from '../../../src/exports/index.js';
import { collect } from '../../support/home.js';
import { hasProgram, projectRoot } from '../../support/outside.js';
import { buyerHome, pay } from './support.js';

test('the verifier bundles with no Node built-in, store or native module', async () => {
  const entryPoints = [join(projectRoot, 'src/verify/index.ts')];
  const { metafile } = await build({ entryPoints, bundle: true, platform: 'browser', write: false, metafile: true });
  const inputs = Object.keys(metafile.inputs);
  expect(inputs).toContain('src/core/keys/primitives.browser.ts');
  expect(inputs.filter((input) => /src\/(store|guard)|sqlite|node:/.test(input))).toEqual([]);
});

test.skipIf(!hasProgram('chromium'))('presentations and receipts verify in Chromium', async () => {
  const { home, principal, notary } = await buyerHome({ heartbeat: '1h' });
  const script = readFileSync(join(projectRoot, 'dist/browser/verify.js'));
  const server = createServer(({ url }, response) =>
    url === '/verify.js'
      ? response.setHeader('content-type', 'text/javascript').end(script)
      : response.end('<!doctype html>'),
  ).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close());
  const executablePath = process.env
    .PATH!.split(':')
    .map((folder) => join(folder, 'chromium'))
    .find(existsSync);
  const browser = await chromium.launch({ executablePath, timeout: 100_000 });
  onTestFinished(() => browser.close());
  const page = await browser.newPage();
  await page.goto(`http://127.0.0.1:${(server.address() as any).port}/`, { timeout: 100_000 });

  const shown = JSON.stringify(await present(home, 'buyer', { audience: 'shop', challenge: 'c' }));
  const [receipt] = await collect(exportReceipts(home, 'buyer'));
  const call = (name, ...args) =>
    page.evaluate(`import('/verify.js').then((v) => v.${name}(...${JSON.stringify(args)}))`);
  const options = { principals: [principal.did], audience: 'shop', challenge: 'c', operation: pay() };
  expect(await call('verifyMandate', shown, options)).toMatchObject({ result: 'green' });
  expect(await call('verifyMandate', shown, { ...options, operation: pay('mallory') })).toMatchObject({
    result: 'red',
  });
  expect(await call('verifyMandate', shown.replace('"cap":"50"', '"cap":"99"'), options)).toMatchObject({
    result: 'red',
  });
  expect(await call('verifyReceipt', receipt, notary.did)).toMatchObject({ ok: true });
  expect(await call('verifyReceipt', receipt, principal.did)).toMatchObject({ ok: false });
});
