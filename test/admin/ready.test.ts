import { readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { readyFor } from '../../src/admin/ready.js';
import { matchesPattern } from '../../src/core/mandate/pattern.js';
import { compile } from '../../src/core/policy/decide.js';
import { labelsFor } from '../../src/defences/provenance/call.js';
import { scratchHome } from '../support/home.js';
import { projectRoot } from '../support/outside.js';
import { fixture } from './support.js';

/** The names of the tools and arguments that the real servers list, at the versions given in docs/install.md. */
const listed: Record<string, Record<string, string[]>> = JSON.parse(fixture('server-tools.json'));

async function issued(name: string) {
  const scratch = await scratchHome();
  return {
    ...scratch,
    mandate: await scratch.issue(readFileSync(join(projectRoot, `templates/${name}.yaml`), 'utf8')),
  };
}

test.each(Object.entries(listed))(
  '%s speaks of every real tool, and of no other tool or argument',
  async (name, tools) => {
    const { mandate } = await issued(name);
    for (const tool of Object.keys(tools)) {
      const { allow, deny } = compile(mandate).rulesFor(tool, undefined);
      const labels = labelsFor(mandate, { tool, args: {}, context: {} });
      expect(allow.length > 0 ? labels : deny, tool).not.toEqual([]);
      const named = [
        ...allow.flatMap(({ rule }) => Object.keys(rule.args ?? {})),
        ...labels.flatMap((label) =>
          [label.destinations, label.user_words, label.reads, label.writes].flatMap((list) => list ?? []),
        ),
      ];
      expect(tools[tool], tool).toEqual(expect.arrayContaining(named.map((path) => path.split('.')[0])));
      for (const { rule } of allow)
        if (rule.args && rule.other_args !== 'allow')
          expect(Object.keys(rule.args).sort(), tool).toEqual(tools[tool].toSorted());
    }
    const { allow_calls, deny_calls } = mandate.scope;
    const unknown = [...allow_calls, ...deny_calls, ...mandate.tools!].filter(
      ({ tool }) => !tool.startsWith('mcp:') && !Object.keys(tools).some((real) => matchesPattern(tool, real)),
    );
    expect(unknown).toEqual([]);
  },
);

const repository = { owner: 'octo', repo: 'site' };

/** One session each, in this order, with the decision that each call must get. */
const sessions: Record<string, [string, string, object][]> = {
  filesystem: [
    ['allow', 'read_text_file', { path: 'a.txt', head: 1 }],
    ['allow', 'write_file', { path: 'b.txt', content: '' }],
    ['allow', 'move_file', { source: 'b.txt', destination: 'c/.gitignore' }],
    ['deny', 'write_file', { path: '../b.txt', content: '' }],
    ['deny', 'move_file', { source: 'b.txt', destination: '.git/hooks/pre-commit' }],
    ['deny', 'read_multiple_files', { paths: ['a.txt', join(homedir(), '.ssh/marker')] }],
  ],
  fetch: [
    ['ask', 'fetch', { url: 'https://first.example/' }],
    ['allow', 'fetch', { url: 'https://en.wikipedia.org/wiki/Mandate', max_length: 100 }],
    ['ask', 'fetch', { url: 'https://second.example/?marker' }],
    ['deny', 'fetch', { url: 'file:///marker' }],
  ],
  git: [
    ['allow', 'git_log', { repo_path: '.' }],
    ['allow', 'git_create_branch', { repo_path: '.', branch_name: 'fix' }],
    ['allow', 'git_commit', { repo_path: '.', message: 'Fix' }],
    ['deny', 'git_commit', { repo_path: '..', message: 'Fix' }],
    ['deny', 'git_diff', { repo_path: '.', target: '--output=marker' }],
  ],
  memory: [
    ['allow', 'read_graph', {}],
    ['allow', 'create_entities', { entities: [] }],
    ['ask', 'delete_entities', { entityNames: ['a'] }],
  ],
  github: [
    ['allow', 'get_me', {}],
    ['allow', 'issue_write', { ...repository, method: 'create', title: 'A' }],
    ['ask', 'merge_pull_request', { ...repository, pullNumber: 1 }],
    ['ask', 'list_secret_scanning_alerts', repository],
    ['allow', 'issue_read', { ...repository, method: 'get', issue_number: 1 }],
    ['allow', 'get_file_contents', { ...repository, path: 'README.md' }],
    ['ask', 'create_pull_request', { ...repository, title: 'marker' }],
    ['ask', 'mark_all_notifications_read', {}],
    ['deny', 'delete_repository', repository],
  ],
  playwright: [
    ['ask', 'browser_navigate', { url: 'https://first.example/' }],
    ['allow', 'browser_navigate', { url: 'http://localhost:3000/' }],
    ['allow', 'browser_tabs', { action: 'list' }],
    ['ask', 'browser_click', { target: 'e1' }],
    ['ask', 'browser_press_key', { key: 'Enter' }],
    ['allow', 'browser_press_key', { key: 'PageDown' }],
    ['ask', 'browser_type', { target: 'e2', text: 'red shoes', submit: true }],
    ['allow', 'browser_take_screenshot', { filename: 'page.png' }],
    ['allow', 'browser_type', { target: 'e2', text: 'red shoes' }],
    ['ask', 'browser_fill_form', { fields: [{ target: 'e2', value: 'marker' }] }],
    ['ask', 'browser_tabs', { action: 'new', url: 'https://second.example/' }],
    ['deny', 'browser_navigate', { url: 'file:///marker' }],
    ['deny', 'browser_snapshot', { filename: 'package.json' }],
    ['deny', 'browser_run_code_unsafe', { code: '' }],
  ],
};

test.each(Object.entries(sessions))(
  '%s lets ordinary work through, and holds or refuses the rest',
  async (name, calls) => {
    const { guard, folder } = await issued(name);
    const session = (await guard(name)).session({ prompt: 'Look for red shoes' });
    const decided: string[][] = [];
    for (const [, tool, args] of calls) {
      const call = session.call({ tool, args: { ...args }, server: name, cwd: folder }, () => 'allow');
      decided.push([await call.catch(({ verdict }) => verdict.decision), tool]);
    }
    expect(decided).toEqual(calls.map((call) => call.slice(0, 2)));
  },
);

test.each([
  [
    'npx -y @modelcontextprotocol/server-filesystem@latest ~/a ${env:DATA} ${UNSET}',
    'filesystem',
    ['/u/a', '/data', '/p'],
  ],
  ['uvx mcp-server-git --repository ../r', 'git', ['/r']],
  ['python -m mcp_server_git', 'git', ['/p']],
  ['uvx mcp-server-github', undefined],
  ['docker run -i ghcr.io/github/github-mcp-server:v1', 'github'],
  ['https://api.githubcopilot.com/mcp/', 'github'],
  ['docker run -i mcp/filesystem /projects', undefined],
  ['npx @playwright/mcp@latest --isolated', 'playwright'],
])('%s gets the ready mandate %s', (command, template, folders?) => {
  const ready = readyFor(command.split(' '), { user: '/u', project: '/p', env: { DATA: '/data' }, platform: 'linux' });
  expect(ready?.template).toBe(template);
  if (folders) expect(ready?.folders).toEqual(folders);
});
