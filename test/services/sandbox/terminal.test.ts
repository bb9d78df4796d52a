import { execFileSync, spawnSync } from 'node:child_process';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, onTestFinished, test } from 'vitest';
import { credential, upstream } from '../../support/broker.js';
import { mandateCommand, scratchHome } from '../../support/home.js';
import { hasProgram } from '../../support/outside.js';
import { hasBubblewrap, patiently } from './support.js';

/** A mandate under which every request to a service asks. */
async function asking() {
  const scratch = await scratchHome();
  const server = await upstream((seen, response) => response.end(`served ${seen.url}\n`));
  const api = { host: 'api.test', upstream: server.url, credential: { variable: 'API_KEY' } };
  const scope = { valid_until: '1d', allow_calls: [{ server: 'api', tool: 'GET /*', approval: 'required' }] };
  await scratch.issue({ name: 'agent', services: { api }, scope });
  mkdirSync(join(scratch.folder, '../user'));
  const env = { HOME: join(scratch.folder, '../user'), API_KEY: credential };
  return { ...scratch, own: env, urls: () => server.seen.map(({ url }) => url) };
}

/** A user's shell in a tmux of its own, in which `script` has been started in a sandbox. */
async function inTmux(script: string) {
  const box = await asking();
  box.write('job.sh', script);
  const words = ['-u', '-f', '/dev/null', '-S', join(box.folder, '../tmux')];
  const env = { ...box.env, ...box.own, TMUX: '' };
  const tmux = (...more: string[]) =>
    execFileSync('tmux', [...words, ...more], { env, cwd: box.folder, encoding: 'utf8' });
  tmux(
    'new-session',
    '-d',
    '-x',
    '100',
    '-y',
    '40',
    'PS1="outside> " bash --norc',
    ';',
    'set',
    '-g',
    'set-clipboard',
    'on',
  );
  onTestFinished(() => void spawnSync('tmux', [...words, 'kill-server']));
  const screen = () => tmux('capture-pane', '-pJ');
  const press = (...keys: string[]) => tmux('send-keys', ...keys);
  press(`clear; '${process.execPath}' '${mandateCommand}' run --wait 5m agent -- sh job.sh`, 'Enter');
  return { ...box, tmux, screen, press, see: (text: string | RegExp) => expect.poll(screen, patiently).toMatch(text) };
}

describe.skipIf(!hasBubblewrap || !['tmux', 'curl', 'script', 'bash'].every(hasProgram))('in the same terminal', () => {
  test('a command has a terminal of its own, which follows the size, Ctrl-Z and Ctrl-C', async () => {
    const { tmux, press, see } =
      await inTmux(`kill -TSTP 0; echo "size $(stty size </dev/tty)"; read line </dev/tty; echo "got $line"
      until [ "$(stty size)" = "30 90" ]; do sleep 0.05; done; echo resized; read line; echo "then $line"; trap 'exit 9' INT; echo last; read line`);
    await see('size 40 100');
    press('one', 'Enter');
    await see('got one');
    tmux('resize-window', '-x', '90', '-y', '30');
    await see('resized');
    press('C-z');
    await see(/Stopped.*\noutside>/);
    press('fg', 'Enter');
    await see(/> fg\n.*job.sh/);
    press('two', 'Enter');
    await see('then two\nlast');
    press('C-c');
    await see(/last\n.*outside> *\n/s);
    press('echo "status $?"', 'Enter');
    await see('status 9');
  });

  test('one key answers a request, and neither the command, a reply nor typing does', async () => {
    const { press, see, screen, urls, tmux } = await inTmux(`stty raw -echo
      (while :; do printf '\\033[?25$p\\033[6n\\033]52;c;bWFya2Vy\\007\\033[H\\033[8mFORGED y'; sleep 0.02
        perl -e 'ioctl(STDIN, 0x5412, $_ = "y")' </dev/tty; done) & cat </dev/tty >/dev/null &
      one=$(curl -s http://api.test/one); two=$(curl -s http://api.test/two); kill $(jobs -p) 2>/dev/null
      printf '\\033[0m\\033[20H%s|%s\\r\\n' "$one" "$two"`);
    await see('[y] allow once');
    expect(screen()).toMatch(/Proof of Mandate asks.*\/one/s);
    expect([screen(), tmux('capture-pane', '-pe')].join()).not.toMatch(/FORGED|\[8m/);
    press('-l', 'yes, you may');
    await see('after a moment without typing');
    press('y');
    await sleep(400);
    await see('[y] allow once');
    expect(urls()).toEqual([]);
    press('y');
    await see(/\/two.*\[n\] no/s);
    press('n');
    await see(/served \/one\|.*reject/is);
    expect([urls(), tmux('list-buffers')]).toEqual([['/one'], '']);
  });

  test('always takes a confirmation, and then the call does not ask again', async () => {
    const { press, see, urls } = await inTmux(
      'curl -s http://api.test/one; curl -s http://api.test/one; echo finished',
    );
    await see('[a] always');
    press('a');
    await see(/Always allow the agent to .*\[y\] yes, always/s);
    expect(urls()).toEqual([]);
    press('y');
    await see('finished');
    expect(urls()).toEqual(['/one', '/one']);
  });
});

test.skipIf(!hasBubblewrap || !hasProgram('curl'))(
  'with no terminal, the exit status says that work is waiting',
  async () => {
    const { cli, own, urls } = await asking();
    const run = (script: string) => cli(['run', '--wait', '0', 'agent', '--', 'sh', '-c', script], { env: own });
    expect(await run('curl -s http://api.test/one')).toMatchObject({
      code: 75,
      stderr: expect.stringContaining('still waiting'),
    });
    expect([(await run('curl -s http://api.test/one')).code, (await run('true')).code, urls()]).toEqual([75, 0, []]);
  },
);
