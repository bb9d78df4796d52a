import { execFileSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { hookAddress } from '../../src/admin/launch/desk.js';
import { onRealDisk, type Suite, summarize, timeTogether, within } from '../measure.js';
import { makeProject } from '../project.js';

const command = resolve(import.meta.dirname, '../../dist/mandate.js');

/** Compiles every file into `out`, has a test process for each package load it, and prints its own time. */
const job = `import { execFileSync } from 'node:child_process';
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
const start = performance.now();
rmSync('out', { recursive: true, force: true });
for (const name of readdirSync('.').filter((one) => one.startsWith('package'))) {
  const built = readdirSync(name, { recursive: true }).filter((file) => file.endsWith('.ts')).map((file) => {
    const path = ['out', name, file.replace(/ts$/, 'cjs')].join('/');
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, readFileSync(name + '/' + file, 'utf8').replaceAll('export const ', 'exports.'));
    return './' + path;
  });
  execFileSync(process.execPath, ['-e', 'for (const file of process.argv.slice(1)) assert(require(file).value >= 0)', ...built]);
}
execFileSync('git', ['status', '--short']);
console.log(performance.now() - start);`;

/** Posts both events of a call as Claude Code does, in turns with a start of bare Node, and prints the times. */
const host = `import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { request } from 'node:http';
import { text } from 'node:stream/consumers';
const [url, rounds] = process.argv.slice(2);
const call = { session_id: 'bench', cwd: process.cwd(), tool_name: 'Bash', tool_response: 'Done.' };
const tool_input = { command: 'git status --short && npm test 2>&1 | tail -20' };
const times = { bare: [], both: [] };
for (let round = -20; round < rounds; round += 1) {
  const start = performance.now();
  for (const hook_event_name of ['PreToolUse', 'PostToolUse']) {
    const sent = request(url, { method: 'POST' }).end(JSON.stringify({ ...call, tool_input, hook_event_name }));
    const answer = await text((await once(sent, 'response'))[0]);
    if (answer !== '{}') throw new Error(answer);
  }
  if (round < 0) continue;
  const between = performance.now();
  execFileSync(process.execPath, ['-e', '0'], { env: {} });
  times.both.push(between - start);
  times.bare.push(performance.now() - between);
}
console.log(JSON.stringify(times));`;

const suite: Suite = ({ quick }) =>
  onRealDisk(async (folder) => {
    const [project, files] = [join(folder, 'project'), quick ? 1000 : 20_000];
    makeProject(project, files);
    writeFileSync(join(project, 'job.mjs'), job);
    writeFileSync(join(project, 'host.mjs'), host);
    writeFileSync(join(project, '.gitignore'), 'out\n');
    // It has an agent's name, so that the launch prepares settings, hooks and a model for it.
    const agent = join(folder, 'user/bin/claude');
    mkdirSync(dirname(agent), { recursive: true });
    writeFileSync(agent, '#!/bin/sh\n"$@"', { mode: 0o755 });
    const [HOME, MANDATE_HOME] = [join(folder, 'user'), join(folder, 'home')];
    const env = {
      PATH: `${dirname(agent)}:${process.env.PATH}`,
      HOME,
      MANDATE_HOME,
      ANTHROPIC_API_KEY: 'not-a-real-key',
    };
    const node = (...args: string[]): string =>
      execFileSync(process.execPath, args, { cwd: project, env, encoding: 'utf8', stdio: 'pipe' });
    const run = (...words: string[]): string => node(command, 'launch', '--', 'claude', ...words);

    run('true');
    const starts = await timeTogether({ bare: () => node('-e', ''), run: () => run('true') }, quick ? 3 : 15);
    const [inside, outside]: [number[], number[]] = [[], []];
    node('job.mjs');
    for (let round = 0; round < (quick ? 1 : 7); round += 1) {
      outside.push(Number(node('job.mjs')));
      inside.push(Number(run('node', 'job.mjs')));
    }
    const hooks: Record<'bare' | 'both', number[]> = JSON.parse(
      run('node', 'host.mjs', hookAddress('claude-code'), quick ? '20' : '200'),
    );
    const size = `${files.toLocaleString('en')} files`;
    return [
      within(
        0.3,
        'Both hook events of a call under a launch of Claude Code',
        summarize(hooks.both),
        '`node -e 0`',
        summarize(hooks.bare),
      ),
      within(25, `A later launch's start and end, on ${size}`, starts.run, 'Bare Node', starts.bare),
      within(
        1.05,
        `A build and test run of ${size} under a launch that has started`,
        summarize(inside),
        'Outside',
        summarize(outside),
      ),
    ];
  });

export default suite;
