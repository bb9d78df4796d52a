import { existsSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { describe, expect, test } from 'vitest';
import { Failure } from '../../../src/core/operation/errors.js';
import { leafHash, verifyInclusion } from '../../../src/core/receipts/merkle.js';
import { verifyCheckpoint } from '../../../src/verify/checkpoint.js';
import { bareLog, failureOf, note, rows, withLimits } from './support.js';

const append = (journal) => journal.write((draft) => draft.append(note));
const sizeOf = (journal) => journal.read(({ size }) => size);

test('the head is signed, and proves each receipt and each earlier head', async () => {
  const { home, journal } = await bareLog();
  await append(journal);
  const { checkpoint, ...head } = await journal.head();
  const signed = verifyCheckpoint(checkpoint, (await home.keys.signer('notary')).did)!;
  expect([signed.log, signed.size, [...signed.root]]).toEqual([head.log, 2, [...head.root]]);
  expect(await journal.read(({ root }) => root)).toBe(Buffer.from(head.root).toString('hex'));
  const [{ body }] = await home.store.reader('m').entries(0, 1);
  const path = await journal.inclusionProof(0, 2);
  expect(verifyInclusion({ ...head, index: 0, path, leaf: leafHash(body) })).toBe(true);
  expect(await journal.consistencyProof(1, 2)).toEqual(path);
});

test('tasks that wait share a commit, up to 256, and past the limit they are refused', async () => {
  const { journal } = await bareLog();
  withLimits({ queued_calls: 258 });
  const seen = Array.from({ length: 258 }, () =>
    journal.write((draft) => {
      draft.state = { ...draft.state };
      draft.put(rows, 'a', 1);
      return draft.state.tables?.rows;
    }),
  );
  expect(await failureOf(append(journal))).toMatch('overloaded: 258 calls are waiting');
  await journal.idle();
  expect(await journal.read((view) => view.get(rows, 'a'))).toBe(1);
  expect((await Promise.all(seen)).filter(Boolean)).toHaveLength(2);
});

test('a store that fails refuses all who wait, and keeps nothing of theirs', async () => {
  const { home, journal, sql } = await bareLog();
  sql("CREATE TRIGGER no BEFORE INSERT ON receipts BEGIN SELECT raise(ABORT, 'no'); END");
  for (const failure of await Promise.all([1, 2].map(() => failureOf(append(journal)))))
    expect(failure).toMatch('(no)');
  sql('DROP TRIGGER no');
  expect(await append(journal)).toBe(1);
  await home.store.close();
  expect(await failureOf(append(journal))).toBe('store_unavailable: The guard was closed.');
});

test('a log that does not exist is no mandate, and a write that appends nothing makes none', async () => {
  const { home, reopen } = await bareLog();
  const other = home.journal('other');
  expect(await failureOf(sizeOf(other))).toMatch('no_mandate: There is no mandate named "other"');
  await other.write((draft) => draft.put(rows, 'a', 1));
  expect([await failureOf(other.head()), await home.store.logs()]).toEqual([
    expect.stringMatching('no_mandate'),
    ['m'],
  ]);
  home.keys.delete('notary');
  expect(await failureOf(append(home.journal('third')))).toMatch('no_mandate');
  expect(await failureOf(sizeOf(await reopen()))).toMatch('key_unavailable');
  expect(await append(home.journal('m'))).toBe(1);
});

test('a read that meets a later commit is tried again under the lock, and no other failure is', async () => {
  const { journal } = await bareLog();
  await journal.write((draft) => draft.put(rows, 'a', 1));
  let later: Promise<void> | undefined;
  const read = journal.read(async (view) => {
    later ??= journal.write((draft) => draft.put(rows, 'a', 2));
    return later.then(() => view.get(rows, 'a'));
  });
  expect(await read).toBe(2);
  const failures = [new Failure('frozen', 'First.'), new Failure('frozen', 'Second.')];
  expect(await failureOf(journal.read(() => Promise.reject(failures.shift())))).toBe('frozen: First.');
});

test.each([
  ["UPDATE logs SET head = head || ' '", "a head record is not as this home's notary key sealed it"],
  ["UPDATE logs SET head = 'cut'", 'a head record is not as'],
  ['UPDATE logs SET size = 9', 'the tree does not match its signed head'],
  ['UPDATE receipts SET hashes = zeroblob(32)', 'the tree does not match its signed head'],
  ['UPDATE receipts SET hashes = zeroblob(31)', 'receipt 0 is missing or cut short'],
  ['DELETE FROM receipts', 'receipt 0 is missing or cut short'],
  ["UPDATE receipts SET body = '{}'", 'the last receipt does not match the signed head'],
])('after %s, the log does not open', async (edit, why) => {
  const { reopen, sql } = await bareLog();
  sql(edit);
  expect(await failureOf(sizeOf(await reopen()))).toMatch(
    `store_tampered: The store was edited or damaged: in the log of m, ${why}`,
  );
});

describe('a log that went back', () => {
  async function rolledBack() {
    const log = await bareLog();
    log.sql('CREATE TABLE old AS SELECT * FROM logs');
    await append(log.journal);
    const rollBack = () =>
      log.sql('REPLACE INTO logs SELECT * FROM old; DELETE FROM receipts WHERE position & 255 > 0');
    return { ...log, rollBack };
  }
  const refused = 'store_tampered: The log of m was rolled back: it no longer holds the 2 receipts';

  test('is refused by a process that wrote it, one that read it and a new one', async () => {
    const { journal, reopen, rollBack } = await rolledBack();
    const reader = await reopen();
    expect(await sizeOf(reader)).toBe(2);
    rollBack();
    expect(await failureOf(sizeOf(await reopen()))).toMatch(refused);
    rmSync(journal.highWater.file);
    for (const one of [journal, reader]) expect(await failureOf(append(one))).toMatch(refused);
  });

  test('is refused though it has grown again since', async () => {
    const { journal, reopen, rollBack, clock } = await rolledBack();
    rollBack();
    rmSync(journal.highWater.file);
    clock.now += 1;
    const unaware = await reopen();
    for (const size of [2, 3]) {
      expect([await append(unaware), await failureOf(sizeOf(journal))]).toEqual([
        size - 1,
        expect.stringMatching(refused),
      ]);
    }
  });

  test('is taken by all once the loss is accepted, and that covers no further loss', async () => {
    const { journal, reopen, rollBack, sql } = await rolledBack();
    const reader = await reopen();
    await sizeOf(reader);
    rollBack();
    rmSync(journal.highWater.file);
    await (await reopen()).write((draft) => {
      draft.state = { ...draft.state, restored: 5 };
    });
    expect([await sizeOf(journal), await sizeOf(reader), await sizeOf(await reopen())]).toEqual([1, 1, 1]);
    sql('REPLACE INTO old SELECT * FROM logs; DELETE FROM old WHERE rowid = 1');
    await append(reader);
    expect(await sizeOf(journal)).toBe(2);
    rollBack();
    for (const one of [journal, await reopen()]) expect(await failureOf(sizeOf(one))).toMatch(refused);
  });

  test('to nothing is refused, and is not taken for a missing mandate', async () => {
    const { reopen, sql } = await bareLog();
    sql('DELETE FROM logs');
    expect(await failureOf(sizeOf(await reopen()))).toMatch('store_tampered: This machine saw 1 receipts of m');
  });
});

test("this machine's mark is private, only rises, and is no mark when damaged", async () => {
  const { highWater } = (await bareLog()).journal;
  const { file } = highWater;
  const raise = (size, digit, restored?) =>
    highWater.raise({ size, root: digit.repeat(64), state: { restored } } as any);
  expect([file, dirname(file)].map((one) => statSync(one).mode & 0o777)).toEqual([0o600, 0o700]);
  expect(file).toMatch(/heads\/6d$/);
  raise(10, 'a');
  raise(10, 'b');
  raise(9, 'c');
  expect(highWater.read()).toEqual({ size: 10, root: 'a'.repeat(64), restored: 0 });
  raise(100_000, 'c', 12);
  raise(2, 'd', 13);
  expect(highWater.read()).toEqual({ size: 2, root: 'd'.repeat(64), restored: 13 });
  const sound = readFileSync(file, 'utf8');
  for (const damaged of [`x${sound}`, `${sound}x`]) {
    writeFileSync(file, damaged);
    expect(highWater.read()).toBeUndefined();
  }
  raise(1, 'e');
  expect(highWater.read()?.size).toBe(1);
  rmSync(dirname(file), { recursive: true });
  writeFileSync(dirname(file), '');
  raise(3, 'f');
  expect(existsSync(file)).toBe(false);
});
