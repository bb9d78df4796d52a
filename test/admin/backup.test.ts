import { execFileSync, spawnSync } from 'node:child_process';
import { cpSync, lstatSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { backUp, restore } from '../../src/admin/upkeep/backup.js';
import { writeWhole } from '../../src/services/files/write-whole.js';
import { bank, payouts } from '../support/bank.js';
import { collect, mandateCommand, type Scratch, scratchHome } from '../support/home.js';
import { hasProgram } from '../support/outside.js';

async function setUp() {
  const scratch = await scratchHome();
  await scratch.issue(payouts());
  const pay = async (at: Scratch = scratch) => bank().pay(await at.guard('payouts'), 1);
  await pay();
  return { ...scratch, pay, read: (name: string) => readFileSync(join(scratch.folder, name), 'utf8') };
}

test('a backup replaces only one that it extends', async () => {
  const { cli, write, read, pay, folder, home } = await setUp();
  const [empty, other] = [await scratchHome(), await setUp()];
  await other.pay();
  await cli(['backup', 'store.jsonl']);
  write('notes.txt', 'notes');
  const key = write('copy.key', readFileSync(home.keys.fileOf('notary')));
  const contents = () => readdirSync(folder).map(read);
  const before = contents();
  const refused = [
    await empty.cli(['backup', join(folder, 'store.jsonl')]),
    await other.cli(['backup', join(folder, 'store.jsonl')]),
    await cli(['backup', 'notes.txt']),
    await cli(['backup', key]),
  ];
  expect([refused.map(({ code }) => code), contents()]).toEqual([[2, 2, 2, 2], before]);
  const earlier = read('store.jsonl');
  await pay();
  await cli(['key', 'rotate', 'notary']);
  expect([(await cli(['backup', 'store.jsonl'])).code, read('store.jsonl').length > earlier.length]).toEqual([0, true]);
});

test('a link is written through, and what is no ordinary file is refused', async () => {
  const { folder, write, read } = await setUp();
  symlinkSync(write('real', ''), join(folder, 'link'));
  symlinkSync('nowhere', join(folder, 'broken'));
  execFileSync('mkfifo', [join(folder, 'pipe')]);
  for (const target of ['-', folder, join(folder, 'pipe'), join(folder, 'broken')])
    await expect(writeWhole(target, (put) => put('new'))).rejects.toThrow('was not written');
  await writeWhole(join(folder, 'link'), (put) => put('new'));
  expect([read('real'), lstatSync(join(folder, 'link')).isSymbolicLink()]).toEqual(['new', true]);
  expect(readdirSync(folder)).toEqual(['broken', 'link', 'pipe', 'real']);
});

test('what a killed writer left is cleared away by the next, and the draft of a live one stays', async () => {
  const { folder, write } = await scratchHome();
  const live = `today.mandate-${process.pid}-0123abcd.partial`;
  for (const name of [`monday.mandate-${spawnSync('true').pid}-0123abcd.partial`, live, 'notes.partial'])
    write(name, 'x');
  await writeWhole(join(folder, 'new'), (put) => put('whole'));
  expect(readdirSync(folder).sort()).toEqual(['new', 'notes.partial', live]);
});

test('of two that write one name at once, one is whole and the other fails', async () => {
  const { folder, read } = await setUp();
  const slower = writeWhole(join(folder, 'store'), async (put) => {
    await put('slower');
    await writeWhole(join(folder, 'store'), (other) => other('faster'));
  });
  await expect(slower).rejects.toThrow('meanwhile');
  expect([read('store'), readdirSync(folder)]).toEqual(['faster', ['store']]);
});

test.each([
  ['no', 'frozen'],
  ['an earlier', 'frozen'],
  ['the latest', 'allowed'],
])('restored in a new home with %s checkpoint, a payment is %s', async (which, code) => {
  const { home, path, pay } = await setUp();
  const checkpoint = async () => (await home.journal('payouts').head()).checkpoint;
  const earlier = await checkpoint();
  await pay();
  const lines: string[] = [];
  await backUp(home, async (line) => void lines.push(line));
  const checkpoints = { 'an earlier': [earlier], 'the latest': [await checkpoint()] }[which];
  const fresh = await scratchHome();
  cpSync(join(path, 'keys'), join(fresh.path, 'keys'), { recursive: true });
  await collect(restore(fresh.home, ReadableStream.from(lines), { checkpoints }));
  expect([await pay(fresh), (await fresh.verify('payouts')).ok]).toEqual([code, true]);
});

/** Runs a shell line, in which `mandate` is the built command, with these mounts. */
function mounted({ env, folder }: Scratch, mounts: string[], line: string) {
  const script = `mandate() { "${process.execPath}" "${mandateCommand}" "$@"; }; ${line}`;
  const args = ['--bind', '/', '/', '--dev', '/dev', ...mounts, '--chdir', folder, 'sh', '-c', script];
  return spawnSync('bwrap', args, { env, encoding: 'utf8' });
}

const keyBackup = 'echo a fake passphrase for tests | mandate key backup keys.age --passphrase-file -';

test('a backup with a field missing or of another type is refused by its line', async () => {
  const { home } = await setUp();
  const lines: string[] = [];
  await backUp(home, async (line) => void lines.push(line));
  for (const [field, damage] of [
    ['"key":', '"k":'],
    ['"body":', '"body":1,"b":'],
    ['{"head":', '{"head":null,"h":'],
  ]) {
    const at = lines.findIndex((line) => line.includes(field));
    const damaged = ReadableStream.from(lines.with(at, lines[at].replace(field, damage)));
    await expect(collect(restore(home, damaged))).rejects.toThrow(`Line ${at + 1} of the backup is damaged.`);
  }
  expect(await collect(restore(home, ReadableStream.from(lines)))).toMatchObject([{ loss: 'none' }]);
});

test.skipIf(!hasProgram('bwrap'))('on a full disk nothing is left behind, and the retry works', async () => {
  const scratch = await setUp();
  const small = ['--size', '65536', '--tmpfs', scratch.folder];
  const line = `cat /dev/zero > filler; ${keyBackup} || echo refused; mandate backup store || echo refused; ls; rm filler; ${keyBackup}`;
  expect(mounted(scratch, small, line).stdout).toMatch(/^refused\nrefused\nfiller\nWrote \d keys/);
});

test.skipIf(!hasProgram('bwrap'))('a read-only home can be exported and backed up, and takes no write', async () => {
  const scratch = await setUp();
  await scratch.home.close();
  const line = `mandate export payouts > receipts && mandate backup store && ${keyBackup} && ! mandate freeze payouts`;
  expect(mounted(scratch, ['--ro-bind', scratch.path, scratch.path], line)).toMatchObject({ status: 0 });
  expect(scratch.read('receipts').trim().split('\n')).toHaveLength(3);
  expect((await scratch.cli(['restore', 'store'])).stdout).toContain('Nothing was lost');
});
