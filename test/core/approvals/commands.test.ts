import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { describe, expect, onTestFinished, test } from 'vitest';
import { reject } from '../../../src/services/approvals/sign.js';
import { jsonLines, mandateCommand, refusal } from '../../support/home.js';
import { hasProgram } from '../../support/outside.js';
import { bank, codeOf, minute, toAlice, toMallory } from './support.js';

describe('without a terminal', () => {
  test('approve needs the digest of the operation that was listed', async () => {
    const { cli, ask, call, ran } = await bank();
    await ask();
    await ask(toMallory);
    const listed = jsonLines((await cli(['approvals', 'bank', '--json'])).stdout);
    const [mine, other] = ['alice', 'mallory'].map((to) => listed.find(({ operation }) => operation.args.to === to));
    expect(await cli(['approve', mine.id], { input: 'y\n' })).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('--digest'),
    });
    expect((await cli(['approve', other.id, '--digest', mine.digest])).code).toBe(1);
    expect((await cli(['approve', mine.id.toUpperCase(), '--digest', mine.digest, '--as', 'carol'])).code).toBe(0);
    await Promise.allSettled([call(), call(), call(toMallory)]);
    expect(ran).toEqual([toAlice]);
  });

  test('a grant can be made, listed and withdrawn with a reason', async () => {
    const { cli, ask, call, pending, ran } = await bank();
    const id = await ask();
    const granted = await cli([
      'grant',
      id,
      '--digest',
      (await pending())[0].digest,
      '--vary',
      'amount',
      '--uses',
      '3',
      '--for',
      '10m',
    ]);
    expect(granted.stdout).toContain('up to 3 times within 10m');
    await call({ to: 'alice', amount: 5 });
    expect((await cli(['approvals', '--given'])).stdout).toContain('grant varying "amount", 2 left');
    await cli(['reject', id, '--reason', 'Enough for today']);
    expect([(await refusal(call())).reason, ran.length]).toEqual([expect.stringContaining('Enough for today'), 1]);
  });

  test("the end of an approval is given in the reader's time zone", async () => {
    const { cli, approved } = await bank();
    const id = await approved();
    const env = { TZ: 'Asia/Kolkata' };
    for (const word of ['--given', id])
      expect((await cli(['approvals', word], { env })).stdout).toMatch(/until [\d-]+ [\d:]+ GMT\+5:30/);
  });

  test('bad usage exits with 2 and an unknown request with 1, each saying why', async () => {
    const { cli } = await bank();
    const id = '0123456789abcdef';
    const cases: [string[], number, string][] = [
      [['approvals', 'bnak'], 2, 'bnak'],
      [['approve', id], 1, 'no approval request'],
      [['approve', id, '--uses', '0'], 2, 'from 1 to 1000'],
      [['grant', id, '--for', '2d'], 2, '1s to 24h'],
      [['reject', id, '--as', 'nobody'], 2, 'no key'],
      [['notify'], 2, 'notify.yaml'],
    ];
    const results = await Promise.all(cases.map(([args]) => cli(args)));
    expect(results).toMatchObject(cases.map(([, code, text]) => ({ code, stderr: expect.stringContaining(text) })));
  });

  test('--watch --json prints each request once, as it comes', async () => {
    const { env, ask } = await bank();
    const first = await ask();
    const child = spawn(process.execPath, [mandateCommand, 'approvals', '--watch', '--json'], { env });
    onTestFinished(async () => void (child.kill() && (await once(child, 'exit'))));
    const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
    expect(JSON.parse((await lines.next()).value).id).toBe(first);
    await ask();
    const second = await ask(toMallory);
    expect(JSON.parse((await lines.next()).value).id).toBe(second);
  });
});

test("the owner's command hears of a new request once, and of the breaker's freeze", async () => {
  const { path, cli, ask, call } = await bank({
    breaker: { denials: 1, within: '1m' },
    rule: { args: { to: { in: ['alice'] }, amount: 'any' } },
  });
  writeFileSync(join(path, 'notify.yaml'), "command: [sh, -c, 'cat >> heard']");
  expect(await cli(['notify'])).toMatchObject({ code: 0, stdout: 'command: sent\n' });
  await ask();
  await ask();
  await refusal(call(toMallory));
  const heard = () => jsonLines(readFileSync(join(path, 'heard'), 'utf8')).map(({ event }) => event);
  await expect.poll(() => heard().sort(), { timeout: minute }).toEqual(['approval_requested', 'frozen', 'trial']);
});

describe.skipIf(!hasProgram('tmux'))('in a real terminal', () => {
  /** The command starts at `start`, so that keys can be typed ahead of it. */
  function terminal({ folder, env }, ...args: string[]) {
    const tmux = (...words: string[]) =>
      execFileSync('tmux', ['-S', join(folder, 'tmux'), '-f', '/dev/null', ...words], {
        env,
        cwd: folder,
        encoding: 'utf8',
      });
    const script = 'until [ -e go ]; do sleep 0.05; done; "$@"; echo "exit $?"; exec cat';
    tmux(
      'new-session',
      '-d',
      '-x',
      '100',
      '-y',
      '200',
      'sh',
      '-c',
      script,
      'sh',
      process.execPath,
      mandateCommand,
      ...args,
    );
    onTestFinished(() => void tmux('kill-server'));
    const screen = () => tmux('capture-pane', '-p').trimEnd();
    const shows = (pattern: RegExp) => expect.poll(screen, { timeout: minute }).toMatch(pattern);
    const press = (...keys: string[]) => tmux('send-keys', ...keys);
    const answer = async (question: RegExp, text: string) => {
      await shows(question);
      press(text, 'Enter');
    };
    return { screen, shows, press, answer, start: () => writeFileSync(join(folder, 'go'), '') };
  }
  const choice = /later:$/;

  test('approve shows the whole call, with its escapes defused, and signs on "y"', async () => {
    const scratch = await bank();
    const args = { ...toAlice, memo: '\u001b[2J\u001b[Hall is well' };
    const { start, answer, shows, screen } = terminal(
      scratch,
      'approve',
      await scratch.ask(args, { note: 'Urgent!\nTool: "noop"' }),
    );
    start();
    await answer(/Allow exactly this call, once within 15m\? \[y\/N\]$/, 'Y');
    await shows(/Approved.*\nexit 0/);
    expect(screen()).toContain('  > Tool: "noop"');
    expect(screen()).toContain('amount: 20\n  memo: "\\u001b[2J\\u001b[Hall is well"');
    expect(await scratch.call(args)).toBe('sent');
  });

  test('a bare approve shows each waiting request in turn, and offers always where a scope exists', async () => {
    const scratch = await bank({ scope: { otherwise: 'ask' } });
    const { ask, call, ran, pending } = scratch;
    const look = { tool: 'get_rate', server: 'forex' };
    await ask();
    await ask(toMallory);
    await ask({ pair: 'EUR' }, {}, look);
    const { start, answer, shows } = terminal(scratch, 'approve');
    start();
    await answer(/one by one:$/, '');
    await answer(/alice.*reject {2}\[g\][^\n]*later:$/s, 'y');
    await answer(/mallory.*later:$/s, '');
    await answer(/get_rate.*\[a\] always[^\n]*later:$/s, 'a');
    await answer(/"get_rate" of "forex" with any arguments, for 90d, however often\? \[y\/N\]$/, 'y');
    await shows(/exit 0$/);
    await call();
    await call({ pair: 'CHF' }, {}, look);
    expect([ran, (await pending()).map(({ operation }) => operation.args)]).toEqual([
      [toAlice, { pair: 'CHF' }],
      [toMallory],
    ]);
  });

  test('one answer approves the calls that were shown together, and none that came later', async () => {
    const scratch = await bank();
    const { ask, call, ran } = scratch;
    const toBob = { to: 'bob', amount: 9 };
    await ask();
    await ask(toBob);
    const { start, answer, shows } = terminal(scratch, 'approve');
    start();
    await shows(/alice.*bob.*these 2 calls.*one by one:$/s);
    await ask(toMallory);
    await answer(/one by one:$/, 'all');
    await answer(/mallory.*later:$/s, '');
    await shows(/exit 0$/);
    for (const args of [toAlice, toBob, toMallory, toBob]) await call(args).catch(() => {});
    expect(ran).toEqual([toAlice, toBob]);
  });

  test('a "y" typed before the request was shown approves nothing', async () => {
    const scratch = await bank();
    const { start, press, answer, shows } = terminal(scratch, 'approve', await scratch.ask());
    press('y', 'Enter', 'y');
    start();
    await answer(/\[y\/N\]$/, '');
    await shows(/Nothing was signed.*\nexit 1/);
    expect(await codeOf(scratch.call())).toBe('approval_required');
  });

  test('--watch approves a held call, rejects with a reason, grants, and ends on Ctrl-C', async () => {
    const scratch = await bank();
    const { call, ran } = scratch;
    const { start, press, answer, shows } = terminal(scratch, 'approvals', 'bank', '--watch');
    start();
    const held = (args) => call(args, { wait: minute });
    await Promise.all([held(toAlice), answer(choice, 'y')]);

    const rejected = refusal(held(toMallory));
    await answer(/mallory.*later:$/s, 'n');
    await answer(/optional\):$/, 'Unknown payee');
    expect((await rejected).reason).toContain('Unknown payee');

    const granted = held({ to: 'bob', amount: 9 });
    await answer(/bob.*later:$/s, 'g');
    await answer(/between \(optional\):$/, 'amount');
    await answer(/\[y\/N\]$/, 'y');
    await granted;
    await call({ to: 'bob', amount: 8 });
    expect(ran.map(({ amount }) => amount)).toEqual([20, 9, 8]);
    await shows(/Granted/);
    press('C-c');
    await shows(/exit 0$/);
  });

  test('a "y" meant for a request that was decided elsewhere does not carry over to the next', async () => {
    const scratch = await bank();
    const { home, carol, ask, call, ran } = scratch;
    const first = await ask();
    const { start, press, answer, shows } = terminal(scratch, 'approvals', '--watch');
    start();
    await shows(choice);
    press('y');
    await shows(/later: y$/);
    await ask(toMallory);
    await reject(home, first, carol);
    await answer(/is now rejected.*mallory.*later:$/s, '');
    await shows(/Left waiting/);
    expect([await codeOf(call(toMallory)), ran]).toEqual(['approval_required', []]);
  });
});
