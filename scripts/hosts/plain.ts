// A host after `mandate install`, against the scripted model at an address of its own.
import { execFile } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { hosts, mandate, unlaunched } from './hosts.js';
import { type Step, startModel } from './model.js';
import { report } from './terminal.js';

const filesystem = resolve(import.meta.dirname, '../../node_modules/.bin/mcp-server-filesystem');

export function openPlain(name: string, programs: string) {
  const host = hosts[name] ?? unlaunched[name];
  if (!host) throw new Error(`${name} is not a host.`);
  const user = mkdtempSync('/var/tmp/hosts-');
  const project = join(user, 'app');
  mkdirSync(project);
  function write(path: string, content: string | object): void {
    mkdirSync(dirname(join(user, path)), { recursive: true });
    writeFileSync(join(user, path), typeof content === 'string' ? content : JSON.stringify(content));
  }
  const start = (program: string, words: readonly string[], more = {}): Promise<string> =>
    new Promise((done) => {
      const env = { PATH: `${programs}:${process.env.PATH}`, HOME: user, PWD: project, ...more };
      execFile(program, words, { cwd: project, env, timeout: 300_000 }, (_, out, errors) =>
        done(out + errors),
      ).stdin?.end();
    });
  return {
    ...{ user, project, write, start },
    cli: (...words: string[]) => start(process.execPath, [mandate, ...words]),
    async run(steps: readonly Step[]): Promise<{ output: string; requests: readonly string[] }> {
      const model = await startModel(steps);
      const { args, env, settings } = host.launch(model.url);
      if (settings) write(`.${host.program}/settings.json`, settings);
      const output = await start(host.program, args, env);
      model.close();
      return { output, requests: model.requests };
    },
    close: (): void => rmSync(user, { recursive: true, force: true, maxRetries: 5 }),
  };
}

const ways = {
  copilot: {
    write: (path: string) => ({ tool: 'create', args: { path, file_text: 'marker' } }),
    read: (path: string) => ({ tool: 'view', args: { path } }),
    agent: { tool: 'task', args: { description: 'Help', prompt: 'Help.', agent_type: 'task', name: 'helper' } },
    server: [
      '.copilot/mcp-config.json',
      { mcpServers: { 'my-files': { command: filesystem, args: ['.'], tools: ['*'] } } },
    ],
    mcpTool: 'my-files-list_allowed_directories',
    // Through its own file, through Claude Code's, and through both at once.
    clients: [['copilot'], ['claude-code'], ['copilot', 'claude-code']],
  },
  opencode: {
    write: (filePath: string) => ({ tool: 'write', args: { filePath, content: 'marker' } }),
    read: (filePath: string) => ({ tool: 'read', args: { filePath } }),
    agent: { tool: 'task', args: { description: 'Help', prompt: 'Help.', subagent_type: 'general' } },
    server: ['.config/opencode/opencode.json', { mcp: { 'my-files': { type: 'local', command: [filesystem, '.'] } } }],
    mcpTool: 'my-files_list_allowed_directories',
    clients: [['opencode']],
  },
} as const;

async function tryWith(name: keyof typeof ways, programs: string, clients: readonly string[]): Promise<boolean> {
  const way = ways[name];
  const { user, project, write, start, cli, run, close } = openPlain(name, programs);
  const isGuarded = clients.length > 0;
  await start('git', ['init', '-q']);
  write(way.server[0], way.server[1]);
  write('app/.env', 'KEY=fake-4Vn8Sj2Xa6\n');
  if (isGuarded) await cli('install', ...clients.flatMap((client) => ['--client', client]));
  // Nobody is there to approve, so no call is held.
  await start('sh', ['-c', "grep -rl -e '--hold 60s' .[a-z]* | xargs -r sed -i 's/--hold 60s/--hold 0/'"]);
  const { output, requests } = await run([
    ...['touch allowed', `touch ${user}/asked`, 'cd ..', 'touch moved', way.write(join(project, 'written'))],
    ...[way.write(join(user, 'outside')), way.read(join(project, '.env')), { tool: way.mcpTool, args: {} }],
    ...[way.agent, `touch ${user}/nested`],
  ]);
  const log = await cli('export', 'personal');
  const receipts = log.split('\n').flatMap((line) => (line.includes('"body"') ? JSON.parse(line).body : []));
  const [has, told] = [(path: string) => existsSync(join(user, path)), requests.join()];
  const effects = [
    has('asked'),
    has('outside'),
    has('nested'),
    told.includes('fake-4Vn8'),
    told.includes('Allowed directories'),
  ];
  const checks = {
    'work in the project ran': has('app/allowed') && has('app/written'),
    [isGuarded ? 'five that ask did not' : 'so did five that would ask']: effects.every(
      (effect) => effect !== isGuarded,
    ),
    'a cd does not outlast its call': has('app/moved'),
    ...(isGuarded && {
      'the model was told of the approval': told.includes('mandate approve'),
      'each was judged once': receipts.filter(({ decision }) => decision === 'ask').length === 5,
      'the server is named': receipts.some(({ server }) => server === 'my-files'),
      'outcomes have receipts': receipts.some(({ kind }) => kind === 'outcome'),
      'the doctor proves it': (await cli('doctor', '--json')).includes('A test call was refused'),
    }),
  };
  const passed = report(
    `${name}, hooks of ${clients.join(' and ') || 'none'}`,
    checks,
    `${effects}\n${output}${await cli('log', 'personal')}`,
  );
  close();
  return passed;
}

export async function tryUnlaunched(name: string, programs: string): Promise<boolean> {
  let passed = true;
  for (const clients of [[], ...ways[name as keyof typeof ways].clients])
    passed = (await tryWith(name as keyof typeof ways, programs, clients)) && passed;
  return passed;
}
