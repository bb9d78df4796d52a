import fc from 'fast-check';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { approve } from '../../../src/services/approvals/sign.js';
import { exportLines, exportReceipts } from '../../../src/services/export.js';
import { openHome } from '../../../src/services/home/open.js';
import { verifyExport } from '../../../src/verify/export.js';
import { summarizeHistory } from '../../../src/verify/history.js';
import { bank, payouts } from '../../support/bank.js';
import { collect, type Scratch, scratchHome } from '../../support/home.js';

let scratch: Scratch;
let key: string;
let early: string;
let bare: string[];
let disclosed: string[];
const exported = async (terms = {}, home = scratch.home) => (await collect(exportLines(home, 'payouts', terms))).flat();
const failed = async (lines: string[], options = {}) => {
  const { checks, ok } = await verifyExport(lines, { key, ...options });
  const names = Object.keys(checks).filter((name) => !checks[name]);
  expect(ok).toBe(names.length === 0);
  return names;
};

beforeAll(async () => {
  scratch = await scratchHome({ keep: true });
  const { home } = scratch;
  await scratch.issue(payouts({}, {}, { approval: { above: 30 } }));
  const agent = await scratch.guard('payouts');
  await bank().pay(agent, 40);
  await approve(
    home,
    (await scratch.receipts('payouts')).at(-1)!.body.approval as string,
    await home.keys.signer('principal'),
  );
  await bank().pay(agent, 40);
  await agent
    .session()
    .call({ tool: 'é"prev":\u2028' }, () => {})
    .catch(() => {});
  early = (await home.journal('payouts').head()).checkpoint;
  await Promise.all(Array.from({ length: 70 }, () => bank().pay(agent, 1)));
  key = (await home.keys.signer('notary')).did;
  [bare, disclosed] = [await exported(), await exported({ disclose: true, spending: true })];
});
afterAll(() => scratch.dispose());

test('one signature vouches for a whole export, which sums up as one that signs every line does', async () => {
  const each = (await collect(exportReceipts(scratch.home, 'payouts', { spending: true }))).map((one) =>
    JSON.stringify(one),
  );
  expect(bare.filter((line) => 'signature' in JSON.parse(line))).toEqual([bare.at(-1)]);
  for (const lines of [bare, disclosed])
    expect(await verifyExport(lines, { key })).toMatchObject({
      ok: true,
      receipts: each.length,
      checks: { approval: true },
    });
  expect(await summarizeHistory(disclosed, { key })).toEqual(await summarizeHistory(each, { key }));
  for (const checkpoint of [early, (await scratch.home.journal('payouts').head()).checkpoint])
    expect(await failed(bare, { checkpoint })).toEqual([]);
  expect(await failed(bare, { key: (await scratch.home.keys.signer('principal')).did })).toEqual(['signature']);
});

test('an export verifies after another program has spaced, escaped and reordered it', async () => {
  const reversed = (value) => Object.fromEntries(Object.entries(value).reverse());
  const rewrites = [
    (line) => `${line} \r`,
    (line) => line.replace('é', '\\u00e9'),
    (line) => JSON.stringify({ ...JSON.parse(line), body: reversed(JSON.parse(line).body) }),
    (line) => JSON.stringify(JSON.parse(line), null, 1).replaceAll('\n', ''),
  ];
  for (const rewrite of rewrites)
    for (const lines of [bare, disclosed]) expect(await failed(lines.map(rewrite), { checkpoint: early })).toEqual([]);
});

test('no line can be taken out, repeated or left without a signed one after it, even in an excerpt', async () => {
  for (const damaged of [
    bare.toSpliced(5, 1),
    bare.toSpliced(5, 0, bare[5]!),
    bare.slice(0, -1),
    [bare[3]!],
    [...bare, bare[0]!],
  ])
    expect(await failed(damaged, { partial: true })).toEqual(['signature']);
  expect(await failed(bare.slice(1))).toEqual(['whole']);
  expect(await failed(bare.slice(1), { partial: true })).toEqual([]);
});

test('values can be neither taken out, nor added, nor made up for a receipt that commits to none', async () => {
  const madeUp = JSON.stringify({ ...JSON.parse(bare[0]!), spending: { salt: '0'.repeat(32), values: '{}' } });
  for (const changed of [disclosed.with(3, bare[3]!), bare.with(3, disclosed[3]!), bare.with(0, madeUp)])
    expect(await failed(changed)).toEqual(['signature']);
  const twice = bare[3]!.replace('{"body":{', '{"body":{"decision":"deny",');
  expect(await failed(bare.with(3, twice))).toEqual(['leaf']);
});

test('a change of any one character fails', async () => {
  const texts = [(await exported({ to: 7 })).join('\n'), (await exported({ to: 7, disclose: true })).join('\n')];
  await fc.assert(
    fc.asyncProperty(
      fc.constantFrom(...texts),
      fc.nat(),
      fc.constantFrom(...'07af"{,x'),
      async (text, place, character) => {
        const at = place % text.length;
        const lines = (text.slice(0, at) + character + text.slice(at + 1)).split('\n');
        expect((await verifyExport(lines, { key, partial: true })).ok).toBe(text[at] === character);
      },
    ),
    { seed: 1, numRuns: 400 },
  );
});

test('an unbroken excerpt has a summary that says so, and only when that is asked for', async () => {
  const excerpt = await exported({ from: 6, to: 9, spending: true });
  expect(await summarizeHistory(excerpt, { key })).toMatchObject({ ok: false });
  expect(await summarizeHistory(excerpt, { key, partial: true })).toMatchObject({
    history: { excerpt: { from: 6, to: 9 }, calls: { allowed: 3 }, spent: { USD: '3' } },
  });
  expect(await summarizeHistory([...excerpt, bare.at(-1)!], { key, partial: true })).toEqual({
    ok: false,
    problems: [expect.stringContaining('does not follow receipt 8')],
  });
});

test.each([0, 50, 127, 128])('a store whose receipt %i was edited gets no signed export', async (index) => {
  const { store, path } = scratch.home;
  const { body } = (await store.reader('payouts').entries(index, index + 1))[0]!;
  const reader = (log: string) => ({
    ...store.reader(log),
    bodies: async (from, to) =>
      (await store.reader(log).bodies(from, to)).replace(body, body.replace('"time":"2', '"time":"1')),
  });
  const edited = await openHome({ path, store: { reader } as any });
  await expect(exported({}, edited)).rejects.toMatchObject({ code: 'store_tampered' });
});
