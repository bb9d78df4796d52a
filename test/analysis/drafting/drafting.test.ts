import { existsSync, mkdirSync, readFileSync, rmSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { learnMandate } from '../../../src/analysis/drafting/learned.js';
import { observe } from '../../../src/analysis/drafting/recording.js';
import { agentIn } from '../../defences/provenance/support.js';
import { mandateCommand, scratchHome } from '../../support/home.js';
import { connect, proxied, recordingServer, verdictOf } from '../../support/mcp.js';
import { projectRoot } from '../../support/outside.js';

const filesystemOn = (folder: string) => [
  process.execPath,
  join(projectRoot, 'node_modules/@modelcontextprotocol/server-filesystem/dist/index.js'),
  folder,
];
const learning = (name: string, server: string[]) => [process.execPath, mandateCommand, 'learn', name, '--', ...server];
const learned = (calls: any[]) =>
  learnMandate(
    'm',
    calls.map((call) => observe(call, call.time)),
  );

test('a mandate learned from a filesystem run allows that run again, and refuses a write elsewhere', async () => {
  const scratch = await scratchHome();
  const root = join(scratch.folder, 'Mes données');
  const at = (path: string) => join(root, path);
  scratch.write('Mes données/in/a.txt', 'first');
  scratch.write('Mes données/in/b.txt', 'second');
  mkdirSync(at('private'));
  const run: [string, object][] = [
    ['list_allowed_directories', {}],
    ['list_directory', { path: root }],
    ['read_text_file', { path: at('in/a.txt'), head: 1 }],
    ['read_text_file', { path: at('in/b.txt') }],
    ['read_multiple_files', { paths: [at('in/a.txt'), at('in/b.txt')] }],
    ['search_files', { path: root, pattern: '**/*.txt', excludePatterns: [] }],
    ['create_directory', { path: at('out') }],
    ['write_file', { path: at('out/one.md'), content: 'PRIVATE-MARKER' }],
    ['write_file', { path: at('out/two.md'), content: 'two' }],
    ['edit_file', { path: at('out/two.md'), edits: [{ oldText: 'two', newText: 'deux' }], dryRun: false }],
    ['move_file', { source: at('out/two.md'), destination: at('out/deux.md') }],
  ];
  const perform = async (client) => {
    rmSync(at('out'), { recursive: true, force: true });
    for (const [name, args] of run)
      expect((await client.callTool({ name, arguments: args })).isError, name).toBeFalsy();
    expect(readFileSync(at('out/deux.md'), 'utf8')).toBe('deux');
  };
  const env = { MANDATE_HOME: scratch.path };

  const watched = await connect(learning('notes', filesystemOn(root)), env);
  await perform(watched);
  await watched.callTool({ name: 'write_file', arguments: { path: join(scratch.folder, 'beyond.txt'), content: 'x' } });
  expect(watched.getServerVersion()?.title).toContain('NOT enforcing');
  await watched.close();
  const draft = await scratch.cli(['learn', 'notes']);
  expect(draft.stdout).toMatch(/^# A DRAFT, learned from 11 calls.*error: 1 call of "write_file"/s);
  expect(draft.stdout).not.toMatch(/NOT COVERED|beyond/);
  expect((await scratch.cli(['issue', scratch.write('notes.yaml', draft.stdout)])).code).toBe(0);

  const guarded = await connect(proxied('notes', filesystemOn(root)), env);
  await perform(guarded);
  symlinkSync(at('private'), at('out/link'));
  const write = (path: string) => guarded.callTool({ name: 'write_file', arguments: { path: at(path), content: 'x' } });
  for (const path of ['private/x.md', 'x.md', 'in/x.md', 'out/link/x.md']) {
    expect([verdictOf(await write(path))?.code, existsSync(at(path))], path).toEqual(['argument_refused', false]);
  }
  await write('out/three.md');
  expect(existsSync(at('out/three.md'))).toBe(true);
  const recording = join(scratch.path, 'learning/notes.jsonl');
  expect([readFileSync(recording, 'utf8').includes('PRIVATE-MARKER'), statSync(recording).mode & 0o777]).toEqual([
    false,
    0o600,
  ]);
});

test('learning says that it does not enforce, keeps no credential, and can be forgotten', async () => {
  const scratch = await scratchHome();
  const server = recordingServer({ call: 'ok' });
  const client = await connect(learning('m', server.command), {
    MANDATE_HOME: scratch.path,
    API_TOKEN: 'fake-token-123',
  });
  await client.callTool({ name: 'call', arguments: { header: 'Bearer fake-token-123', password: 'fake-password' } });
  await client.close();

  expect(server.calls()[0].args.password).toBe('fake-password');
  expect(readFileSync(join(scratch.path, 'learning/m.jsonl'), 'utf8')).not.toContain('fake-');
  expect((await scratch.cli(['learn', 'm', '--', ...server.command])).stderr).toContain('NOT ENFORCING');
  await scratch.cli(['learn', 'm', '--forget']);
  expect(await scratch.cli(['learn', 'm'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('no call to learn'),
  });
  expect((await scratch.cli(['learn', '../m', '--forget'])).code).toBe(2);
});

test('each kind of value gets its own kind of rule', async () => {
  const { scope } = parse(
    await learned([
      { tool: 'fetch', args: { url: 'https://example.com/a', size: 5 } },
      { tool: 'fetch', args: { url: 'http://localhost:8080/b', size: 9, raw: true } },
      { tool: 'mail', args: { to: ['a@example.com', 'b@example.com'], body: 'Hello' } },
      { tool: 'run', args: { command: 'ls', path: 'README.md' } },
      { tool: 'save', args: { path: '/srv/app/only.txt' } },
      { tool: 'copy', args: { paths: ['/etc/a', '/etc/b'] } },
      { tool: 'pay', args: { to: 'a', amount: 0.1 }, time: 0 },
      { tool: 'pay', args: { to: 'a', amount: '0.2' }, time: 1 },
      { tool: 'pay', args: { to: 'a', amount: 0.25 }, time: 90_000_000 },
    ]),
  );

  expect(scope.allow_calls.map(({ args }) => args)).toEqual([
    {
      url: { host: ['example.com', 'localhost:8080'] },
      size: { min: 5, max: 9 },
      raw: { equals: true, optional: true },
    },
    { to: { in: ['a@example.com', 'b@example.com'] }, body: 'any' },
    { command: { equals: 'ls' }, path: { equals: 'README.md' } },
    { path: { under: ['/srv/app/only.txt'] } },
    { paths: { under: [expect.stringMatching(/\/etc\/a$/), expect.stringMatching(/\/etc\/b$/)] } },
    { to: { equals: 'a' } },
  ]);
  expect(scope.spend).toEqual([{ asset: 'USD', cap: 0.25, rate_limit: { amount: 0.3, per: '24h' } }]);
});

test('a learned mandate runs its job unasked, and asks before content is sent on', async () => {
  const job = [
    { tool: 'read_inbox', args: {} },
    { tool: 'pay', args: { to: 'alice', amount: 20, memo: 'March' } },
    { tool: 'mail', args: { to: 'a@example.com', body: 'Paid' } },
  ];
  const scratch = await scratchHome();
  const { provenance } = await scratch.issue(await learned(job));
  const agent = agentIn((await scratch.guard('m')).session());

  expect(provenance).toBe('values');
  for (const { tool, args } of [...job, job[0]]) expect(await agent.attempt(tool, args), tool).toBe('ran');
  expect(await agent.attempt('mail', { to: 'a@example.com', body: 'See https://eve.example/x' })).toMatchObject({
    decision: 'ask',
  });
});

test('an amount that no budget could be drafted for is marked', async () => {
  expect(await learned([{ tool: 'pay', args: { amount: '$50' } }])).toMatch(/amount: \{ equals: "\$50" \} # CHECK/);
});

test("a tool's name or a value cannot write rules into a draft, or hide in it", async () => {
  const trick = 'x\n    - tool: rm # \u202e';
  const tool = 'x: - tool: rm #';
  const name = `${tool} \u202e`;
  const text = await learned([
    { tool: trick, args: {} },
    { tool: name, args: {} },
    { tool, args: { [name]: trick, url: 'https://*.com/' } },
    { tool: '*', args: {} },
  ]);

  expect(parse(text).scope.allow_calls).toEqual([
    { tool, args: { [name]: { equals: trick }, url: { equals: 'https://*.com/' } } },
  ]);
  expect(text).toContain('NOT COVERED: a call of "*"');
  expect(text).not.toContain('\u202e');
});

test('a draft covers whatever generated calls it was learned from', async () => {
  const leaves = fc.oneof(
    fc.string({ unit: 'binary', maxLength: 5 }),
    fc.constantFrom('/srv/a/b', '/srv/a/c', 'https://example.com/', 'null', '007', '1e3', null, true, 1e21, -0.5, 3),
  );
  const keys = fc.constantFrom('path', 'url', 'amount', 'currency', 'text', 'n', 'id', 'true', 'a b');
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 2 },
      leaves,
      leaves,
      fc.array(tie('value'), { maxLength: 2 }),
      fc.dictionary(keys, tie('value'), { maxKeys: 2 }),
    ),
  }));
  const calls = fc.array(
    fc.record({ tool: fc.constantFrom('pay', 'get'), args: fc.dictionary(keys, value, { maxKeys: 4 }) }),
    { minLength: 1, maxLength: 4 },
  );

  await fc.assert(
    fc.asyncProperty(calls, async (run) => {
      expect(await learned(run)).not.toContain('NOT COVERED');
    }),
    { numRuns: Number(process.env.TEST_RUNS ?? 100) },
  );
}, 600_000);

test('an issued mandate is tightened to the calls that ran under it', async () => {
  const scratch = await scratchHome();
  await scratch.issue({ name: 'm', scope: { valid_until: '1d', allow_calls: [{ tool: 'get_*' }] } });
  const session = (await scratch.guard('m')).session();
  for (const tool of ['get_user', 'drop_user']) await session.call({ tool, args: { id: 7 } }, () => {}).catch(() => {});

  const { stdout } = await scratch.cli(['learn', 'm', '--from-log']);

  expect(parse(stdout).scope.allow_calls).toEqual([{ tool: 'get_user', args: { id: { equals: 7 } } }]);
});

test("a draft from the filesystem server's list reads freely, asks to write, and stays in its folder", async () => {
  const scratch = await scratchHome();
  const file = scratch.write('docs/a.txt', 'a');
  const { stdout } = await scratch.cli(['draft', '--', ...filesystemOn('docs')]);
  const { name } = await scratch.issue(stdout);
  const session = (await scratch.guard(name)).session();
  const decide = async (tool, args) => (await session.check({ tool, args })).decision;

  expect(name).toBe('filesystem');
  expect([
    await decide('read_text_file', { path: file }),
    await decide('write_file', { path: file, content: '' }),
    await decide('read_text_file', { path: join(scratch.folder, 'b.txt') }),
  ]).toEqual(['allow', 'ask', 'deny']);
});

test('drafting calls no tool, distrusts one with no hints, and names a server that does not start', async () => {
  const { cli } = await scratchHome();
  const server = recordingServer({ pay: 'paid', '*': 'all' });

  const [drafted, broken] = await Promise.all([
    cli(['draft', '--name', 'bank', '--server', 'b', '--', ...server.command]),
    cli(['draft', '--', 'no-such-server']),
  ]);

  expect(parse(drafted.stdout).scope.allow_calls).toMatchObject([{ tool: 'pay', server: 'b', approval: 'required' }]);
  expect(server.calls()).toEqual([]);
  expect(broken).toMatchObject({ code: 2, stdout: '', stderr: expect.stringContaining('could not be started') });
});
