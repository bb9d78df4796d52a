import { existsSync } from 'node:fs';
import { expect, test } from 'vitest';
import { checkDisk, checkHome, checkMandate } from '../../src/admin/doctor/upkeep.js';
import { backUpKeys } from '../../src/admin/key-backup.js';
import { statusOf } from '../../src/services/status/status.js';
import { proxied, recordingServer } from '../support/mcp.js';
import { entryOf, scratchUser } from './support.js';

const saying = (level: string, words: string) => ({ level, message: expect.stringContaining(words) });

test('each door is proved by a receipt, with no call at the tool, no question and no strike', async () => {
  const user = await scratchUser();
  const server = recordingServer({ search: 'found', mandate_probe: 'ran' });
  user.save(
    '~/.codex/config.toml',
    `[mcp_servers.web]\ncommand = "${server.command[0]}"\nargs = ${JSON.stringify(server.command.slice(1))}\n[projects."${user.project}"]\ntrust_level = "trusted"`,
  );
  const scope = { valid_until: '30d', otherwise: 'ask', allow_calls: [{ tool: '*' }] };
  await user.issue({ name: 'open', provenance: 'values', breaker: { denials: 1, within: '1h' }, scope });
  await user.mandate(['install', 'open', '--client', 'codex', '--client', 'cursor', '--client', 'Gemini CLI']);

  const { code, findings, about } = await user.doctor();
  const proved = findings.filter(({ receipt }) => receipt !== undefined);
  expect(proved.map(({ subject }) => subject)).toEqual([
    'Cursor, hook',
    'Codex, web',
    'Codex, hook',
    'Gemini CLI, hook',
  ]);
  const receipts = await user.receipts('open');
  for (const { receipt } of proved) expect(receipts[receipt].body).toMatchObject({ decision: 'deny', code: 'probe' });
  expect(code).toBe(0);
  expect(server.calls()).toEqual([]);
  expect((await statusOf(user.home, 'open')).state).toBe('live');
  expect((await user.mandate(['approvals', 'open', '--json'])).stdout).toBe('');
  expect(about('open', 'strength')).toMatchObject([saying('note', 'Cooperative')]);
  expect(about('Codex, web', 'route')).toMatchObject([saying('ok', 'Guarded: results of search (provenance)')]);
  expect(about('Codex, hook', 'route')).toContainEqual(
    expect.objectContaining(saying('warn', 'Not guarded: files that a command downloads')),
  );
});

test('servers that go around the guard, cannot start or write to another home are told apart', async () => {
  const [user, other] = [await scratchUser(), await scratchUser()];
  const { command } = recordingServer({ search: 'found' });
  const mandate = { name: 'web', scope: { valid_until: '30d', allow_calls: [{ tool: 'search' }] } };
  await Promise.all([user.issue(mandate), other.issue(mandate)]);
  const behind = (name: string, server: string[], home = user.path) =>
    entryOf(proxied('web', server, ['--server', name, '--home', home]));
  user.save('~/.cursor/mcp.json', {
    mcpServers: {
      good: behind('good', command),
      bare: entryOf(command),
      off: { ...entryOf(command), disabled: true },
      missing: behind('missing', ['no-such-server']),
      elsewhere: behind('elsewhere', command, other.path),
      secret: { ...behind('secret', command), env: { KEY: '${input:key}' } },
    },
  });
  user.save('.vscode/mcp.json', '{');
  const { code, about } = await user.doctor();
  expect(code).toBe(1);
  expect(about('Cursor, good')).toMatchObject([saying('ok', 'sees 1 tool')]);
  expect(about('Cursor, good', 'route')).toMatchObject([
    { ...saying('warn', 'no `provenance: values`'), mechanism: null },
  ]);
  expect(about('Cursor, bare')).toMatchObject([saying('warn', 'goes around the gateway')]);
  expect(about('Cursor, off')).toEqual([]);
  expect(about('Cursor, missing')).toMatchObject([saying('fail', 'no-such-server')]);
  expect(about('Cursor, elsewhere')).toMatchObject([saying('fail', 'no refusal in the log')]);
  expect(about('Cursor, secret')).toMatchObject([saying('warn', '${input:key}')]);
  expect(about('Cursor, hook')).toMatchObject([saying('warn', 'go around the guard')]);
  expect(about(user.pathOf('.vscode/mcp.json'), 'settings')).toMatchObject([saying('fail', 'line 1')]);
});

test('a hook that only says "deny", is narrowed or is switched off fails', async () => {
  const user = await scratchUser();
  await user.mandate(['install', '--client', 'claude-code', '--client', 'cursor', '--hooks', 'user']);
  await user.mandate(['install', '--client', 'codex']);
  const claude = user.read('~/.claude/settings.json');
  claude.hooks.PreToolUse[0].matcher = 'Bash';
  delete claude.hooks.PostToolUse;
  user.save('~/.claude/settings.json', claude);
  user.save('.claude/settings.json', { disableAllHooks: true });
  const cursor = user.read('~/.cursor/hooks.json');
  cursor.hooks.preToolUse[0].command = `echo '{"permission":"deny"}' # mandate hook cursor personal || exit 2`;
  user.save('~/.cursor/hooks.json', cursor);
  const { about } = await user.doctor();
  expect(about('Claude Code, hook')).toMatchObject([
    saying('fail', 'matcher'),
    saying('fail', 'PostToolUse has no hook'),
    saying('fail', 'switches the hook off'),
  ]);
  expect(about('Codex, hook')[0]).toMatchObject(saying('fail', 'until you trust this project'));
  expect(about('Cursor, hook')).toMatchObject([saying('fail', 'no refusal in the log')]);
});

test('doctor runs no command that came with a clone', async () => {
  const user = await scratchUser();
  await user.issue({ name: 'web', scope: { valid_until: '30d' } });
  const marker = user.pathOf('marker');
  user.save('.mcp.json', { mcpServers: { x: entryOf(proxied('web', ['touch', marker], ['--home', user.path])) } });
  const hooks = [{ type: 'command', command: `touch ${marker}; mandate hook claude-code web || exit 2` }];
  user.save('.claude/settings.json', { hooks: { PreToolUse: [{ hooks }] } });
  const { about } = await user.doctor();
  expect(about('Claude Code, x')).toMatchObject([saying('warn', 'does not run it')]);
  expect(about('Claude Code, hook')[0]).toMatchObject(saying('warn', 'does not run it'));
  expect(existsSync(marker)).toBe(false);
});

test('with nothing guarded, doctor fails', async () => {
  const { code, about } = await (await scratchUser()).doctor();
  expect(code).toBe(1);
  expect(about('Clients')).toMatchObject([saying('fail', 'mandate install')]);
});

test('a near expiry, low disk and keys with no backup each warn, and stop once mended', async () => {
  const { home, clock, issue, pathOf } = await scratchUser();
  await issue({ name: 'short', scope: { valid_until: '10d' } });
  const life = async () => (await checkMandate(home, 'short'))[0];
  expect(await life()).toMatchObject(saying('ok', 'Live'));
  clock.advance(4 * 86_400_000);
  expect(await life()).toMatchObject(saying('warn', 'expires'));
  clock.advance(7 * 86_400_000);
  expect(await life()).toMatchObject(saying('fail', 'Every call is refused'));

  expect([checkDisk(2 ** 20), checkDisk(2 ** 34)]).toMatchObject([saying('warn', '1 MiB'), saying('ok', '16 GiB')]);

  const keys = async () => (await checkHome(home)).find(({ subject }) => subject === 'Keys');
  expect(await keys()).toMatchObject(saying('warn', 'principal'));
  const { generateIdentity, identityToRecipient } = await import('age-encryption');
  await backUpKeys(home.keys, pathOf('keys.age'), { recipient: await identityToRecipient(await generateIdentity()) });
  expect(await keys()).toMatchObject({ level: 'ok' });
});
