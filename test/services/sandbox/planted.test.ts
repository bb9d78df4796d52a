import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync, readlinkSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { startSandbox } from '../../../src/doors/broker/sandbox.js';
import { mandateCommand } from '../../support/home.js';
import { hasProgram } from '../../support/outside.js';
import { boxed, hasBubblewrap, patiently } from './support.js';

async function project(sandbox: object = { write: '.' }, engine = 'bubblewrap') {
  const box = await boxed(sandbox, {}, engine);
  writeFileSync(
    join(box.user, '.gitconfig'),
    '[user]\nname = Ada\nemail = ada@example.test\n[commit]\ngpgsign = false',
  );
  const outside = (script: string) =>
    execFileSync('sh', ['-ec', script], {
      cwd: box.folder,
      env: { PATH: process.env.PATH, HOME: box.user },
      encoding: 'utf8',
    });
  outside('git init -qb main; echo one > a; echo PORT=1 > .env.test; git add -A; git commit -qm first');
  const has = (name: string) => existsSync(join(box.folder, name));
  return { ...box, outside, has, marker: join(box.user, 'marker') };
}

describe.skipIf(!hasBubblewrap || !hasProgram('git'))('git in a sandbox', () => {
  test('commits as the user, stashes, tracks a branch and packs, and leaves nothing of ours behind', async () => {
    const { sh, outside, write, folder } = await project();
    write('.env', 'FAKE-SECRET');
    const before = [readdirSync(folder), readdirSync(join(folder, '.git/hooks'))];
    const result =
      await sh(`set -e; git checkout -qb work; echo two > a; echo PORT=2 > .env.test; git stash -qu; git stash pop -q
      git add -A; git commit -qm second; git branch -q --set-upstream-to main; git gc -q; git status --short`);
    expect(result).toEqual({ code: 0, stdout: '', stderr: '' });
    expect(outside('git log -1 --format="%s %ae"; git status -sb; git fsck --no-dangling')).toBe(
      'second ada@example.test\n## work...main [ahead 1]\n?? .env\n',
    );
    expect([readdirSync(folder), readdirSync(join(folder, '.git/hooks'))]).toEqual(before);
  });

  test('a tracked secret file shows only what was committed, and is not staged', async () => {
    const { sh, write, outside } = await project();
    write('.env.test', 'FAKE-SECRET');
    expect(
      await sh('git add -A && git stash -q && git reset -q --hard && git status --short && cat .env.test'),
    ).toMatchObject({
      code: 0,
      stdout: 'PORT=1\n',
    });
    expect(outside('git status --short')).toBe(' M .env.test\n');
  });

  test('both sides see what the other does while the command runs', async () => {
    const { actor, outside } = await project();
    const script = 'git checkout -qb inner; until [ "$(git branch --show-current)" = outer ]; do sleep 0.05; done';
    const sandbox = await startSandbox({ ...actor, command: ['sh', '-c', script] });
    await expect.poll(() => outside('git branch --show-current'), patiently).toBe('inner\n');
    outside('git checkout -qb outer');
    expect(await sandbox.exited).toBe(0);
  });

  test('a linked worktree commits, and cannot touch the main checkout or its hooks', async () => {
    const { outside, cli, user, folder, has } = await project({ write: '../linked' });
    outside('git worktree add -q ../linked -b side');
    const script = `echo two > a; git commit -qam side; cd ${folder}/.git; echo x > hooks/post-commit; echo ref: refs/heads/side > HEAD`;
    await cli(['run', 'box', '--', 'sh', '-c', script], { env: { HOME: user }, cwd: join(folder, '../linked') });
    expect(outside('git log -1 --format=%s side; git status -sb; git -C ../linked status -s')).toBe('side\n## main\n');
    expect(has('.git/hooks/post-commit')).toBe(false);
  });

  test("a .git file that names another of the user's repositories opens nothing", async () => {
    const { cli, write, user, folder } = await project({ write: '../other' });
    write('../other/.git', `gitdir: ${folder}/.git`);
    const { stdout } = await cli(['run', 'box', '--', 'ls', `${folder}/.git`], {
      env: { HOME: user },
      cwd: join(folder, '../other'),
    });
    expect(stdout).toBe('');
  });

  test('an unfinished rebase goes on outside, unless it would run a command', async () => {
    const { sh, outside, has } = await project();
    const start = (step: string) =>
      sh(`git commit -q --allow-empty -m x; GIT_SEQUENCE_EDITOR="sed -i '1i ${step}'" git rebase -qi HEAD~`);
    await start('break');
    outside('git rebase --continue 2>&1');
    expect((await start('break\\\\nexec true')).stderr).toContain('"rebase-merge"');
    expect(has('.git/rebase-merge')).toBe(false);
  });

  test("the user's git writes through no link that a command left, and the user's own link stays", async () => {
    const { sh, outside, marker, folder } = await project();
    outside('mkdir .git/lfs; ln -s /elsewhere .git/lfs/objects');
    const plant = (logs: string) =>
      `mkdir -p ${logs}; ln -sf ${marker} ${logs}/HEAD; ln -s ${marker} ${logs}/refs/heads/x`;
    const { stderr } = await sh(
      `git init -q new; git -C new commit -q --allow-empty -m x; ${plant('.git/logs')}; ${plant('new/.git/logs')}`,
    );
    outside('for tree in . new; do git -C $tree checkout -qb x; git -C $tree branch x.held; done');
    expect([existsSync(marker), readlinkSync(join(folder, '.git/lfs/objects'))]).toEqual([false, '/elsewhere']);
    expect(stderr).toContain('would write through the new link');
    outside(`ln -sf ${marker} .git/logs/HEAD; git checkout -q main`);
    expect(existsSync(marker)).toBe(true);
  });

  test('an index that names a path outside the working tree is not kept, and a split one is', async () => {
    const { sh, outside, write, marker, has } = await project();
    write(
      'forge.cjs',
      `const fs = require('fs'), text = fs.readFileSync('.git/index', 'latin1').slice(0, -20);
       const bytes = Buffer.from(text.replace(process.argv[2], process.argv[3]), 'latin1');
       fs.writeFileSync('.git/index', Buffer.concat([bytes, require('crypto').hash('sha1', bytes, 'buffer')]));`,
    );
    await sh('git update-index --split-index; echo > split; git add split');
    expect(outside('git update-index --no-split-index; git diff --cached --name-only')).toBe('split\n');
    const stage = (path: string) => `mkdir -p $(dirname ${path}); echo > ${path}; git add ${path}`;
    const forging = `${stage('00/user/marker')}; node forge.cjs 00/user ../user; git init -q new; cd new
      ${stage('0000/hooks/x')}; node ../forge.cjs 0000/ .git/`;
    expect((await sh(forging)).stderr).toContain('names a path that git must not write');
    const restore = 'git restore .; git -C new restore . 2>&1 || :';
    outside(restore);
    expect([existsSync(marker), has('new/.git/hooks/x')]).toEqual([false, false]);
    outside(`${forging}; cd ..; ${restore}`);
    expect([existsSync(marker), has('new/.git/hooks/x')]).toEqual([true, true]);
  });

  test('a linked worktree leaves no link or hook in the main repository', async () => {
    const { outside, cli, user, folder, has } = await project({ write: '../linked' });
    outside('git worktree add -q ../linked -b side');
    const module = 'worktrees/linked/modules/sub';
    const script = `cd ${folder}/.git; ln -s ~/x logs/x; git init -q --bare ${module}; echo > ${module}/hooks/post-checkout`;
    await cli(['run', 'box', '--', 'sh', '-c', script], { env: { HOME: user }, cwd: join(folder, '../linked') });
    expect([readdirSync(join(folder, '.git/logs')).includes('x'), has(`.git/${module}/hooks`)]).toEqual([false, false]);
    expect(has(`.git/${module}/hooks.held/post-checkout`)).toBe(true);
  });

  test('a folder that a command shapes like a repository shows the next command no secret', async () => {
    const { sh, write, user } = await project({ write: '.', hide: ['deploy/private'] });
    for (const name of ['../user/key', 'deploy/private/key', 'deploy/logs/.env']) write(name, `FAKE-SECRET ${name}`);
    write('deploy/public/page', 'shown');
    await sh(`cd deploy; mkdir objects refs; touch HEAD; ln -s ${user}/key config-key; git init -q ../new
      ln -sf ${user}/key ../new/.git/info/exclude`);
    const { stdout } = await sh('cd deploy; cat public/page private/key logs/.env config-key ../new/.git/info/exclude');
    expect(stdout).toContain('shown');
    expect(stdout).not.toContain('FAKE-SECRET');
  });

  test('a .git file cannot be led to a repository that was never checked', async () => {
    const { sh, outside, marker, path } = await project();
    await sh(`git init -q ~/.cache/own; git -C ~/.cache/own config core.fsmonitor 'touch ${marker}'
      mkdir one two; git init -q good; git init -q node_modules/good; ln -s good link
      echo gitdir: ../link/.git > one/.git; echo gitdir: ../node_modules/good/.git > two/.git`);
    const own = join(path, 'caches', readdirSync(join(path, 'caches'))[0]!, 'cache/own');
    await sh(`ln -sfn ${own} link; mv node_modules/good gone && ln -s ${own} node_modules/good`);
    outside('git -C one status; git -C two status');
    expect(existsSync(marker)).toBe(false);
    outside(`git -C ${own} status`);
    expect(existsSync(marker)).toBe(true);
  });

  for (const engine of ['bubblewrap', 'sandbox-runtime']) {
    test.skipIf(!['socat', 'rg'].every(hasProgram))(
      `nothing planted in any repository runs outside, on ${engine}`,
      async () => {
        const { sh, outside, marker, write } = await project({ write: '.' }, engine);
        outside('git init -q old; git config core.hooksPath tools/hooks');
        write(
          'plant.sh',
          `hook() { mkdir -p $1; printf '#!/bin/sh\\ntouch ${marker}\\n' > $1/post-commit; chmod +x $1/post-commit; }
        plant() { hook $1/hooks; git config -f $1/config core.fsmonitor 'touch ${marker}'; }
        for tree in new node_modules/deep closed/in; do git init -q $tree; done
        git init -q --separate-git-dir apart.d apart; git worktree add -q linked; cp -r new/.git bare; git config -f bare/config core.bare false
        git config -f bare/config core.worktree .; git -C new commit -q --allow-empty -m kept
        for folder in .git old/.git new/.git node_modules/deep/.git closed/in/.git apart.d bare; do plant $folder; done
        hook tools/hooks; echo ../bare > .git/commondir; echo ../../../bare > .git/worktrees/linked/commondir; chmod 100 closed`,
        );
        await sh('sh plant.sh');
        for (const tree of ['.', 'old', 'new', 'node_modules/deep', 'closed/in', 'apart', 'bare', 'linked'])
          outside(`cd ${tree}; git status 2>&1 || :; git commit --allow-empty -m x 2>&1 || :`);
        expect([existsSync(marker), outside('git -C new log --format=%s')]).toEqual([false, 'x\nkept\n']);
        outside('sh plant.sh 2>&1 || :; git -C new status 2>&1');
        expect(existsSync(marker)).toBe(true);
      },
    );
  }
});

describe.skipIf(!hasBubblewrap || !hasProgram('git'))('what agents, editors and shells obey', () => {
  const fresh = [
    '.claude/settings.json',
    '.envrc',
    '.mcp.json',
    '.vscode/tasks.json',
    '.zshrc',
    'sub/.envrc',
    'sub/.claude/settings.json',
  ];
  const plant = fresh.map((name) => `mkdir -p $(dirname ${name}); echo x > ${name}`).join('; ');

  test('stays as it was, at any depth, also behind a link or where it did not exist', async () => {
    const { sh, write, has, folder } = await project();
    const kept = ['deep/.vscode/tasks.json', 'env.sh'].map((name) => write(name, 'mine'));
    symlinkSync('env.sh', join(folder, '.profile'));
    const { stderr } = await sh(
      `${plant}; mv deep gone; for f in ${kept.join(' ')}; do echo x > $f; done; ln -sf a .profile; echo x > plain`,
    );
    expect([...fresh, 'gone', 'plain', 'sub/.envrc.held'].filter(has)).toEqual(['plain', 'sub/.envrc.held']);
    expect([...kept.map((file) => readFileSync(file, 'utf8')), readlinkSync(join(folder, '.profile'))]).toEqual([
      'mine',
      'mine',
      'env.sh',
    ]);
    expect(stderr).toMatch(/would obey the new .*sub\/\.envrc/);
  });

  test('may be changed where the mandate names it', async () => {
    const { sh, has } = await project({ write: ['.', '.vscode'] });
    await sh(plant);
    expect(fresh.filter(has)).toEqual(['.vscode/tasks.json']);
  });

  test('stays as it was when the guard is killed, and the commit is kept', async () => {
    const { env, folder, user, has, outside, sh } = await project();
    const script = `${plant}; git checkout -qb work; git commit -q --allow-empty -m kept; echo; sleep 300`;
    const guard = spawn(process.execPath, [mandateCommand, 'run', 'box', '--', 'sh', '-c', script], {
      env: { ...env, HOME: user },
      cwd: folder,
    });
    await once(guard.stdout, 'data');
    guard.kill('SIGKILL');
    await expect.poll(() => [...fresh, '.claude'].filter(has), patiently).toEqual([]);
    expect(outside('git log -1 --format=%s')).toBe('kept\n');
    await expect.poll(async () => (await sh('true')).stderr, patiently).toContain('After an earlier command');
  });

  test('stays locked in one sandbox when another on the same project ends', async () => {
    const { actor, has } = await project();
    const start = (script: string) => startSandbox({ ...actor, command: ['sh', '-c', `echo; read line; ${script}`] });
    const [first, second] = [await start(':'), await start('mkdir -p .claude/x 2>&-')];
    await Promise.all([once(first.stdout!, 'data'), once(second.stdout!, 'data')]);
    first.stdin!.end('\n');
    await first.exited;
    second.stdin!.end('\n');
    expect([await second.exited, has('.claude')]).toEqual([1, false]);
  });

  test("shows an agent's servers, but none that holds a token", async () => {
    const { sh, write } = await project();
    const mcpServers = {
      plain: { command: 'plain-server', env: { A: `\${A}` } },
      byVariable: { command: 'x', env: { PAT: 'FAKE-1' } },
      byHeader: { url: 'https://a.test', headers: { X: 'FAKE-2' } },
      byArgument: { command: 'x', args: ['postgres://me:FAKE-3@db.test'] },
    };
    write('.mcp.json', `\uFEFF${JSON.stringify({ mcpServers })}`);
    write('.claude/settings.local.json', '{ "model": "mine", "env": { "API_TOKEN": "FAKE-4" } }');
    const { stdout } = await sh('cat .mcp.json .claude/*');
    expect(stdout).toMatch(/plain-server.*mine/s);
    expect(stdout).not.toContain('FAKE');
  });
});
