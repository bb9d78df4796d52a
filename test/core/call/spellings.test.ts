import { existsSync, mkdirSync, readdirSync, renameSync, rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { holderOf } from '../../../src/core/policy/holder.js';
import { toolCall } from '../../../src/doors/hooks/tools.js';
import { scratchHome } from '../../support/home.js';

/** `run` resolves to "ran" only when the tool was reached, and else to the code of the refusal. */
async function under(scope: object, more: object = {}) {
  const scratch = await scratchHome();
  await scratch.issue({ name: 'm', ...more, scope: { valid_until: '1d', ...scope } });
  const guard = await scratch.guard('m');
  const run = (request: any, tool: (args: any) => unknown = () => {}) =>
    guard
      .session()
      .call(request, ({ args }) => tool(args))
      .then(
        () => 'ran',
        (error) => error.verdict?.code ?? Promise.reject(error),
      );
  return { ...scratch, run };
}

const anything = [{ tool: '*' }];
const usd = { asset: 'USD', arg: 'amount' };

test.each([
  ['a deny', { allow_calls: anything, deny_calls: [{ tool: 'pay', server: 'bank' }] }, 'not_in_scope'],
  [
    'an approval',
    { allow_calls: [{ tool: 'pay', server: 'bank', approval: 'required' }, ...anything] },
    'approval_required',
  ],
  [
    'a test',
    { allow_calls: [{ tool: 'pay', server: 'bank', args: { amount: { max: 5 } } }, ...anything] },
    'argument_refused',
  ],
  [
    'a cap',
    { spend: [{ asset: 'USD', cap: 5 }], allow_calls: [{ tool: 'pay', server: 'bank', spend: usd }, ...anything] },
    'over_cap',
  ],
])('a call that names no server meets %s of any server', async (_, scope, code) => {
  const { run } = await under(scope);
  const on = (server?: string) => run({ tool: 'pay', args: { amount: 9 }, server });
  expect([await on('bank'), await on(), await on('unknown'), await on('shop')]).toEqual([code, code, code, 'ran']);
  expect(await run({ tool: 'balance' })).toBe('ran');
});

test("a call that names no server uses that server's count, and gains none of its permissions", async () => {
  const { run } = await under({
    allow_calls: [
      { tool: 'ping', server: 'db', rate_limit: { calls: 1, per: '1h' } },
      { tool: 'p*' },
      { tool: 'query', server: 'db' },
    ],
  });
  expect([await run({ tool: 'ping' }), await run({ tool: 'ping', server: 'db' })]).toEqual(['ran', 'over_rate_limit']);
  expect(await run({ tool: 'query' })).toBe('not_in_scope');
});

test("a host's own tools are on no server", async () => {
  const { run, folder } = await under({ allow_calls: anything, deny_calls: [{ tool: '*', server: 'bank' }] });
  const hooked = (name: string) => run(toolCall(name, {}, folder).request);
  expect([await hooked('TodoWrite'), await hooked('mcp__bank__pay')]).toEqual(['ran', 'not_in_scope']);
});

test.each([
  ['team__db', 'drop_table', 'mcp__team__db__drop_table'],
  ['db.prod', 'drop_table', 'mcp__db_prod__drop_table'],
  ['My DB', 'drop_*', 'mcp__My_DB__drop_table'],
  ['db-prod', 'drop_table', 'mcp__db_prod__drop_table'],
  ['db.', 'drop_table', 'mcp__db___drop_table'],
  ['db', 'tables.drop', 'mcp__DB__tables_drop'],
  ['db', 'admin__drop', 'mcp__db__admin__drop'],
  [undefined, 'drop_table', 'mcp__team__db__drop_table'],
])('a rule for %s and %s restricts %s', async (server, tool, name) => {
  const denying = await under({ allow_calls: anything, deny_calls: [{ tool, server }] });
  const asking = await under({ allow_calls: [{ tool, server, approval: 'required' }, ...anything] });
  const { request } = toolCall(name, {}, denying.folder);
  expect([await denying.run(request), await asking.run(request)]).toEqual(['not_in_scope', 'approval_required']);
  expect(await denying.run({ tool: name })).toBe('not_in_scope');
  const harmless = toolCall(name.replace('drop', 'list'), {}, denying.folder).request;
  expect([await denying.run(harmless), await asking.run(harmless)]).toEqual(['ran', 'ran']);
});

test.each([
  [
    '127.0.0.1',
    '[::ffff:127.0.0.1] [::ffff:7f00:1] 2130706433 0x7f.1 0177.0.0.1 127.1 localhost a.localhost. [::1] 0.0.0.0 [::]',
  ],
  ['localhost:80', '127.0.0.1 [::1] [0:0:0:0:0:ffff:7f00:1]:80'],
  [
    '192.0.2.7',
    '[::ffff:192.0.2.7] [::192.0.2.7] [64:ff9b::c000:207] [::ffff:0:c000:207] [2002:c000:207::1] 192.0.2.7.',
  ],
  ['[::ffff:192.0.2.7]', '192.0.2.7 0xc0000207'],
  ['[2001:db8::1]', '[2001:DB8:0:0:0:0:0:0001]'],
  ['rival.example', 'www.rival.example RIVAL.example. rival.example.. rival。example'],
])('a denied host %s is denied in every spelling', async (host, spellings) => {
  const { run } = await under({ allow_calls: anything, deny_calls: [{ tool: 'get', args: { url: { host } } }] });
  const get = (authority: string) => run({ tool: 'get', args: { url: `http://${authority}/` } });
  for (const spelling of spellings.split(' ')) expect(await get(spelling), spelling).toBe('argument_refused');
  for (const other of ['example.com', '192.0.2.8', '[::ffff:192.0.2.8]']) expect(await get(other), other).toBe('ran');
});

test('a folder above a denied one can be listed, and cannot be searched, moved, removed or put in place', async () => {
  const closed = { under: ['./config/gh', './absent/keys'] };
  const { run, folder } = await under({
    allow_calls: anything,
    deny_calls: ['path', 'source', 'destination', 'cwd'].map((name) => ({ tool: '*', args: { [name]: closed } })),
  });
  const at = (path: string) => `${folder}/${path}`;
  for (const path of ['config/gh', 'config/editor', 'config-old']) mkdirSync(at(path), { recursive: true });
  const move = (source: string, destination: string) =>
    run({ tool: 'move_file', args: { source, destination } }, (args) => renameSync(args.source, args.destination));
  const remove = (tool: string, path: string) =>
    run({ tool, args: { path }, cwd: folder }, () => rmSync(at(path), { recursive: true }));

  for (const refused of [
    ...['grep', 'search_files', 'directory_tree'].map((tool) => run({ tool, args: { path: at('config') } })),
    move(at('config'), at('cfg')),
    move(at('config/editor/..'), at('cfg')),
    move('config', at('cfg')),
    move(at('config-old'), at('absent')),
    ...['deleteDirectory', 'find_and_remove', 'tidy'].map((tool) => remove(tool, 'config/')),
  ])
    expect(await refused).toBe('argument_refused');
  expect([existsSync(at('config/gh')), existsSync(at('cfg')), existsSync(at('absent'))]).toEqual([true, false, false]);

  expect(await run({ tool: 'list_directory', args: { path: at('config') } })).toBe('ran');
  expect(await run({ tool: 'grep', args: { path: at('config/editor') } })).toBe('ran');
  expect(await run({ tool: 'build', args: { cwd: folder } })).toBe('ran');
  await move(at('config/editor'), at('config/vi'));
  await remove('tidy', 'config-old');
  expect([readdirSync(at('config')).sort(), existsSync(at('config-old'))]).toEqual([['gh', 'vi'], false]);
});

const recipients = [
  [
    'kim@example.com',
    'Kim <kim@example.com>',
    ' KIM@Example.com. ',
    '"Lee, Kim" <kim+x@example.com>',
    'mailto:kim@example.com?subject=x',
    'kim@example.com (Kim)',
    '"kim"@example.com',
    'k\u200bim@example.com',
    ['kim@example.com'],
  ],
  ['kim@example.org'],
  ['kim.lee@gmail.com', 'kimlee@googlemail.com'],
  ['kim@bücher.example', 'kim@xn--bcher-kva.example'],
  ['+1 (555) 010-0199', '15550100199', 'tel:+1-555-010-0199', '001 555 010 0199'],
  ['GB29 NWBK 6016 1331 9268 19', 'gb29nwbk60161331926819'],
  [7, '7', '007', '7.0', '#7', '７'],
  ['INV-1-12', 'inv 1/12', 'INV1-12'],
  ['INV-11-2'],
  ['kim', '@Kim'],
  ['https://shop.example/pay', 'HTTP://SHOP.example.:80/x/../pay#top'],
];

test('each recipient has one budget, however it is spelled', async () => {
  const { run } = await under({
    spend: [{ asset: 'USD', rate_limit: { amount: 50, per: '24h', by: 'to' } }],
    allow_calls: [{ tool: 'pay', spend: usd }],
  });
  const paid: unknown[] = [];
  const pay = (to: unknown) => run({ tool: 'pay', args: { to, amount: 50 } }, (args) => paid.push(args.to));
  for (const [first, ...others] of recipients) {
    await pay(first);
    for (const to of others) expect(await pay(to), `${to}`).toBe('over_rate_limit');
  }
  for (const to of ['a@example.com, b@example.com', '"a@example.com" <b@example.com>', ' - '])
    expect(await pay(to)).toBe('argument_refused');
  expect(paid).toEqual(recipients.map(([first]) => first));
});

test('odd values name a holder or nobody, and never throw', () => {
  for (const value of ['http:x', 'https://[', '@', 'a@', '1e99', '-0', '+-1', '9'.repeat(500), '('.repeat(5000)])
    expect(holderOf(value)?.by).not.toBe('');
});

test('each currency is counted in its own minor unit', async () => {
  const { run } = await under({
    spend: [
      { asset: 'JPY', cap: 5000 },
      { asset: 'USD', cap: 50 },
      { asset: 'KWD', cap: 10 },
    ],
    allow_calls: [{ tool: 'pay', spend: { asset_from: 'currency', arg: 'amount', decimals: 2 } }],
  });
  for (const [currency, most] of Object.entries({ jpy: 5000, usd: 5000, kwd: 10_000 })) {
    const pay = (amount: number) => run({ tool: 'pay', args: { currency, amount } });
    expect([await pay(most), await pay(most + 1)], currency).toEqual(['ran', 'over_cap']);
  }
});
