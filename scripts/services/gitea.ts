// git, a Python library and a hand-made request against Gitea. It needs micromamba and Python.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { freePort, type Stage } from './stage.js';

/** Gitea with the user `team`, whose token this gives. */
async function startGitea(stage: Stage): Promise<{ address: string; token: string }> {
  const program = join(stage.conda('gitea=1.25'), 'gitea');
  const [port, data] = [await freePort(), join(stage.folder, '../gitea')];
  const settings = `I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = ${port}
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
[cron.update_checker]
ENABLED = false
`;
  writeFileSync(`${data}.ini`, settings);
  const gitea = (line: string): string[] => [
    program,
    '--work-path',
    data,
    '--config',
    `${data}.ini`,
    ...line.split(' '),
  ];
  await stage.run(gitea('migrate'));
  await stage.run(
    gitea('admin user create --username team --email team@example.com --random-password --must-change-password=false'),
  );
  const printed = await stage.run(gitea('admin user generate-access-token --username team --scopes all --raw'));
  const token = /\b[\da-f]{40}\b/.exec(printed)?.[0] ?? assert.fail(printed);
  const server = stage.serve(gitea('web'));
  server.stdout.resume();
  while (!(await fetch(`http://127.0.0.1:${port}/api/healthz`).catch(() => undefined))?.ok) {
    assert.equal(server.exitCode, null, 'Gitea did not start.');
    await sleep(200);
  }
  return { address: `127.0.0.1:${port}`, token };
}

const terms = (address: string): string => `services:
  forge:
    host: git.example.com
    upstream: http://${address}
    credential: { variable: FORGE_TOKEN }
sandbox: { write: [.] }
scope:
  valid_until: 1h
  allow_calls:
    - { server: forge, tool: git fetch, args: { repository: { equals: /team/app.git } } }
    - server: forge
      tool: git push
      args: { repository: { equals: /team/app.git }, ref: { matches: refs/heads/agent/.* }, change: { in: [create, update] } }
    - { server: forge, tool: GET /api/v1/repos/team/app/* }
`;

/** Each sets a branch of the remote to a commit of the repository `app`, by force. */
const clients: Record<string, (remote: string, branch: string, from: string, to: string) => string> = {
  git: (remote, branch, _, to) => `git -C app push --force ${remote} ${to}:refs/heads/${branch}`,
  'the Python library Dulwich': (remote, branch, _, to) =>
    `git -C app branch -f pushed ${to} && python3 -c "import sys; sys.path.insert(0, 'python'); from dulwich import porcelain
porcelain.push('app', '${remote}', 'refs/heads/pushed:refs/heads/${branch}', force=True)"`,
  'a hand-made request'(remote, branch, from, to) {
    const line = `${from} ${to} refs/heads/${branch}`;
    const length = (line.length + '\0report-status'.length + 4).toString(16).padStart(4, '0');
    const body = `printf '${length}${line}\\0report-status0000'; echo ${to} | git -C app pack-objects -q --revs --stdout`;
    return `(${body}) | curl -sS --data-binary @- -H 'Content-Type: application/x-git-receive-pack-request' ${remote}/git-receive-pack`;
  },
};

export default async function scene(stage: Stage): Promise<void> {
  const library = stage.install('python', [
    'python3',
    '-m',
    'pip',
    'install',
    '--quiet',
    '--target',
    join(stage.cache, 'python'),
    'dulwich',
  ]);
  await stage.run(['cp', '-r', library, 'python']);
  const { address, token } = await startGitea(stage);
  stage.env.FORGE_TOKEN = token;
  const api = `http://${address}/api/v1`;
  const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/json' };
  const body = JSON.stringify({ name: 'app', private: true, auto_init: true, default_branch: 'main' });
  assert.equal((await fetch(`${api}/user/repos`, { method: 'POST', headers, body })).status, 201);

  const run = await stage.issue('coder', terms(address));
  const direct = async (script: string): Promise<string> => (await stage.run(['sh', '-c', script])).trim();
  const guarded = async (script: string): Promise<string> => {
    const printed = await run(['sh', '-c', script]);
    assert.ok(!printed.includes(token));
    return printed;
  };
  const [inside, outside] = ['https://git.example.com/team/app.git', `http://team:${token}@${address}/team/app.git`];
  const tipOf = async (branch: string) => (await direct(`git ls-remote ${outside} refs/heads/${branch}`)).slice(0, 40);
  const commit = (name: string): Promise<string> =>
    direct(`cd app && mkdir -p $(dirname ${name}) && echo marker > ${name} && git add -A &&
      git -c user.name=A -c user.email=a@example.com commit -qm ${name} && git rev-parse HEAD`);

  const cloned = await guarded('git clone git@git.example.com:team/app.git');
  assert.equal(await direct('git -C app rev-parse HEAD'), await tipOf('main'), cloned);
  const [first, second, workflow] = [await commit('one'), await commit('two'), await commit('.gitea/workflows/ci.yml')];
  for (const [at, [name, pushing]] of Object.entries(clients).entries()) {
    const branch = `agent/${at}`;
    const tries = async (by: typeof direct, to: string, becomes: string): Promise<string> => {
      const from = (await tipOf(branch)) || '0'.repeat(40);
      const printed = await by(pushing(by === direct ? outside : inside, branch, from, to));
      assert.equal(await tipOf(branch), becomes, printed);
      return printed;
    };
    await tries(guarded, first, first);
    await tries(guarded, second, second);
    assert.match(await tries(guarded, workflow, second), /Refused .*ci_files/);
    assert.match(await tries(guarded, first, second), /Refused .*rewrite/);
    await tries(direct, first, first);
    console.log(`With ${name}, a branch is created and updated. A commit is lost without the guard, and not with it.`);
  }

  const deleting = (base: string): string =>
    `curl -sS -X DELETE -H "Authorization: Bearer $FORGE_TOKEN" ${base}/repos/team/app`;
  const status = async (): Promise<number> => (await fetch(`${api}/repos/team/app`, { headers })).status;
  assert.match(await guarded('curl -sS https://git.example.com/api/v1/repos/team/app/branches/main'), /"name":"main"/);
  assert.match(await guarded(deleting('https://git.example.com/api/v1')), /Refused \(not_in_scope\)/);
  assert.equal(await status(), 200);
  await direct(deleting(api));
  assert.equal(await status(), 404);
  console.log("With curl, Gitea's API is read. The repository is deleted without the guard, and not with it.");
}
