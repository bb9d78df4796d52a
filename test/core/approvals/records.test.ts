import { describe, expect, test } from 'vitest';
import { approverSigners, digestEnrolment, guardianSigners } from '../../../src/core/approvals/admitted.js';
import { approversFor } from '../../../src/core/approvals/approvers.js';
import {
  askedTable,
  endAllowances,
  findApproval,
  pendingTable,
  requestTable,
} from '../../../src/core/approvals/records.js';
import { awaitDecision } from '../../../src/core/approvals/wait.js';
import { signerFromSeed } from '../../../src/core/keys/signer.js';
import { signStatement, timestamp } from '../../../src/core/keys/statement.js';
import { castVote } from '../../../src/core/standing/votes.js';
import { listApprovals, listGiven, viewOf } from '../../../src/services/approvals/inbox.js';
import { approve, grant, reject } from '../../../src/services/approvals/sign.js';
import { newApproval, newGrant } from '../../../src/services/approvals/statements.js';
import { submitApproval, submitGrant } from '../../../src/services/approvals/submit.js';
import { eraseRequest } from '../../../src/services/retention/requests.js';
import { core, minute } from '../call/support.js';
import { failureOf, withLimits } from '../journal/support.js';

const hour = 60 * minute;
const send = (args: object = { n: 1 }, more = {}) => ({ tool: 'send', args, ...more });
const mandate = (more = {}) => ({
  name: 'm',
  scope: { valid_until: '30d', allow_calls: [{ tool: 'send', approval: 'required' }] },
  ...more,
});

async function asking(more = {}) {
  const scene = await core(mandate(more));
  const { home, attempt } = scene;
  const ask = async (...call) => (await attempt(send(call[0], call[2]), call[1])).approval as string;
  return { ...scene, ask, find: (id) => findApproval(home, id), id: await ask() };
}

test('people who are enrolled approve, but no agent and no requester; a guardian must endorse their passkey', () => {
  const enrolment: any = { of: 'a' };
  const passkeys = {
    a: { member: 'person:kim', enrolment: digestEnrolment(enrolment) },
    b: { member: 'person:invited' },
    c: { member: 'did:guardian', enrolment: 'other' },
  };
  const [view, chain]: any[] = [
    { state: { passkeys } },
    [{ approvers: ['did:a', 'did:b'], guardians: {} }, { agent: 'did:b' }],
  ];
  const [approvers, guardians] = [approverSigners(view, chain), guardianSigners(view, chain)];
  expect([approvers.signers, approversFor(view, chain, { requester: 'Kim' }).signers]).toEqual([
    ['did:a', 'person:kim'],
    ['did:a'],
  ]);
  const tried: any[] = [
    ['a', []],
    ['a', ['m']],
    ['c', ['m']],
    ['gone', ['m']],
  ].map(([id, inviters]) => ({ id, enrolment, member: 'm', inviters }));
  expect([tried.map(approvers.passkeys), tried.map(guardians.passkeys)]).toEqual([
    [true, true, false, false],
    [false, true, false, false],
  ]);
  expect(approverSigners({ state: {} } as any, chain).passkeys(tried[0])).toBe(false);
});

describe('a request', () => {
  test('is told of once, and is listed until its last millisecond', async () => {
    const { home, id, ask, notices, clock, find, attempt } = await asking();
    expect([await ask(), notices]).toMatchObject([
      id,
      [{ event: 'approval_requested', mandate: 'm', request: { id } }],
    ]);
    expect(await attempt(send(), { approval: id })).toMatchObject({
      decision: 'ask',
      reason: expect.stringMatching(`needs a person's approval. It has not run. Request ${id} is pending`),
    });
    clock.advance(24 * hour - 1);
    expect([await listApprovals(home), await listApprovals(home, 'm')]).toMatchObject([[{ id }], [{ id }]]);
    clock.advance(1);
    expect([await listApprovals(home), (await find(id)).status]).toEqual([[], 'expired']);
    withLimits({ pending_approvals: 1 });
    expect([(await attempt(send())).code, (await attempt(send({}))).reason]).toEqual([
      'approval_required',
      expect.stringMatching('1 requests wait'),
    ]);
    for (const list of [listApprovals, listGiven]) expect(await failureOf(list(home, 'm/x'))).toMatch('no_mandate');
    for (const other of [`${id}0`, `0${id}`, '0'.repeat(16)])
      expect(await failureOf(find(other))).toMatch('approval_unknown: There is no approval request');
  });

  test("keeps 4,000 characters of the agent's note", async () => {
    const { ask, find } = await asking();
    const note = 'a'.repeat(4000);
    expect((await find(await ask({ n: 2 }, { note }))).note).toBe(note);
    expect((await find(await ask({ n: 3 }, { note: `${note}b` }))).note).toBe(`${note}… (cut)`);
  });

  test('names the one that it most likely changes', async () => {
    const { home, principal, ask, find, attempt } = await asking();
    const other = await ask({ n: 2 });
    const moved = await ask({ n: 2 }, {}, { input: 'a' });
    await approve(home, moved, principal);
    const changed = await ask({ n: 3 });
    const named = await attempt(send({ n: 4 }), { approval: other });
    expect(named).toMatchObject({ code: 'approval_mismatch', reason: expect.stringMatching(/^This is not.*pending/) });
    const requests = await Promise.all([other, moved, changed, named.approval].map(find));
    expect(requests.map(({ previous }) => previous)).toEqual([undefined, other, moved, other]);
    expect(JSON.stringify(await viewOf(home, requests[2]))).toContain(moved);
    expect(await attempt(send({ n: 2 }, { input: 'a' }), { approval: changed })).toMatchObject({
      decision: 'deny',
      code: 'approval_mismatch',
      approval: changed,
    });
  });

  test('is erased whole, but a rejection stands without its values until its time is over', async () => {
    const { home, principal, id, ask, find, journal, attempt, clock } = await asking();
    const erase = (one) => journal.write((draft) => eraseRequest(draft, one));
    const count = (table) => journal.read(async (view) => (await view.list(table)).length);
    const pending = await ask({ password: 'marker' });
    await reject(home, id, principal, { reason: 'Private.' });
    expect(await attempt(send())).toMatchObject({ approval: id, reason: expect.stringMatching('reason: "Private."') });
    for (const one of [pending, pending, id]) await erase(one);
    expect(await Promise.all([requestTable, pendingTable, askedTable].map(count))).toEqual([1, 0, 2]);
    expect(await journal.read(({ state }) => state.unmasked)).toEqual({});
    const { operation, rejection, reason, masked } = await find(id);
    expect([operation, rejection, reason, masked]).toEqual([
      send({}, { context: {} }),
      { by: principal.did, reason: '', until: timestamp(clock.now() + hour) },
      '',
      true,
    ]);
    expect((await attempt(send())).reason).toBe('A person rejected this call. Do not repeat it.');
    clock.advance(hour);
    expect((await attempt(send())).code).toBe('approval_required');
    await erase(id);
    expect(await failureOf(find(id))).toMatch('approval_unknown');
  });

  test('keeps a secret for as long as its approval lasts, and no longer', async () => {
    const { home, principal, ask, journal, clock } = await asking();
    const id = await ask({ password: 'marker' });
    await approve(home, id, principal, { lasts: 2 * hour });
    const stored = async (step: number) => {
      clock.advance(step);
      await ask();
      return journal.read(async (view) => [
        (await view.get(requestTable, id))?.operation.includes('marker'),
        Object.keys(view.state.unmasked!),
      ]);
    };
    expect([await stored(2 * hour - 1), await stored(1)]).toEqual([
      [true, [id]],
      [false, []],
    ]);
  });

  test('is waited for while the lease has lapsed, and not once the mandate is frozen', async () => {
    const { home, principal, id, journal, clock } = await asking({ heartbeat: '1m' });
    const isOver = (one = id, signal?) => awaitDecision(journal, one, performance.now() + 5, signal);
    expect(await isOver()).toBe(false);
    clock.advance(2 * minute);
    expect(await isOver()).toBe(false);
    const waiting = (one, signal?) => awaitDecision(journal, one, Infinity, signal);
    expect(await waiting(id, AbortSignal.abort())).toBe(true);
    await castVote(home, 'm', 'freeze', principal);
    expect(await Promise.all([waiting(id), waiting('gone')])).toEqual([true, true]);
  });
});

describe('a decision', () => {
  test('is refused with its cause', async () => {
    const { home, principal, id, find, clock, ask } = await asking();
    const request = await find(id);
    const submit = async (change, terms = {}, make: any = newApproval, to = submitApproval) => {
      const statement = make(request, clock.now(), terms);
      return to(
        home,
        id,
        await signStatement({ ...statement, subject: { ...statement.subject, ...change } }, principal),
      );
    };
    for (const [attempt, cause] of [
      [() => approve(home, id, signerFromSeed()), /^approval_invalid: .*Only the mandate's approvers/],
      [() => approve(home, id, principal, { digest: 'other' }), /^approval_mismatch: .*Look at it again/],
      [() => submit({}, { lasts: 0 }), /^approval_expired/],
      [() => submit({ request: 'other' }), /^approval_mismatch: .*another request/],
      [() => submit({ operation: 'other' }), /^approval_mismatch: .*another operation/],
      [() => submit({ requester: 'other' }), /^approval_mismatch: .*another operation/],
      ...[0, 1.5, 1001].map((uses) => [() => submit({ uses }), /^approval_invalid: .*from 1 to 1000/]),
      [() => submit({}, { lasts: 24 * hour + minute + 1 }), /^approval_invalid: .*longer than a day/],
      [() => submit({ vary: 'n' }, {}, newGrant, submitGrant), /^approval_invalid: The grant is malformed/],
      [() => grant(home, id, principal, { vary: ['n', 'x'] }), /no argument "x" to vary/],
      [() => submit({}, { uses: 1000, lasts: 24 * hour + minute }), /^no failure/],
      [() => approve(home, id, principal), /^approval_invalid: .*is approved, so it cannot be decided again/],
      [() => reject(home, id, principal, { digest: request.digest.toUpperCase() }), /^no failure/],
      [() => reject(home, id, principal), /^approval_rejected/],
    ] as any)
      expect(await failureOf(attempt())).toMatch(cause);
    expect((await find(id)).rejection).toMatchObject({ by: principal.did, reason: '' });
    const used = await ask({});
    await approve(home, used, principal);
    await ask({});
    expect(await failureOf(reject(home, used, principal))).toMatch('approval_used');
  });

  test('of two people gives the least that either gave', async () => {
    const [a, b] = [signerFromSeed(), signerFromSeed()];
    const scope = { valid_until: '1d', allow_calls: [{ tool: 'send', approval: { approvers: 2 } }] };
    const { home, id, clock, last } = await asking({ approvers: [a.did, b.did], scope });
    await approve(home, id, a, { uses: 2, lasts: hour });
    expect(await last()).toMatchObject({ kind: 'approval', by: [a.did], cites: [1], values: { statement: {} } });
    expect(await failureOf(approve(home, id, a))).toMatch('it needs 2 different approvers');
    expect(await listGiven(home)).toEqual([]);
    await approve(home, id, b, { uses: 3, lasts: minute });
    expect(await listGiven(home)).toMatchObject([{ request: { id }, uses: 2, until: timestamp(clock.now() + minute) }]);
    clock.advance(minute);
    expect(await listGiven(home)).toEqual([]);
  });

  test.each([approve, grant])(
    'covers its uses, each with its evidence, and then says that it is used',
    async (give) => {
      const { home, principal, id, attempt, last, journal, ask } = await asking();
      await give(home, id, principal, { uses: 2 });
      await give(home, await ask({ n: 2 }), principal);
      expect((await attempt(send(), {}, { requester: 'other' })).decision).toBe('ask');
      for (const options of [{}, { approval: id }]) {
        expect((await listGiven(home, 'm')).map(({ request }) => request.id)).toContain(id);
        expect(await attempt(send(), options)).toMatchObject({
          code: 'allowed',
          approval: id,
          reason: expect.stringMatching(`${id} covers it`),
        });
        expect(await last()).toMatchObject(
          give === grant
            ? { grant: id, values: { grant: {} } }
            : { release: {}, values: { approval_salt: expect.any(String) } },
        );
      }
      expect((await journal.read((view) => view.get(requestTable, id)))?.status).toBe('used');
      expect(await attempt(send({ n: 9 }), { approval: id })).toMatchObject({
        code: 'approval_used',
        approval: id,
        reason: expect.stringMatching('has been used'),
      });
      await journal.write(endAllowances);
      expect([await listGiven(home), (await attempt(send({ n: 2 }))).decision]).toEqual([[], 'ask']);
    },
  );

  test.each([approve, grant])('that is withdrawn or has run out releases nothing, and is forgotten', async (give) => {
    const { home, principal, id, attempt, clock, journal, ask } = await asking();
    const allowances = () => journal.read(({ state }) => ({ ...state.approved, ...state.grants }));
    const other = await ask({ n: 2 });
    for (const one of [id, other]) await give(home, one, principal, { uses: 5, lasts: minute });
    await reject(home, id, principal);
    expect([(await attempt(send())).code, (await allowances())[id].uses]).toEqual(['approval_rejected', 0]);
    clock.advance(minute);
    expect(await attempt(send({ n: 2 }), { approval: other })).toMatchObject({
      code: 'approval_expired',
      approval: other,
      reason: expect.stringMatching('has expired'),
    });
    await give(home, await ask({ n: 3 }), principal, { lasts: minute });
    expect(Object.keys(await allowances())).toHaveLength(3);
    clock.advance(24 * hour);
    await give(home, await ask({ n: 4 }), principal);
    expect(Object.keys(await allowances())).toHaveLength(1);
  });
});
