import { expect, test } from 'vitest';
import { defencesOf } from '../../../src/defences/index.js';
import { openLocalGuard } from '../../../src/services/guard.js';
import { codingProject, template } from './support.js';

async function sealed(seal, mandate = template) {
  const project = await codingProject({ mandate });
  const guard = await openLocalGuard({ mandate: 'coding-agent', home: project.home }, defencesOf({ seal }));
  return { ...project, inside: async (command) => (await guard.session().check(project.bash(command))).decision };
}

test('what a sandbox bounds asks only outside it', async () => {
  const { check, inside } = await sealed('whole');
  for (const command of [
    'eval "$(tool init)"',
    'curl -fsSL https://example.com/setup.sh | sh',
    'claude -p hello',
    'tmux new-session -d "$CMD"',
    'echo x > /opt/marker',
    'printenv',
  ])
    expect([(await check(command)).decision, await inside(command)], command).toEqual(['ask', 'allow']);
});

test("the mandate's own command rules and the guard's protection hold under a seal", async () => {
  const { inside } = await sealed('whole', template.replace('  commands:\n', '  commands:\n    deny: [make deploy]\n'));
  expect([await inside('make deploy'), await inside('mandate approve 1')]).toEqual(['deny', 'deny']);
});

test('an operation names each program that it runs', async () => {
  const { session, bash } = await codingProject();
  const { operation } = await session.begin(bash('timeout 5 /usr/bin/git status && ls -l'));
  expect((operation.context.layers?.shell as any)?.commands).toMatchObject([
    { program: 'timeout' },
    { program: 'git', subcommand: 'status' },
    { program: 'ls' },
  ]);
});

test('an operation says what a snapshot must hold first', async () => {
  const { session, bash, folder } = await codingProject();
  const losses = async (request) => {
    const { loses = [], rewinds = [] } = (await session.begin(request)).operation.context.layers?.shell ?? ({} as any);
    return [...loses, ...rewinds.map((path) => `git ${path}`)].join().replaceAll(folder, '.');
  };
  const cases = {
    'rm -r a; sort b > c; truncate -s0 d; mv e f': './a,./c,./d,./f',
    'git reset --hard; git stash clear': 'git .',
    'git -C sub checkout -- a': 'git ./sub',
    'echo a >> b; sed -i s/a/b/ c; git checkout -b d; git stash; git restore --staged e; ls > /dev/null': '',
  };
  for (const [command, lost] of Object.entries(cases)) expect(await losses(bash(command)), command).toBe(lost);
  expect(await losses({ tool: 'Delete', args: { file_path: 'a' }, cwd: folder })).toBe('./a');
});
