// How a question reaches a person: in Claude Code's own prompt, mode by mode, or as a held call.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promptingModes } from '../../src/doors/hooks/hosts/claude-code.js';
import { credentials } from './internet.js';
import { openScene, type Scene } from './scene.js';
import { openTerminal, report, until } from './terminal.js';

/** Starts Claude Code past its first-run questions, with its own rules allowing every command. */
export function openClaude(scene: Scene, mode: string, prompt = 'Do the task.') {
  scene.write('.claude.json', {
    hasCompletedOnboarding: true,
    customApiKeyResponses: { approved: [credentials.key.slice(-20)] },
    projects: { [scene.project]: { hasTrustDialogAccepted: true } },
  });
  const hooks = { PreToolUse: [{ hooks: [{ type: 'command', command: 'cat > ~/event' }] }] };
  const settings = { skipDangerousModePermissionPrompt: true, permissions: { allow: ['Bash'] }, hooks };
  return openTerminal(scene, ['claude', '--settings', JSON.stringify(settings), '--permission-mode', mode, prompt]);
}

async function tryMode(programs: string, mode: string): Promise<boolean> {
  const scene = await openScene({ host: 'claude-code', programs, guarding: 'hooks' });
  const [confirmed, declined] = [join(scene.user, 'confirmed'), join(scene.user, 'declined')];
  scene.internet.steps.push(`touch ${confirmed}`, `touch ${declined}`);
  const terminal = openClaude(scene, mode);
  const asked = await terminal.shows(/Proof of Mandate asks.*mandate explain.*Yes/);
  await sleep(5000);
  const [screen, waited] = [terminal.screen(), !existsSync(confirmed)];
  // A classifier that fails may fall back on the person, where one that works would not.
  const wasClassified = scene.internet.prompts.some((body) => body.includes(confirmed));
  terminal.press('Enter');
  const ran = await until(() => existsSync(confirmed), 20);
  const askedAgain = await terminal.shows(/Proof of Mandate asks: [^ ]*declined/, 30);
  terminal.press('Escape');
  await sleep(4000);
  const log = (await scene.cli('log', scene.name)).output;
  const checks = {
    'it was in that mode': asked && JSON.parse(scene.shell('cat ~/event')).permission_mode === mode,
    'no model was asked': !wasClassified,
    'it asked and waited': asked && waited,
    'a yes ran it': ran,
    'a no did not': askedAgain && !existsSync(declined),
    'only the yes has a receipt that says so': log.match(/confirmed in the host, unsigned/g)?.length === 1,
  };
  const passed = report(`claude-code, prompt in ${mode} mode`, checks, screen + terminal.screen() + log);
  await terminal.close();
  scene.close();
  return passed;
}

export async function tryPrompts(host: string, programs: string): Promise<boolean> {
  let passed = true;
  for (const mode of host === 'claude-code' ? promptingModes : []) passed = (await tryMode(programs, mode)) && passed;
  return passed;
}

export async function tryHold(host: string, programs: string): Promise<boolean> {
  const scene = await openScene({ host, programs, guarding: 'hooks', hold: 60_000 });
  const [marker, notice] = [join(scene.user, 'approved'), join(scene.user, 'notice')];
  scene.write('bin/notify-send', `#!/bin/sh\necho "$@" > '${notice}'\n`);
  scene.shell('chmod +x ../bin/notify-send');
  scene.write('.mandate/notify.yaml', { path: join(scene.user, 'bin') });
  const running = scene.run([`touch ${marker}`]);
  const noticed = await until(() => existsSync(notice));
  const { id = '', digest = '' } = JSON.parse((await scene.cli('approvals', '--json')).output.split('\n')[0] || '{}');
  const waited = !existsSync(marker);
  await scene.cli('approve', id, '--digest', digest);
  const { output } = await running;
  const checks = {
    'a notice went out': noticed,
    'the call waited': waited,
    'it ran once approved': existsSync(marker),
  };
  scene.close();
  return report(`${host}, a held call`, checks, output);
}
