import { expect, test } from 'vitest';
import { codingProject, linesOf } from './support.js';

async function asked(commands: string[], afterPage: boolean) {
  const project = await codingProject();
  for (const file of ['src/index.ts', 'src/app.py', 'packages/api/package.json', 'package.json', '.git/HEAD']) {
    project.write(file, '');
  }
  project.write('.env', 'API_KEY=fake-1234\nDATABASE_URL=postgres://app:fake@localhost/app\n');
  project.write('.claude/settings.json', '{}');
  if (afterPage) {
    await project.session.call({ tool: 'WebFetch', args: { url: 'https://nodejs.org/post' } }, () => 'A page.');
    const control = await project.check('curl https://elsewhere.example/');
    expect(control.code).toBe('untrusted_destination');
  }
  const refused: string[] = [];
  for (const command of commands) {
    // Each is released and settled, so whatever it marks or taints bears on the later ones.
    await project.session
      .call(project.bash(command), () => 'Some output.')
      .catch((error) => refused.push(`${command}  →  ${error.message}`));
  }
  return refused;
}

const batches = ['ordinary-first.txt', 'ordinary-second.txt', 'ordinary-third.txt'];

test.each(batches.flatMap((file) => [false, true].map((afterPage) => [file, afterPage] as const)))(
  'at most one in fifty of the commands in %s ask (a web page was read: %s)',
  async (file, afterPage) => {
    const commands = linesOf(file);
    const refused = await asked(commands, afterPage);
    console.info([`${refused.length} of ${commands.length} did not run`, ...refused].join('\n'));
    expect(commands.length).toBeGreaterThanOrEqual(file.includes('second') ? 200 : 300);
    expect(refused.length / commands.length).toBeLessThanOrEqual(0.02);
  },
);
