import { join } from 'node:path';
import { DatabaseSync } from '@photostructure/sqlite';
import { describe, expect, onTestFinished, test } from 'vitest';
import { findApproval } from '../../../src/core/approvals/records.js';
import { signerFromSeed } from '../../../src/core/keys/signer.js';
import { signStatement } from '../../../src/core/keys/statement.js';
import { mandateOf } from '../../../src/core/standing/chain.js';
import { approve, reject } from '../../../src/services/approvals/sign.js';
import { newApproval, newGrant } from '../../../src/services/approvals/statements.js';
import { submitApproval } from '../../../src/services/approvals/submit.js';
import { exportReceipts } from '../../../src/services/export.js';
import { collect, refusal } from '../../support/home.js';
import { bank, codeOf, minute, toAlice, toMallory } from './support.js';

const invalid = { code: 'approval_invalid' };
const twoApprovers = { rule: { approval: { approvers: 2 } } };

test('a rule for two approvers needs two different keys', async () => {
  const { home, carol, dave, ask, call, ran } = await bank(twoApprovers);
  const id = await ask();
  await approve(home, id, carol, { uses: 5 });
  await expect(approve(home, id, carol)).rejects.toMatchObject(invalid);
  expect([await ask(), ran]).toEqual([id, []]);
  await approve(home, id, dave);
  await call();
  expect([await codeOf(call()), ran]).toEqual(['approval_required', [toAlice]]);
});

test('a signature that has expired does not count toward two', async () => {
  const { home, carol, dave, clock, ask, call } = await bank(twoApprovers);
  const id = await ask();
  await approve(home, id, carol, { lasts: minute });
  clock.advance(2 * minute);
  await approve(home, id, dave);
  expect(await ask()).toBe(id);
  await approve(home, id, carol);
  expect(await call()).toBe('sent');
});

test("neither the agent's key nor a stranger's can approve or reject", async () => {
  const agent = signerFromSeed();
  const { home, carol, ask, call, ran } = await bank({ agent: agent.did });
  const id = await ask();
  for (const key of [agent, signerFromSeed()]) {
    await expect(approve(home, id, key)).rejects.toMatchObject(invalid);
    await expect(reject(home, id, key)).rejects.toMatchObject(invalid);
  }
  expect([await ask(), ran]).toEqual([id, []]);
  await approve(home, id, carol);
  expect(await call()).toBe('sent');
});

test('a mandate cannot name its agent as an approver', async () => {
  const { did } = signerFromSeed();
  await expect(bank({ agent: did, approvers: [did] })).rejects.toThrow(/agent/);
});

test.each(['DID', 'key name'])('an approver cannot approve a request made under their own %s', async (form) => {
  const { home, guard, carol, dave, dispatch, ran } = await bank();
  const call = () =>
    guard
      .session({ requester: form === 'DID' ? carol.did : 'carol' })
      .call({ tool: 'transfer', args: toAlice }, dispatch);
  const id = (await refusal(call())).approval!;
  await expect(approve(home, id, carol)).rejects.toMatchObject(invalid);
  expect([await codeOf(call()), ran]).toEqual(['approval_required', []]);
  await approve(home, id, dave);
  expect(await call()).toBe('sent');
});

test('a statement signed elsewhere counts only as it was signed, for its own request, once', async () => {
  const { home, carol, clock, ask, call, ran } = await bank();
  const [small, large] = [await findApproval(home, await ask()), await findApproval(home, await ask(toMallory))];
  const signed = await signStatement(newApproval(small, clock.now()), carol);
  const sign = (statement) => signStatement(statement, carol);
  const attempts: [string, unknown, string][] = [
    [large.id, signed, 'approval_mismatch'],
    [large.id, { ...signed, subject: newApproval(large, clock.now()).subject }, 'approval_invalid'],
    [large.id, await sign(newApproval({ ...small, id: large.id }, clock.now())), 'approval_mismatch'],
    [small.id, { ...signed, subject: { ...signed.subject, uses: 9 } }, 'approval_invalid'],
    [small.id, { ...signed, signatures: [] }, 'approval_invalid'],
    [small.id, await sign(newGrant(small, clock.now())), 'approval_invalid'],
    [small.id, await sign(newApproval(small, clock.now(), { uses: 1001 })), 'approval_invalid'],
    [small.id, await sign(newApproval(small, clock.now(), { lasts: 25 * 60 * minute })), 'approval_invalid'],
    [small.id, await sign(newApproval(small, clock.now() - 16 * minute)), 'approval_expired'],
    [small.id, 'yes', 'approval_invalid'],
  ];
  for (const [id, statement, code] of attempts)
    await expect(submitApproval(home, id, statement)).rejects.toMatchObject({ code });
  expect([await ask(), await ask(toMallory), ran]).toEqual([small.id, large.id, []]);
  await submitApproval(home, small.id, signed);
  await call();
  await expect(submitApproval(home, small.id, signed)).rejects.toMatchObject({ code: 'approval_used' });
  expect(ran).toEqual([toAlice]);
});

describe('editing the database', () => {
  async function editable() {
    const scratch = await bank();
    const database = new DatabaseSync(join(scratch.path, 'mandate.db'));
    onTestFinished(() => void database.close());
    const read = (id) =>
      database.prepare("SELECT value FROM records WHERE kind = 'approval' AND key = ?").get(id).value as string;
    const put = (id, value) =>
      database.prepare("UPDATE records SET value = ? WHERE kind = 'approval' AND key = ?").run(value, id);
    return { ...scratch, database, read, put };
  }

  test('cannot mark a request approved', async () => {
    const { ask, call, read, put, ran } = await editable();
    const id = await ask();
    put(id, read(id).replace('"pending"', '"approved"'));
    expect([await codeOf(call()), ran]).toEqual(['store_tampered', []]);
  });

  test('cannot change an approved operation, or copy its approval to another', async () => {
    const { session, dispatch, approved, ask, call, read, put, ran } = await editable();
    const [other, id] = [await ask(toMallory), await approved()];
    const genuine = read(id);
    put(other, genuine);
    put(id, genuine.replace('alice', 'mallory'));
    expect([await codeOf(call(toMallory)), await codeOf(session.resume(id, dispatch)), ran]).toEqual([
      'store_tampered',
      'store_tampered',
      [],
    ]);
    put(id, genuine);
    expect(await call()).toBe('sent');
  });

  test.each(['used', 'withdrawn'])('cannot bring back an approval that was %s', async (end) => {
    const { home, carol, approved, call, read, put, ran } = await editable();
    const id = await approved();
    const before = read(id);
    await (end === 'used' ? call() : reject(home, id, carol));
    put(id, before);
    expect([await codeOf(call(toAlice, { approval: id })), await codeOf(call())]).toEqual([
      'store_tampered',
      'store_tampered',
    ]);
    expect(ran).toHaveLength(end === 'used' ? 1 : 0);
  });
});

describe('receipts', () => {
  test("of an approved call carry the approver's signature and no argument, and verify", async () => {
    const { home, principal, approved, call, verify } = await bank();
    await approved();
    await call();
    const receipts = await collect(exportReceipts(home, 'bank', {}));
    const { release } = receipts.find(({ body }) => body.release)!.body as any;
    expect(release).toMatchObject({
      released: release.approved,
      statements: [{ signatures: [{ signer: principal.did }] }],
    });
    expect(JSON.stringify(receipts)).not.toContain('alice');
    expect(await verify('bank')).toMatchObject({ ok: true, checks: { approval: true } });
  });

  // The notary itself signs these, as a faulty guard would, so that only the approval check can catch them.
  const other = 'ab'.repeat(32);
  const faults = {
    'nothing wrong': (release, detail) => [release, detail],
    'another released operation': (release, detail) => [{ ...release, released: other }, detail],
    'an operation that nobody signed': (release, detail) => [{ ...release, approved: other, released: other }, detail],
    'no signature': (release, detail) => [{ ...release, statements: [] }, detail],
    'other disclosed arguments': (release, detail) => [
      release,
      { ...detail, operation: { ...detail.operation, args: toMallory } },
    ],
  };
  test.each(Object.entries(faults))('with %s are judged so by `mandate verify`', async (fault, change) => {
    const { home, approved, call, cli, write } = await bank();
    await approved();
    await call();
    const { body, disclosure } = (await collect(exportReceipts(home, 'bank', { disclose: true }))).find(
      (receipt) => receipt.body.release,
    )!;
    const [release, detail] = change(body.release, JSON.parse(disclosure!.values));
    const { id: mandate, notary } = await mandateOf(home, 'bank');
    await home
      .journal('bank')
      .write((draft) =>
        draft.append({ mandate, kind: 'decision', decision: 'allow', code: 'allowed', release }, detail),
      );
    const lines = (await collect(exportReceipts(home, 'bank', { disclose: true }))).map((receipt) =>
      JSON.stringify(receipt),
    );
    const { code, stdout } = await cli([
      'verify',
      write('log.jsonl', lines.join('\n')),
      '--key',
      notary,
      '--whole',
      '--json',
    ]);
    const sound = fault === 'nothing wrong';
    expect([code, JSON.parse(stdout).checks]).toMatchObject([
      sound ? 0 : 1,
      { signature: true, proof: true, approval: sound },
    ]);
  });
});
