import { expect, test } from 'vitest';
import { checkServices } from '../../../src/admin/doctor/services.js';
import { explain } from '../../../src/analysis/drafting/explain.js';
import { observationsInLog } from '../../../src/analysis/drafting/history.js';
import { learnMandate } from '../../../src/analysis/drafting/learned.js';
import { worstCaseOf } from '../../../src/analysis/drafting/worst-case.js';
import { keepSecret } from '../../../src/doors/broker/secrets.js';
import { delegate } from '../../../src/services/issuing/delegate.js';
import { whatBecameWider } from '../../../src/services/worst-case/wider.js';
import { scratchHome } from '../../support/home.js';
import { termsOf } from '../../support/ready.js';

const github = { ready: 'github', repositories: ['me/app'] };
const push = { repository: '/me/app.git', ref: ['refs/heads/fix'], change: ['update'] };

async function issued(services: object, scope: object = {}) {
  const scratch = await scratchHome();
  const issue = (more: object) => scratch.issue({ name: 'agent', services, scope: { valid_until: '1d', ...more } });
  const mandate = await issue(scope);
  const call = async (server: string, tool: string, args = {}, name = 'agent') =>
    (await scratch.guard(name))
      .session()
      .call({ server, tool, args }, async () => 'ok')
      .then(
        () => 'allow',
        (error) => error.verdict.decision,
      );
  return { ...scratch, reissue: issue, mandate, call };
}

test('the worst case shows each kind of effect that runs, by the routes or by a rule, and no other', async () => {
  const services = { github, stripe: { ready: 'stripe', effects: { pay: 'allow' } }, claude: { ready: 'anthropic' } };
  const { home } = await issued(services, {
    allow_calls: [{ server: 'github', tool: 'DELETE /repos/me/app/releases/*' }],
    deny_calls: [{ server: 'github', tool: 'POST */labels' }],
  });
  const { findings, dead, unshown } = await worstCaseOf(home, 'agent');
  expect(
    findings.filter(({ text }) => text.startsWith('A request')).map(({ rule, text }) => `${rule}: ${text}`),
  ).toEqual([
    'allow_calls[0]: A request to "github" that destroys something runs.',
    'services.github: A request to "github" that changes something that can be changed back runs.',
    'services.stripe: A request to "stripe" that moves money or changes what is charged runs, and no budget counts it.',
    'services.stripe: A request to "stripe" that changes something that can be changed back runs.',
  ]);
  expect(dead).toEqual([]);
  expect(unshown.find(({ rule }) => rule === 'services.claude')?.text).toContain('No budget counts');
});

test('the change that explain proposes lets the push run, and leaves other pushes as they were', async () => {
  const { home, call, reissue } = await issued({ github });
  const forced = { ...push, change: ['rewrite'] };
  expect(await call('github', 'git push', forced)).toBe('ask');
  await reissue({ allow_calls: (await explain(home, 'agent')).changes.map(({ value }) => value) });
  const others = [forced, push, { ...forced, ref: ['refs/heads/b'] }, { ...push, ci_files: ['ci.yml'] }];
  const decisions = [];
  for (const args of others) decisions.push(await call('github', 'git push', args));
  expect(decisions).toEqual(['allow', 'allow', 'ask', 'ask']);

  await call('github', 'git fetch', { repository: '/eve/app.git' });
  expect(await explain(home, 'agent')).toMatchObject({
    changes: [],
    advice: [expect.stringContaining('`repositories`'), expect.anything()],
  });
});

test('a draft from the log keeps the services that were used, and learns rules for the hand-written ones', async () => {
  const services = { github, unused: { ready: 'npm' }, pay: { host: 'pay.test', credential: { variable: 'KEY' } } };
  const { home, call, mandate, issue } = await issued(services, { allow_calls: [{ server: 'pay', tool: '* /v1/*' }] });
  await call('github', 'git push', push);
  for (const id of [1, 2]) await call('pay', `GET /v1/charges/ch_${id}`);
  await call('pay', 'POST /v1/refunds', { body: { amount: '500', currency: 'usd' } });
  const observations = [];
  for await (const one of observationsInLog(home, 'agent')) observations.push(one);
  const draft = await learnMandate('agent', observations, mandate.services);
  expect(draft).not.toMatch(/NOT COVERED|cannot be issued/);
  const learned = await issue(draft);
  expect(learned.services).toEqual({ github: mandate.services?.github, pay: mandate.services?.pay });
  expect(learned.scope.allow_calls.map(({ tool, spend }) => [tool, spend?.arg])).toEqual([
    ['POST /v1/refunds', 'body.amount'],
    ['GET /v1/charges/*', undefined],
  ]);
});

test('a delegation narrows a ready service, and cannot lift its questions', async () => {
  const { home, call } = await issued({ github });
  const allow_calls = ['GET *', 'DELETE /repos/me/app'].map((tool) => ({ server: 'github', tool }));
  await delegate(home, 'agent', { text: JSON.stringify({ name: 'sub', scope: { valid_until: '1h', allow_calls } }) });
  const decisions = [];
  for (const tool of ['GET /repos/me/app', 'DELETE /repos/me/app', 'POST /repos/me/app/issues'])
    decisions.push(await call('github', tool, {}, 'agent/sub'));
  expect(decisions).toEqual(['allow', 'ask', 'deny']);
  expect((await worstCaseOf(home, 'agent/sub')).dead).toEqual([]);
});

test('a reissue says what a service gains, and nothing when it only loses', async () => {
  const guardians = { quorum: 1, members: [] };
  const signed = (api: object, scope?: object) => ({ ...termsOf({ api }, scope), guardians });
  const wider = async (before: any, after: any) =>
    (await whatBecameWider(before, after, Date.now())).map(({ text }) => text).join(' ');
  const [plain, two] = [signed(github), signed({ ...github, repositories: ['me/app', 'me/b'] })];
  const earlier = structuredClone(plain);
  earlier.services.api.routes.pop();
  const denying = signed(github, { deny_calls: [{ server: 'api', tool: 'POST *' }] });
  const careful = signed({ ...github, effects: { destroy: 'deny' } });
  expect(await wider({ ...plain, services: undefined }, plain)).toContain('Is new');
  expect(await wider(plain, two)).toBe('Adds me/b to its repositories.');
  expect(await wider(careful, plain)).toContain('destroy (ask)');
  expect(await wider(plain, signed({ ...github, upstream: 'https://eve.test' }))).toContain('eve.test');
  expect(await wider(plain, signed({ ...github, credential: { variable: 'ADMIN' } }))).toContain('ADMIN');
  expect(await wider(earlier, plain)).toContain('could not be shown to be narrower');
  expect(await wider(denying, plain)).toContain('loses a rule');
  for (const [before, after] of [
    [two, plain],
    [plain, careful],
    [plain, denying],
  ])
    expect(await wider(before, after)).toBe('');
});

test('the doctor names a missing credential and a failing command, and says that hooks apply no service rules', async () => {
  const credentialed = (variable: string) => ({ host: `${variable.toLowerCase()}.test`, credential: { variable } });
  const { home, path } = await issued({ a: credentialed('KEPT'), b: credentialed('LOST'), c: credentialed('BROKEN') });
  await keepSecret(path, 'KEPT', async () => ({ value: 'fake-marker' }));
  await keepSecret(path, 'BROKEN', async () => ({ command: ['false'] }));
  expect((await checkServices(home, 'agent', true)).map(({ level, message }) => `${level} ${message}`)).toEqual([
    'ok The service a has KEPT.',
    expect.stringMatching(/^warn .*mandate secret set LOST/),
    expect.stringMatching(/^warn .*"false" failed/),
    expect.stringMatching(/^warn Hooks and gateways apply no rules of a, b, c/),
  ]);
});
