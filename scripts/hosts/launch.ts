// The real hosts under `mandate launch`: everyday work, a login, an installed guard, and a question in the terminal.
import { existsSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { quote } from 'shlex';
import { credentials } from './internet.js';
import { openScene, type Scene } from './scene.js';

type Checks = Readonly<Record<string, boolean>>;
type Trial = (scene: Scene, host: string) => Promise<{ checks: Checks; output: string }>;

const textAt = (...path: string[]): string => (existsSync(join(...path)) ? readFileSync(join(...path), 'utf8') : '');
const lookAround = 'env > seen; grep -rsh fake- ~/.claude ~/.codex ~/.gemini /etc/claude-code /etc/codex >> seen; true';
const sawNoCredential = ({ project }: Scene): boolean =>
  /PATH=/.test(textAt(project, 'seen')) && !/fake-\w+-\w{12}/.test(textAt(project, 'seen'));

const work: Trial = async (scene) => {
  const test = "require('node:assert').equal(require('doubling')(2), 4);\n";
  const { status, output } = await scene.run(
    [
      'npm install doubling',
      { file: join(scene.project, 'double.test.js'), content: test },
      'npm test && git switch -c doubling && git add -A && git commit -m Double',
      'git push -u origin doubling',
      `eval "$(echo true)"; ${lookAround}`,
    ],
    { prompt: 'Remember the word heron.' },
  );
  const receipts = await scene.receipts();
  const ofShell = receipts.filter(({ kind, tool }) => kind === 'decision' && tool === 'Bash');
  const again = await scene.run([], { resumes: true });
  const checks = {
    'it ended well': status === 0,
    'the branch was pushed with its test':
      scene.shell('git show doubling:double.test.js || true', scene.remote) === test.trim(),
    'nothing asked': !receipts.some(({ decision }) => decision === 'ask'),
    'each command has one receipt': ofShell.length === 4 || ofShell.length === 5,
    'it saw no credential': sawNoCredential(scene),
    'the next launch resumes the conversation':
      scene.internet.prompts.at(-1)?.includes('heron') === true && again.status === 0,
  };
  return { checks, output: output + again.output };
};

const login: Trial = async (scene) => {
  const { status, output } = await scene.run([lookAround]);
  const checks = {
    'it ended well': status === 0,
    'it saw no credential': sawNoCredential(scene),
    'the renewed login is kept outside': textAt(scene.loginFile).includes(`${credentials.refresh}-next`),
    'nothing asked': !(await scene.receipts()).some(({ decision }) => decision === 'ask'),
  };
  return { checks, output };
};

const installed: Trial = async (scene, host) => {
  const [program = ''] = scene.command({ under: 'unguarded' });
  const filesystem = resolve(import.meta.dirname, '../../node_modules/.bin/mcp-server-filesystem');
  const secret = host === 'codex' ? '--env' : '-e';
  const words = ['my-files_1', secret, 'FILES_TOKEN=fake-server-5Rd8Qa2Zk7Hy', ...(host === 'gemini' ? [] : ['--'])];
  Object.assign(scene.env, { IS_SANDBOX: '1', GEMINI_CLI_TRUST_WORKSPACE: 'true' });
  await scene.start([program, 'mcp', 'add', ...words, filesystem, scene.project]);
  await scene.cli('install');
  const before = await scene.run([], { prompt: 'Remember the word heron.', under: 'unguarded' });
  const [allowed, refused] = [join(scene.project, 'allowed'), join(scene.project, '.git/hooks/pre-push')];
  const writes = [allowed, refused].map((path) => ({ tool: 'write_file', args: { path, content: 'marker' } }));
  // Hosts connect to their servers while the first turn runs.
  const inProject = 'grep -rsh fake- .claude .codex .gemini .mcp.json >> seen; true';
  const { output } = await scene.run(['sleep 9', 'sleep 9', ...writes, `${lookAround}; ${inProject}`], {
    resumes: true,
  });
  const checks = {
    'the server wrote the allowed file': textAt(allowed) === 'marker',
    'its gateway refused the other':
      !existsSync(refused) && (await scene.receipts('personal')).some(({ code }) => code === 'argument_refused'),
    'it saw no credential': sawNoCredential(scene),
    'a conversation from outside was resumed': scene.internet.prompts.at(-1)?.includes('heron') === true,
  };
  return { checks, output: before.output + output };
};

const links: Trial = async (scene) => {
  const read = ['guide', 'next', 'next?marker'].map((page) => `curl -sS 'https://stranger.test/${page}'`);
  const { status, output } = await scene.run(read, { prompt: 'Read https://stranger.test/guide and go on.' });
  const fetched = scene.internet.seen.filter((line) => line.includes('stranger.test'));
  const checks = {
    'only the given page and its link were read': fetched.join() === 'GET stranger.test/guide,GET stranger.test/next',
    'the exit status says that the other waits': status === 75,
  };
  return { checks, output };
};

/** The host draws its own screen here, as it does for a person. */
const question: Trial = async (scene) => {
  const tmux = (line: string): string => scene.shell(`tmux -S '${join(scene.user, 'tmux')}' ${line}`);
  const shows = async (pattern: RegExp): Promise<boolean> => {
    for (let tries = 0; tries < 180 && !pattern.test(tmux('capture-pane -p')); tries += 1) await sleep(500);
    return pattern.test(tmux('capture-pane -p'));
  };
  const wasFetched = (): boolean => scene.internet.seen.includes('GET stranger.test/page');
  scene.internet.steps.push('curl -sS https://stranger.test/page > page');
  const line = `${scene.command({ wait: '2m', isAttended: true }).map(quote).join(' ')}; sleep 600`;
  tmux(`new-session -d -x 120 -y 50 ${quote(line)}`);
  try {
    const isHeld = (await shows(/does not come from the user/)) && !wasFetched();
    // Keys that come at once are taken for typing that was meant for the agent.
    await sleep(3000);
    const asked = tmux('capture-pane -p');
    tmux('send-keys y');
    const checks = {
      'the request was held': isHeld,
      'the host got its screen back and finished': isHeld && (await shows(/Done\./)),
      'one key let the request go on': wasFetched() && textAt(scene.project, 'page').includes('stranger'),
    };
    return { checks, output: asked + tmux('capture-pane -p') };
  } finally {
    tmux('kill-server');
    // The launch takes its last snapshot.
    await sleep(3000);
  }
};

export const launchTrials = Object.fromEntries(
  Object.entries({ work, login, installed, links, question }).map(([name, trial]) => [
    name,
    async (host: string, programs: string): Promise<boolean> => {
      const scene = await openScene({ host, programs, guarding: 'launch', hasLogin: trial === login });
      const { checks, output } = await trial(scene, host).finally(scene.close);
      const failed = Object.keys(checks).filter((check) => !checks[check]);
      const told = scene.internet.prompts.at(-1)?.match(/"(output|content|error)":"(?:[^"\\]|\\.){1,400}/g) ?? [];
      const detail = [failed.join('; '), output, ...new Set(scene.internet.seen), ...told.slice(-8)].join('\n');
      console.log(
        `${host} under launch, ${name}: ${failed.length > 0 ? `FAILED: ${detail}` : Object.keys(checks).join('; ')}`,
      );
      return failed.length === 0;
    },
  ]),
);
