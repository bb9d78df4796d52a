import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { approve } from '../../../src/services/approvals/sign.js';
import { brokered } from '../../support/broker.js';
import { forged, remote, repositoryAt } from '../../support/forge.js';

const repository = { equals: '/team/app.git' };
const fetching = { server: 'api', tool: 'git fetch', args: { repository } };
const pushing = (args = {}, more = {}) => ({
  server: 'api',
  tool: 'git push',
  args: { repository, ref: { matches: 'refs/heads/agent/.*' }, change: { in: ['create', 'update'] }, ...args },
  ...more,
});
const usual = { allow_calls: [fetching, pushing()] };
const anything = { allow_calls: [{ server: 'api', tool: 'git *' }] };

const none = '0'.repeat(40);
const packet = (text: string) => `${(Buffer.byteLength(text) + 4).toString(16).padStart(4, '0')}${text}`;
const headOf = (first: string, ...rest: string[]) => `${[`${first}\0report-status`, ...rest].map(packet).join('')}0000`;
const type = { 'content-type': 'application/x-git-receive-pack-request' };
const receive = 'POST /team/app.git/git-receive-pack';

test('git clones in both versions of its protocol and from an SSH remote, and only the repository that is named', async () => {
  const forge = await forged(usual);
  // git compresses a request for this many refs.
  forge.bare.git(
    'update-ref --stdin',
    Array.from({ length: 40 }, (_, at) => `create refs/heads/b${at} main\n`).join(''),
  );
  const traced = await forge.client('env', ['GIT_TRACE_CURL=1', 'git', 'clone', remote, 'traced']);
  expect(traced).toMatchObject({ code: 0, stderr: expect.stringContaining('Content-Encoding: gzip') });
  const remotes = [
    ['-c', 'protocol.version=0', 'clone', remote],
    ['clone', '--depth=1', 'https://api.test/team/app'],
    ['clone', 'git@api.test:team/app.git'],
    ['clone', 'ssh://git@api.test/team/app.git'],
  ];
  for (const [at, words] of remotes.entries()) {
    expect(await forge.client('git', [...words, `${at}`])).toMatchObject({ code: 0 });
    expect(repositoryAt(join(forge.folder, `${at}`)).git('rev-parse HEAD')).toBe(forge.refs()['refs/heads/main']);
  }
  const { stderr } = await forge.client('git', ['clone', 'https://api.test/stranger/app.git']);
  expect(stderr).toMatch(/remote: Refused .*"\/stranger\/app.git"/);
  expect(forge.direct.seen.join()).not.toContain('stranger');
});

test.for(['sha1', 'sha256'])('a branch is created and updated, and not rewritten or deleted (%s)', async (hash) => {
  const forge = await forged(usual, { hash });
  const { work } = forge;
  work.commit();
  expect(await forge.push('HEAD:refs/heads/agent/x')).toMatchObject({ code: 0 });
  // git sends a push of over 1 MiB in two requests.
  const tip = work.commit({ large: randomBytes(1_500_000) });
  expect(await forge.push('--force HEAD:agent/x')).toMatchObject({ code: 0 });
  const before = forge.refs();
  expect(before['refs/heads/agent/x']).toBe(tip);

  work.git('commit --amend -qm other');
  const refused = {
    '--force HEAD:agent/x': /remote: Refused .*"change" is "rewrite"/,
    '--force HEAD~2:agent/x': /"change" is "rewrite"/,
    ':agent/x': /"change" is "delete"/,
    'HEAD:refs/heads/agent/y HEAD:main': /"ref" is "refs\/heads\/main"/,
  };
  for (const [line, words] of Object.entries(refused)) {
    const { code, stderr } = await forge.push(line);
    expect([code, stderr]).toEqual([1, expect.stringMatching(words)]);
    expect(stderr).toContain('[remote rejected]');
  }
  expect(forge.refs()).toEqual(before);
});

test('several refs, tags and options are judged in one push, and a moved tag is a rewrite', async () => {
  const forge = await forged(anything);
  const { work, bare } = forge;
  bare.git('config receive.advertisePushOptions true');
  bare.git('tag v1 main');
  bare.git('branch old main');
  const tip = work.commit();
  work.git('tag -a -m note v2');
  expect(await forge.push('--atomic -o ci.skip main v2 +HEAD:refs/tags/v1 :old')).toMatchObject({ code: 0 });
  const { ref, change, ...rest } = (await forge.judged()).args;
  expect(Object.fromEntries(ref.map((name: string, at: number) => [name, change[at]]))).toEqual({
    'refs/heads/main': 'update',
    'refs/heads/old': 'delete',
    'refs/tags/v1': 'rewrite',
    'refs/tags/v2': 'create',
  });
  expect(rest).toEqual({ repository: '/team/app.git', options: ['ci.skip'] });
  expect(forge.refs()).toEqual({
    'refs/heads/main': tip,
    'refs/tags/v1': tip,
    'refs/tags/v2': work.git('rev-parse v2'),
  });
});

test.for(['true', 'false'])(
  "an update is proved through the forge's history, from a shallow clone (filter: %s)",
  async (filter) => {
    const forge = await forged(usual);
    const { work, bare } = forge;
    bare.git(`config uploadpack.allowFilter ${filter}`);
    bare.git('branch agent/x main');
    for (let count = 0; count < 3; count++) work.commit();
    work.git(`push ${bare.folder} main`);
    await forge.client('git', ['clone', '--depth=1', remote, 'shallow']);
    const shallow = repositoryAt(join(forge.folder, 'shallow'));
    const tip = shallow.commit({ new: 'text' });
    expect(await forge.push('--force HEAD:agent/x', shallow)).toMatchObject({ code: 0 });
    expect(forge.refs()['refs/heads/agent/x']).toBe(tip);
  },
);

test('a change of CI files is found in any commit that is pushed, and only there', async () => {
  const forge = await forged(anything);
  const { work, bare } = forge;
  const base = work.git('rev-parse HEAD');
  const workflow = '.github/workflows/ci.yml';
  const merging = (files: Record<string, string>, how = '') => {
    const side = work.commit(files);
    work.git(`reset -q --hard ${base}`);
    work.commit({ other: 'text' });
    work.git(`merge ${how}--no-edit ${side}`);
  };
  const cases: [string[] | undefined, () => unknown][] = [
    [undefined, () => merging({ '.github/README.md': 'text', 'docs/.gitlab-ci.yml': 'text' })],
    [[workflow], () => [work.commit({ [workflow]: 'marker' }), work.commit({ [workflow]: 'on: push' })]],
    [['.GitLab-CI.yaml'], () => merging({ '.GitLab-CI.yaml': 'marker' }, '-s ours ')],
    [[workflow], () => [merging({ side: 'text' }, '--no-commit '), work.commit({ [workflow]: 'in the merge' })]],
    [[workflow], () => [work.git('rm -rq .github'), work.commit()]],
  ];
  for (const [at, [files, prepare]] of cases.entries()) {
    work.git(`reset -q --hard ${base}`);
    await prepare();
    expect(await forge.push(`HEAD:refs/heads/case-${at}`)).toMatchObject({ code: 0 });
    expect((await forge.judged()).args.ci_files, `case ${at}`).toEqual(files);
  }
  // This sends no commit, and changes the CI files of main all the same.
  await forge.push('HEAD:main');
  expect((await forge.judged()).args).toMatchObject({ change: ['update'], ci_files: [workflow] });

  // A commit that the forge has only as a stranger's pull request is as new as one that is sent.
  const theirs = work.commit({ '.circleci/config.yml': 'marker' });
  work.git(`push ${bare.folder} HEAD:refs/pull/1/head`);
  await forge.push(`${theirs}:refs/heads/adopted`);
  expect((await forge.judged()).args.ci_files).toEqual(['.circleci/config.yml']);
});

test('a rule that does not name ci_files refuses their change, and not old commits that git sends again', async () => {
  const forge = await forged(usual);
  const { work, bare } = forge;
  bare.git(`update-ref refs/heads/main ${bare.git('commit-tree -p main -m newer main^{tree}')}`);
  const tip = work.commit();
  expect(await forge.push('HEAD:refs/heads/agent/x')).toMatchObject({ code: 0 });
  work.commit({ '.github/workflows/new.yml': 'marker' });
  expect((await forge.push('HEAD:agent/x')).stderr).toMatch(/"ci_files".*".github\/workflows\/new.yml"/);
  expect(forge.refs()['refs/heads/agent/x']).toBe(tip);
});

test('the ready GitHub service lets a branch be pushed, and asks before its CI files change', async () => {
  const forge = await forged({}, { service: { ready: 'github', repositories: ['team/app'] } });
  const tip = forge.work.commit();
  const pushed = await forge.client('git', ['push', 'git@api.test:team/app', 'HEAD:refs/heads/fix'], forge.work.folder);
  expect(pushed).toMatchObject({ code: 0 });
  forge.work.commit({ '.github/workflows/ci.yml': 'marker' });
  expect((await forge.push('HEAD:fix')).stderr).toContain('approval_required');
  expect(forge.refs()['refs/heads/fix']).toBe(tip);
});

test.for([
  [{ tool: 'git clone' }, 'Write git fetch or git push'],
  [{ tool: 'git fetch', args: { ref: 'any' } }, 'which has repository'],
  [{ tool: 'git push', args: { branch: { equals: 'main' } } }, 'no argument of git push'],
  [{ tool: 'git push', args: { ref: { equals: 'main' } } }, 'refs/heads/main'],
  [{ tool: 'git push', args: { ref: { matches: 'release/.*' } } }, 'refs/heads/main'],
  [{ tool: 'git *', args: { repository: { equals: 'team/app' } } }, '/team/app.git'],
  [{ tool: 'git push', args: { change: { equals: 'force' } } }, 'rewrite or delete'],
] as const)('a deny rule that no push could meet is not issued: %j', async ([rule, advice]) => {
  await expect(brokered({ ...anything, deny_calls: [{ server: 'api', ...rule }] })).rejects.toThrow(advice);
});

test('an approved push runs once, however it is packed again, and another commit does not', async () => {
  const forge = await forged({ allow_calls: [fetching, pushing({}, { approval: 'required' })] });
  const { work, bare } = forge;
  const tip = work.commit({ text: 'line\n'.repeat(1000) });
  const line = `${tip}:refs/heads/agent/x`;
  const [, id = ''] = /Request (\w+) is pending/.exec((await forge.push(line)).stderr) ?? [];
  await approve(forge.home, id, await forge.home.keys.signer('principal'));
  await forge.push(`${work.commit()}:refs/heads/agent/x`);
  expect(forge.refs()['refs/heads/agent/x']).toBeUndefined();
  work.git('config pack.compression 0');
  expect(await forge.push(`--no-thin ${line}`)).toMatchObject({ code: 0 });
  expect(forge.refs()['refs/heads/agent/x']).toBe(tip);
  bare.git('branch -D agent/x');
  expect((await forge.push(line)).stderr).toContain('is pending');
  expect(forge.refs()['refs/heads/agent/x']).toBeUndefined();
});

test('a hand-made push gets no further by a lie, a malformed head or another spelling', async () => {
  const forge = await forged({ allow_calls: [fetching, pushing(), { server: 'api', tool: '* /*' }] });
  const { work, bare } = forge;
  const [older, main] = [work.git('rev-parse HEAD~'), work.git('rev-parse HEAD')];
  bare.git('branch agent/x main');
  work.git('reset -q --hard HEAD~');
  const other = work.commit({ other: 'text' });
  const pack = work.raw(['pack-objects', '--stdout', '--revs', '--thin'], `${other}\n^${older}\n`);
  const packed = (...lines: [string, ...string[]]) => Buffer.concat([Buffer.from(headOf(...lines)), pack]);
  const before = forge.refs();

  const good = `${none} ${other} refs/heads/agent/new`;
  const bodies = [
    packed(`${main} ${other} refs/heads/agent/x`),
    packed(`${older} ${other} refs/heads/agent/x`),
    packed(`${none} ${other} refs/heads/agent/x`),
    packed(`${none} ${other} refs/heads/agent/../main`),
    packed(good, `${main} ${none} refs/heads/main\0 refs/heads/agent/x`),
    packed(good, good),
    packed('push-cert', good),
    packed(good).subarray(0, -30),
    `0000${headOf(`${main} ${none} refs/heads/agent/x`)}`,
  ];
  for (const body of bodies) expect((await forge.send(receive, { body, headers: type })).text).toContain('Refused');
  const deletion = headOf(`${main} ${none} refs/heads/agent/x`);
  const spellings = [
    ...[
      '/git-receive-pack/',
      '/GIT-RECEIVE-PACK',
      '/git-receive-pack?a=b',
      '/git%2Dreceive-pack',
      '%2Fgit-receive-pack',
    ],
    ...[
      '/git-receive-pack.json',
      '.GIT/git-receive-pack',
      '/git-receive-pack/git-upload-pack',
      '/info/refs?service=git-receive-pack',
    ],
  ].map((end) => `POST /team/app.git${end}`);
  const dumb = ['info/refs', 'HEAD', 'objects/info/packs', `objects/${main.slice(0, 2)}/${main.slice(2)}`];
  for (const line of [
    ...spellings,
    'PUT /team/app.git/refs/heads/main',
    ...dumb.map((end) => `GET /team/app.git/${end}`),
  ])
    expect((await forge.send(line, { body: deletion })).text, line).toContain('Refused');
  expect(forge.direct.seen.filter((line) => !line.endsWith('git-upload-pack'))).toEqual([]);
  expect(forge.refs()).toEqual(before);

  const zipped = { ...type, 'content-encoding': 'gzip' };
  expect((await forge.send(receive, { body: gzipSync(deletion), headers: zipped })).text).toContain('is "delete"');
  await forge.send(receive, { body: gzipSync(packed(good)), headers: zipped });
  expect(forge.refs()).toEqual({ ...before, 'refs/heads/agent/new': other });
});

test('with no fetch allowed, the forge is not asked and the worst is assumed', async () => {
  const forge = await forged({ allow_calls: [pushing({ ref: 'any' })] });
  const [from, to] = [forge.work.git('rev-parse HEAD'), forge.work.commit()];
  const pack = forge.work.raw(['pack-objects', '--stdout', '--revs'], `${to}\n`);
  const body = Buffer.concat([Buffer.from(headOf(`${from} ${to} refs/heads/main`)), pack]);
  expect((await forge.send(receive, { body, headers: type })).text).toContain('The worst was assumed');
  expect((await forge.judged()).args).toMatchObject({ change: ['rewrite'], ci_files: ['unknown'] });
  expect(forge.direct.seen).toEqual([]);
});

test('a push that the forge rejects is recorded as failed', async () => {
  const forge = await forged(anything);
  forge.bare.git('config receive.denyNonFastForwards true');
  expect((await forge.push('--force HEAD~:main')).stderr).toContain('non-fast-forward');
  expect((await forge.receipts('agent')).at(-1)?.body).toMatchObject({ status: 'failed' });
});
