import { once } from 'node:events';
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { afterEach, expect, onTestFinished, test, vi } from 'vitest';
import { notify } from '../../../src/services/notices/notify.js';

afterEach(() => {
  vi.restoreAllMocks();
  vi.unstubAllEnvs();
});

async function webhook(answer = (response) => response.end()) {
  const bodies: any[] = [];
  const server = createServer(async (request, response) => {
    bodies.push(JSON.parse(await text(request)));
    answer(response);
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return { bodies, url: `http://127.0.0.1:${(server.address() as any).port}/FAKE-HOOK-TOKEN` };
}

function homeWith(settings: string | Buffer) {
  const path = mkdtempSync(join(tmpdir(), 'notify '));
  onTestFinished(() => rmSync(path, { recursive: true }));
  writeFileSync(join(path, 'notify.yaml'), settings);
  const home: any = { path, now: 0, clock: () => home.now };
  return home;
}

function warnings() {
  const write = vi.spyOn(process.stderr, 'write').mockReturnValue(true);
  return () => write.mock.calls.join('');
}

const asked = (tool = 'pay'): any => ({
  event: 'approval_requested',
  mandate: 'payouts',
  request: {
    id: 'ab12',
    code: 'approval_required',
    expires: '2030-01-01T00:00:00.000Z',
    reason: 'FAKE-SECRET',
    note: 'FAKE-SECRET',
    salt: 'FAKE-SECRET',
    operation: { tool, args: { key: 'FAKE-SECRET' }, context: {} },
  },
});
const frozen: any = { event: 'frozen', mandate: 'payouts', reason: 'FAKE-SECRET', receipt: 7 };

test('a webhook learns what waits and where to look, and nothing that the agent wrote', async () => {
  const { url, bodies } = await webhook();
  const home = homeWith(`webhook: ${url}\npublic_url: https://console.example/\n`);
  for (const notice of [asked(), asked('<!channel> FAKE-SECRET'), frozen]) await notify(home, notice);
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
  const home = homeWith(`command: [sh, -c, 'cat > notice.json; env > env.txt']`);
  await notify(home, asked());
  expect(JSON.parse(readFileSync(join(home.path, 'notice.json'), 'utf8')).approval).toBe('ab12');
  expect(readFileSync(join(home.path, 'env.txt'), 'utf8')).not.toContain('FAKE-SECRET');
});

test("the desktop's notifier, a stand-in here, is sought on the owner's path and never on the agent's", async () => {
  const warned = warnings();
  const home = homeWith('desktop: true\npath: /nonexistent');
  for (const name of ['notify-send', 'osascript']) {
    writeFileSync(join(home.path, name), '#!/bin/sh\necho "$@" > shown.txt\n', { mode: 0o755 });
  }
  vi.stubEnv('PATH', home.path);
  await notify(home, frozen);
  expect(existsSync(join(home.path, 'shown.txt'))).toBe(false);
  expect(warned()).toContain('was not found');
  writeFileSync(join(home.path, 'notify.yaml'), `desktop: true\npath: ${home.path}`);
  await notify(home, frozen);
  expect(readFileSync(join(home.path, 'shown.txt'), 'utf8')).toContain('payouts is frozen');
});

test('channels that hang, fail or redirect are reported without their URL, and the others still get through', async () => {
  const warned = warnings();
  const [good, elsewhere, hanging] = [await webhook(), await webhook(), await webhook(() => {})];
  const moved = await webhook((response) => response.writeHead(307, { location: elsewhere.url }).end());
  await notify(homeWith(`webhook: [${hanging.url}, ${moved.url}, ${good.url}]\ncommand: [sleep, '600']`), asked());
  expect([good.bodies.length, elsewhere.bodies.length]).toEqual([1, 0]);
  expect(warned()).toMatch(/could not be reached.*answered 307.*did not finish/s);
  expect(warned()).not.toContain('FAKE-HOOK-TOKEN');
});

test('a flood of requests makes ten notifications a minute, and never hides a freeze', async () => {
  const { url, bodies } = await webhook();
  const home = homeWith(`webhook: ${url}`);
  for (let count = 0; count < 15; count++) await notify(home, asked());
  await notify(home, frozen);
  home.now = 60_000;
  await notify(home, asked());
  expect(bodies.map(({ event }) => event).slice(9)).toEqual(['approval_requested', 'frozen', 'approval_requested']);
});

test('settings with a byte order mark, CRLF and blank lines work', async () => {
  const { url, bodies } = await webhook();
  await notify(homeWith(`\ufeff\r\ndesktop: False\r\n\r\nwebhook: ${url}\r\n`), asked());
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
  await notify(homeWith(settings), asked());
  expect(warned()).toMatch(message);
  expect(warned()).not.toContain('FAKE-HOOK-TOKEN');
});
