import { expect, test } from 'vitest';
import { mightTakeFolder } from '../../../src/core/policy/folders.js';
import { holderOf } from '../../../src/core/policy/holder.js';

test.each([
  ['kim@a.example', [' Kim@A.example.. ', 'kim+rent@a.example', 'Kim <kim@a.example>', 'mailto:kim@a.example?cc=x']],
  [
    'kim@a.example',
    ['"kim"(at home)@a.example', 'kim  @  a.example', 'kim@a.example, KIM@a.example', 'k\u200bim@a.example'],
  ],
  ['kimlee@gmail.com', ['kim.lee@googlemail.com']],
  ['k.l@googlemail.com.example', ['k.l@googlemail.com.example']],
  ['k.l@notgooglemail.com', ['k.l@notgooglemail.com']],
  ['+a@xn--bcher-kva.example', ['+a@bücher.example']],
  ['a@b%c', ['a@b%c..']],
  ['120', [120, '+00120', '120.00', '1.2e2', '1.2e+02', '0 120', '00 120']],
  ['-10.25', ['-010.25', '-1025e-2']],
  ['0', ['000', '0 0']],
  ['1e100', ['1e100']],
  ['5550100123', ['(555) 010-0123', 'tel:555.010.0123']],
  ['555-010-012', ['555-010/012', '555 -- 010.012']],
  ['inv1', ['INV-1', 'inv 1', 'inv\n1', 'inv\u00071', '\u200b inv1']],
  ['1a', ['1-a']],
  ['01a', ['01a']],
  ['a01', ['a01']],
  ['hotel1', ['hotel:1']],
  ['xhttpa', ['xhttp:a']],
  ['localhostab=c', ['http://127.0.0.1/a?b=c', 'wss://localhost/a/?b=c', 'ws://[::1]/a?b=c#d']],
])('the holder %s is the same in each spelling', (by, spellings) =>
  expect(spellings.map((value) => holderOf(value)?.by)).toEqual(spellings.map(() => by)),
);

test('a value that names nobody, or several, has no budget', () => {
  const values = ['', '--', true, undefined, 'a@a.example;b@a.example', 'a@', 'http://kim@a.example'];
  expect(values.map(holderOf)).toEqual(values.map(() => undefined));
  expect(holderOf(' ＩNV-1 ')).toEqual({ by: 'inv1', written: 'inv-1' });
});

test('a tool might take a whole folder, unless its name or its label says that it only looks', () => {
  const labels = { quiet: ['sensitive'], edit: ['changes'], post: ['sends'], get_rid: ['destroys'] };
  const tools = Object.entries(labels).map(([tool, traits]) => ({ tool, traits }));
  const takes = (tool, argument = 'path', mandate: any = { tools }) => mightTakeFolder(mandate, tool, argument);
  const taking = 'other edit post get_rid listAndMove get-rm forget getter recreate_dir create_dirty'.split(' ');
  const looking = 'quiet fs.LIST readFile list_form get_movers create_directory createdir'.split(' ');
  expect([...taking, ...looking].filter((tool) => takes(tool))).toEqual(taking);
  const names = ['cwd', 'a.cwd', 'workdir', 'working_directory', 'acwd', 'cwd.a'];
  expect(names.filter((argument) => takes('move', argument, {}))).toEqual(['acwd', 'cwd.a']);
});
