import { resolve } from 'node:path';
import { quote } from 'shlex';
import { hookedProject } from '../hooked.js';
import { onRealDisk, type Suite, timeTogether, within } from '../measure.js';

const peer = resolve(import.meta.dirname, '../../node_modules/.bin/cc-safety-net');

/** Whole commands, as a host starts them through a shell. Each of ours commits a receipt. */
const suite: Suite = ({ quick }) =>
  onRealDisk(async (folder) => {
    const { run, event, installed } = hookedProject(folder);
    const hook = (command: string, input: string) => (): void => {
      const answer = run(['/bin/sh', '-c', command], input);
      if (answer) throw new Error(`The hook refused the call: ${answer}`);
    };
    const shell = { command: 'git status --short && npm test 2>&1 | tail -20' };
    const [asked, done] = [event('PreToolUse', 'Bash', shell), event('PostToolUse', 'Bash', shell)];
    const theirs = `${quote(process.execPath)} ${quote(peer)} hook --coding-cli`;
    if (
      !run(['/bin/sh', '-c', theirs], event('PreToolUse', 'Bash', { command: 'git reset --hard' })).includes('"deny"')
    )
      throw new Error('cc-safety-net does not judge these events.');
    const edit = { file_path: 'src/index.ts', old_string: 'a', new_string: 'b' };
    const times = await timeTogether(
      {
        bare: () => run([process.execPath, '-e', '0']),
        before: hook(installed, asked),
        after: hook(installed, done),
        edit: hook(installed, event('PreToolUse', 'Edit', edit)),
        peer: hook(theirs, asked),
        alone: hook(`MANDATE_RESIDENT=off ${installed}`, asked),
      },
      quick ? 10 : 100,
    );
    const alone = within(
      1,
      'Hook, before a shell command, without the resident guard',
      times.alone,
      '`node -e 0`',
      times.bare,
    );
    return [
      within(1, 'Hook, before a shell command', times.before, '`node -e 0`', times.bare),
      within(1, 'Hook, after a shell command', times.after, '`node -e 0`', times.bare),
      within(1, 'Hook, before an edit', times.edit, '`node -e 0`', times.bare),
      within(0.5, 'Hook, before a shell command', times.before, 'The hook of `cc-safety-net`', times.peer),
      { ...alone, target: 'reported', met: undefined },
    ];
  });

export default suite;
