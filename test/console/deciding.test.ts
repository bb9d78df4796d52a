import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { describe, expect, test, vi } from 'vitest';
import { verifyRsa } from '../../src/core/keys/primitives.browser.js';
import { castVote } from '../../src/core/standing/votes.js';
import { approve } from '../../src/services/approvals/sign.js';
import { revokePasskeys } from '../../src/services/sign-in/enrol.js';
import { bank, payouts } from '../support/bank.js';
import { jsonLines, scratchHome } from '../support/home.js';
import { spawnServer } from '../support/server.js';
import { enrol, hasChromium, press, see, seriousFindings, tlsKey, useChromium, visit } from './browser.js';
import { consoleHome } from './support.js';

const needsApproval = payouts({}, {}, { approval: { above: 25 } });
const pay = (amount: number) => ({ tool: 'pay', args: { to: 'alice', amount } });
const ask = async (agent, call) => (await agent.session().check(call, { ask: true })).approval;

/** Counts the prompts that the page opens from now on. */
async function promptsOn(page) {
  await page.evaluate(`window.prompts = 0;
    for (const name of ['create', 'get']) {
      const real = navigator.credentials[name].bind(navigator.credentials);
      navigator.credentials[name] = (options) => (window.prompts++, real(options));
    }`);
  return () => page.evaluate('window.prompts');
}

test('inviting in an empty home says to issue a mandate first', async () => {
  const { cli } = await scratchHome();
  expect(await cli(['passkey', 'invite', 'principal'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('Issue a mandate first'),
  });
});

describe.skipIf(!hasChromium)('in Chromium', () => {
  const open = useChromium();

  test('a used invitation opens no prompt, also after a lost reply, and its passkey goes on working', async () => {
    const { issue, guard, invitation } = await consoleHome();
    await issue(needsApproval);
    const [agent, tool] = [await guard('payouts'), bank()];
    const page = await open(await invitation('person:dana'));
    const prompts = await promptsOn(page);
    await page.route('**/api/enrol', (route) => route.fetch().then(() => route.abort()));
    await press(page, 'Create a passkey');
    await page.getByRole('alert').waitFor();
    await press(page, 'Create a passkey');
    await see(page, 'Already used, sign in');
    expect(await prompts()).toBe(1);
    await page.reload();
    await press(page, 'Sign in');
    await press(page, 'Sign in with a passkey');
    await visit(page, `#/approvals/${await ask(agent, pay(40))}`);
    await press(page, 'Approve once');
    await see(page, 'The agent can now run it');
    expect(await tool.pay(agent, 40)).toBe('allowed');
  });

  test('an authenticator that has only RS256 enrols and approves', async () => {
    const { issue, guard, invitation, cli } = await consoleHome();
    await issue(needsApproval);
    const [agent, tool] = [await guard('payouts'), bank()];
    const page = await open(await invitation('person:dana'));
    await page.evaluate(`{
      const create = navigator.credentials.create.bind(navigator.credentials);
      navigator.credentials.create = ({ publicKey }) =>
        create({ publicKey: { ...publicKey, pubKeyCredParams: publicKey.pubKeyCredParams.filter(({ alg }) => alg === -257) } });
    }`);
    await enrol(page);
    await visit(page, `#/approvals/${await ask(agent, pay(40))}`);
    await press(page, 'Approve once');
    await see(page, 'The agent can now run it');
    expect(await tool.pay(agent, 40)).toBe('allowed');
    const { release } = jsonLines((await cli(['export', 'payouts'])).stdout).find(({ body }) => body?.release).body;
    const [{ algorithm, enrolment, authenticator_data, client_data, value }] = release.statements[0].signatures;
    const hex = (text: string) => Buffer.from(text, 'hex');
    const signed = Buffer.concat([
      hex(authenticator_data),
      Buffer.from(await crypto.subtle.digest('SHA-256', hex(client_data))),
    ]);
    const holds = (message) => verifyRsa(hex(enrolment.subject.public_key), message, hex(value));
    expect([algorithm, holds(signed), holds(signed.subarray(1))]).toEqual(['webauthn-rs256', true, false]);
  });

  test('whoever has signed, or has no right to, is told so with who has', async () => {
    const { home, issue, guard, invitation, key } = await consoleHome();
    const [ann, ben, cat] = [await key('ann'), await key('ben'), await key('cat')];
    await issue({
      ...payouts({}, {}, { approval: { approvers: 2 } }),
      approvers: [ann, ben],
      guardians: { quorum: 2, members: [ann, ben, cat] },
    });
    const [agent, tool] = [await guard('payouts'), bank()];
    const id = await ask(agent, pay(40));
    const pages = [];
    for (const name of ['ann', 'cat', 'person:dana']) pages.push(await enrol(await open(await invitation(name))));
    const [anns, cats, danas] = pages;
    await press(anns, 'Freeze');
    await see(anns, 'votes to freeze');
    await approve(home, id, await home.keys.signer('ann'));
    const told = async (page, hash, button, words) => {
      await visit(page, hash);
      await see(page, /1 of 2/);
      const prompts = await promptsOn(page);
      await press(page, button);
      await see(page, `${words}. Signed so far by ann.`);
      expect(await prompts()).toBe(0);
    };
    await told(anns, '#/', 'Freeze', 'You have signed this already');
    await told(danas, '#/', 'Freeze', 'Your passkey has no right to sign this');
    await told(anns, `#/approvals/${id}`, 'Approve once', 'You have signed this already');
    await told(cats, `#/approvals/${id}`, 'Approve once', 'Your passkey has no right to sign this');
    expect(await tool.pay(agent, 40)).toBe('approval_required');
  });

  test('always is signed with its words and a reason, and the page follows what becomes of it', async () => {
    const { home, issue, guard, invitation } = await consoleHome();
    await issue({
      name: 'desk',
      scope: { valid_until: '365d', allow_calls: [{ tool: 'get_*', approval: { reason: 'required' } }] },
    });
    const agent = await guard('desk');
    const get = (n: number, tool = 'get_ticket') => ({ tool, server: 'tracker', args: { n } });
    const runs = (call) =>
      agent
        .session()
        .call(call, () => true)
        .catch(() => false);
    const [first, second, third] = [
      await ask(agent, get(1)),
      await ask(agent, get(1, 'get_board')),
      await ask(agent, get(1, 'get_team')),
    ];
    const page = await enrol(await open(await invitation('person:dana'), { viewport: { width: 390, height: 844 } }));
    const submit = async (label: string, text: string) => {
      await page.getByLabel(label).fill(text);
      await page.getByLabel(label).press('Enter');
    };
    await visit(page, `#/approvals/${first}`);
    await page.getByText('Always allow this').click();
    await see(page, 'Allow the agent to call "get_ticket" of "tracker" with any arguments, for 90d');
    await page.getByLabel('Reason for approving').fill('It only reads');
    await press(page, 'Allow always');
    await see(page, 'Granted by dana');
    expect([await runs(get(2)), await runs(get(2, 'get_board'))]).toEqual([true, false]);
    await see(page, 'It released 1 call so far');
    await see(page, 'It only reads');
    expect(await page.evaluate('document.activeElement.innerText')).toMatch(/^Approved/);
    expect(await seriousFindings(page)).toEqual([]);
    await revokePasskeys(home, 'dana');
    expect(await runs(get(3))).toBe(false);

    await page.goto(await invitation('person:eve'));
    await enrol(page);
    await visit(page, `#/approvals/${first}`);
    await see(page, 'It cannot be used, because a signer may not approve any more');
    await visit(page, `#/approvals/${second}`);
    await see(page, 'get_board');
    await submit('Reason for rejecting', 'Not that board');
    await see(page, 'Rejected. It will not run.');
    expect((await agent.session().check(get(1, 'get_board'), { ask: true })).reason).toContain('Not that board');
    await castVote(home, 'desk', 'freeze', await home.keys.signer('principal'));
    await visit(page, `#/approvals/${third}`);
    await see(page, 'Nothing runs while the mandate is frozen');
    await submit('Reason for approving', 'For later');
    await see(page, 'Approved. Nothing runs while the mandate is frozen.');
  });

  test("over TLS under a host name, a person enrols and approves from a notification's link", async () => {
    const scratch = await scratchHome();
    const { folder, path, write, cli } = scratch;
    await scratch.issue(needsApproval);
    const [cert, key, notice] = ['cert.pem', 'key.pem', 'notice.json'].map((name) => join(folder, name));
    const subject = ['-subj', '/CN=mandate.test', '-addext', 'subjectAltName=DNS:mandate.test'];
    execFileSync('openssl', ['req', '-x509', '-key', write('key.pem', tlsKey), '-out', cert, ...subject]);
    // The public address names the port, so that is found first.
    const probe = createServer().listen(0, '127.0.0.1');
    await once(probe, 'listening');
    const { port } = probe.address() as any;
    await once(probe.close(), 'close');
    const url = `https://mandate.test:${port}`;
    await spawnServer(scratch, ['--port', `${port}`, '--public-url', url, '--tls-cert', cert, '--tls-key', key]);
    writeFileSync(join(path, 'notify.yaml'), JSON.stringify({ public_url: url, command: ['tee', notice] }));
    const page = await enrol(
      await open((await cli(['passkey', 'invite', 'dana', '--keyless', '--url', url])).stdout.trim()),
    );
    await press(page, 'Sign out');

    const paid = [];
    const held = (await scratch.guard('payouts'))
      .session()
      .call(pay(40), ({ args }) => paid.push(args), { wait: 120_000 });
    await page.goto(await vi.waitFor(() => JSON.parse(readFileSync(notice, 'utf8')).link, { timeout: 60_000 }));
    await press(page, 'Sign in with a passkey');
    expect(paid).toEqual([]);
    await press(page, 'Approve once');
    await held;
    expect([paid, new URL(page.url()).origin]).toEqual([[pay(40).args], url]);
  });
});
