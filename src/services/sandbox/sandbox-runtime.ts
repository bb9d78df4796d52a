import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { quote } from 'shlex';
import { realPath } from '../../core/index.js';
import { Failure, visible } from '../../core/operation/index.js';
import type { Engine } from './engine.js';
import { gitSettingsFile } from './tools.js';
import { trustIn } from './trust.js';

const packageName = '@anthropic-ai/sandbox-runtime';

/** This engine shows all that is not denied, so the places where people keep things are denied whole. */
const personal = ['/Users', '/Volumes', '/home', '/root', '/mnt', '/media', '/srv'];

/** The engine keeps these writable by itself, and programs outside use them too. */
const sharedScratch = ['/tmp/claude', '/private/tmp/claude', '~/.npm/_logs', '~/.claude/debug'];

export async function sandboxRuntime(): Promise<Engine> {
  const { SandboxManager: manager } = await import('@anthropic-ai/sandbox-runtime').catch(() => {
    const install = `\`npm install -g ${packageName}\`, or without -g beside a local install`;
    throw new Failure('no_sandbox', `Nothing was run: the sandbox needs sandbox-runtime. Install it with ${install}.`);
  });
  const problems = manager.isSupportedPlatform()
    ? manager.checkDependencies().errors
    : ['this system is not supported'];
  if (problems.length > 0 || process.platform === 'win32') {
    const cause = visible(problems.join('; ') || 'on Windows, use WSL 2');
    throw new Failure('no_sandbox', `Nothing was run: sandbox-runtime cannot start (${cause}).`);
  }

  return async ({ command, layout, extras, pins, stdio, proxy, broker }) => {
    if (extras.mounts || extras.files || extras.ports)
      throw new Failure('no_sandbox', 'Nothing was run: this needs the engine bubblewrap, on Linux or in WSL 2.');
    if (manager.getConfig()) throw new Failure('no_sandbox', 'sandbox-runtime holds one sandbox in each process.');
    await once(proxy.listen(0, '127.0.0.1'), 'listening');
    const scratch = realPath(await mkdtemp(join(tmpdir(), 'mandate-run-')));
    const cleanUp = async (): Promise<void> => {
      manager.cleanupAfterCommand();
      await manager.reset();
      await rm(scratch, { recursive: true, force: true });
    };
    try {
      const helpers = fileURLToPath(new URL('..', import.meta.resolve(packageName)));
      await manager.initialize({
        // Its own lists stay empty: our proxy decides, so that each connection gets a receipt.
        network: { allowedDomains: [], deniedDomains: [], httpProxyPort: (proxy.address() as AddressInfo).port },
        filesystem: {
          denyRead: [...personal, layout.env.HOME ?? '/home', ...layout.hidden],
          allowRead: [...layout.system, ...layout.read, ...layout.write, helpers],
          allowWrite: [...layout.write, ...layout.repositories, scratch],
          denyWrite: [...sharedScratch, ...layout.locked, ...layout.hidden, ...pins.map(({ path }) => path)],
        },
      });
      const { files = {}, variables = {} } = broker ? trustIn(scratch, broker, layout.env) : {};
      for (const [path, text] of Object.entries(files)) await writeFile(path, text);
      const gitSettings = join(scratch, 'gitconfig');
      await writeFile(gitSettings, String(layout.files[gitSettingsFile] ?? ''));
      const trust = Object.entries({ ...variables, GIT_CONFIG_SYSTEM: gitSettings }).map((pair) => pair.join('='));
      const line = ['env', `TMPDIR=${scratch}`, `HOME=${scratch}`, ...trust, ...command].map(quote).join(' ');
      const wrapped = await manager.wrapWithSandbox(line);
      const settings = { cwd: layout.cwd, env: layout.env, stdio: [...stdio], detached: true };
      return { child: spawn('/bin/sh', ['-c', `exec ${wrapped}`], settings), cleanUp };
    } catch (error) {
      await cleanUp();
      throw error;
    }
  };
}
