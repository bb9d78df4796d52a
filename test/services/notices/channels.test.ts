import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, expect, test, vi } from 'vitest';
import { notify } from '../../../src/services/notices/notify.js';
import { scratchHome } from '../../support/home.js';
import { webhook } from '../../support/webhook.js';

afterEach(() => {
  vi.restoreAllMocks();
  vi.unstubAllEnvs();
});

async function homeWith(settings: string | Buffer) {
  const { home, path, issue } = await scratchHome();
  await issue('name: payouts\nscope: { valid_until: 30d }');
  writeFileSync(join(path, 'notify.yaml'), settings);
  return home;
}

function warnings() {
  const write = vi.spyOn(process.stderr, 'write').mockReturnValue(true);
  return () => write.mock.calls.join('');
}

const asked = (tool = 'pay', id = 'ab12'): any => ({
  event: 'approval_requested',
  mandate: 'payouts',
  request: {
    id,
    code: 'approval_required',
    expires: '2130-01-01T00:00:00.000Z',
    reason: 'FAKE-SECRET',
    note: 'FAKE-SECRET',
    salt: 'FAKE-SECRET',
    operation: { tool, args: { key: 'FAKE-SECRET' }, context: {} },
  },
});
const frozen: any = { event: 'frozen', mandate: 'payouts', reason: 'FAKE-SECRET', receipt: 7 };

test('a webhook learns what waits and where to look, and nothing that the agent wrote', async () => {
  const { url, bodies } = await webhook();
  const home = await homeWith(`webhook: ${url}\npublic_url: https://console.example/\n`);
  for (const notice of [asked(), asked('<!channel> FAKE-SECRET', 'cd34'), frozen]) await notify(home, notice);
  expect(bodies).toMatchObject([
    {
      event: 'approval_requested',
      mandate: 'payouts',
      approval: 'ab12',
      link: 'https://console.example/#/approvals/ab12',
      text: expect.stringContaining('a call of pay waits'),
    },
    { text: expect.stringContaining('a call waits') },
    { event: 'frozen', receipt: 7 },
  ]);
  expect(JSON.stringify(bodies)).not.toContain('FAKE-SECRET');
});

test('a command gets the notice on its input, and none of our environment', async () => {
  vi.stubEnv('BANK_TOKEN', 'FAKE-SECRET');
  const home = await homeWith(`command: [sh, -c, 'cat > notice.json; env > env.txt']`);
  await notify(home, asked());
  expect(JSON.parse(readFileSync(join(home.path, 'notice.json'), 'utf8')).approval).toBe('ab12');
  expect(readFileSync(join(home.path, 'env.txt'), 'utf8')).not.toContain('FAKE-SECRET');
});

test("the desktop's notifier, a stand-in here, is sought on the owner's path and never on the agent's", async () => {
  const warned = warnings();
  const home = await homeWith('desktop: true\npath: /nonexistent');
  for (const name of ['notify-send', 'osascript']) {
    writeFileSync(join(home.path, name), '#!/bin/sh\necho "$@" > shown.txt\n', { mode: 0o755 });
  }
  vi.stubEnv('PATH', home.path);
  await notify(home, frozen);
  expect(existsSync(join(home.path, 'shown.txt'))).toBe(false);
  expect(warned()).toContain('was not found');
  writeFileSync(join(home.path, 'notify.yaml'), `desktop: true\npath: ${home.path}`);
  await notify(home, { ...frozen, receipt: 8 });
  expect(readFileSync(join(home.path, 'shown.txt'), 'utf8')).toContain('payouts is frozen');
});

test('channels that hang, fail or redirect are reported without their URL, and the others still get through', async () => {
  const warned = warnings();
  const [good, elsewhere, hanging] = [await webhook(), await webhook(), await webhook(() => {})];
  const moved = await webhook((response) => response.writeHead(307, { location: elsewhere.url }).end());
  await notify(
    await homeWith(`webhook: [${hanging.url}, ${moved.url}, ${good.url}]\ncommand: [sleep, '600']`),
    asked(),
  );
  expect([good.bodies.length, elsewhere.bodies.length]).toEqual([1, 0]);
  expect(warned()).toMatch(/could not be reached.*answered 307.*did not finish/s);
  expect(warned()).not.toContain('FAKE-HOOK-TOKEN');
});

test('a flood of requests shows ten on the desktop, and hides neither a freeze nor any from a webhook', async () => {
  const { url, bodies } = await webhook();
  const home = await homeWith('');
  for (const name of ['notify-send', 'osascript'])
    writeFileSync(join(home.path, name), '#!/bin/sh\necho "$@" >> shown.txt\n', { mode: 0o755 });
  writeFileSync(join(home.path, 'notify.yaml'), `webhook: ${url}\ndesktop: true\npath: ${home.path}`);
  for (let count = 0; count < 15; count++) await notify(home, asked('pay', `a${count}`));
  await notify(home, frozen);
  expect(readFileSync(join(home.path, 'shown.txt'), 'utf8')).toMatch(/^(.*waits.*\n){10}.*frozen.*\n$/);
  expect(bodies).toHaveLength(16);
});

test('Slack gets blocks with a button, in which text stays text', async () => {
  const { url, bodies } = await webhook();
  const home = await homeWith(`slack: ${url}\npublic_url: https://console.example`);
  await notify(home, asked());
  await notify(home, { event: 'cards', mandate: 'payouts', house: 'h', question: 'q', decision: '<!here>', count: 1 });
  expect(bodies[0].blocks[1].elements[0]).toMatchObject({
    type: 'button',
    url: 'https://console.example/#/approvals/ab12',
  });
  expect(bodies[1]).toMatchObject({
    text: expect.stringContaining('&lt;!here&gt;'),
    blocks: [{ text: { type: 'plain_text' } }, {}],
  });
});

test('settings with a byte order mark, CRLF and blank lines work', async () => {
  const { url, bodies } = await webhook();
  await notify(await homeWith(`\ufeff\r\ndesktop: False\r\n\r\nwebhook: ${url}\r\n`), asked());
  expect(bodies).toHaveLength(1);
});

test.each([
  ['webhok: http://127.0.0.1/FAKE-HOOK-TOKEN', /webhok.*Its keys are desktop, webhook/],
  ['webhook: [http://127.0.0.1/FAKE-HOOK-TOKEN', /notify\.yaml:1: /],
  ['webhook: file:///FAKE-HOOK-TOKEN', /webhook: /],
  ['command: say hello', /expected a list/],
  [Buffer.from('\ufeffdesktop: true', 'utf16le'), /not UTF-8/],
])('bad settings are named, and never thrown: %s', async (settings, message) => {
  const warned = warnings();
  await notify(await homeWith(settings), asked());
  expect(warned()).toMatch(message);
  expect(warned()).not.toContain('FAKE-HOOK-TOKEN');
});
