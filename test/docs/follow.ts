import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, openSync, readFileSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';
import { mandateCommand, scratchHome } from '../support/home.js';
import { hasProgram, projectRoot } from '../support/outside.js';

const programs = { bwrap: /mandate (run|range|launch)\b/, jq: /\bjq /, curl: /\bcurl / };

export const lacksProgram = (script: string) =>
  Object.entries(programs).some(([program, use]) => use.test(script) && !hasProgram(program));

/** A line that ends in `# exits N` must fail with that status, and a `grep` at its end must still find its text. */
const withExpectedFailures = (script: string) =>
  script.replace(/^(.*\S) +# exits (\d+)\b.*$/gm, (_, line, status) => {
    const ending = /\| grep [^|]*$/.test(line) ? `${status} 0` : status;
    return `${line} && exit 99 || [[ " \${PIPESTATUS[*]}" =~ ^( 0)*" ${ending}"$ ]]`;
  });

/** Runs a walk-through as a new user, in a new home. Any step that fails, in a pipeline too, ends it. */
export async function follow(script: string) {
  const { folder, env } = await scratchHome();
  const [root, log] = [dirname(folder), join(folder, '../output')];
  for (const made of ['bin', 'node_modules', 'user']) mkdirSync(join(root, made));
  symlinkSync(mandateCommand, join(root, 'bin/mandate'));
  symlinkSync(projectRoot, join(root, 'node_modules/proof-of-mandate'));
  // So that npx finds the reference server without a registry.
  symlinkSync(
    join(projectRoot, 'node_modules/@modelcontextprotocol'),
    join(root, 'node_modules/@modelcontextprotocol'),
  );
  const PATH = [join(root, 'bin'), join(projectRoot, 'node_modules/.bin'), process.env.PATH].join(':');
  const output = openSync(log, 'a');
  const shell = spawn('bash', ['-o', 'pipefail', '-exc', withExpectedFailures(script)], {
    cwd: folder,
    env: { ...env, PATH, HOME: join(root, 'user'), XDG_CONFIG_HOME: join(root, 'user/.config') },
    stdio: ['ignore', output, output],
    detached: true,
  });
  // A page may leave a server running in the background.
  onTestFinished(() => void spawn('kill', ['--', `-${shell.pid}`], { stdio: 'ignore' }));
  const [code] = await once(shell, 'exit');
  return { code, ending: readFileSync(log, 'utf8').slice(-3000) };
}
