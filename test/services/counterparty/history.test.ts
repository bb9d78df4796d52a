import { expect, test } from 'vitest';
import { signReceipt } from '../../../src/core/receipts/receipt.js';
import { approve, castVote, exportReceipts, NotDispatched } from '../../../src/exports/index.js';
import { credit } from '../../../src/services/issuing/credit.js';
import { summarizeHistory } from '../../../src/verify/index.js';
import { collect, refusal, scratchHome } from '../../support/home.js';
import { buyerHome, pay, twinOf } from './support.js';

const exported = async ({ home }, disclose = true) =>
  (await collect(exportReceipts(home, 'buyer', { disclose }))).map((receipt) => JSON.stringify(receipt));

async function eventful() {
  const buyer = await buyerHome({ breaker: { denials: 2, within: '1h' } });
  const { home, principal } = buyer;
  const session = (await buyer.guard('buyer')).session();
  const attempt = (call, dispatch = () => 'paid') => session.call(call, dispatch).catch((error) => error.verdict);
  await attempt(pay('alice', '0.1'));
  await attempt(pay('bob', '0.2'), () => Promise.reject(new Error('Timed out.')) as any);
  await attempt(pay('bob', 30), () => Promise.reject(new NotDispatched('No connection.')) as any);
  await session.begin(pay('bob', 5));
  await credit(home, 'buyer', (await session.begin(pay('bob', 7))).verdict.receipt, 'Refunded.', principal);
  await approve(home, (await attempt(pay('alice', 45))).approval, principal);
  await attempt(pay('alice', 45));
  await buyer.helper();
  await (await buyer.guard('buyer/helper')).session().call(pay('alice', 10), () => 'paid');
  await attempt(pay('mallory'));
  await attempt({ tool: 'wire' });
  await refusal(buyer.spend());
  await castVote(home, 'buyer', 'unfreeze', principal);
  return buyer;
}

test('the summary counts what happened, to the cent', async () => {
  const buyer = await eventful();
  const { history }: any = await summarizeHistory(await exported(buyer), { key: buyer.notary.did });
  expect(history).toMatchObject({
    mandates: [{ name: 'buyer' }, { name: 'buyer/helper' }],
    calls: { allowed: 7, approved: 1, asked: 1, denied: 3 },
    denials: { argument_refused: 1, not_in_scope: 1, frozen: 1 },
    outcomes: { done: 3, unknown: 1, not_dispatched: 1, credited: 1, unsettled: 1 },
    spent: { USD: '60.3' },
    stops: [
      { action: 'freeze', by: ['breaker'] },
      { action: 'unfreeze', by: [buyer.principal.did] },
    ],
  });
});

test('spending is unknown, not understated, when any payment is left undisclosed', async () => {
  const buyer = await eventful();
  const [open, closed] = [await exported(buyer), await exported(buyer, false)];
  expect(await summarizeHistory(open.with(1, closed[1]), { key: buyer.notary.did })).toMatchObject({
    history: { spent: null, calls: { allowed: 7 } },
  });
});

test('an export with a receipt dropped, edited or cut off has no summary', async () => {
  const buyer = await eventful();
  const lines = await exported(buyer);
  const edited = lines.map((line) => line.replace('"decision":"deny"', '"decision":"allow"'));
  for (const changed of [lines.filter((line) => !line.includes('"kind":"freeze"')), lines.slice(0, -1), edited, []]) {
    expect(await summarizeHistory(changed, { key: buyer.notary.did })).toEqual({
      ok: false,
      problems: expect.any(Array),
    });
  }
});

test('an insurer with no store recomputes the same summary, with the attestation and the witness', async () => {
  const [buyer, outsider] = [await buyerHome(), await scratchHome()];
  const twin = await twinOf(buyer);
  await Promise.all([buyer.spend(3), twin.spend(1)]);
  const [firm, watch] = [await outsider.home.keys.create('firm'), await buyer.home.keys.create('watch')];
  const { stdout: cosigned } = await buyer.cli(['witness', 'buyer', '--as', 'watch']);
  const note = outsider.write('cosigned.note', `\uFEFF${cosigned.replaceAll('\n', ' \r\n')}\r\n`);
  const claim = ['--as', 'firm', '--role', 'auditor', '--claim', 'No exceptions.', '--checkpoint', note];
  const { stdout: input } = await outsider.cli(['attest', buyer.mandate.id, ...claim]);
  expect(await buyer.cli(['attach', 'buyer', '-'], { input })).toMatchObject({ code: 0 });

  const own = JSON.parse((await buyer.cli(['history', 'buyer', '--json'])).stdout);
  const recompute = async (log, witness) => {
    const args = ['history', '-', '--key', buyer.notary.did, '--checkpoint', note, '--witness', witness, '--json'];
    return JSON.parse((await outsider.cli(args, { input: (await exported(log)).join('\n') })).stdout);
  };
  expect(own.history).toMatchObject({ spent: { USD: '3' }, attestations: [{ by: firm.did, head: { size: 3 } }] });
  expect(await recompute(buyer, watch.did)).toMatchObject({ ...own, witnessed: [{ by: watch.did, receipts: 3 }] });
  expect((await recompute(buyer, firm.did)).problems).toEqual([`${firm.did} did not cosign the checkpoint.`]);
  expect((await recompute(twin, watch.did)).problems).toEqual([expect.stringContaining('history was changed')]);
});

test('an export can show spending and no other value, and its notary cannot understate it afterwards', async () => {
  const { home, notary } = await eventful();
  const receipts = await collect(exportReceipts(home, 'buyer', { spending: true }));
  const summary = (all): any =>
    summarizeHistory(
      all.map((one) => JSON.stringify(one)),
      { key: notary.did },
    );
  expect((await summary(receipts)).history.spent).toEqual({ USD: '60.3' });
  expect(JSON.stringify(receipts)).not.toMatch(/alice|mallory/);

  const at = receipts.findIndex(({ spending }) => spending);
  const { body, leaf, proof, spending } = receipts[at];
  const understated = await signReceipt({ body, leaf, proof, spending: { ...spending, values: '{}' } }, notary);
  expect(await summary(receipts.with(at, understated))).toMatchObject({
    ok: false,
    problems: [expect.stringContaining('leaf')],
  });
});
