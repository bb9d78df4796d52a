import { describe, expect, test } from 'vitest';
import { signerFromSeed } from '../../../src/core/keys/signer.js';
import { newStatement, signersOf, signStatement } from '../../../src/core/keys/statement.js';
import { dealShares, finishKey, startKey } from '../../../src/services/guardians/frost/keygen.js';
import { newRoster } from '../../../src/services/guardians/frost/roster.js';
import { combineShares, commitToSign, signShare } from '../../../src/services/guardians/frost/signing.js';

const now = Date.parse('2030-01-01T00:00:00Z');
const members = [signerFromSeed(), signerFromSeed(), signerFromSeed()];
const roster = newRoster(
  'board',
  2,
  members.map(({ did }) => did),
);
const messagesOf = (steps) => steps.map(({ message }) => message);
const resigned = (message, subject, signer) =>
  signStatement({ ...message, subject: { ...message.subject, ...subject }, signatures: [] }, signer);

const started = await Promise.all(members.map((member) => startKey(roster, member, now)));
const openings = messagesOf(started);
const dealt = await Promise.all(started.map(({ pending }, at) => dealShares(pending, openings, members[at], now)));
const dealings = messagesOf(dealt);
const keys = await Promise.all(dealt.map(({ pending }) => finishKey(pending, [...openings, ...dealings], now)));

describe('making a group key', () => {
  test('every member ends with the same key and a share of its own', () => {
    expect(new Set(keys.map(({ did }) => did)).size).toBe(1);
    expect(new Set(keys.map(({ share }) => share)).size).toBe(3);
  });

  test('a share opens only for its recipient', async () => {
    const eavesdropper = { ...dealt[0].pending, identity: dealt[1].pending.identity };
    await expect(finishKey(eavesdropper, [...openings, ...dealings], now)).rejects.toThrow('cannot be opened');
  });

  test("an outsider's file cannot stand in for a member's", async () => {
    const forged = await resigned(openings[2], {}, signerFromSeed());
    await expect(dealShares(started[0].pending, [openings[0], openings[1], forged], members[0], now)).rejects.toThrow(
      members[2].did,
    );
  });

  test('a member who shows different openings to different peers is caught', async () => {
    const other = await startKey(roster, members[2], now);
    const misled = await dealShares(started[1].pending, [openings[0], openings[1], other.message], members[1], now);
    const seen = [...openings, dealings[0], misled.message, dealings[2]];
    await expect(finishKey(dealt[0].pending, seen, now)).rejects.toThrow('saw other `frost start` files');
    await expect(dealShares(misled.pending, openings, members[1], now)).rejects.toThrow('have changed');
  });

  test("a member cannot copy another's commitment", async () => {
    const copied = await resigned(openings[1], {}, members[2]);
    await expect(dealShares(started[0].pending, [openings[0], openings[1], copied], members[0], now)).rejects.toThrow(
      'proof of knowledge',
    );
  });

  test("a share that does not match its dealer's commitment is refused", async () => {
    const wrong = await resigned(dealings[2], { sealed: dealings[1].subject.sealed }, members[2]);
    await expect(finishKey(dealt[0].pending, [...openings, dealings[0], dealings[1], wrong], now)).rejects.toThrow(
      'does not match',
    );
  });

  test.each([1, 4])('a threshold of %i among three is refused', (threshold) => {
    expect(() => newRoster('board', threshold, roster.members)).toThrow('threshold');
  });
});

describe('signing', () => {
  function ceremony(
    statement = newStatement('vote', 'id', { action: 'freeze', epoch: 0 }, now + 60_000),
    kept = new Map(),
  ) {
    const vault = {
      keep: async (id, nonces) => void kept.set(id, nonces),
      take: async (id) => [kept.get(id), kept.delete(id)][0],
    };
    const signing = (at) => ({ key: keys[at], statement, now });
    return {
      kept,
      commit: (at) => commitToSign(signing(at), members[at], vault),
      sign: (at, messages) => signShare(signing(at), messages, members[at], vault),
      combine: (messages) => combineShares(signing(0), messages),
    };
  }

  test.each([[[0, 1]], [[0, 2]], [[1, 2]], [[0, 1, 2]]])('members %j sign for the group', async (signers) => {
    const { commit, sign, combine } = ceremony();
    const commits = await Promise.all(signers.map(commit));
    const shares = await Promise.all(signers.map((at) => sign(at, commits)));
    expect(signersOf(await combine([...commits, ...shares]))).toEqual([keys[0].did]);
  });

  test('one member is not enough, even with two copies of its commitment', async () => {
    const { commit, sign } = ceremony();
    const alone = await commit(0);
    await expect(sign(0, [alone, alone])).rejects.toThrow('Only 1 of 2');
  });

  test('a late commitment does not spoil a signing that has begun', async () => {
    const { commit, sign, combine } = ceremony();
    const messages = [await commit(0), await commit(1)];
    messages.push(await sign(0, messages), await commit(2));
    messages.push(await sign(1, messages));
    expect(signersOf(await combine(messages))).toEqual([keys[0].did]);
  });

  test('nonces sign once, whoever else is brought in', async () => {
    const { commit, sign } = ceremony();
    const mine = await commit(0);
    await sign(0, [mine, await commit(1)]);
    await expect(sign(0, [mine, await commit(2)])).rejects.toThrow('never used twice');
  });

  test('a commitment to one statement does not sign another', async () => {
    const first = ceremony();
    const second = ceremony(undefined, first.kept);
    await expect(second.sign(0, [await first.commit(0), await second.commit(1)])).rejects.toThrow('not among');
  });

  test('a wrong share names its sender', async () => {
    const { commit, sign, combine } = ceremony();
    const commits = [await commit(0), await commit(1)];
    const honest = await sign(0, commits);
    const wrong = await resigned(honest, {}, members[1]);
    await expect(combine([...commits, honest, wrong])).rejects.toThrow(`share of ${members[1].did} is wrong`);
  });
});
