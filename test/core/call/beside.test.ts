import { expect, test } from 'vitest';
import { amend } from '../../../src/core/call/amend.js';
import { countAttempt, decideExit } from '../../../src/core/call/beside.js';
import { putRow } from '../../../src/core/journal/table.js';
import { deny } from '../../../src/core/operation/verdict.js';
import { castVote } from '../../../src/core/standing/votes.js';
import { payouts } from '../../support/bank.js';
import { rows } from '../journal/support.js';
import { core, pay } from './support.js';

test('an exit has a receipt, and a stopped mandate lets nothing out but the end of a command', async () => {
  const { home, principal, last } = await core();
  const exit = (event, more = {}, objection?) =>
    decideExit({ home, mandate: 'payouts' }, { layer: 'transport', event, ...more }, { url: 'a' }, objection);
  const reason = 'Within the mandate.';
  expect(await exit('hop', { after: 0 })).toEqual({
    decision: 'allow',
    code: 'allowed',
    reason,
    layer: 'transport',
    receipt: 1,
  });
  expect(await last()).toMatchObject({ kind: 'exit', event: 'hop', cites: [0], values: { url: 'a', reason } });
  expect((await exit('hop', {}, () => deny('transport_refused', 'No.'))).code).toBe('transport_refused');
  expect((await last()).cites).toBeUndefined();
  await castVote(home, 'payouts', 'freeze', principal);
  expect([(await exit('hop')).code, (await exit('end')).code]).toEqual(['frozen', 'allowed']);
});

test("an attempt that a chain's account refused is one strike, however often it is seen", async () => {
  const { state, notices, last } = await core(payouts({ breaker: { denials: 2, within: '1h' } }));
  const count = (id, code: any = 'over_cap') => countAttempt(state, id, { ...pay(), context: {} }, deny(code, 'No.'));
  expect([await count('a'), await count('a'), await count('b', 'expired')]).toMatchObject([
    { receipt: 1, stopped: false },
    undefined,
    undefined,
  ]);
  expect((await last()).values).toMatchObject({ session: 'chain', operation: pay() });
  expect([await count('c'), notices]).toMatchObject([{ receipt: 2, stopped: true }, [{ event: 'frozen' }]]);
});

test('an amendment commits its rows, with a receipt if it has one', async () => {
  const { home, journal, last, issued } = await core();
  const receipt = { fields: { kind: 'trust' }, detail: { a: 1 } } as const;
  expect(await amend(home, 'payouts', async () => ({ writes: [], receipt, result: 5 }))).toBe(5);
  await amend(home, 'payouts', async () => ({ writes: [putRow(rows, 'a', 1)] }));
  expect(await last()).toMatchObject({ index: 1, kind: 'trust', mandate: issued.id, values: { a: 1 } });
  expect(await journal.read((view) => view.get(rows, 'a'))).toBe(1);
});
