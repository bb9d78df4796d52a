import { expect, test } from 'vitest';
import { canonical, sha256Hex } from '../../src/core/keys/bytes.js';
import { InputError } from '../../src/core/operation/errors.js';
import { attest, readAttestation } from '../../src/verify/attestation.js';
import { cosign } from '../../src/verify/cosignature.js';
import { summarizeHistory } from '../../src/verify/history.js';
import { Summary } from '../../src/verify/summary.js';
import { keyOf, log, logOf, mandate, notary, timeOf } from '../core/receipts/support.js';

const key = notary.did;
const witness = keyOf(8);
const paid = (amount, asset = 'USD') => ({ decision: 'allow', values: { spent: [{ asset, amount }] } });
const outcome = (call, status) => ({ kind: 'outcome', call, status });
const summaryOf = async (entries): Promise<any> => summarizeHistory((await logOf(entries)).lines, { key });

test('a summary names its log, its span, each issue, each stop and each attestation', async () => {
  const statement = await attest(mandate, { role: 'auditor', claim: 'Fine.' }, witness, { now: 0, lifetime: 1 });
  const stops = ['freeze', 'unfreeze', 'revoke'];
  const { lines, root } = await logOf([
    { kind: 'mandate', name: 'buyer', agent: 'A', principal: 'P' },
    ...stops.map((kind) => ({ kind, by: ['G'] })),
    { kind: 'lease' },
    { kind: 'attestation', statement },
    { kind: 'of a later release' },
  ]);
  const history = {
    ...{ log, root, receipts: 7, from: timeOf(0), to: timeOf(6) },
    mandates: [{ id: mandate, name: 'buyer', agent: 'A', principal: 'P', issued: timeOf(0) }],
    stops: stops.map((action, at) => ({ action, mandate, time: timeOf(at + 1), receipt: at + 1, by: ['G'] })),
    leases: 1,
    age_days: 0,
    claims: { opened: 0, lost: 0, dismissed: 0, lapsed: 0, awarded: {} },
    attestations: readAttestation(statement),
    calls: { allowed: 0, approved: 0, asked: 0, denied: 0 },
    ...{ denials: {}, outcomes: { unsettled: 0 }, spent: {} },
  };

  expect(await summarizeHistory(lines, { key })).toEqual({
    ok: true,
    history,
    digest: sha256Hex(canonical(history)),
    witnessed: [],
  });
});

test('calls are counted by decision, code and outcome, and one that crosses two doors once', () => {
  const tally = new Summary();
  const bodies = [
    { decision: 'allow' },
    { decision: 'allow', continues: 0 },
    { decision: 'allow', approval: {} },
    { decision: 'ask' },
    ...['over_cap', 'over_cap', 'frozen'].map((code) => ({ decision: 'deny', code })),
    outcome(0, 'done'),
    outcome(1, 'done'),
  ];

  expect(tally.counts()).toMatchObject({ from: '', to: '' });
  for (const [index, body] of bodies.entries()) tally.add({ body: { kind: 'decision', index, ...body } } as any);

  expect(tally.problems).toEqual([]);
  expect(tally.counts()).toMatchObject({
    calls: { allowed: 2, approved: 1, asked: 1, denied: 3 },
    denials: { over_cap: 2, frozen: 1 },
    outcomes: { done: 2, unsettled: 1 },
  });
});

test('spending is exact, and leaves out only what never left or was credited', async () => {
  const { history } = await summaryOf([
    ...[paid('0.1'), paid('0.2'), paid('4'), paid('8'), paid('5', 'EUR'), { decision: 'allow', values: {} }],
    ...[outcome(0, 'failed'), outcome(2, 'not_dispatched'), { kind: 'credit', cites: [3] }],
  ]);

  expect(history.spent).toEqual({ USD: '0.3', EUR: '5' });
  expect(history.outcomes).toEqual({ failed: 1, not_dispatched: 1, credited: 1, unsettled: 3 });
});

test('spending is unknown once an allowed call is not disclosed', async () => {
  const { history } = await summaryOf([{ decision: 'allow' }, paid('1'), outcome(1, 'not_dispatched')]);

  expect(history.spent).toBeNull();
});

test('a log with malformed contents, a gap or no receipts has no summary', async () => {
  const { lines } = await logOf([{}, {}, {}]);

  expect(await summaryOf([{}, paid('many'), { kind: 'freeze' }])).toEqual({
    ok: false,
    problems: ['Receipt 1 has malformed contents.'],
  });
  expect(await summarizeHistory(lines.slice(1), { key })).toMatchObject({
    ok: false,
    problems: expect.arrayContaining([expect.stringMatching(/^Line 1: /)]),
  });
  expect(await summarizeHistory([], { key })).toEqual({ ok: false, problems: [expect.not.stringContaining('Line')] });
});

test('each witness that is named must have cosigned, and vouches for the receipts of that checkpoint', async () => {
  const { lines, checkpoint } = await logOf([{}, {}, {}]);
  const withWitness = (checkpoint) => summarizeHistory(lines, { key, checkpoint, witnesses: [witness.did] });

  expect(await withWitness(await cosign(await checkpoint(2), witness, 5000))).toMatchObject({
    witnessed: [{ by: witness.did, receipts: 2, at: '1970-01-01T00:00:05.000Z' }],
  });
  expect(await withWitness(await checkpoint(2))).toEqual({
    ok: false,
    problems: [`${witness.did} did not cosign the checkpoint.`],
  });
  await expect(withWitness(undefined)).rejects.toEqual(
    new InputError('Give the checkpoint that the witnesses cosigned.'),
  );
});
