import { expect, test } from 'vitest';
import { findApproval } from '../../../src/core/approvals/records.js';
import { approve, grant, reject } from '../../../src/services/approvals/sign.js';
import { codingProject } from '../../defences/shell/support.js';
import { filesHolding, refusal, scratchHome } from '../../support/home.js';

const secret = 'Fake9marker7';
const args = { user: 'kim', password: secret };

async function setUp(rule: object = {}) {
  const scratch = await scratchHome();
  const mandate = { name: 'admin', scope: { valid_until: '30d', allow_calls: [{ tool: 'login', ...rule }] } };
  await scratch.issue(mandate);
  const session = (await scratch.guard('admin')).session();
  const got: unknown[] = [];
  const tool = ({ args }) => got.push(args);
  const call = (given: object = args) => session.call({ tool: 'login', args: given }, tool);
  const person = await scratch.home.keys.signer('principal');
  return { ...scratch, mandate, session, got, tool, call, person, stored: () => filesHolding(scratch.path, secret) };
}

test('the tool gets a secret, and the home and the log do not', async () => {
  const { call, got, stored, cli, verify } = await setUp();
  const given = { ...args, dsn: `postgresql://app:${secret}@db/shop`, memo: `ghp_${secret.repeat(3)}` };
  await call(given);
  expect([got, stored(), (await verify('admin')).ok]).toEqual([[given], [], true]);
  expect((await cli(['log', 'admin'])).stdout).toContain(
    '{"user":"kim","password":"[masked]","dsn":"postgresql://app:[masked]@db/shop","memo":"[masked]"}',
  );
});

test.each([secret, `${secret}"\n`, secret.repeat(30)])(
  'a refusal does not repeat the password %j',
  async (password) => {
    const { call, stored } = await setUp({ args: { password: { in: ['other'] } } });
    const { decision, reason } = await refusal(call({ password }));
    expect([decision, reason.includes(secret), stored()]).toEqual(['deny', false, []]);
  },
);

test('an agent cannot hide another argument by also giving it as a password', async () => {
  const { call, receipts } = await setUp();
  await call({ user: 'mallory', password: 'mallory' });
  expect((await receipts('admin'))[1]?.detail).toMatchObject({ operation: { args: { user: 'mallory' } } });
});

test('a request shows and binds the secret until it is used, and its export verifies', async () => {
  const { call, home, person, session, tool, got, stored, verify } = await setUp({ approval: 'required' });
  const { approval: id = '' } = await refusal(call());
  expect((await findApproval(home, id)).operation.args).toEqual(args);
  await approve(home, id, person);
  const other = session.call({ tool: 'login', args: { ...args, password: 'another' } }, tool, { approval: id });
  expect((await refusal(other)).code).toBe('approval_mismatch');
  await session.resume(id, tool);
  expect((await refusal(session.resume(id, tool))).code).toBe('approval_used');
  expect([got, stored()]).toEqual([[args], []]);
  expect(await verify('admin')).toMatchObject({ ok: true, checks: { approval: true } });
});

test.each(['rejected', 'expired', 'reissued', 'granted and used'])('a request that is %s loses it', async (end) => {
  const { call, home, person, clock, issue, mandate, stored } = await setUp({ approval: 'required' });
  const { approval: id = '' } = await refusal(call());
  expect(stored()).not.toEqual([]);
  if (end === 'rejected') await reject(home, id, person);
  if (end === 'expired') clock.advance(2 * 86_400_000);
  if (end === 'reissued') await issue({ ...mandate, agent: (await home.keys.ensure('other')).did });
  if (end === 'granted and used') await grant(home, id, person, { uses: 1 }).then(() => call());
  expect((await findApproval(home, id)).operation.args).toEqual({ ...args, password: '[masked]' });
  await refusal(call({ user: 'kim' }));
  expect(stored()).toEqual([]);
});

test('a secret in a shell command is kept nowhere, not even as the origin of a download', async () => {
  const { session, bash, path, clock } = await codingProject();
  for (const command of [
    `git clone https://kim:${secret}@github.com/team/app`,
    `PGPASSWORD=${secret} psql -c 'select 1'`,
    `echo --password ${secret} > ${path}/note`,
  ])
    await session.call(bash(command), () => '').catch(() => undefined);
  // Some of them wait for a person.
  clock.advance(2 * 86_400_000);
  await session.call(bash('ls'), () => '').catch(() => undefined);
  expect([filesHolding(path, secret), filesHolding(path, 'github.com/team/app').length > 0]).toEqual([[], true]);
});
