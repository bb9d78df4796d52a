import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { canonical, toHex, utf8 } from '../../../src/core/keys/bytes.js';
import { keyFromDid } from '../../../src/core/keys/did.js';
import { newStatement, signStatement } from '../../../src/core/keys/statement.js';
import { digestOperation } from '../../../src/core/operation/operation.js';
import { commit, signReceipt } from '../../../src/core/receipts/receipt.js';
import { verifyExport } from '../../../src/verify/export.js';
import { verifyReceipt } from '../../../src/verify/receipt.js';
import { log, logOf, mandate, notary, salt, stranger } from '../../core/receipts/support.js';
import { signedByPasskey } from '../../support/passkey.js';

const { receipts, lines, root, checkpoint } = await logOf([{}, { values: { to: 'alice' } }, {}]);
const key = notary.did;
const sound = { schema: true, leaf: true, proof: true, signature: true };
const unsound = { schema: false, leaf: false, proof: false, signature: false };
const zeros = '0'.repeat(64);

function edited(path: string, value: unknown, receipt = receipts[1]) {
  const copy = structuredClone(receipt);
  const keys = path.split('.');
  keys.slice(0, -1).reduce((part, name) => part[name], copy)[keys.at(-1)] = value;
  return copy;
}
const signedAgain = ({ signature: _, ...parts }: any) => signReceipt(parts, notary);

describe('a receipt', () => {
  test('verifies under its key, as a DID or in hexadecimal', () => {
    expect(receipts[0].type).toBe('proof-of-mandate/receipt/v1');
    for (const receipt of receipts) expect(verifyReceipt(receipt, key)).toEqual({ ok: true, checks: sound, receipt });
    expect(verifyReceipt(receipts[0], toHex(keyFromDid(key))).ok).toBe(true);
    expect(verifyReceipt(receipts[0], stranger.did).checks).toEqual({ ...sound, signature: false });
  });

  test('is malformed when any field has the wrong form', () => {
    const wrong = {
      ...{ type: 'other', extra: 1, body: null, proof: null, leaf: 'ab', notary: 1, signature: zeros },
      ...{ 'body.log': 'x', 'body.mandate': 'x', 'body.kind': 1, 'body.time': 1, 'body.index': -1, 'body.prev': null },
      ...{ 'proof.root': 'x', 'proof.size': 2.5, 'proof.path': 'x', 'proof.path.1': 'x' },
      ...{ disclosure: null, 'disclosure.salt': 'ab', 'disclosure.values': 1 },
    };
    const values = Object.entries(wrong).map(([path, value]) => edited(path, value));
    for (const value of [...values, null, edited('body.prev', zeros, receipts[0])]) {
      expect(verifyReceipt(value, key)).toEqual({ ok: false, checks: unsound });
    }
  });

  test.each([
    ['body.kind', 'other', 'leaf'],
    ['disclosure.values', '{}', 'leaf'],
    ['proof.root', zeros, 'proof'],
  ])('with another %s fails one check, even when the notary signs it', async (path, value, check) => {
    const report = verifyReceipt(await signedAgain(edited(path, value)), key);
    expect(report).toMatchObject({ ok: false, checks: { ...sound, [check]: false } });
  });

  test('must name the notary that signed it', async () => {
    const { signature: _, ...unsigned } = edited('notary', stranger.did);
    const signature = toHex(await notary.sign(utf8(canonical(unsigned))));
    expect(verifyReceipt({ ...unsigned, signature }, key).checks.signature).toBe(false);
  });

  test('with any value in any field is refused, and never throws', () => {
    const paths = ['body', 'proof'].flatMap((part) => Object.keys(receipts[1][part]).map((name) => `${part}.${name}`));
    const fields = fc.constantFrom(...Object.keys(receipts[1]), ...paths, 'body.release');
    fc.assert(
      fc.property(fields, fc.jsonValue({ maxDepth: 2 }), (path, value) => {
        const changed = edited(path, value);
        expect(verifyReceipt(changed, key).ok).toBe(JSON.stringify(changed) === lines[1]);
      }),
    );
  });
});

describe('the receipt of an approved call', () => {
  const operation = { tool: 'pay', args: { amount: 1 }, context: {} };
  const approved = commit(salt, digestOperation(operation));
  const signed = (type = 'approval', digest = approved) =>
    signStatement(newStatement(type, mandate, { operation: digest }, 0), stranger);
  async function released(change = {}, values?) {
    const release = { approved, released: approved, statements: [await signed()], ...change };
    return (await logOf([{ release, values }])).lines;
  }
  const holds = async (change?, values?) =>
    verifyReceipt(JSON.parse((await released(change, values))[0]), key).checks.approval;

  test('holds when what was signed, released and disclosed are one operation', async () => {
    expect([await holds(), await holds({}, { operation, approval_salt: salt })]).toEqual([true, true]);
    expect(await holds({}, { operation: { ...operation, args: {} }, approval_salt: salt })).toBe(false);
    expect(await holds({ released: zeros })).toBe(false);
  });

  test('needs statements, each a signed approval of that operation', async () => {
    const good = await signed();
    const bad = [
      { ...good, signatures: [] },
      { ...good, more: 1 },
      await signed('grant'),
      await signed('approval', ''),
    ];
    for (const statements of [[], null, ...bad.map((statement) => [good, statement])]) {
      expect(await holds({ statements })).toBe(false);
    }
    expect(await holds({ statements: [bad[0]] }, { operation, approval_salt: salt })).toBe(false);
  });

  test("may be signed by a passkey, if that was invited for the receipt's log", async () => {
    const invitedFor = async (logs) =>
      holds({ statements: [await signedByPasskey(await signed(), stranger, 'person:ann', logs)] });
    expect([await invitedFor([log]), await invitedFor([zeros])]).toEqual([true, false]);
  });

  test('adds a check to its export, which a later good one does not mend', async () => {
    const [good, bad] = [await released(), await released({ released: zeros })];
    expect((await verifyExport(good, { key, partial: true })).checks).toEqual({ ...sound, approval: true });
    expect(await verifyExport([...bad, ...good], { key, partial: true })).toMatchObject({
      checks: { approval: false },
      problems: [{ line: 1, check: 'approval', reason: 'What was released is not what was approved.' }],
    });
  });
});

describe('an export', () => {
  const problemsOf = async (given, options = {}) =>
    (await verifyExport(given, { key, partial: true, ...options })).problems.map(
      ({ line = 'all', check, reason }) => `${line} ${check}: ${reason}`,
    );

  test('may have blank lines and a byte-order mark, and be partial when that is asked for', async () => {
    expect(await verifyExport([`\ufeff${lines[0]}\r`, ' ', ...lines.slice(1)], { key })).toEqual({
      ok: true,
      receipts: 3,
      checks: { ...sound, whole: true },
      problems: [],
      head: { log, size: 3, root },
    });
    expect(await problemsOf([lines[1]])).toEqual([]);
  });

  test('loses nothing of its order to a line that is no receipt', async () => {
    expect(await problemsOf([lines[0], '{}', ...lines.slice(1)], { partial: undefined })).toEqual([
      '2 schema: It is not a receipt, or it is cut short.',
    ]);
  });

  test('names the line and the check that failed, and hands on only what passed', async () => {
    const seen = [];
    const bad = [edited('body.kind', 'x'), edited('proof.root', zeros)].map((receipt) => JSON.stringify(receipt));
    expect(await problemsOf(['', '{', ...bad, lines[2]], { onReceipt: (one) => seen.push(one) })).toEqual([
      '2 schema: Each line must be one whole JSON object. `jq -c . FILE` rewrites this file so.',
      '3 leaf: Its contents do not hash to its leaf.',
      '3 signature: This key did not sign it as it stands.',
      '4 proof: Its Merkle path does not lead to its root.',
      '4 signature: This key did not sign it as it stands.',
    ]);
    expect(seen).toEqual([receipts[2]]);
  });

  test('of nothing, or of rubbish, proves nothing, and lists 20 problems at most', async () => {
    expect(await problemsOf([], { partial: undefined })).toEqual(['all schema: There are no receipts in it.']);
    const { ok, checks, problems } = await verifyExport(Array(21).fill('x'), { key, partial: true });
    expect([ok, checks, problems.length]).toEqual([false, unsound, 20]);
    expect((await verifyExport(['x'], { key })).checks.whole).toBe(false);
  });

  test('is whole only with every receipt, in order, under one head', async () => {
    const whole = (given) => problemsOf(given, { partial: undefined });
    expect(await whole(lines.slice(1))).toEqual(['1 whole: Receipt 1 stands where receipt 0 should.']);
    expect(await whole([lines[0], lines[2]])).toEqual(['2 whole: Receipt 2 stands where receipt 1 should.']);
    expect(await whole(lines.slice(0, 2))).toEqual(['all whole: It ends at receipt 1, but the log holds 3.']);
    const unlinked = await logOf([{}, { prev: zeros }]);
    expect(await whole(unlinked.lines)).toEqual(['2 whole: It does not follow the receipt before it.']);
    for (const change of Object.entries({ 'body.log': zeros, 'proof.root': zeros, 'proof.size': 4 })) {
      expect(await whole([lines[0], JSON.stringify(edited(...change))])).toContain(
        '2 whole: It belongs to another log, or to another export of this one.',
      );
    }
  });

  test('extends each of its checkpoints, also one by an earlier key', async () => {
    for (const size of [1, 2, 3]) {
      const { checks } = await verifyExport(lines, { key, checkpoint: await checkpoint(size) });
      expect(checks).toEqual({ ...sound, whole: true, checkpoint: true });
    }
    const earlier = { checkpoint: await checkpoint(2, stranger), checkpointKey: stranger.did };
    expect(await problemsOf(lines, earlier)).toEqual([]);
  });

  test.each([
    [stranger, {}, 'The checkpoint is malformed, or this key did not sign it.'],
    [notary, { log: zeros }, 'The checkpoint is of another log.'],
    [notary, { size: 4 }, 'The log had 4 receipts, and this export has 3: it is old or rolled back.'],
    [notary, { size: 2 }, 'The export does not extend the checkpoint: history was changed.'],
  ])('fails against a checkpoint that it does not extend (%#)', async (signer, change, reason) => {
    const held = await checkpoint(3, signer, change);
    expect(await problemsOf(lines, { checkpoint: held })).toEqual([`all checkpoint: ${reason}`]);
  });

  test('that is empty or starts late extends no checkpoint', async () => {
    for (const given of [[], lines.slice(1)]) {
      expect((await verifyExport(given, { key, checkpoint: await checkpoint() })).checks.checkpoint).toBe(false);
    }
  });
});
