import { execFileSync } from 'node:child_process';
import { appendFileSync, existsSync, mkdirSync, rmSync, symlinkSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { tarOf } from '../../../src/analysis/range/fixtures/archives.js';
import { setLimits } from '../../../src/core/operation/limits.js';
import { marks } from '../../../src/defences/shell/marks.js';
import { markOutside } from '../../../src/defences/shell/outside.js';
import { approve } from '../../../src/services/approvals/sign.js';
import { refusal } from '../../support/home.js';
import { codingProject, runShell } from './support.js';

afterEach(() => setLimits({}));

const times = <Item>(count: number, make: (index: number) => Item) =>
  Array.from({ length: count }, (_, at) => make(at));

async function project() {
  const made = await codingProject();
  const run = (command: string) => made.session.call(made.bash(command), () => runShell(command, made.folder));
  const outside = (name: string) =>
    markOutside(made.home, 'coding-agent', [join(made.folder, name)], {
      how: 'download',
      origin: 'https://a.example/',
    });
  const stored = () => made.home.journal('coding-agent').read(async (view) => (await view.list(marks)).length);
  return { ...made, run, outside, stored };
}

test.each([
  ['after fifty others', `${times(50, (at) => `sh t${at}.sh; `).join('')}sudo sh last.sh`, 0],
  ['after too many branches', `${times(12, (at) => `test -f ${at} && v${at}=1; `).join('')}sudo sh last.sh`, 0],
  ['behind a wildcard', 'for script in la*.sh; do sudo sh "$script"; done', 0],
  ['too large to hash', 'sudo sh last.sh', 17 << 20],
])('an approval is for the bytes of every script, also one %s', async (_, command, size) => {
  const { session, bash, write, home } = await project();
  for (const name of times(50, (at) => `t${at}.sh`)) write(name, 'true\n');
  const last = write('last.sh', 'true\n');
  if (size) truncateSync(last, size);
  const call = () => session.call(bash(command), () => 'ran');
  const approved = async () => approve(home, (await refusal(call())).approval!, await home.keys.signer('principal'));
  await approved();
  appendFileSync(last, 'touch marker\n');
  await approved();
  expect(await call()).toBe('ran');
});

describe('padding hides nothing', () => {
  const branches = times(12, (at) => `if test -f f${at}; then v${at}=1; fi\n`).join('');
  test.each([
    ['many commands', `${'true\n'.repeat(3000)}sh FILE\n`],
    ['many bytes', `${'# A comment.\n'.repeat(30_000)}sh FILE\n`],
    ['a NUL', '# \0\nsh FILE\n'],
    ['calls of itself', 'test "$2" && sh "$1" || sh script.sh FILE again\n'],
    ['other scripts', 'sh 1.sh FILE\n'],
  ])('a script that runs outside material behind %s', async (padding, text) => {
    const { check, write, outside } = await project();
    for (const depth of [1, 2, 3, 4]) write(`${depth}.sh`, depth < 4 ? `sh ${depth + 1}.sh "$1"` : 'sh "$1"');
    write('script.sh', text.replace('FILE', 'theirs.sh'));
    expect(await check('sh script.sh')).toMatchObject({ decision: 'allow' });
    await outside('theirs.sh');
    expect(await check('sh script.sh')).toMatchObject({ code: 'outside_material' });
    write('script.sh', text.replace('FILE', 'mine.sh'));
    // A script that is too long to follow in full asks beside any outside material.
    expect(await check('sh script.sh')).toMatchObject({ decision: padding === 'many commands' ? 'ask' : 'allow' });
  });

  test('a script with too many branches asks wherever a way that was not followed could matter', async () => {
    const { check, write, outside, path } = await project();
    const codeOf = async (text: string) => {
      write('script.sh', branches + text);
      return (await check('sh script.sh')).code;
    };
    const either = (value: string, command: string) => `if test -f a; then x=mine; else x=${value}; fi; ${command}`;
    expect(await codeOf(either('yours', 'sh "lib/$x.sh"'))).toBe('allowed');
    expect(await codeOf(either(path, 'cat "$x/keys/principal.pem"'))).toBe('guard_protected');
    await outside('../elsewhere/theirs.sh');
    expect(await codeOf(either('../elsewhere/theirs.sh', 'sh "$x"'))).toBe('outside_material');
    expect(await codeOf(either('yours', 'sh "lib/$x.sh"'))).toBe('allowed');
    await outside('lib/theirs.sh');
    expect(await codeOf('sh lib/theirs.sh')).toBe('outside_material');
    expect(await codeOf(either('theirs', 'sh "lib/$x.sh"'))).toBe('outside_material');
    expect(await codeOf('run() { sh "lib/$1.sh"; }; run theirs')).toBe('outside_material');
  });

  test.each([
    ['many strings', (file) => `python3 -c "${times(600, (at) => `'s${at}'`)}; shutil.copy('a', '${file}')"`],
    ['a long string', (file) => `python3 -c "shutil.copy('a', '${'./'.repeat(300)}${file}')"`],
    ['a long path', (file) => `tool ${'a/../'.repeat(900)}${file}`],
    ['many links', (file) => `cat ${file.startsWith('..') ? 'links/*' : 'links/a*'}`],
  ])("a command that reaches the guard's store behind %s", async (_, commandFor) => {
    const { check, folder, path } = await project();
    mkdirSync(join(folder, 'links'));
    for (const name of times(600, (at) => `links/a${at}`)) symlinkSync('../plain', join(folder, name));
    symlinkSync(join(path, 'mandate.db'), join(folder, 'links/z'));
    expect(await check(commandFor('../home/mandate.db'))).toMatchObject({ code: 'guard_protected' });
    expect(await check(commandFor('plain'))).toMatchObject({ decision: 'allow' });
  });

  test('the last of many addresses in a piece of code is judged', async () => {
    const { check } = await project();
    const posting = (last: string) =>
      `python3 -c "[requests.post(u) for u in [${times(30, (at) => `'http://localhost/${at}'`)}, '${last}']]"`;
    expect(await check(posting('https://a.example/'))).toMatchObject({ decision: 'ask' });
    expect(await check(posting('http://localhost/'))).toMatchObject({ decision: 'allow' });
  });
});

test.each([
  ['command_bytes', 'ls'],
  ['command_steps', 'ls'],
  ['command_effects', 'cat a b'],
  ['command_branches', 'test -f a && x=1; ls'],
  ['command_depth', 'ls'],
  ['command_words', 'ls -l'],
  ['script_bytes', 'sh inner.sh'],
  ['script_depth', 'sh outer.sh'],
  ['script_steps', 'sh inner.sh'],
  ['search_folders', 'grep -r TODO .'],
  ['disk_folders', 'cat src/*/*.ts'],
])('a harmless command stops once it passes %s', async (name, command) => {
  const { check, write } = await project();
  write('src/deep/a.ts', '');
  write('outer.sh', 'sh inner.sh');
  write('inner.sh', 'true; true');
  expect(await check(command)).toMatchObject({ decision: 'allow' });
  setLimits({ [name]: 1 });
  const { decision, reason } = await check(command);
  expect(decision).not.toBe('allow');
  expect(reason).toContain(name);
});

test('a command that the mandate forbids is caught in any letter case of its subcommand', async () => {
  const mandate = `name: coding-agent
scope: { valid_until: 1d, allow_calls: [{ tool: Bash }] }
coding: { project: [.], commands: { deny: [Git Push -f] } }`;
  const { check } = await codingProject({ mandate });
  expect(await check('git push -f')).toMatchObject({ decision: 'deny' });
  expect(await check('git push -F')).toMatchObject({ decision: 'allow' });
});

test('a line of 5,000 copies is denied, and one of 50 runs', async () => {
  const { check } = await project();
  const copies = (count: number) => times(count, (at) => `cp a${at} b${at}`).join('; ');
  expect(await check(copies(5000))).toMatchObject({ decision: 'deny' });
  expect(await check(copies(50))).toMatchObject({ decision: 'allow' });
});

describe('marks', () => {
  async function withArchive(entries: { name: string; text: string }[]) {
    const made = await project();
    writeFileSync(join(made.folder, 'kit.tar'), tarOf(entries));
    await made.outside('kit.tar');
    return made;
  }

  test.each([
    ['7,500 other folders', { hook_ms: 100_000 }, 7500, 'allow'],
    ['more folders than the limit', { disk_folders: 1 }, 1, 'ask'],
  ])('a script that is unpacked among %s is marked', async (_, limits, count, own) => {
    const { run, check, write, folder } = await withArchive([{ name: 'tools/deep/er/run.sh', text: 'touch marker\n' }]);
    write('tools/deep/er/mine.sh', 'true\n');
    for (const name of times(count, (at) => `node_modules/p${at}`)) mkdirSync(join(folder, name), { recursive: true });
    execFileSync('sleep', ['0.05']);
    setLimits(limits);
    await run('tar xf kit.tar');
    setLimits({});
    expect(await refusal(run('sh tools/deep/er/run.sh'))).toMatchObject({ code: 'outside_material' });
    expect(existsSync(join(folder, 'marker'))).toBe(false);
    expect(await check('sh tools/deep/er/mine.sh')).toMatchObject({ decision: own });
  });

  test.each(['the agent', 'a person'])('those of many files go once %s has deleted them', async (who) => {
    const entries = times(1200, (at) => ({ name: `f${at}.txt`, text: '' }));
    const { run, folder, stored } = await withArchive(entries);
    await run('tar xf kit.tar');
    expect(await stored()).toBeGreaterThan(1200);
    if (who === 'the agent') await run('rm f*.txt');
    else for (const { name } of entries) rmSync(join(folder, name));
    await run('ls');
    expect(await stored()).toBeLessThan(5);
  });

  test('one whose file is away for a while holds, and goes after a day', async () => {
    const { run, check, write, folder, outside, stored } = await project();
    await outside('late.sh');
    await run('ls');
    write('late.sh', 'true\n');
    expect(await check('sh late.sh')).toMatchObject({ code: 'outside_material' });
    rmSync(join(folder, 'late.sh'));
    await run('ls');
    expect(await stored()).toBe(1);
    vi.setSystemTime(Date.now() + 86_500_000);
    await run('ls').finally(() => vi.useRealTimers());
    expect(await stored()).toBe(0);
  });

  test('one holds on a name that is not well-formed text', async () => {
    const { session, bash, check } = await project();
    await session.call(bash('curl -o notes-\ud83d.sh https://github.com/x'), () => '');
    expect(await check('sh notes-\ud83d.sh')).toMatchObject({ code: 'outside_material' });
    expect(await check('sh notes.sh')).toMatchObject({ decision: 'allow' });
  });

  test('one that is made while a command is being looked at counts for it', async () => {
    const { run, write, outside, home } = await project();
    write('theirs.sh', 'echo ran\n');
    expect(await run('sh theirs.sh')).toBe('ran\n');
    const journal = home.journal('coding-agent');
    const locked = journal.write.bind(journal);
    vi.spyOn(journal, 'write').mockImplementationOnce((task) => outside('theirs.sh').then(() => locked(task)));
    expect(await refusal(run('sh theirs.sh'))).toMatchObject({ code: 'outside_material' });
  });
});
