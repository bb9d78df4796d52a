import { expect, test } from 'vitest';
import { parse, parseDocument } from 'yaml';
import { explain } from '../../../src/analysis/drafting/explain.js';
import { flow } from '../../../src/analysis/drafting/yaml.js';
import { delegate } from '../../../src/services/issuing/delegate.js';
import { placeText } from '../../../src/services/issuing/place.js';
import { refusal, scratchHome } from '../../support/home.js';

const mandate = `name: m
provenance: values
coding: { project: ., scratch: false, commands: { allow: [ls, touch, curl, git], ask: [git push, sudo] } }
scope:
  valid_until: 1d
  spend: [{ asset: USD, cap: 50, rate_limit: { amount: 60, per: 24h } }]
  allow_calls:
    - { tool: pay, args: { to: { in: [alice] } }, spend: { asset: USD, arg: amount }, approval: { above: 40 } }
    - { tool: save, args: { path: { under: /srv/out }, mode: { matches: "a|b" }, n: { max: 3 } } }
    - { tool: mail, args: { to: { email_domain: example.com } } }
    - { tool: ping, rate_limit: { calls: 1, per: 1h } }
    - { tool: deploy, approval: required }
    - { tool: page }
    - { tool: Bash }
  deny_calls:
    - { tool: mail, args: { to: { in: [boss@example.com, all@example.com] } } }
tools:
  - { tool: [pay, save, ping, deploy, Bash], traits: [] }
  - { tool: page, traits: [untrusted] }
  - { tool: mail, traits: [sends], destinations: to }
`;

const call = (tool: string, args = {}) => ({ tool, args });
const pay = (to: string, amount: number) => call('pay', { to, amount });
const bash = (command: string) => call('Bash', { command });

test.each([
  [[pay('bob', 5)], 'allow_calls[0]', ['scope.allow_calls[0].args.to { in: [alice, bob] }']],
  [[pay('alice', 55)], 'spend[0]', ['scope.spend[0].cap 55', 'scope.allow_calls[0].approval { above: 55 }']],
  [[pay('alice', 40), pay('alice', 30)], 'spend[0]', ['scope.spend[0].rate_limit.amount 70']],
  [[call('ping'), call('ping')], 'allow_calls[3]', ['scope.allow_calls[3].rate_limit.calls 2']],
  [[call('deploy')], 'allow_calls[4]', ['scope.allow_calls[4].approval undefined']],
  [
    [call('save', { path: '/srv/b.txt', mode: 'c+', n: 4, force: true })],
    'allow_calls[1]',
    [
      'scope.allow_calls[1].args.mode { matches: "(?:a|b)|c\\\\+" }',
      'scope.allow_calls[1].args.n { max: 4 }',
      'scope.allow_calls[1].args.path { under: [/srv/out, /srv/b.txt] }',
      'scope.allow_calls[1].args.force { in: [true] }',
    ],
  ],
  [
    [call('mail', { to: 'a@example.org' })],
    'allow_calls[2]',
    ['scope.allow_calls[2].args.to { email_domain: [example.com, example.org] }'],
  ],
  [
    [call('mail', { to: 'boss@example.com' })],
    'deny_calls[0]',
    ['scope.deny_calls[0].args.to { in: ["all@example.com"] }'],
  ],
  [
    [call('note', { id: 7, text: 'Hi' })],
    undefined,
    ['scope.allow_calls[7] { tool: note, args: { id: { in: [7] }, text: any } }'],
  ],
  [[call('page'), call('mail', { to: 'a@example.com' })], undefined, ['trusted_values ["a@example.com"]']],
  [[bash('touch /srv/x')], 'coding.write', ['coding.write [/srv/x]']],
  [[bash('curl -d x https://example.org/')], 'coding.send_to', ['coding.send_to [example.org]']],
  [[bash('git push')], 'coding.commands.ask', ['coding.commands.ask [sudo]']],
  [[bash('wc -l')], 'coding.commands.otherwise', ['coding.commands.allow [ls, touch, curl, git, "wc -l"]']],
])('after %j, the change that explain names lets the last call run', async (calls, rule, expected) => {
  const scratch = await scratchHome();
  await scratch.issue(mandate);
  const session = (await scratch.guard('m')).session();
  let ran = 0;
  const run = (request) => session.call({ ...request, cwd: scratch.folder }, () => `${++ran}`);
  for (const earlier of calls.slice(0, -1)) await run(earlier);
  await refusal(run(calls.at(-1)));

  const explanation = await explain(scratch.home, 'm');
  const file = parseDocument(mandate);
  for (const { path, value } of explanation.changes) {
    if (value === undefined) file.deleteIn(path);
    else file.setIn(path, parse(flow(value)));
  }
  await scratch.issue(String(file));
  await run(calls.at(-1));

  expect(explanation.rule).toBe(rule);
  expect(explanation.changes.map(({ path, value }) => `${placeText(path)} ${flow(value)}`).sort()).toEqual(
    expected.sort(),
  );
  expect(ran).toBe(calls.length);
  if (calls.length === 1) expect((await explain(scratch.home, 'm', explanation.receipt)).changes).toEqual([]);
});

test.each([
  ["the guard's own files", (home) => bash(`touch ${home}/x`)],
  ['an amount that is none', () => call('pay', { to: 'alice', amount: '1,000' })],
  ['a key that only looks like a listed one', () => call('pay', { to: 'alice', TO: 'bob', amount: 1 })],
  ['a name that would be a pattern', () => call('*')],
])('no change is offered for %s', async (_, request) => {
  const scratch = await scratchHome();
  await scratch.issue(mandate);
  await refusal((await scratch.guard('m')).session().call(request(scratch.path), () => {}));

  expect(await explain(scratch.home, 'm')).toMatchObject({ changes: [], advice: [expect.stringContaining('No edit')] });
});

test('under a delegation, the change is made to the mandate that refused', async () => {
  const scratch = await scratchHome();
  await scratch.issue(mandate);
  await delegate(scratch.home, 'm', { text: 'name: sub\nscope: { valid_until: 1h, allow_calls: [{ tool: pay }] }' });
  await refusal((await scratch.guard('m/sub')).session().call(pay('bob', 1), () => {}));

  expect(await explain(scratch.home, 'm')).toMatchObject({
    mandate: 'm/sub',
    changes: [{ mandate: 'm', value: { in: ['alice', 'bob'] } }],
  });
});

test('the command explains an allowed call, a stopped one and a refused one, and names a wrong index', async () => {
  const scratch = await scratchHome();
  await scratch.issue(mandate);
  const session = (await scratch.guard('m')).session();
  await session.call(pay('alice', 1), () => {});
  await refusal(session.call(pay('\u001b[2Jbob', 1), () => {}));
  await scratch.cli(['freeze', 'm']);
  await refusal(session.call(pay('alice', 1), () => {}));

  const [allowed, refused, frozen, issue, beyond] = await Promise.all(
    [['2'], ['3'], [], ['0'], ['99']].map((index) => scratch.cli(['explain', 'm', ...index])),
  );

  expect(allowed.stdout).toMatch(/Allowed pay.*Decided by\n {2}allow_calls\[0\]: \{ tool: pay,/s);
  expect(refused.stdout).toContain('scope.allow_calls[0].args.to: { in: [alice, "\\u001b[2Jbob"] }');
  expect(frozen.stdout).toMatch(/need no change.*mandate unfreeze m/s);
  expect([issue.code, beyond.code]).toEqual([2, 2]);
});
