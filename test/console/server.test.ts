import { request as httpRequest } from 'node:http';
import { describe, expect, test } from 'vitest';
import { findApproval } from '../../src/core/approvals/records.js';
import { randomHex } from '../../src/core/keys/bytes.js';
import { newVote } from '../../src/core/mandate/statements.js';
import { csvCell } from '../../src/doors/server/console/export.js';
import { changes, reads } from '../../src/doors/server/console/routes.js';
import { approve } from '../../src/services/approvals/sign.js';
import { newApproval } from '../../src/services/approvals/statements.js';
import { revokePasskeys } from '../../src/services/sign-in/enrol.js';
import { statusOf } from '../../src/services/status/status.js';
import { bank, payouts } from '../support/bank.js';
import { jsonLines, scratchHome } from '../support/home.js';
import { spawnServer } from '../support/server.js';
import { enrolled, send } from './device.js';
import { consoleHome, houseWith } from './support.js';

const signIn = (url: string, link: string) => send(url, 'sign-in/link', '', { code: link.split('/').at(-1) });

async function waiting(more: object = {}) {
  const scratch = await consoleHome();
  await scratch.issue(payouts(more, {}, { approval: 'required' }));
  const [guard, tool] = [await scratch.guard('payouts'), bank()];
  const file = async (amount: number) => {
    const verdict = await guard.session().check({ tool: 'pay', args: { to: 'alice', amount } }, { ask: true });
    return findApproval(scratch.home, verdict.approval!);
  };
  return { ...scratch, file, request: await file(10), pay: () => tool.pay(guard, 10) };
}

describe('signing in', () => {
  test('nothing is read or changed without a session, not even with an API credential', async () => {
    const { url, link, server } = await waiting();
    const credential = (await server.as('payouts', 'auditor')).token;
    for (const token of [randomHex(32), credential]) {
      for (const path of Object.keys(reads)) expect((await send(url, path, token)).http).toBe(401);
      for (const path of [...Object.keys(changes), 'export']) expect((await send(url, path, token, {})).http).toBe(401);
    }
    expect((await send(url, 'inbox', (await signIn(url, link())).token)).pending).toHaveLength(1);
  });

  test('a link works once and for an hour, and a session ends by time or by signing out', async () => {
    const { url, link, clock, cli } = await consoleHome();
    const [raced, late] = [link(), link()];
    const answers = await Promise.all([1, 2, 3].map(() => signIn(url, raced)));
    expect(answers.map(({ http }) => http).sort()).toEqual([200, 401, 401]);
    const { token } = answers.find(({ http }) => http === 200);
    const status = async (session: string) => (await send(url, 'inbox', session)).http;

    const fromCommand = (await signIn(url, (await cli(['console', 'link', '--url', url])).stdout.trim())).token;
    expect(await status(fromCommand)).toBe(200);
    await send(url, 'sign-out', fromCommand, {});
    clock.advance(3_600_000);
    expect([await status(fromCommand), (await signIn(url, late)).http, await status(token)]).toEqual([401, 401, 200]);
    clock.advance(11 * 3_600_000);
    const last = (await signIn(url, link())).token;
    expect([await status(token), await status(last)]).toEqual([401, 200]);
    await cli(['console', 'sign-out']);
    expect(await status(last)).toBe(401);
  });

  test("a passkey's sign-in answers this server's challenge, once", async () => {
    const { url, invitation, clock } = await waiting();
    const { credential, assertion } = await enrolled(url, await invitation('person:dana'));
    const fresh = async () => {
      const { http: _, ...challenge } = await send(url, 'sign-in/challenge', '', {});
      return challenge;
    };
    const answer = async (challenge) =>
      (await send(url, 'sign-in/passkey', '', { challenge, credential, assertion: assertion(challenge) })).http;
    const [first, second] = [await fresh(), await fresh()];
    expect([await answer(first), await answer(first)]).toEqual([200, 401]);
    expect(await answer({ ...second, nonce: randomHex(16) })).toBe(401);
    clock.advance(6 * 60_000);
    expect(await answer(second)).toBe(401);
  });

  test('other sites cannot use, frame or rebind the console', async () => {
    const { url, link, server } = await consoleHome();
    const { token } = await signIn(url, link());
    expect((await send(url, 'inbox', token, undefined, { origin: 'http://localhost:1' })).http).toBe(403);
    expect((await send(url, 'inbox', token, undefined, { origin: url })).http).toBe(200);
    const rebound = await new Promise<any>((answer) =>
      httpRequest(server.url, { headers: { host: 'rebound.example' } }, answer).end(),
    );
    expect(rebound.resume().statusCode).toBe(403);
    for (const path of ['/', '/verify']) {
      const { headers, status } = await fetch(url + path, { method: 'HEAD' });
      expect([status, headers.get('x-frame-options'), headers.get('set-cookie')]).toEqual([200, 'DENY', null]);
      expect(headers.get('content-security-policy')).toContain("frame-ancestors 'none'");
    }
  });

  test('--no-console serves no page', async () => {
    const { url } = await spawnServer(await scratchHome(), ['--no-console']);
    expect((await fetch(url)).status).toBe(404);
  });
});

describe('passkeys', () => {
  test('an approval counts only for its own operation, at its own origin, with the person verified', async () => {
    const { url, invitation, request, file, pay, clock } = await waiting();
    const { signed, ask } = await enrolled(url, await invitation('person:dana'));
    const [wanted, other] = [newApproval(request, clock.now()), newApproval(await file(1), clock.now())];
    for (const statement of [
      wanted,
      { ...wanted, signatures: signed(other).signatures },
      signed(wanted, { origin: 'http://localhost:1' }),
      signed(wanted, { flags: 0b001 }),
    ]) {
      expect((await ask('approval', { id: request.id, statement })).error.code).toBe('approval_invalid');
    }
    expect(await pay()).toBe('approval_required');
    await ask('approval', { id: request.id, statement: signed(wanted) });
    expect(await pay()).toBe('allowed');
  });

  test('an approver with a key and two passkeys counts once', async () => {
    const scratch = await consoleHome();
    const { url, home, invitation, cli, clock } = scratch;
    const approvers = [await scratch.key('ana'), await scratch.key('ben')];
    await scratch.issue(payouts({ approvers }, {}, { approval: { approvers: 2 } }));
    const [guard, tool] = [await scratch.guard('payouts'), bank()];
    await tool.pay(guard, 10);
    const id = jsonLines((await cli(['approvals', 'payouts', '--json'])).stdout)[0].id;
    const byPasskey = async (who: string) => {
      const { signed, ask } = await enrolled(url, await invitation(who));
      return ask('approval', { id, statement: signed(newApproval(await findApproval(home, id), clock.now())) });
    };
    expect((await byPasskey('ana')).status).toBe('pending');
    expect((await byPasskey('ana')).error.code).toBe('approval_invalid');
    await expect(approve(home, id, await home.keys.signer('ana'))).rejects.toThrow('already');
    expect(await cli(['passkey', 'invite', 'Ana', '--keyless'])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('would count twice'),
    });
    expect(await tool.pay(guard, 10)).toBe('approval_required');
    await byPasskey('ben');
    expect(await tool.pay(guard, 10)).toBe('allowed');
  });

  test('an invitation works once and in time, without a reissue', async () => {
    const { url, home, invitation, clock, request } = await waiting();
    const [used, late] = [await invitation('person:dana'), await invitation('person:eve')];
    expect([(await enrolled(url, used)).http, (await enrolled(url, used)).http]).toEqual([200, 409]);
    clock.advance(3_600_000);
    expect((await enrolled(url, late)).http).toBe(409);
    expect((await statusOf(home, 'payouts')).id).toBe(request.mandate);
  });

  test('revoking a passkey ends its session and its unused approvals', async () => {
    const { url, invitation, request, pay, clock, cli } = await waiting();
    const { signed, ask } = await enrolled(url, await invitation('person:dana'));
    expect((await ask('approval', { id: request.id, statement: signed(newApproval(request, clock.now())) })).http).toBe(
      200,
    );
    expect(jsonLines((await cli(['passkey', 'list', '--json'])).stdout)).toMatchObject([{ state: 'enrolled' }]);
    expect((await cli(['passkey', 'revoke', 'Dana'])).code).toBe(0);
    expect([(await ask('inbox')).http, await pay()]).toEqual([401, 'approval_required']);
  });

  test("a guardian's passkey votes only if the guardian endorsed its invitation", async () => {
    const elsewhere = await scratchHome();
    const guardian = (await elsewhere.home.keys.ensure('guardian')).did;
    const { url, home, invitation, clock } = await waiting({ guardians: { quorum: 1, members: [guardian] } });
    const freeze = async (link: string) => {
      const { signed, ask } = await enrolled(url, link);
      const statement = signed(newVote(await statusOf(home, 'payouts'), { action: 'freeze' }, clock.now()));
      await ask('vote', { name: 'payouts', statement });
      return (await statusOf(home, 'payouts')).state;
    };
    expect(await freeze(await invitation(guardian))).toBe('live');
    await revokePasskeys(home, guardian);
    const { stdout } = await elsewhere.cli(['passkey', 'endorse', await invitation(guardian), '--as', 'guardian']);
    expect(await freeze(stdout)).toBe('frozen');
  });

  test('a passkey reads only the mandates that it was invited to', async () => {
    const scratch = await waiting();
    await scratch.issue(payouts({ name: 'other' }));
    await houseWith(scratch, [{ title: 'ledger' }]);
    const { ask } = await enrolled(scratch.url, await scratch.invitation('person:dana', ['other']));
    const hidden = ['mandate?name=payouts', 'timeline?name=payouts', 'story?name=payouts&index=0', 'house?name=wallet'];
    hidden.push('tasks?name=payouts', 'task?name=payouts&task=0', 'diff?name=payouts&task=0&path=a');
    for (const path of [...hidden, 'cards?name=wallet&grade=quarantined', `request?id=${scratch.request.id}`]) {
      expect((await ask(path)).http, path).toBe(404);
    }
    expect((await ask('export', { name: 'payouts', format: 'csv', disclose: true })).http).toBe(404);
    expect(await ask('pulse')).toMatchObject({ logs: ['other'], pending: 0, viewer: 'dana' });
    expect((await ask('overview?most=9')).mandates.map(({ status }) => status.name)).toEqual(['other']);
  });
});

describe('reading the log', () => {
  async function reader() {
    const scratch = await consoleHome();
    await scratch.issue(payouts());
    const { token } = await signIn(scratch.url, scratch.link());
    const ask = (path: string, body?: object) => send(scratch.url, path, token, body);
    return { ...scratch, ask, agent: await scratch.guard('payouts') };
  }

  test('pages meet without a gap, and a list leaves out large values', async () => {
    const { ask, agent } = await reader();
    await bank().pay(agent, 1, 'alice', { memo: 'x'.repeat(60_000) });
    await Promise.all(Array.from({ length: 100 }, (_, at) => bank().pay(agent, at % 2 ? 1 : 99)));
    const found: any[] = [];
    for (let before = 1000; before > 0; ) {
      const { entries, reached } = await ask(`timeline?name=payouts&filter=refused&before=${before}`);
      found.unshift(...entries);
      before = reached;
    }
    expect(new Set(found.map(({ receipt }) => receipt.body.index)).size).toBe(51);
    expect(found).toHaveLength(51);
    expect(found[0].abridged).toMatch(/^Refused pay/);
    expect(JSON.stringify(found[0]).length).toBeLessThan(5000);
    expect((await ask('story?name=payouts&index=1')).entries[0].receipt.disclosure.values).toContain(
      'x'.repeat(60_000),
    );
  });

  test('the chart puts each payment in its hour', async () => {
    const { ask, agent, clock } = await reader();
    clock.stop();
    clock.advance(3_660_000 - (clock.now() % 3_600_000));
    await bank().pay(agent, '0.1');
    await bank().pay(agent, '0.2');
    clock.advance(2.5 * 3_600_000);
    await bank().pay(agent, 40);
    const [{ amounts }] = (await ask('mandate?name=payouts')).spending;
    expect(amounts).toEqual([...Array(21).fill('0'), '0.3', '0', '40']);
  });

  test('a CSV holds no formula, and values only on request; its ticket works once', async () => {
    const { ask, agent, url } = await reader();
    await agent
      .session()
      .call({ tool: '=1+1', args: { memo: 'private' } }, () => 0)
      .catch(() => undefined);
    const download = async (disclose: boolean) => {
      const address = `${url}/console/download/${(await ask('export', { name: 'payouts', format: 'csv', disclose })).ticket}`;
      const text = await (await fetch(address)).text();
      expect((await fetch(address)).status).toBe(401);
      return text;
    };
    expect(await download(true)).toMatch(/,"'=1\+1",.*private/);
    expect(await download(false)).not.toContain('private');
    expect(['+1', ' -1', '@x', '\t=1', 'a;=1', 'a"\nb', 'a=b'].map(csvCell)).toEqual([
      ...[`"'+1"`, `"' -1"`, `"'@x"`, '"\\u{9}=1"', `"a;'=1"`, '"a""\\u{a}b"', '"a=b"'],
    ]);
  });
});
