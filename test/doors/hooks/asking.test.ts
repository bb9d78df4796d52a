import { chmodSync, existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { explain } from '../../../src/analysis/drafting/explain.js';
import { hostNamed } from '../../../src/doors/hooks/hosts.js';
import { handleRelayed } from '../../../src/doors/hooks/relayed.js';
import { approve } from '../../../src/services/approvals/sign.js';
import { template } from '../../defences/shell/support.js';
import { before, hookedProject } from './support.js';

const bash = (command: string, permission_mode?: string) => before('Bash', { command }, { permission_mode });
const confirmed = 'confirmed in the host, unsigned';

test("a question goes to Claude Code's own prompt, and only a call that then ran counts as confirmed", async () => {
  const { send, log, home } = await hookedProject();
  const { hookSpecificOutput: answer } = await send(bash('npm publish', 'default'));
  expect(answer).toMatchObject({
    permissionDecision: 'ask',
    permissionDecisionReason: expect.stringContaining('publish'),
  });
  expect(await log()).toContain("Asked in the host's prompt");
  expect(await log()).not.toContain(confirmed);
  await send(bash('ls', 'default'));
  await send({ ...bash('ls'), hook_event_name: 'PostToolUse' });
  expect(await log()).not.toContain(confirmed);
  await send({ ...bash('npm publish'), hook_event_name: 'PostToolUse' });
  expect(await log()).toContain(confirmed);
  const receipt = Number(/explain coding-agent (\d+)/.exec(answer.permissionDecisionReason)![1]);
  expect((await explain(home, 'coding-agent', receipt)).changes).not.toEqual([]);
});

test('nothing is left to a prompt that no person may see, and no prompt lifts a deny', async () => {
  const { decision } = await hookedProject();
  for (const mode of [undefined, 'dontAsk', 'a-new-mode'])
    expect(await decision(bash('npm publish', mode))).toBe('deny');
  expect(await decision(bash('npm publish', 'default'), 'codex')).toBe('deny');
  expect(await decision(bash('mandate approve 1', 'default'))).toBe('deny');
  expect(await decision(bash('npm publish', 'default'))).toBe('ask');
  vi.stubEnv('CLAUDE_CODE_ENTRYPOINT', 'sdk-cli');
  expect(await decision(bash('npm publish', 'default'))).toBe('deny');
});

test('a rule with `approval`, a payment and a mandate with other approvers still need a signature', async () => {
  const rules = `  spend: [{ asset: USD, cap: 5 }]\n  allow_calls:
    - { tool: deploy, approval: required }
    - { tool: pay, spend: { asset: USD, arg: amount } }\n`;
  const { decision, home } = await hookedProject({ mandate: template.replace('  allow_calls:\n', rules) });
  const mode = { permission_mode: 'default' };
  await decision(before('WebSearch', { query: 'anything' }));
  expect(await decision(before('Unheard', {}, mode))).toBe('ask');
  expect(await decision(before('deploy', {}, mode))).toBe('deny');
  expect(await decision(before('pay', { amount: 1, to: 'mallory@evil.example' }, mode))).toBe('deny');
  const { did } = await home.keys.ensure('colleague');
  const shared = await hookedProject({ mandate: `${template}approvers: [${did}]\n` });
  expect(await shared.decision(bash('npm publish', 'default'))).toBe('deny');
});

test("under launch the host's prompt never counts", async () => {
  const { home, session, folder } = await hookedProject();
  const event = hostNamed('claude-code').read({
    session_id: 's',
    cwd: folder,
    ...bash('npm publish', 'default'),
  } as never);
  const relay = { home, mandate: 'coding-agent', session: session as never, folders: [folder] };
  expect(await handleRelayed(event, relay)).toMatchObject({ decision: 'ask', approval: expect.any(String) });
});

test('elsewhere the call is held, the desktop is told, and it goes on when approved', async () => {
  const { send, home, path, user } = await hookedProject();
  const notice = join(user, 'notice');
  writeFileSync(
    join(user, 'notify-send'),
    `#!/bin/sh\necho "$@" > '${notice}.new'; /bin/mv '${notice}.new' '${notice}'\n`,
  );
  chmodSync(join(user, 'notify-send'), 0o755);
  writeFileSync(join(path, 'notify.yaml'), JSON.stringify({ path: user }));
  const atOnce = await send(bash('npm publish'), 'codex', { hold: 600_000 });
  expect(atOnce.hookSpecificOutput.permissionDecisionReason).toMatch(/^.{0,40}mandate approve \w{16}/);
  const held = send(bash('npm publish', 'default'), 'codex', { hold: 600_000 });
  await vi.waitUntil(() => existsSync(notice), { timeout: 60_000 });
  await approve(home, /approve (\w+)/.exec(readFileSync(notice, 'utf8'))![1]!, await home.keys.signer('principal'));
  expect(await held).toBeUndefined();
});
