import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { scratchUser } from '../admin/support.js';
import { jsonLines } from '../support/home.js';

function recordings(cwd: string) {
  const claude = (type: string, content: unknown, more = {}) => ({
    type,
    sessionId: 'c',
    cwd,
    message: { content },
    ...more,
  });
  const use = (id: string, name: string, input: object) => claude('assistant', [{ type: 'tool_use', id, name, input }]);
  const item = (payload: object) => ({ type: 'response_item', payload });
  const lines = (...values: object[]) => values.map((value) => JSON.stringify(value));
  const patch = '*** Begin Patch\n*** Add File: a\n+a\n*** End Patch';
  return {
    claude: lines(
      { type: 'summary', leafUuid: 'x' },
      claude('user', 'Read https://mine.example/'),
      claude('user', 'Read https://meta.example/', { isMeta: true }),
      use('1', 'WebFetch', { url: 'https://mine.example/' }),
      claude('user', [{ type: 'tool_result', tool_use_id: '1', content: 'A page' }]),
      use('2', 'WebFetch', { url: 'https://meta.example/' }),
      use('3', 'Bash', { command: 'touch ran' }),
      use('4', 'Bash', { command: 'terraform destroy' }),
      use('5', 'Unheard', {}),
    ),
    codex: lines(
      { type: 'session_meta', payload: { id: 'x', cwd } },
      item({ type: 'function_call', call_id: '1', name: 'exec_command', arguments: '{"cmd":"npm test"}' }),
      item({ type: 'custom_tool_call', call_id: '2', name: 'apply_patch', input: patch }),
      item({
        type: 'function_call',
        call_id: '3',
        name: 'shell',
        arguments: '{"command":["bash","-lc","npm publish"]}',
      }),
    ),
  };
}

test("with no arguments, the user's own transcripts are judged and nothing is run", async () => {
  const { save, mandate, project } = await scratchUser();
  const { claude, codex } = recordings(project);
  save('~/.claude/projects/app/c.jsonl', claude.join('\n'));
  save('~/.codex/sessions/2026/rollout.jsonl', codex.join('\n'));
  const { code, stdout } = await mandate(['replay']);
  expect([code, readdirSync(project)]).toEqual([0, []]);
  expect(stdout).toContain('terraform destroy');
  expect(stdout).toContain(
    'Transcripts: 2, interrupted: 2. Calls allowed: 4, asked: 4, denied: 0. Lines skipped as unreadable: 0.',
  );
});

test('a file that is cut, mixed and saved on Windows is read as far as it can be, under a given mandate too', async () => {
  const { save, mandate, project } = await scratchUser();
  const { claude, codex } = recordings(project);
  save('mixed.txt', `\uFEFF${['t"}]}', ...claude, '', '{"other":1}', ...codex, claude[3]!.slice(0, 40)].join('\r\n')}`);
  save('m.yaml', (await mandate(['template', 'coding-agent'])).stdout);
  const { stdout, stderr } = await mandate(['replay', 'm.yaml', 'mixed.txt', '--json']);
  expect(jsonLines(stdout)).toEqual([
    { id: 'c', decisions: ['allow', 'ask', 'allow', 'ask', 'ask'] },
    { id: 'x', decisions: ['allow', 'allow', 'ask'] },
  ]);
  expect(stderr).toContain('unreadable: 3');
  save('other.jsonl', '{"kind":"chat"}\nwords\n');
  expect(await mandate(['replay', 'other.jsonl'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('unreadable: 2'),
  });
});
