import { chmodSync, cpSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { restore } from '../../src/admin/upkeep/backup.js';
import { houseNamed, readCards } from '../../src/services/gate/index.js';
import { statusOf } from '../../src/services/status/status.js';
import { verifyExport } from '../../src/verify/export.js';
import { bank } from '../support/bank.js';
import { collect, jsonLines, refusal, type Scratch, scratchHome } from '../support/home.js';

const fixtures = join(import.meta.dirname, 'fixtures');

// Each folder was written by `test/compatibility/record.ts` when its format was released. Its keys guard nothing.
describe.each(readdirSync(fixtures).filter((name) => name.startsWith('format-')))('%s', (format) => {
  const read = (file: string) => readFileSync(join(fixtures, format, file), 'utf8');
  const exported = jsonLines(read('receipts.jsonl'));

  async function homeWith(...parts: string[]) {
    const scratch = await scratchHome({ clock: () => Date.parse(exported.at(-1).body.time) + 1000 });
    for (const part of parts)
      cpSync(join(fixtures, format, 'home', part), join(scratch.path, part), { recursive: true });
    for (const key of scratch.home.keys.names()) chmodSync(scratch.home.keys.fileOf(key), 0o600);
    return scratch;
  }

  async function expectWhole({ home, guard, receipts, verify }: Scratch) {
    expect((await receipts('payouts')).map(({ body }) => body)).toEqual(exported.map(({ body }) => body));
    const [payouts, tool] = [await guard('payouts'), bank()];
    // 20 of the 100 were spent, 50 to bob was approved and not yet used, and above 40 a call asks.
    const codes = [await tool.pay(payouts, 45), await tool.pay(payouts, 50, 'bob'), await tool.pay(payouts, 31)];
    expect([codes, tool.total()]).toEqual([['approval_required', 'allowed', 'over_rate_limit'], 50]);
    // The session `task` had read outside text.
    const mail = (id: string) =>
      payouts.session({ id }).call({ tool: 'send', args: { to: 'mallory@example.com' } }, () => 'sent');
    expect([(await refusal(mail('task'))).code, await mail('another')]).toEqual(['untrusted_effect', 'sent']);
    expect([(await statusOf(home, 'payouts/reader')).state, (await statusOf(home, 'stopped')).state]).toEqual([
      'live',
      'frozen',
    ]);
    expect(await collect(readCards(houseNamed(home, 'wallet')))).toMatchObject([{ review: { grade: 'promoted' } }]);
    expect((await verify('payouts')).ok).toBe(true);
  }

  test('the export verifies whole, and extends its checkpoint', async () => {
    const report = await verifyExport(read('receipts.jsonl').split('\n'), {
      key: exported[0].notary,
      checkpoint: read('checkpoint'),
    });
    expect(report).toMatchObject({ ok: true, receipts: exported.length, checks: { approval: true, whole: true } });
  });

  test('the home opens with all that it held, and goes on', async () => expectWhole(await homeWith('.')));

  test('so does its backup', async () => {
    const scratch = await homeWith('keys');
    await collect(
      restore(
        scratch.home,
        (async function* () {
          yield* read('backup.jsonl').split('\n');
        })(),
        { checkpoints: [read('checkpoint')] },
      ),
    );
    await expectWhole(scratch);
  });
});
