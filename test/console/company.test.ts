import { describe, expect, test } from 'vitest';
import { findApproval } from '../../src/core/approvals/records.js';
import { newApproval } from '../../src/services/approvals/statements.js';
import { submitApproval } from '../../src/services/approvals/submit.js';
import { readIssuer } from '../../src/services/sign-in/issuer.js';
import { bank, payouts } from '../support/bank.js';
import { scratchHome } from '../support/home.js';
import { spawnServer } from '../support/server.js';
import { enrol, hasChromium, press, see, useChromium, visit } from './browser.js';
import { enrolled, send } from './device.js';
import { client, openIdProvider } from './provider.js';
import { consoleHome } from './support.js';

const hour = 3_600_000;

async function company({ more = {}, rule = { approval: 'required' } as object, settings = {} } = {}) {
  const provider = await openIdProvider(settings);
  const scratch = await consoleHome({ provider: { ...client, issuer: readIssuer(provider.issuer) } });
  const { url, home } = scratch;
  provider.register(url);
  const { people } = provider.directory;
  Object.assign(people, { dana: { groups: ['payers'] }, vic: { groups: ['audit'] }, nils: { groups: ['sales'] } });
  const sign_in = { issuer: provider.issuer, viewers: 'audit', approvers: 'payers', lasts: '1h' };
  const reissue = (terms = {}) => scratch.issue(payouts({ sign_in: { ...sign_in, ...terms }, ...more }, {}, rule));
  await reissue();
  const post = (path: string, body = {}) => send(url, `sign-in/${path}`, '', body, { origin: url });
  const signIn = async (who: string, enrol = false) => {
    const { url: page, secret } = await post('company');
    return post('returned', { query: await provider.visit(page, who), secret, enrol });
  };
  const tool = bank();
  const pay = async (amount: number, name = 'payouts') => tool.pay(await scratch.guard(name), amount);
  const file = async (amount: number, name = 'payouts') => {
    const call = { tool: 'pay', args: { to: 'alice', amount } };
    return findApproval(home, (await (await scratch.guard(name)).session().check(call, { ask: true })).approval!);
  };
  /** Hands the signature to the guard itself, so that no refusal comes from the console's session. */
  const approve = async (device, amount: number, name?: string) => {
    const request = await file(amount, name);
    const signed = device.signed(newApproval(request, home.clock(), { lasts: 12 * hour }));
    return submitApproval(home, request.id, signed).then(
      ({ status }) => status,
      ({ code }) => code,
    );
  };
  const join = async (who: string, again = false) => enrolled(url, (await signIn(who, again)).invitation);
  return { ...scratch, provider, people, reissue, post, signIn, tool, pay, file, approve, join };
}

test.for([{}, { conformIdTokenClaims: false }])(
  'a member enrols and approves, a viewer only reads, and a non-member gets nothing (%j)',
  async (settings) => {
    const { url, signIn, join, file, pay, tool, verify, issue, home, receipts } = await company({ settings });
    await issue(payouts({ name: 'other' }));
    expect(await signIn('nils')).toEqual({ http: 403, error: expect.objectContaining({ code: 'forbidden' }) });
    const viewer = await signIn('vic', true);
    expect(viewer.invitation).toBeUndefined();
    expect((await send(url, 'pulse', viewer.token)).logs).toEqual(['payouts']);

    const [dana, request] = [await join('dana'), await file(10)];
    expect(await pay(10)).toBe('approval_required');
    const statement = dana.signed(newApproval(request, home.clock(), {}));
    expect((await dana.ask('approval', { id: request.id, statement })).status).toBe('approved');
    await pay(10);
    expect(tool.total()).toBe(10);
    expect((await verify('payouts')).ok).toBe(true);
    const { release } = (await receipts('payouts')).find(({ body }) => body.release)!.body;
    expect(release!.statements[0].signatures[0].signer).toBe('person:dana@example.com');
    expect((await signIn('dana')).invitation).toBeUndefined();
  },
);

test('a removed member stops counting when the stated time is over, and so does what they signed', async () => {
  const { url, people, signIn, join, approve, pay, tool, clock } = await company();
  people.eli = { groups: ['payers'] };
  const [dana, eli, { token }] = [await join('dana'), await join('eli'), await signIn('dana')];
  people.dana = { groups: [] };
  clock.advance(hour - 5 * 60_000);
  expect(await approve(dana, 1)).toBe('approved');
  await signIn('eli');
  clock.advance(5 * 60_000);
  expect([await approve(dana, 2), await approve(eli, 3)]).toEqual(['approval_invalid', 'approved']);
  for (const amount of [1, 2, 3]) await pay(amount);
  expect(tool.total()).toBe(3);
  const refused = [await send(url, 'inbox', token), await dana.ask('inbox'), await signIn('dana')];
  expect(refused.map(({ http }) => http)).toEqual([401, 401, 403]);
});

test('a sign-in without the group, or a reissue without it or its provider, ends the right at once', async () => {
  const { people, signIn, join, approve, reissue } = await company();
  const dana = await join('dana');
  for (const terms of [{ approvers: 'others', viewers: 'payers' }, { issuer: 'https://login.example.com' }]) {
    await reissue(terms);
    expect(await approve(dana, 1)).toBe('approval_invalid');
  }
  await reissue();
  expect(await approve(dana, 1)).toBe('approved');
  people.dana = { groups: ['audit'] };
  await signIn('dana');
  expect(await approve(dana, 2)).toBe('approval_invalid');
});

test('a provider that is down blocks new sign-ins and nothing else', async () => {
  const { url, provider, post, signIn, join, approve, pay, tool } = await company();
  const [dana, { token }] = [await join('dana'), await signIn('vic')];
  provider.stop();
  expect((await post('company')).error.message).toContain(`Signing in at ${provider.issuer}/ failed`);
  const challenge = await post('challenge').then(({ http: _, ...statement }) => statement);
  const again = await post('passkey', { challenge, credential: dana.credential, assertion: dana.assertion(challenge) });
  for (const session of [token, again.token]) expect((await send(url, 'inbox', session)).http).toBe(200);
  await approve(dana, 10);
  await pay(10);
  expect(tool.total()).toBe(10);
});

test('a code works once, and only with the secret of the browser that asked for it', async () => {
  const { provider, post } = await company();
  const [own, other] = [await post('company'), await post('company')];
  const query = await provider.visit(own.url, 'dana');
  const state = new URL(other.url).searchParams.get('state');
  const finish = async (query: string, secret: string) =>
    (await post('returned', { query, secret, enrol: false })).http;
  expect(await finish(query, other.secret)).toBe(401);
  expect(await finish(query.replace(/state=\w+/, `state=${state}`), other.secret)).toBe(401);
  expect([await finish(query, own.secret), await finish(query, own.secret)]).toEqual([200, 401]);
});

test('one person counts once, whatever their devices and names, and an unverified address names nobody', async () => {
  const { people, join, approve, pay, tool } = await company({ rule: { approval: { approvers: 2 } } });
  const [laptop, phone] = [await join('dana'), await join('dana', true)];
  expect([await approve(laptop, 5), await approve(phone, 5)]).toEqual(['pending', 'approval_invalid']);
  people.dana = { groups: ['payers'], email: 'renamed@example.com' };
  expect(await approve(await join('dana'), 5)).toBe('pending');
  people.eli = { groups: ['payers'], email: 'renamed@example.com', email_verified: false };
  expect(await approve(await join('eli'), 5)).toBe('approved');
  await pay(5);
  expect(tool.total()).toBe(5);
});

test("a fifth device replaces a person's oldest", async () => {
  const { join, approve } = await company();
  const devices = [];
  while (devices.length < 5) devices.push(await join('dana', true));
  expect([await approve(devices[0], 1), await approve(devices[1], 1)]).toEqual(['approval_invalid', 'approved']);
});

test("a team's group approves for that team alone, and cannot open the log to itself", async () => {
  const { people, issue, signIn, join, approve } = await company({ more: { baseline: true }, rule: {} });
  const team = (name: string) =>
    issue(payouts({ name, extends: 'payouts', sign_in: { approvers: name } }, {}, { approval: 'required' }));
  await Promise.all([team('sales'), team('support')]);
  expect((await signIn('nils')).http).toBe(403);
  people.nils = { groups: ['sales', 'audit'] };
  const nils = await join('nils');
  expect(await approve(nils, 1, 'payouts/support')).toBe('approval_invalid');
  expect(await approve(nils, 1, 'payouts/sales')).toBe('approved');
});

test('serve takes the provider from its options, and refuses one without TLS', async () => {
  const [scratch, provider] = [await scratchHome(), await openIdProvider()];
  const options = (issuer: string) => ['--oidc-issuer', issuer, '--oidc-client', client.client];
  await scratch.issue(payouts({ sign_in: { issuer: provider.issuer, viewers: 'audit' } }));
  const { url } = await spawnServer(scratch, options(provider.issuer), { MANDATE_OIDC_SECRET: client.secret });
  provider.register(url);
  provider.directory.people.vic = { groups: 'audit' };
  const { url: page, secret } = await send(url, 'sign-in/company', '', {}, { origin: url });
  const body = { query: await provider.visit(page, 'vic'), secret, enrol: false };
  expect((await send(url, 'sign-in/returned', '', body, { origin: url })).http).toBe(200);
  expect(() => readIssuer('http://login.example.com')).toThrow('is not an issuer');
});

describe.skipIf(!hasChromium)('in a browser', () => {
  const open = useChromium();

  test('a member signs in, makes a passkey and approves a payment', { timeout: 120_000 }, async () => {
    const { url, provider, file, pay, tool } = await company();
    const { id } = await file(10);
    provider.directory.atKeyboard = 'dana';
    const page = await open(url);
    await press(page, 'Sign in with your company account');
    await enrol(page);
    expect(page.url()).toBe(`${url}/#/`);
    await visit(page, `#/approvals/${id}`);
    await press(page, 'Approve once');
    await see(page, 'Signed by dana@example.com');
    await pay(10);
    expect(tool.total()).toBe(10);
  });
});
