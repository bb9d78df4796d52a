import {
  chmodSync,
  existsSync,
  lstatSync,
  mkdirSync,
  readFileSync,
  renameSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { DatabaseSync } from '@photostructure/sqlite';
import fc from 'fast-check';
import { afterEach, expect, test, vi } from 'vitest';
import { setLimits } from '../../../src/core/operation/limits.js';
import { planUndo } from '../../../src/services/snapshots/plan.js';
import { restore } from '../../../src/services/snapshots/restore.js';
import { Store, storeFile, withStore } from '../../../src/services/snapshots/store.js';
import { takeSnapshot } from '../../../src/services/snapshots/take.js';
import { mandate, project, stateOf, workInProgress } from './support.js';

afterEach(() => {
  setLimits({});
  vi.restoreAllMocks();
});

test('after a hard reset, a cleared stash and the removal of everything, every byte and mode is back', async () => {
  const { sh, state, prompt, undo, folder } = await project();
  sh(workInProgress);
  const [status, before] = [sh('git status --short; git stash list; git branch'), state()];
  await prompt();

  sh('git reset -q --hard; git stash clear; git branch -qD side');
  await undo();
  expect(state()).toEqual(before);

  sh(`git reset -q --hard; git stash clear; cd ..; rm -rf ${folder}`);
  expect((await undo()).failed).toEqual([]);
  expect(state()).toEqual(before);
  expect(sh('git fsck 2>/dev/null; git status --short; git stash list; git branch')).toBe(status);
});

const names = [
  'a',
  'b',
  'A',
  'with space',
  'line\nbreak',
  '-rf',
  '\xff\xfe',
  '\xc3\xa9',
  'e\xcc\x81',
  '.git',
  '__proto__',
];
const paths = fc.array(fc.constantFrom(...names), { minLength: 1, maxLength: 3 });
const acts = fc.array(
  fc.record({
    act: fc.constantFrom('write', 'write', 'write', 'folder', 'link', 'remove', 'mode', 'move', 'replace'),
    path: paths,
    other: paths,
    bytes: fc.uint8Array({ maxLength: 4 }),
    mode: fc.constantFrom(0o600, 0o644, 0o755, 0o400, 0o555, 0o2770),
  }),
  { maxLength: 25, size: 'max' },
);

/** Acts that cannot be done, as below a file, are passed over. */
function play(root: string, outside: string, steps) {
  const at = (path: string[]) => Buffer.from([root, ...path].join('/'), 'latin1');
  for (const { act, path, other, bytes, mode } of steps) {
    try {
      const isThroughLink = (way) =>
        way.some((_, depth) => lstatSync(at(way.slice(0, depth)), { throwIfNoEntry: false })?.isSymbolicLink());
      if (isThroughLink(path) || isThroughLink(other)) continue;
      if (/remove|replace|link/.test(act)) rmSync(at(path), { recursive: true, force: true });
      if (act === 'remove' || isThroughLink([...path, ''])) continue;
      mkdirSync(at(path.slice(0, -1)), { recursive: true });
      if (act === 'folder') mkdirSync(at(path));
      else if (act === 'link') symlinkSync(bytes.length % 2 ? outside : at(other), at(path));
      else if (act === 'mode') chmodSync(at(path), mode | (lstatSync(at(path)).isDirectory() ? 0o700 : 0));
      else if (act === 'move') renameSync(at(path), at(other));
      else writeFileSync(at(path), bytes, { mode });
    } catch {}
  }
}

test('any tree comes back after any damage, the undo can be undone, and nothing outside changes', async () => {
  const { home, folder, user } = await project();
  const root = join(folder, 'tree');
  writeFileSync(join(user, 'a'), 'outside');
  const untouched = stateOf(user);
  const place = { home, mandate, project: root };
  const goTo = async (want) => {
    const now = await takeSnapshot(place, { reason: 'undo' });
    const failed = await withStore(storeFile(home.path, mandate, root), (store) =>
      restore(store, planUndo(store, { now, want, first: want }), undefined),
    );
    expect(failed).toEqual([]);
    return now;
  };
  await fc.assert(
    fc.asyncProperty(acts, acts, async (building, damage) => {
      rmSync(root, { recursive: true, force: true });
      mkdirSync(root);
      play(root, user, building);
      const [before, first] = [stateOf(root), await takeSnapshot(place, { reason: 'task' })];
      play(root, user, damage);
      const damaged = stateOf(root);
      const undone = await goTo(first);
      expect(stateOf(root)).toEqual(before);
      await goTo(undone);
      expect(stateOf(root)).toEqual(damaged);
      expect(stateOf(user)).toEqual(untouched);
    }),
    { numRuns: Number(process.env.UNDO_RUNS ?? 40) },
  );
});

test('a change that keeps the size and sets the time back is seen, and a large file comes back whole', async () => {
  const { sh, state, prompt, undo } = await project();
  sh('echo one > a; head -c 9000000 /dev/urandom > big; sleep 0.05');
  const before = state();
  await prompt();
  sh('cp -p a ../stamp; echo two > a; touch -r ../stamp a; echo more >> big');
  await undo();
  expect(state()).toEqual(before);
});

test('undo writes through no link, soft or hard, also one that is made after the preview', async () => {
  const { sh, state, prompt, prepare, user } = await project();
  sh('mkdir dir late; for f in soft hard dir/f late/f; do echo mine > $f; done; echo theirs > ~/f; chmod 600 ~/f');
  const before = state();
  await prompt();
  sh('rm -r soft hard dir; ln -s ~/f soft; ln ~/f hard; ln -s ~ dir; echo x > late/f; mkfifo pipe');
  const outside = stateOf(user);
  const { apply } = await prepare();
  sh('rm -r late; ln -s ~ late');

  expect((await apply()).failed).toEqual([]);
  expect(stateOf(user)).toEqual(outside);
  expect(state()).toEqual(before);
});

test('a folder that becomes a link in the middle of an undo is not written through, and a second run finishes', async () => {
  const { sh, state, prompt, undo, user } = await project();
  sh('mkdir dir; echo 1 > a; echo 2 > dir/f; echo 3 > z');
  const before = state();
  await prompt();
  sh('echo x | tee a dir/f z');
  const { get } = Store.prototype;
  vi.spyOn(Store.prototype, 'get').mockImplementation(function (this: Store, hash) {
    const data = get.call(this, hash);
    if (data.toString() === '1\n') sh('rm -r dir; ln -s ~ dir');
    if (data.toString() === '3\n') throw new Error('cut off');
    return data;
  });

  expect((await undo()).failed.map(({ path }) => path)).toEqual(['dir', 'z']);
  expect(Object.keys(stateOf(user))).toEqual(['.']);
  vi.restoreAllMocks();
  await undo();
  expect(state()).toEqual(before);
});

test('a planted hook goes, and comes back by no undo unless it is asked for', async () => {
  const { sh, state, prompt, undo, folder } = await project();
  sh('git init -q; echo mine > .git/hooks/pre-push');
  const before = state();
  await prompt();
  sh(
    'echo work > w; echo planted | tee .git/hooks/pre-commit .git/hooks/pre-push .envrc post-merge; git config core.fsmonitor "touch ../ran"',
  );
  const damaged = state();

  const { receipt } = await undo();
  expect(state()).toEqual(before);
  const redone = await undo({ to: receipt });
  expect(state()).toEqual({ ...before, './w': damaged['./w'] });
  expect(redone.withheld).toEqual([
    '.envrc',
    '.git/config',
    '.git/hooks/pre-commit',
    '.git/hooks/pre-push',
    'post-merge',
  ]);
  await undo({ to: receipt, startUpFiles: true });
  expect(state()).toEqual(damaged);
  expect(existsSync(join(folder, '../ran'))).toBe(false);
});

test('dependency folders are left out, pointed out when they change, and removed only on request', async () => {
  const { sh, prompt, undo, changes, folder } = await project();
  sh(`git init -q; mkdir -p node_modules/x env/lib kept/node_modules src; touch node_modules/x/i.js env/pyvenv.cfg src/a
      echo 1 > kept/node_modules/fixture; git add kept; sleep 0.02`);
  await prompt();
  sh(
    'sleep 0.02; echo planted > node_modules/x/i.js; touch -d 2001-01-01 node_modules/x/i.js src/CACHEDIR.TAG; rm -r kept src/a; mkdir __pycache__',
  );

  expect((await changes()).dependencies).toEqual(['node_modules']);
  expect(await undo()).toMatchObject({ dependencies: ['node_modules'], failed: [] });
  expect(sh('ls . src; cat node_modules/x/i.js kept/node_modules/fixture')).toBe(
    '.:\nenv\nkept\nmandate.yaml\nnode_modules\nsrc\n\nsrc:\na\nplanted\n1\n',
  );
  await undo({ dependencies: true });
  expect([existsSync(join(folder, 'node_modules')), existsSync(join(folder, 'env'))]).toEqual([false, true]);
});

test('undo deletes nothing that it could not bring back, and says what it cannot restore', async () => {
  const { sh, prompt, undo } = await project();
  setLimits({ snapshot_file_bytes: 20_000 });
  sh('echo small > a; head -c 30000 /dev/zero > data');
  await prompt();
  sh('mv data a; cp a new');

  expect(await undo()).toMatchObject({ lost: ['data'], left: ['new'], aside: ['a'], failed: [] });
  expect(sh('cat a; cat a.before-undo-* new | wc -c')).toBe('small\n60000\n');
});

test("in a linked worktree its own branch, index and stash come back, and the other worktree's work stays", async () => {
  const { sh, state, prompt, undo, folder } = await project();
  const main = join(dirname(folder), 'main');
  sh(`git init -q -b main ${main}; cd ${main}; echo 1 > f; git add f; git commit -qm one; git pack-refs --all
      mv ${folder}/mandate.yaml ..; git worktree add -q -b task ${folder}; cd ${folder}
      echo 2 > f; git commit -qam two; echo 3 > f; git stash -q; echo 4 > f; git add f`);
  const [told, before] = [sh('git status --short; git log --oneline; git stash list'), state()];
  await prompt();
  sh('git reset -q --hard HEAD~; git stash clear; git branch stray; rm -rf .git *');
  sh('echo theirs > g; git add g; git commit -qm theirs; echo staged > h; git add h; git pack-refs --all', main);

  expect((await undo()).failed).toEqual([]);
  expect(state()).toEqual(before);
  expect(sh('git status --short; git log --oneline; git stash list')).toBe(told);
  expect(
    sh(
      'git fsck 2>/dev/null >&2; git log --format=%s; git status --short; git branch --format="%(refname:short)"',
      main,
    ),
  ).toBe('theirs\none\nA  h\nmain\ntask\n');
});

test('a .git file that names a repository which is not its own brings none of that in', async () => {
  const { sh, home, folder } = await project();
  sh('git init -q ~/other; echo "gitdir: $HOME/other/.git" > .git');
  expect((await takeSnapshot({ home, mandate, project: folder }, { reason: 'task' })).roots).toHaveLength(1);
});

test('an edited store restores no other bytes than the receipt stands for', async () => {
  const { sh, prompt, undo, home, folder } = await project();
  sh('echo mine > a');
  await prompt();
  sh('echo changed > a');
  const database = new DatabaseSync(storeFile(home.path, mandate, folder));
  database.prepare('UPDATE objects SET data = ? WHERE data = ?').run(Buffer.from('forged\n'), Buffer.from('mine\n'));
  database.close();

  expect((await undo()).failed).toEqual([{ path: 'a', cause: expect.stringContaining('damaged') }]);
  expect(readFileSync(join(folder, 'a'), 'utf8')).toBe('changed\n');
});

test('neither a deep nest of folders nor a made-up worktree keeps an undo from working', async () => {
  const { sh, prompt, undo } = await project();
  sh('git init -q -b main; echo 1 > a; git add a; git commit -qm one');
  await prompt();
  sh(`echo 2 > a; git commit -qam two; mkdir -p .git/worktrees/x ${'d/'.repeat(1500)}
      echo $HOME/.git > .git/worktrees/x/gitdir; echo 'ref: refs/heads/main' > .git/worktrees/x/HEAD`);

  expect(await undo()).toMatchObject({ failed: [], left: [expect.stringMatching(/^d\/d\//)] });
  expect(sh('cat a; git log --format=%s; rm -r d')).toBe('1\none\n');
});
