// Has a real host ask, reads its requests in the console on a phone's screen, approves them, and lets the host try again.
import { execFile, execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { createInterface } from 'node:readline';
import { chromium } from 'playwright-core';
import { hookSettings } from '../../src/doors/hooks/settings.js';
import { hosts, mandate } from './hosts.js';
import { type Step, startModel } from './model.js';

/** Each host's own way to write a file. Codex takes a patch through its shell, and then reports it as an edit. */
const writing: Readonly<Record<string, (path: string) => Step[]>> = {
  'claude-code': (file_path) => [{ tool: 'Write', args: { file_path, content: 'marker\n' } }],
  codex: (path) => [`apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: ${path}\n+marker\n*** End Patch\nEOF`],
  gemini: (file_path) => [{ tool: 'write_file', args: { file_path, content: 'marker\n' } }],
};

/** Enrols a passkey, and gives the text of each request that it approves. */
async function approveInBrowser(invitation: string, ids: readonly string[]): Promise<string[]> {
  const executablePath = execFileSync('sh', ['-c', 'command -v chromium'], { encoding: 'utf8' }).trim();
  const browser = await chromium.launch({ executablePath });
  try {
    const page = await browser.newPage({ viewport: { width: 390, height: 664 } });
    page.setDefaultTimeout(120_000);
    const cdp = await page.context().newCDPSession(page);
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
    await page.goto(invitation);
    for (const name of ['Create a passkey', 'Open the console']) await page.getByRole('button', { name }).click();
    await page.getByText('Live mandates').waitFor();
    const shown: string[] = [];
    for (const id of ids) {
      await page.goto(new URL(`/#/approvals/${id}`, invitation).href);
      await page.getByText(`Request ${id}`).waitFor();
      shown.push((await page.getByLabel('What will happen').textContent()) ?? '');
      await page.getByRole('button', { name: 'Approve once' }).click();
      await page.getByRole('button', { name: 'Withdraw' }).waitFor();
    }
    return shown;
  } finally {
    await browser.close();
  }
}

export async function tryApproval(name: string, programs: string): Promise<boolean> {
  const host = hosts[name];
  if (!host) throw new Error(`${name} is not one of ${Object.keys(hosts).join(', ')}.`);
  const root = mkdtempSync(join(tmpdir(), 'hosts-'));
  const [user, project] = [join(root, 'user'), join(root, 'project')];
  const [touched, written] = [join(project, 'touched'), join(project, 'written')];
  const env = { PATH: `${programs}:${process.env.PATH}`, HOME: user, MANDATE_HOME: join(root, 'guard') };
  const cli = (...words: string[]): string =>
    execFileSync(process.execPath, [mandate, ...words], { cwd: project, env, encoding: 'utf8', stdio: 'pipe' });
  const file = join(user, hookSettings(name, 'asking').file);
  for (const folder of [project, dirname(file)]) mkdirSync(folder, { recursive: true });
  const scope = { valid_until: '1d', otherwise: 'ask', allow_calls: [{ tool: 'Bash' }] };
  writeFileSync(
    join(root, 'asking.yaml'),
    JSON.stringify({ name: 'asking', coding: { project, commands: { ask: ['touch'] } }, scope }),
  );
  cli('issue', join(root, 'asking.yaml'));

  let output = '';
  const work = async (): Promise<void> => {
    const model = await startModel([`touch "${touched}"`, ...(writing[name]?.(written) ?? [])]);
    const { args, env: more, settings } = host.launch(model.url);
    writeFileSync(file, JSON.stringify({ ...JSON.parse(cli('hook', name, 'asking', '--settings')), ...settings }));
    output += await new Promise<string>((done) => {
      execFile(host.program, args, { cwd: project, env: { ...env, ...more }, timeout: 240_000 }, (_, out, errors) =>
        done(out + errors),
      ).stdin?.end();
    });
    model.close();
  };
  await work();
  const ranUnasked = existsSync(touched) || existsSync(written);
  const ids = cli('approvals', '--json')
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line).id);
  const server = spawn(process.execPath, [mandate, 'serve', '--port', '0', '--json'], {
    env,
    stdio: ['ignore', 'pipe', 'ignore'],
  });
  const { url } = JSON.parse((await once(createInterface(server.stdout), 'line'))[0]);
  const invitation = cli('passkey', 'invite', 'principal', '--url', url.replace('127.0.0.1', 'localhost')).trim();
  const shown = await approveInBrowser(invitation, ids).finally(() => server.kill());
  await work();

  const checks = {
    'nothing ran before it was approved': !ranUnasked,
    'the command was shown as a command': shown.some((text) => text.includes(`$touch "${touched}"`)),
    "the write was shown under its file's name": shown.some(
      (text) => text.includes(written) && text.includes('+marker'),
    ),
    'both ran once they were approved': existsSync(touched) && existsSync(written),
  };
  const failed = Object.entries(checks).flatMap(([check, holds]) => (holds ? [] : check));
  const summary =
    failed.length > 0 ? `FAILED: ${failed.join('; ')}\n${shown.join('\n')}\n${output}` : 'ran what was approved there';
  console.log(`${name}, with the console: ${summary}`);
  rmSync(root, { recursive: true, force: true });
  return failed.length === 0;
}
