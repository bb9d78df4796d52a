import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { rotateNotary } from '../../src/admin/upkeep/rotate.js';
import { mandateOf } from '../../src/core/standing/chain.js';
import { openGuard } from '../../src/doors/sdk.js';
import { openHome } from '../../src/services/home/open.js';
import { bank, payouts } from '../support/bank.js';
import { breakWrite } from '../support/faults.js';
import { jsonLines, refusal, scratchHome } from '../support/home.js';

const sixty = { spend: [{ asset: 'USD', rate_limit: { amount: 60, per: '1d' } }] };
const passphrase = 'a fake passphrase for tests';

async function setUp(more: object = {}) {
  const scratch = await scratchHome();
  await scratch.issue(payouts(more, sixty, { other_args: 'allow', approval: { above: 50 } }));
  const tool = bank();
  /** Pays through a newly started guard. */
  const pay = async (amount: number, home = scratch.path) => {
    const guard = await openGuard({ mandate: 'payouts', home });
    return tool.pay(guard, amount, 'alice', { memo: 'private-marker' }).finally(() => guard.close());
  };
  await pay(50);
  const run = async (...args: string[]) => {
    const { code, stdout, stderr } = await scratch.cli(args, { input: passphrase });
    expect(code, stderr).toBe(0);
    return stdout;
  };
  return { ...scratch, pay, run };
}

describe('backup and restore', () => {
  test('a lost machine is rebuilt from the two backups, frozen and with its spending', async () => {
    const { run, folder, pay } = await setUp();
    await run('backup', 'store.jsonl');
    await run('key', 'backup', 'keys.age', '--passphrase-file', '-');
    expect(readFileSync(join(folder, 'keys.age'), 'latin1')).not.toContain('PRIVATE KEY');
    const fresh = await scratchHome();
    const restoreKeys = (input: string) =>
      fresh.cli(['key', 'restore', join(folder, 'keys.age'), '--secret-file', '-'], { input });
    expect([(await restoreKeys('wrong')).code, (await restoreKeys(`${passphrase}\r\n`)).code]).toEqual([2, 0]);
    expect(jsonLines((await fresh.cli(['restore', join(folder, 'store.jsonl'), '--json'])).stdout)).toEqual([
      { name: 'payouts', receipts: 3, loss: 'unknown' },
    ]);
    expect(await pay(1, fresh.path)).toBe('frozen');
    await fresh.cli(['unfreeze', 'payouts']);
    expect([await pay(11, fresh.path), await pay(10, fresh.path)]).toEqual(['over_rate_limit', 'allowed']);
    expect((await fresh.verify('payouts')).ok).toBe(true);
  });

  test('a restore that would roll back spending is refused; accepted, it freezes the mandate', async () => {
    const { run, cli, pay } = await setUp();
    await run('backup', 'store.jsonl');
    expect(await run('restore', 'store.jsonl')).toContain('Nothing was lost');
    await pay(10);
    expect(await cli(['restore', 'store.jsonl'])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('had 5 receipts, and this has 3'),
    });
    expect(await pay(1)).toBe('over_rate_limit');
    await run('restore', 'store.jsonl', '--accept-loss');
    expect(await pay(1)).toBe('frozen');
    await run('unfreeze', 'payouts');
    expect(await pay(1)).toBe('allowed');
  });

  test('with the database gone, the loss is noticed by the home, or else by a checkpoint kept elsewhere', async () => {
    const { run, cli, pay, home, path, write } = await setUp();
    await run('backup', 'store.jsonl');
    await pay(10);
    const held = write('held', (await home.journal('payouts').head()).checkpoint);
    await home.close();
    rmSync(join(path, 'mandate.db'));
    expect((await cli(['restore', 'store.jsonl'])).code).toBe(1);
    rmSync(join(path, 'heads'), { recursive: true });
    expect(await cli(['restore', 'store.jsonl', '--checkpoint', held])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('had 5 receipts'),
    });
  });

  test('a backup that is cut, edited or missing a line is refused, and the store stays as it was', async () => {
    const { run, cli, folder, write, verify } = await setUp();
    await run('backup', 'store.jsonl');
    const lines = readFileSync(join(folder, 'store.jsonl'), 'utf8').trim().split('\n');
    const edited = (from: string, to: string) => lines.map((line) => line.replace(from, to));
    for (const damaged of [
      lines.slice(0, -1),
      lines.toSpliced(3, 1),
      lines.toSpliced(-2, 1),
      edited('private-marker', 'other'),
      edited('\\"allow\\"', '\\"deny\\"'),
      ['{}'],
    ]) {
      write('damaged.jsonl', damaged.join('\n'));
      expect((await cli(['restore', 'damaged.jsonl'])).stderr).toMatch(/^mandate: (The store was edited|This is not)/);
    }
    expect(await verify('payouts')).toMatchObject({ ok: true, receipts: 3 });
  });
});

describe('erasing', () => {
  const onDisk = (path: string) =>
    ['mandate.db', 'mandate.db-wal'].some((file) => readFileSync(join(path, file)).includes('private-marker'));

  test('leaves no trace of the values, even of a pending request, and the receipts still verify', async () => {
    const { run, path, verify, issue, pay } = await setUp();
    await issue(payouts({}, {}, { other_args: 'allow', approval: 'required' }));
    expect([await pay(1), onDisk(path)]).toEqual(['approval_required', true]);
    expect(await run('erase', 'payouts', '--older-than', '1h')).toContain('0 receipts');
    await run('erase', 'payouts', '--receipt', '1');
    expect(await run('export', 'payouts', '--disclose')).toContain('private-marker');
    await run('erase', 'payouts', '--older-than', '0');
    expect([onDisk(path), (await verify('payouts')).ok]).toEqual([false, true]);
  });

  test('`retain` does it by itself', async () => {
    const scratch = await setUp({ retain: '7h' });
    scratch.clock.advance(7 * 3_600_000);
    await refusal((await scratch.guard('payouts')).session().begin({ tool: 'other' }));
    await expect.poll(() => onDisk(scratch.path), { timeout: 60_000 }).toBe(false);
    expect((await scratch.receipts('payouts'))[3]?.detail).toMatchObject({ operation: { tool: 'other' } });
  });
});

describe('keys', () => {
  test('after the notary is rotated, old exports verify with the old key and new ones with the new', async () => {
    const { run, cli, write, pay, home, guard } = await setUp();
    const running = await guard('payouts');
    const [oldKey, held] = [
      (await run('key', 'show', 'notary')).trim(),
      write('held', (await home.journal('payouts').head()).checkpoint),
    ];
    write('old.jsonl', await run('export', 'payouts'));
    await run('key', 'rotate', 'notary');
    const newKey = (await run('key', 'show', 'notary')).trim();
    expect([await bank().pay(running, 1), await pay(11), await pay(10)]).toEqual([
      'store_tampered',
      'over_rate_limit',
      'allowed',
    ]);
    write('new.jsonl', await run('export', 'payouts'));
    await run('verify', 'old.jsonl', '--key', oldKey, '--whole');
    await run('verify', 'new.jsonl', '--key', newKey, '--checkpoint', held, '--checkpoint-key', oldKey);
    expect((await cli(['verify', 'new.jsonl', '--key', oldKey])).code).toBe(1);
    expect(JSON.parse(await run('status', 'payouts', '--json')).notary).toBe(newKey);
  });

  test.each(['lost', 'landed but reported failed'] as const)(
    'a rotation whose second write is %s is finished by running it again',
    async (fault) => {
      const { run, path, issue, pay } = await setUp();
      await issue(payouts({ name: 'second' }));
      const home = await openHome({ path });
      breakWrite(home.store, 1, fault);
      await expect(rotateNotary(home)).rejects.toThrow('on purpose');
      await home.close();
      await run('key', 'rotate', 'notary');
      expect([await pay(10), jsonLines(await run('status', '--json')).map(({ state }) => state)]).toEqual([
        'allowed',
        ['live', 'live'],
      ]);
    },
  );

  test('a recovery key hands a mandate to a new principal, with its log and spending', async () => {
    const { run, cli, write, home, issue, pay } = await setUp();
    const recovery = (await run('key', 'new', 'recovery')).trim();
    await run('key', 'new', 'other');
    const before = await issue(payouts({ recovery }, sixty));
    rmSync(home.keys.fileOf('principal'));
    write('m.json', JSON.stringify(payouts({ recovery }, sixty, { other_args: 'allow' })));
    expect([
      (await cli(['issue', 'm.json'])).code,
      (await cli(['issue', 'm.json', '--recover', 'other'])).code,
    ]).toEqual([1, 1]);
    await run('issue', 'm.json', '--recover', 'recovery');
    const after = await mandateOf(home, 'payouts');
    expect([after.principal === before.principal, after.log, await pay(11), await pay(10)]).toEqual([
      false,
      before.log,
      'over_rate_limit',
      'allowed',
    ]);
  });

  test('the notary can be an outside signer, and its failure is a deny', async () => {
    const { run, cli, write, pay, home } = await setUp();
    const vault = await scratchHome();
    const { did } = await vault.home.keys.create('held');
    const command = [
      '--',
      process.execPath,
      join(import.meta.dirname, '../../examples/outside-signer.mjs'),
      vault.home.keys.fileOf('held'),
    ];
    expect(
      (await cli(['key', 'add', 'wrong', '--did', (await home.keys.signer('principal')).did, ...command])).stderr,
    ).toContain('no valid signature');
    await run('key', 'add', 'notary.next', '--did', did, ...command);
    await run('key', 'rotate', 'notary');
    expect([await pay(1), readFileSync(home.keys.fileOf('notary'), 'utf8').includes('PRIVATE')]).toEqual([
      'allowed',
      false,
    ]);
    await run('verify', write('r.jsonl', await run('export', 'payouts')), '--key', did, '--whole');
    rmSync(vault.home.keys.fileOf('held'));
    expect(await pay(1)).toBe('key_unavailable');
  });
});
