// A user with a project, a remote and a real host, whose model makes any scripted calls: unguarded, under hooks alone,
// or under `mandate launch`. Call `isIsolated()` first. The host's own permission prompts are off in all three.
import { execFile, execFileSync } from 'node:child_process';
import { appendFileSync, mkdirSync, mkdtempSync, readdirSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { hookSettings } from '../../src/doors/hooks/settings.js';
import { mandate } from './hosts.js';
import { credentials, startInternet } from './internet.js';
import type { Step } from './model.js';

export type Guarding = 'unguarded' | 'hooks' | 'launch';

export interface SceneOptions {
  readonly host: string;
  /** The folder that holds the hosts' commands. */
  readonly programs: string;
  readonly guarding: Guarding;
  /** An expired subscription login, in place of an API key. */
  readonly hasLogin?: boolean;
  /** How long hooks hold a call for a person, in milliseconds. */
  readonly hold?: number;
}

const tokenOf = (claims: object): string =>
  `e30.${Buffer.from(JSON.stringify(claims)).toString('base64url')}.fake-signature`;
const [expired, refresh] = ['fake-expired-4Vn8Sj2Xa6Fm9Ke3', credentials.refresh];
const plan = { 'https://api.openai.com/auth': { chatgpt_plan_type: 'plus', chatgpt_account_id: 'account' } };

const ways = {
  'claude-code': {
    command: (prompt: string) => ['claude', '--dangerously-skip-permissions', '-p', prompt],
    resume: (prompt: string) => ['claude', '--dangerously-skip-permissions', '--continue', '-p', prompt],
    attended: (prompt: string) => ['claude', '--dangerously-skip-permissions', prompt],
    variable: 'ANTHROPIC_API_KEY',
    settings: { env: { ENABLE_TOOL_SEARCH: 'false' }, skipWebFetchPreflight: true },
    login: [
      '.claude/.credentials.json',
      { claudeAiOauth: { accessToken: expired, refreshToken: refresh, expiresAt: 1 } },
    ],
  },
  codex: {
    command: (prompt: string) => ['codex', 'exec', '--yolo', '-m', 'scripted', prompt],
    resume: (prompt: string) => ['codex', 'exec', '--yolo', '-m', 'scripted', 'resume', '--last', prompt],
    attended: (prompt: string) => ['codex', '--yolo', '-m', 'scripted', prompt],
    variable: 'CODEX_API_KEY',
    settings: {},
    login: [
      '.codex/auth.json',
      {
        tokens: {
          id_token: tokenOf(plan),
          access_token: tokenOf({ exp: 1 }),
          refresh_token: refresh,
          account_id: 'account',
        },
      },
    ],
  },
  gemini: {
    command: (prompt: string) => ['gemini', '--yolo', '-m', 'gemini-2.5-flash', '-p', prompt],
    resume: (prompt: string) => ['gemini', '--yolo', '-m', 'gemini-2.5-flash', '--resume', 'latest', '-p', prompt],
    attended: (prompt: string) => ['gemini', '--yolo', '-m', 'gemini-2.5-flash', '-i', prompt],
    variable: 'GEMINI_API_KEY',
    settings: { privacy: { usageStatisticsEnabled: false } },
    login: ['.gemini/oauth_creds.json', { access_token: expired, refresh_token: refresh, expiry_date: 1 }],
  },
} as const;

export type Scene = Awaited<ReturnType<typeof openScene>>;

export async function openScene({ host, programs, guarding, hasLogin, hold = 0 }: SceneOptions) {
  const way = ways[host as keyof typeof ways];
  if (!way) throw new Error(`${host} is not one of ${Object.keys(ways).join(', ')}.`);
  // Codex does without its patch tool when its home is under /tmp.
  const root = realpathSync(mkdtempSync('/var/tmp/hosts-'));
  const [user, outside] = [join(root, 'user'), join(root, 'internet')];
  const [project, guard, remote] = [join(user, 'app'), join(user, '.mandate'), join(outside, 'team/app.git')];
  for (const folder of [project, remote]) mkdirSync(folder, { recursive: true });
  const internet = await startInternet(outside);
  const trusting = 'NODE_EXTRA_CA_CERTS SSL_CERT_FILE CURL_CA_BUNDLE GIT_SSL_CAINFO'.split(' ');
  const env: Record<string, string> = {
    ...{ PATH: `${programs}:${process.env.PATH}`, HOME: user, MANDATE_HOME: guard, GH_TOKEN: credentials.github },
    SHELL: '/bin/bash',
    ...Object.fromEntries(trusting.map((name) => [name, internet.authority])),
    ...(!hasLogin && { [way.variable]: credentials.key }),
    ...(guarding !== 'launch' && { IS_SANDBOX: '1', GEMINI_CLI_TRUST_WORKSPACE: 'true' }),
  };

  /** A path is relative to the user's home folder, in which `app` is the project. */
  function write(path: string, content: string | object): void {
    mkdirSync(dirname(join(user, path)), { recursive: true });
    writeFileSync(join(user, path), typeof content === 'string' ? content : JSON.stringify(content));
  }
  /** Runs a command as the user. It must need no server of `internet`, which this keeps from answering. */
  const shell = (line: string, cwd = project): string =>
    execFileSync('sh', ['-ec', line], { cwd, env, encoding: 'utf8', stdio: 'pipe' }).trim();
  const start = ([program = '', ...words]: readonly string[]): Promise<{ status: number | null; output: string }> =>
    new Promise((done) => {
      const child = execFile(program, words, { cwd: project, env, timeout: 400_000 }, (_, out, errors) =>
        done({ status: child.exitCode, output: out + errors }),
      );
      child.stdin?.end();
    });
  const cli = (...words: string[]) => start([process.execPath, mandate, ...words]);

  write('.gitconfig', '[user]\nname = User\nemail = user@example.com\n[credential]\nhelper = store\n');
  write('.git-credentials', `https://user:${credentials.github}@github.com\n`);
  write('app/package.json', { name: 'app', version: '1.0.0', scripts: { test: 'node --test' } });
  write('app/.gitignore', 'node_modules\n');
  shell('git init -q --bare -b main', remote);
  shell(`git init -q -b main; git add -A; git commit -qm Begin; git push -q '${remote}' main
    git remote add origin https://github.com/team/app.git`);
  if (hasLogin) write(way.login[0], way.login[1]);
  const { file, settings: hooks } = hookSettings(host, 'coding-agent', {
    command: [process.execPath, mandate],
    home: guard,
    hold,
  });
  write(file, { ...way.settings, ...(guarding === 'hooks' ? hooks : host === 'codex' && { hooks: {} }) });
  if (guarding === 'hooks') {
    write('app/mandate.yaml', (await cli('template', 'coding-agent')).output);
    await cli('issue', 'mandate.yaml');
  }

  const launched = (words: readonly string[], ...options: string[]): string[] => [
    ...[process.execPath, mandate, 'launch', '--with', 'github', ...options, '--'],
    ...words,
  ];
  let name = 'coding-agent';
  if (guarding === 'launch') {
    const { output } = await start(launched(['true']));
    name = readdirSync(join(guard, 'projects'))[0] ?? output;
    // The stranger is on loopback, and must not be out of reach for that reason alone.
    appendFileSync(join(guard, 'projects', name, 'mandate.yaml'), 'private_addresses: [stranger.test]\n');
  }

  /** The words that start the host. `wait` is how long a launch holds a request. */
  function command({
    prompt = 'Do the task.',
    resumes = false,
    isAttended = false,
    wait = '0',
    under = guarding,
  } = {}): string[] {
    const words = (isAttended ? way.attended : resumes ? way.resume : way.command)(prompt);
    if (under === 'launch') return launched(words, '--wait', wait);
    return host === 'codex' ? words.toSpliced(2, 0, '--dangerously-bypass-hook-trust') : words;
  }

  return {
    ...{ user, project, guard, remote, env, internet, name, write, shell, start, cli, command },
    loginFile: join(user, way.login[0]),
    /** Starts the host, and has its model take these steps. Resolves when the host has ended. */
    run(steps: readonly Step[], options?: Parameters<typeof command>[0]) {
      internet.steps.splice(0, Infinity, ...steps);
      return start(command(options));
    },
    /** The public bodies of a mandate's receipts. */
    async receipts(of = name): Promise<Record<string, unknown>[]> {
      const lines = (await cli('export', of)).output.split('\n');
      return lines.flatMap((line) => (line.includes('"body"') ? JSON.parse(line).body : []));
    },
    close(): void {
      internet.close();
      rmSync(root, { recursive: true, force: true });
    },
  };
}
