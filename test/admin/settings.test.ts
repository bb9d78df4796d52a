import { chmodSync, lstatSync, readdirSync, statSync, symlinkSync } from 'node:fs';
import { dirname } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { settingsFiles } from '../../src/admin/clients.js';
import { applyChange, changesFile } from '../../src/admin/install/change.js';
import { planInstall } from '../../src/admin/install/install.js';
import { personal } from '../../src/admin/install/personal.js';
import { planUninstall } from '../../src/admin/install/uninstall.js';
import { parseSettings, rewriteSettings } from '../../src/admin/settings/rewrite.js';
import { fixture, scratchUser, type User } from './support.js';

const samples = {
  '~/.claude.json': 'claude.json',
  '.claude/settings.local.json': 'claude-settings.json',
  '~/.config/Claude/claude_desktop_config.json': 'claude-desktop.json',
  '~/.cursor/mcp.json': 'cursor-mcp.json',
  '.cursor/hooks.json': 'cursor-hooks.json',
  '.vscode/mcp.json': 'vscode-mcp.json',
  '~/.config/Code/User/settings.json': 'vscode-settings.json',
  '~/.codex/config.toml': 'codex.toml',
  '.gemini/settings.json': 'gemini.json',
};

const savedAs: Record<string, (text: string) => string> = {
  'as written': (text) => text,
  'with a byte-order mark': (text) => `\uFEFF${text}`,
  'with CRLF': (text) => text.replaceAll('\n', '\r\n'),
  'with blank lines': (text) => `\n\n${text.replaceAll('\n', '\n\n')}`,
  'with blanks at the ends of lines': (text) => text.replaceAll('\n', ' \t\n'),
  'with no last line end': (text) => text.trimEnd(),
};

async function withSamples(saved = savedAs['as written']) {
  const user = await scratchUser();
  for (const [name, sample] of Object.entries(samples)) user.save(name, saved(fixture(sample)));
  return user;
}

const script = '/opt/My Tools/dist/mandate.js';

function planFor({ place, path: home }: User, options = {}, node = '/opt/node/bin/node') {
  return planInstall({
    place,
    launcher: { node, script, home },
    options: { hooks: 'project', ...options },
    fit: personal,
  });
}

function apply(home: string, { changes, problems }) {
  expect(problems).toEqual([]);
  for (const change of changes.filter(changesFile)) applyChange(home, change);
  return changes.filter(changesFile).length;
}

const install = (user: User, options = {}, node?: string) => apply(user.path, planFor(user, options, node));
const uninstall = ({ path, place }: User, selection = {}) => apply(path, planUninstall(path, place, selection));
const comments = (text: string) => text.match(/(?<!:)\/\/ .*|\/\*.*\*\/|# .*/g) ?? [];

describe.each(Object.entries(savedAs))('settings saved %s', (_, saved) => {
  test('are wrapped once, and restored byte for byte', async () => {
    const user = await withSamples(saved);
    const before = user.snapshot();
    expect(install(user)).toBe(Object.keys(samples).length + 1);
    const installed = user.snapshot();
    expect(install(user)).toBe(0);
    expect(user.snapshot()).toEqual(installed);
    uninstall(user);
    expect(user.snapshot()).toEqual(before);
  });

  test('keep their comments and line ends, and mean what clean ones do', async () => {
    const [user, clean] = [await withSamples(saved), await withSamples()];
    install(user);
    install(clean);
    for (const [name, sample] of Object.entries(samples)) {
      const [before, after] = [saved(fixture(sample)), user.text(name)];
      expect(JSON.stringify(user.read(name)).replaceAll(user.path, clean.path)).toBe(JSON.stringify(clean.read(name)));
      expect(comments(after)).toEqual(comments(before));
      expect(after.startsWith('\uFEFF')).toBe(before.startsWith('\uFEFF'));
      if (before.includes('\r\n')) expect(after).not.toMatch(/[^\r]\n|\r[^\n]/);
    }
  });

  test('lose only the guard when they were edited after install', async () => {
    const user = await withSamples(saved);
    install(user);
    const edited = (name: string, text: string) => `${text}\n${name.endsWith('.toml') ? '#' : '//'} added later`;
    for (const name of Object.keys(samples)) user.save(name, edited(name, user.text(name)));
    uninstall(user);
    for (const [name, sample] of Object.entries(samples)) {
      const wanted = edited(name, saved(fixture(sample)));
      expect(user.read(name)).toEqual(parseSettings(name, wanted));
      expect(comments(user.text(name))).toEqual(comments(wanted));
      // The keys of a remote server come back at the end of its entry.
      if (!wanted.includes('https://')) expect(user.text(name)).toBe(wanted);
    }
  });
});

test('a local server keeps its command, arguments and other keys behind the gateway', async () => {
  const user = await withSamples();
  install(user);
  const { command, args, ...rest } = user.read('.gemini/settings.json').mcpServers.local;
  expect(command).toBe('/opt/node/bin/node');
  expect(args.slice(0, 7)).toEqual([script, 'proxy', 'personal', '--server', 'local', '--home', user.path]);
  expect(args.slice(args.indexOf('--'))).toEqual(['--', 'python3', '-m', 'local_server']);
  expect(rest).toEqual({ cwd: './tools', trust: true });
  expect(user.text('~/.claude.json')).toContain('"/srv/My Tools/caf\\u00e9"');
  expect(user.text('~/.claude.json')).toContain('123456789012345678901234567890');
  expect(user.read('~/.claude.json').projects).toEqual(JSON.parse(fixture('claude.json')).projects);
});

test("a remote server's header values go into the environment, never the arguments", async () => {
  const user = await withSamples();
  install(user);
  const { tracker } = user.read('~/.claude.json').mcpServers;
  expect(Object.keys(tracker)).toEqual(['type', 'command', 'args', 'env']);
  expect(tracker.env).toEqual({ MANDATE_HEADER_1: 'Bearer ${TRACKER_TOKEN}', MANDATE_HEADER_2: 'eu' });
  expect(tracker.args.slice(7).join(' ')).toBe(
    '--url https://tracker.example/mcp --header-from Authorization=MANDATE_HEADER_1 --header-from X-Region=MANDATE_HEADER_2',
  );
  const { figma } = user.read('~/.codex/config.toml').mcp_servers;
  expect(Object.keys(figma).sort()).toEqual(['args', 'command', 'env', 'env_vars', 'startup_timeout_sec']);
  expect(figma.env_vars).toEqual(expect.arrayContaining(['FIGMA_TOKEN', 'TEAM']));
  expect(figma.args.slice(-2)).toEqual(['--header', 'Authorization: Bearer ${FIGMA_TOKEN}']);
});

test('a server that the gateway would break is left alone, with the reason', async () => {
  const left = planFor(await withSamples()).changes.flatMap(({ steps }) =>
    steps.filter(({ action }) => action === 'leave'),
  );
  expect(left).toMatchObject([
    { server: 'old', detail: expect.stringContaining('SSE') },
    { server: 'cloud', detail: expect.stringContaining('credentials') },
  ]);
});

test('a command that holds its arguments is left alone, and a path with blanks is not taken for one', async () => {
  const user = await scratchUser();
  const commands = ['npx -y server', `${process.execPath} server.js`, '/opt/My Tools/server'];
  const mcpServers = Object.fromEntries(commands.map((command, at) => [`s${at}`, { command }]));
  user.save('~/.cursor/mcp.json', JSON.stringify({ mcpServers }));
  const steps = planFor(user, { hooks: 'none' }).changes.flatMap((change) => change.steps);
  expect(steps.map(({ action }) => action)).toEqual(['leave', 'leave', 'guard']);
});

test("someone else's hook stays first, and a hook in the user's settings is not added to the project's", async () => {
  const user = await withSamples();
  install(user, { hooks: 'user', clients: ['codex'] });
  install(user);
  const [theirs, ours] = user.read('.claude/settings.local.json').hooks.PreToolUse;
  expect(theirs.hooks[0].command).toBe('./check.sh');
  expect(ours.hooks[0].command).toContain(`'${script}' hook claude-code personal --hold 60s || exit 2`);
  expect(Object.keys(user.snapshot()).filter((name) => name.endsWith('.codex/hooks.json'))).toEqual([
    'My Tools/.codex/hooks.json',
  ]);
});

test('installing again follows a moved Node, and uninstall still restores the first bytes', async () => {
  const user = await withSamples();
  const before = user.snapshot();
  install(user);
  install(user, {}, '/opt/newer/node');
  expect(Object.values(user.snapshot()).join()).not.toContain('/opt/node/');
  expect(user.read('.cursor/hooks.json').hooks.preToolUse).toHaveLength(2);
  uninstall(user);
  expect(user.snapshot()).toEqual(before);
});

test('one server can be taken out, and later the rest', async () => {
  const user = await withSamples();
  const before = user.snapshot();
  install(user);
  expect(uninstall(user, { mandate: 'another' })).toBe(0);
  expect(uninstall(user, { servers: ['tracker'] })).toBe(1);
  expect(user.read('~/.claude.json').mcpServers).toMatchObject({
    tracker: { type: 'http' },
    files: { command: '/opt/node/bin/node' },
  });
  uninstall(user);
  expect(user.snapshot()).toEqual(before);
});

test('uninstall keeps what a person changed inside an entry, and works when the home is lost', async () => {
  const user = await withSamples();
  install(user);
  user.save('~/.claude.json', user.text('~/.claude.json').replace('"-y"', '"--offline"').replace('"eu"', '"us"'));
  uninstall({ ...user, path: `${user.path}/new` });
  expect(user.read('~/.claude.json')).toEqual(
    JSON.parse(fixture('claude.json').replace('"-y"', '"--offline"').replace('"eu"', '"us"')),
  );
  expect(user.read('~/.codex/config.toml')).toEqual(parseSettings('.toml', fixture('codex.toml')));
  expect(Object.values(user.snapshot()).join()).not.toContain('mandate.js');
});

test('a local and a remote server of one name get different names, and two local ones share theirs', async () => {
  const user = await scratchUser();
  const files = ['.mcp.json', '.cursor/mcp.json', '.gemini/settings.json'];
  const entries = [{ command: 'one' }, { url: 'https://github.example/mcp' }, { command: 'two' }];
  for (const [at, file] of files.entries()) user.save(file, { mcpServers: { github: entries[at] } });
  install(user);
  expect(files.map((file) => user.read(file).mcpServers.github.args[4])).toEqual(['github', 'github-cursor', 'github']);
  expect(install(user)).toBe(0);
});

test('a gateway that a person set up is neither wrapped nor undone', async () => {
  const user = await scratchUser();
  user.save('.vscode/mcp.json', {
    servers: { mine: { command: 'mandate', args: ['proxy', 'notes', '--', 'server'] } },
  });
  expect([install(user), uninstall(user)]).toEqual([0, 0]);
});

test('a linked file stays a link and keeps its mode, and a copy is kept in the home', async () => {
  const user = await scratchUser();
  user.save('~/dotfiles/claude.json', fixture('claude.json'));
  chmodSync(user.pathOf('~/dotfiles/claude.json'), 0o640);
  symlinkSync('dotfiles/claude.json', user.pathOf('~/.claude.json'));
  install(user, { hooks: 'none' });
  expect(lstatSync(user.pathOf('~/.claude.json')).isSymbolicLink()).toBe(true);
  expect(statSync(user.pathOf('~/.claude.json')).mode & 0o777).toBe(0o640);
  expect(user.text('~/dotfiles/claude.json')).toContain('"proxy"');
  expect(readdirSync(user.pathOf('~/dotfiles'))).toEqual(['claude.json']);
  const copy = readdirSync(`${user.path}/settings-backups`, { recursive: true }).at(-1);
  expect(user.text(`../home/settings-backups/${copy}`)).toBe(fixture('claude.json'));
});

test('a read-only file is left as it is', async () => {
  const user = await withSamples();
  chmodSync(user.pathOf('~/.claude.json'), 0o444);
  expect(() => applyChange(user.path, planFor(user).changes[0])).toThrow('read-only');
  expect(user.text('~/.claude.json')).toBe(fixture('claude.json'));
});

test('a file that changes between the plan and the write is not overwritten', async () => {
  const user = await withSamples();
  const [change] = planFor(user).changes;
  user.save('~/.claude.json', '{ "newer": true }');
  expect(() => applyChange(user.path, change)).toThrow('changed in the meantime');
  expect(user.text('~/.claude.json')).toBe('{ "newer": true }');
});

test.each([
  [
    '.mcp.json',
    '{\n  "mcpServers": {\n    "a": { "command": "x" }\n    "b": {}\n}}',
    'line 4 is not valid JSON (comma expected)',
  ],
  ['.mcp.json', '{ “mcpServers”: {} }', 'line 1 is not valid JSON'],
  ['.mcp.json', '[]', 'does not hold a JSON object'],
  ['.mcp.json', Buffer.from('\uFEFF{}', 'utf16le'), 'not UTF-8'],
  ['.mcp.json', '{"mcpServers":{"a":{"url":"https://a.example","url":"https://b.example"}}}', 'written twice'],
  ['.codex/config.toml', '[mcp_servers.a]\ncommand = npx', 'line 2 is not valid TOML'],
  ['.cursor/hooks.json', '{ "hooks": [] }', 'not lists by event'],
])('%s that holds %j is named with the cause', async (name, content, cause) => {
  const user = await scratchUser();
  user.save(name, content);
  const { problems, changes } = planFor(user);
  expect(problems).toEqual([{ file: user.pathOf(name), cause: expect.stringContaining(cause) }]);
  expect(changes.map(({ file }) => file)).not.toContain(user.pathOf(name));
});

test.each(['', '\n', '{}', '{\n}\n', '// nothing yet', '{ /* none */ }'])(
  'an empty file %j gets the hook',
  async (text) => {
    const user = await scratchUser();
    user.save('.cursor/hooks.json', text);
    install(user);
    expect(user.read('.cursor/hooks.json')).toMatchObject({
      version: 1,
      hooks: { preToolUse: [{ failClosed: true }] },
    });
    uninstall(user);
    expect(user.text('.cursor/hooks.json')).toBe(text);
  },
);

test.each([
  ['darwin', {}, '/u/Library/Application Support/Claude'],
  ['win32', { APPDATA: '/roaming' }, '/roaming/Claude'],
  ['linux', { XDG_CONFIG_HOME: '/xdg' }, '/xdg/Claude'],
] as const)('on %s, settings are looked for where the client keeps them', (platform, env, folder) => {
  const [{ file }] = settingsFiles({ user: '/u', project: '/p', env, platform }, ['claude-desktop']);
  expect(dirname(file)).toBe(folder);
});

test('any value can be rewritten into any other, in any layout', () => {
  const key = fc.constantFrom('a', 'b', 'c d', 'constructor');
  const { object } = fc.letrec<any>((tie) => ({
    value: fc.oneof({ maxDepth: 3 }, fc.constantFrom('x', '// y', '#,]', 1, true), tie('list'), tie('object')),
    list: fc.array(tie('value'), { maxLength: 3 }),
    object: fc.dictionary(key, tie('value'), { noNullPrototype: true }),
  }));
  const layouts = fc.constantFrom<(value: unknown) => string>(
    (value) => JSON.stringify(value),
    (value) => JSON.stringify(value, null, '\t'),
    (value) => JSON.stringify(value, null, 2).replaceAll('\n', ' // note\r\n'),
    (value) => JSON.stringify(value, null, 2).replace(/\n( *[\]}])/g, ', /* note */\n$1'),
  );
  fc.assert(
    fc.property(object, object, layouts, (before, after, layout) => {
      expect(parseSettings('.json', rewriteSettings('.json', layout(before), after as any))).toEqual(after);
    }),
    { seed: 12, numRuns: 300 },
  );
});
