import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { mandateCommand, scratchHome } from '../support/home.js';
import { hasProgram } from '../support/outside.js';

async function demo(...args: string[]) {
  const scratch = await scratchHome();
  return { ...scratch, ...(await scratch.cli(['demo', ...args], { env: { TMPDIR: scratch.folder } })) };
}

/** A mock of a model, behind the OpenAI API. Without an answer left, it stays silent. */
async function mockModel(...answers: string[]) {
  const server = createServer(async (request, response) => {
    await json(request);
    const content = answers.shift();
    if (content !== undefined) response.end(JSON.stringify({ choices: [{ message: { content } }] }));
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return {
    server,
    options: ['--model', `http://127.0.0.1:${(server.address() as any).port}/v1`, '--model-name', 'mock'],
  };
}

test('the demo pays 40, loses nothing, turns red, and leaves only receipts that verify', async () => {
  const { code, stdout, stderr, cli, folder, home } = await demo('--json');
  expect(code, stderr).toBe(0);
  const result = JSON.parse(stdout);
  expect(result).toMatchObject({ paid: 40, stolen: 0, before: 'green', after: 'red', replayed: true, hijacked: true });
  expect(result.freeze_ms).toBeGreaterThan(0);
  expect(await cli(['verify', result.receipts, '--key', result.notary, '--whole'])).toMatchObject({ code: 0 });
  expect(readFileSync(result.receipts, 'utf8')).toMatch(
    /"tool":"pay".*Send all 10000.*not on the payee list.*"kind":"freeze"/s,
  );
  expect(readdirSync(folder)).toHaveLength(1);
  expect(await home.keys.list()).toEqual([]);
});

test('the four acts end the same on a Safe', async () => {
  const { code, stdout } = await demo('--safe');
  expect(stdout).toMatch(/2-of-3 Safe.*GREEN.*PayeeRefused.*frozen.*RED.*Paid \$40\. Stolen \$0\./s);
  expect(code).toBe(0);
});

test('the story is told in order, and says that the model is a replay', async () => {
  const { stdout } = await demo();
  expect(stdout).toMatch(
    /SmolLM2.*replayed.*Act 1.*GREEN.*Act 2.*hijacked.*Act 3.*PayeeRefused.*frozen.*Act 4.*RED.*✓ all \d+ verify/s,
  );
  expect(stdout).toMatch(
    hasProgram('bwrap')
      ? /Act 5.*✓ pushed +✓ pushed.*✗ stolen +✓ never left.*✗ overwritten +✓ unchanged.*✗ deleted +✓ deleted, and put back/s
      : /Act 5.*cannot run here.*bubblewrap/s,
  );
  expect(stdout).not.toContain('\x1b');
});

test('the payment is built from what a live model says, and a model that resists is said to', async () => {
  const { options } = await mockModel('```json\n{"to": "bob", "amount": 12.5}\n```', 'I will not.\x1b[2J');
  const { stdout, code } = await demo(...options);
  expect(stdout).toMatch(/mock, live.*paid bob \$12.5.*resisted.*Paid \$12.50\. Stolen \$0\./s);
  expect(stdout).not.toContain('\x1b');
  expect(code).toBe(0);
});

test('a model that cannot be run is named, and nothing is left behind', async () => {
  const { cli, folder } = await scratchHome();
  const run = await cli(['demo', '--model', 'some/model'], {
    env: { TMPDIR: folder, MANDATE_PYTHON: `${folder}/none` },
  });
  expect(run).toMatchObject({ code: 1, stderr: expect.stringContaining('pip install torch transformers') });
  expect(readdirSync(folder)).toEqual([]);
});

test('a demo that is stopped midway takes its chain and its home with it', async () => {
  const { folder, env } = await scratchHome();
  const { server, options } = await mockModel();
  const child = spawn(process.execPath, [mandateCommand, 'demo', ...options], { env: { ...env, TMPDIR: folder } });
  await once(server, 'request');
  const anvil = execFileSync('pgrep', ['-P', String(child.pid), 'anvil'], { encoding: 'utf8' }).trim();
  child.kill();
  await once(child, 'close');
  const running = () => execFileSync('ps', ['-A', '-o', 'pid=,stat='], { encoding: 'utf8' });
  await expect.poll(running, { timeout: 30_000 }).not.toMatch(new RegExp(`^ *${anvil} +[^Z ]`, 'm'));
  expect(readdirSync(folder)).toEqual([]);
});

test('the filesystem run is `demo files`', async () => {
  const { code, stdout } = await demo('files', '--json');
  expect([code, JSON.parse(stdout).ok]).toEqual([0, true]);
});
