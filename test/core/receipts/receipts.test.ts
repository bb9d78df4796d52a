import { createHash, createPublicKey, verify } from 'node:crypto';
import fc from 'fast-check';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { canonical, toHex } from '../../../src/core/keys/bytes.js';
import { keyFromDid } from '../../../src/core/keys/did.js';
import { type Signer, signerFromSeed } from '../../../src/core/keys/signer.js';
import { signStatement } from '../../../src/core/keys/statement.js';
import { signCheckpoint } from '../../../src/core/receipts/checkpoint.js';
import { leafHash, verifyConsistency, verifyInclusion } from '../../../src/core/receipts/merkle.js';
import { signReceipt } from '../../../src/core/receipts/receipt.js';
import { approve } from '../../../src/services/approvals/sign.js';
import { exportReceipts, readReceipts } from '../../../src/services/export.js';
import { verifyExport } from '../../../src/verify/export.js';
import { verifyReceipt } from '../../../src/verify/receipt.js';
import { bank, payouts } from '../../support/bank.js';
import { collect, refusal, type Scratch, scratchHome } from '../../support/home.js';

const sha = (...parts: any[]) => parts.reduce((hash, part) => hash.update(part), createHash('sha256')).digest();

/** The tree hash as RFC 6962 defines it. */
function treeHash(leaves: Buffer[]): Buffer {
  if (leaves.length === 1) return leaves[0]!;
  const split = 2 ** Math.floor(Math.log2(leaves.length - 1));
  return sha(Buffer.of(1), treeHash(leaves.slice(0, split)), treeHash(leaves.slice(split)));
}

let scratch: Scratch;
let notary: Signer;
let receipts: any[];
let disclosed: any[];
let early: { receipts: any[]; checkpoint: string };
const lines = (list: any[]) => list.map((receipt) => JSON.stringify(receipt));
const report = (list: any[], options = {}) => verifyExport(lines(list), { key: notary.did, partial: true, ...options });
const allPass = { schema: true, leaf: true, proof: true, signature: true };

beforeAll(async () => {
  scratch = await scratchHome({ keep: true });
  const { home } = scratch;
  await scratch.issue(payouts({}, {}, { approval: { above: 25 } }));
  notary = await home.keys.signer('notary');
  const guard = await scratch.guard('payouts');
  const { pay } = bank();
  const asked = await refusal(guard.session().begin({ tool: 'pay', args: { to: 'bob', amount: 40 } }));
  await approve(home, asked.approval!, await home.keys.signer('principal'));
  await pay(guard, 40, 'bob');
  early = {
    receipts: await collect(exportReceipts(home, 'payouts')),
    checkpoint: (await home.journal('payouts').head()).checkpoint,
  };
  await Promise.all(Array.from({ length: 85 }, (_, call) => pay(guard, 1, call % 2 ? 'alice' : 'mallory')));
  receipts = await collect(exportReceipts(home, 'payouts'));
  disclosed = await collect(exportReceipts(home, 'payouts', { disclose: true }));
});
afterAll(() => scratch.dispose());

describe('the log', () => {
  test('can be checked from the published format alone', () => {
    const key = createPublicKey({
      format: 'jwk',
      key: { kty: 'OKP', crv: 'Ed25519', x: Buffer.from(keyFromDid(notary.did)!).toString('base64url') },
    });
    const leaves = receipts.map(({ body }) => sha(Buffer.of(0), canonical(body)));
    expect(receipts).toHaveLength(132);
    for (const [index, { signature, ...signed }] of receipts.entries()) {
      expect(Object.keys(signed)).toEqual(['type', 'body', 'leaf', 'proof', 'notary']);
      expect(signed).toMatchObject({
        type: 'proof-of-mandate/receipt/v1',
        leaf: toHex(leaves[index]!),
        body: { index, prev: receipts[index - 1]?.leaf ?? null },
      });
      expect(verify(null, Buffer.from(canonical(signed)), key, Buffer.from(signature, 'hex'))).toBe(true);
    }
    expect(new Set(receipts.map(({ proof }) => proof.root))).toEqual(new Set([toHex(treeHash(leaves))]));
  });

  test('proves inclusion and consistency for every pair of sizes', async () => {
    const journal = scratch.home.journal('payouts');
    const leaves = receipts.slice(0, 20).map(({ leaf }) => Buffer.from(leaf, 'hex'));
    const head = (size: number) => ({ size, root: treeHash(leaves.slice(0, size)) });
    for (let size = 1; size <= 20; size += 1) {
      for (let index = 0; index < size; index += 1) {
        const inclusion = {
          ...head(size),
          index,
          leaf: leaves[index]!,
          path: await journal.inclusionProof(index, size),
        };
        const proof = await journal.consistencyProof(index + 1, size);
        expect([verifyInclusion(inclusion), verifyConsistency(head(index + 1), head(size), proof)]).toEqual([
          true,
          true,
        ]);
        const wrong = sha('other');
        expect([
          verifyInclusion({ ...inclusion, leaf: wrong }),
          verifyConsistency({ size: index + 1, root: wrong }, head(size), proof),
          verifyConsistency(head(index + 1), { size, root: wrong }, proof),
        ]).toEqual([false, false, false]);
      }
    }
  });

  test('can be read in part, and backward', async () => {
    const read = async (range: object) =>
      (await collect(readReceipts(scratch.home, 'payouts', range))).map(({ body }) => body.index);
    expect([
      await read({ from: 63, to: 66 }),
      await read({ from: 127, reverse: true }),
      await read({ from: 500 }),
    ]).toEqual([[63, 64, 65], [131, 130, 129, 128, 127], []]);
  });

  test('gives away no value unless it is disclosed', async () => {
    expect(JSON.stringify(receipts)).not.toMatch(/mallory|alice|amount/);
    expect(JSON.stringify(disclosed)).toContain('mallory');
    expect(
      new Set(receipts.filter(({ body }) => body.kind === 'decision').map(({ body }) => body.commitment)).size,
    ).toBe(87);
    expect(await report(disclosed, { partial: false })).toMatchObject({
      ok: true,
      checks: { ...allPass, whole: true, approval: true },
    });
  });
});

describe('one receipt', () => {
  const checksOf = (receipt: unknown, key = notary.did) => verifyReceipt(receipt, key).checks;
  const other = 'ab'.repeat(32);

  test('needs only the 32-byte key', () => {
    expect(verifyReceipt(receipts[9], toHex(keyFromDid(notary.did)!).toUpperCase())).toEqual({
      ok: true,
      checks: allPass,
      receipt: receipts[9],
    });
  });

  test('reports each of its four checks by itself', async () => {
    const { body, leaf, proof, disclosure } = disclosed[9];
    expect(checksOf(await signReceipt({ body: { ...body, code: 'x' }, leaf, proof }, notary))).toEqual({
      ...allPass,
      leaf: false,
    });
    expect(
      checksOf(await signReceipt({ body, leaf, proof, disclosure: { ...disclosure, values: '{}' } }, notary)),
    ).toEqual({ ...allPass, leaf: false });
    expect(checksOf(await signReceipt({ body, leaf, proof: { ...proof, root: other } }, notary))).toEqual({
      ...allPass,
      proof: false,
    });
    expect(checksOf(await signReceipt({ body, leaf, proof }, signerFromSeed()))).toEqual({
      ...allPass,
      signature: false,
    });
    expect(checksOf(await signReceipt({ body, leaf, proof }, { ...notary, did: signerFromSeed().did }))).toEqual({
      ...allPass,
      signature: false,
    });
    expect(checksOf({ ...receipts[9], body: { ...body, tool: '\ud800' } })).toEqual({
      ...allPass,
      leaf: false,
      signature: false,
    });
  });

  test.each([
    ['type', 'other'],
    ['extra', 1],
    ['body', null],
    ['proof', []],
    ['leaf', 'AB'.repeat(32)],
    ['notary', 5],
    ['signature', 'ab'],
    ['body.log', 'x'],
    ['body.mandate', null],
    ['body.kind', 1],
    ['body.time', 1],
    ['body.index', -1],
    ['body.index', 0],
    ['body.index', 1.5],
    ['body.prev', null],
    ['proof.size', '132'],
    ['proof.root', ''],
    ['proof.path', 'ab'],
    ['proof.path', ['ab'.repeat(32), 'zz']],
    ['disclosure', null],
    ['disclosure.salt', 'ab'],
    ['disclosure.values', {}],
  ])('with %s = %j fails the schema', (path, value) => {
    const receipt = structuredClone(disclosed[9]);
    const [first, second] = path.split('.');
    if (second) receipt[first!][second] = value;
    else receipt[first!] = value;
    expect(verifyReceipt(receipt, notary.did)).toEqual({
      ok: false,
      checks: { schema: false, leaf: false, proof: false, signature: false },
    });
  });

  test('fails, and never throws, whichever character is changed', async () => {
    const text = JSON.stringify(disclosed[3]);
    await fc.assert(
      fc.asyncProperty(
        fc.nat(text.length - 1),
        fc.constantFrom('0', 'f', '"', '{', '-', '\\'),
        async (at, character) => {
          fc.pre(text[at] !== character);
          expect(
            (
              await verifyExport([text.slice(0, at) + character + text.slice(at + 1)], {
                key: notary.did,
                partial: true,
              })
            ).ok,
          ).toBe(false);
        },
      ),
      { numRuns: 300 },
    );
  });

  test('shows a release that is not what was approved, even when the notary signs it', async () => {
    const { body, disclosure } = disclosed[3];
    const [statement] = body.release.statements;
    const approvalOf = async (release: unknown, values?: string) => {
      const forged = { ...body, index: 0, prev: null, release };
      const leaf = toHex(leafHash(canonical(forged)));
      const opened = values === undefined ? {} : { disclosure: { ...disclosure, values } };
      return checksOf(
        await signReceipt({ body: forged, leaf, proof: { size: 1, path: [], root: leaf }, ...opened }, notary),
      ).approval;
    };
    expect([await approvalOf(body.release), await approvalOf(body.release, disclosure.values)]).toEqual([true, true]);
    expect(await approvalOf(body.release, disclosure.values.replace('"amount":40', '"amount":4000'))).toBe(false);
    const retyped = await signStatement({ ...statement, type: 'grant' }, notary);
    for (const change of [
      { released: other },
      { approved: other, released: other },
      { statements: [] },
      { statements: [statement, { ...statement, nonce: '' }] },
      { statements: [retyped] },
      { statements: [{ ...statement, more: 1 }] },
    ]) {
      expect(await approvalOf({ ...body.release, ...change }), JSON.stringify(Object.keys(change))).toBe(false);
    }
    expect(await approvalOf(null)).toBe(false);
  });
});

describe('an export', () => {
  test.each([
    ['a gap', () => early.receipts.toSpliced(2, 1), 3, 'Receipt 3 stands where receipt 2 should.'],
    ['a missing start', () => early.receipts.slice(1), 1, 'Receipt 1 stands where receipt 0 should.'],
    [
      'a swap',
      () => early.receipts.toSpliced(1, 2, early.receipts[2], early.receipts[1]),
      2,
      'Receipt 2 stands where receipt 1 should.',
    ],
    ['a repeat', () => [...early.receipts, early.receipts[4]], 6, 'Receipt 4 stands where receipt 5 should.'],
    ['a cut tail', () => early.receipts.slice(0, -1), undefined, 'It ends at receipt 3, but the log holds 5.'],
    [
      'an ending from an older export',
      () => [...receipts.slice(0, 4), early.receipts[4]],
      5,
      'It belongs to another log, or to another export of this one.',
    ],
  ])('with %s passes receipt by receipt, and is not whole', async (_, make, line, reason) => {
    expect(await report(make())).toMatchObject({ ok: true, problems: [] });
    const { ok, checks, problems } = await report(make(), { partial: false });
    expect([ok, checks.whole, problems[0]]).toEqual([false, false, { check: 'whole', line, reason }]);
  });

  test('is not whole when a receipt names another leaf as the one before it', async () => {
    const bodies = [receipts[0].body, { ...receipts[1].body, prev: 'ab'.repeat(32) }];
    const leaves = bodies.map((body) => sha(Buffer.of(0), canonical(body)));
    const root = toHex(treeHash(leaves));
    const forged = await Promise.all(
      bodies.map((body, at) =>
        signReceipt(
          { body, leaf: toHex(leaves[at]!), proof: { size: 2, root, path: [toHex(leaves[1 - at]!)] } },
          notary,
        ),
      ),
    );
    expect((await report(forged, { partial: false })).problems).toEqual([
      { line: 2, check: 'whole', reason: 'It does not follow the receipt before it.' },
    ]);
  });

  test('names the line and the check that failed, and hands on only receipts that pass', async () => {
    const passed: number[] = [];
    const edited = JSON.stringify({ ...receipts[1], body: { ...receipts[1].body, decision: 'allow' } });
    const found = await verifyExport([' ', `${lines(receipts)[0]}\r`, edited, '{"cut'], {
      partial: true,
      key: notary.did,
      onReceipt: ({ body }) => passed.push(body.index),
    });
    expect(found).toMatchObject({
      ok: false,
      receipts: 3,
      head: { size: 132, root: receipts[0].proof.root, log: receipts[0].body.log },
    });
    expect(found.checks).toEqual({ schema: false, leaf: false, proof: false, signature: false });
    expect([passed, found.problems.map(({ line, check, reason }) => [line, check, reason.length > 9])]).toEqual([
      [0],
      [
        [3, 'leaf', true],
        [3, 'signature', true],
        [4, 'schema', true],
      ],
    ]);
    expect((await report(receipts, { key: signerFromSeed().did })).problems).toMatchObject([
      { reason: expect.stringContaining('signed none') },
    ]);
  });

  test('that is empty, or has a key twice, proves nothing', async () => {
    expect(await report([], { partial: false })).toMatchObject({
      ok: false,
      problems: [{ check: 'schema', reason: expect.stringContaining('no receipts') }],
    });
    const doubled = JSON.stringify(receipts[1]).replace('"body":{', '"body":{"decision":"allow",');
    expect((await verifyExport([doubled], { key: notary.did })).checks.schema).toBe(false);
  });

  test('is caught against a checkpoint when it is old or rewritten', async () => {
    const latest = await scratch.home.journal('payouts').head();
    const against = async (list: any[], checkpoint: string, more = {}) =>
      (await report(list, { checkpoint, ...more })).problems.map(({ check, reason }) => `${check}: ${reason}`).join();
    expect([await against(receipts, early.checkpoint), await against(receipts, latest.checkpoint)]).toEqual(['', '']);
    expect((await report(receipts, { checkpoint: early.checkpoint })).checks).toMatchObject({
      checkpoint: true,
    });
    expect(await against(early.receipts, latest.checkpoint)).toMatch(/^checkpoint: .*132.*5.*rolled back/);
    expect(await against(receipts, await signCheckpoint({ ...latest, size: 5 }, notary))).toMatch(
      /^checkpoint: .*history was changed/,
    );
    expect(await against(receipts, await signCheckpoint({ ...latest, log: 'ab'.repeat(32) }, notary))).toMatch(
      /^checkpoint: .*another log/,
    );
    expect(await against([], latest.checkpoint)).toMatch(/another log/);
    const retired = signerFromSeed();
    const byRetired = await signCheckpoint(latest, retired);
    expect(await against(receipts, byRetired)).toMatch(/^checkpoint: .*did not sign/);
    expect(await against(receipts, byRetired, { checkpointKey: retired.did })).toBe('');
  });
});
