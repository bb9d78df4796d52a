import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { openGuard } from '../../src/doors/sdk.js';
import { type Home, openHome } from '../../src/services/home/open.js';
import { bigLog } from '../big-log.js';
import { onRealDisk, type Suite, timeTogether, within } from '../measure.js';
import { pay } from '../payments.js';
import { dist, start, withMemory } from '../peak.js';

const caller = `
const guard = await (await import(${JSON.stringify(pathToFileURL(join(dist, 'index.js')))})).openGuard({ mandate: 'payouts' });
const session = guard.session();
for (let call = 0; call < 5000; call += 1) await session.call({ tool: 'pay', args: { to: 'bob', amount: 1 } }, () => 'sent');
await guard.close();`;

/** Proves receipts from all over the log, against the head that it had at first. */
async function prover(home: Home): Promise<() => Promise<unknown>> {
  const journal = home.journal('payouts');
  const { size } = await journal.head();
  return () => journal.inclusionProof(Math.floor(Math.random() * size), size);
}

const suite: Suite = ({ quick }) =>
  onRealDisk(async (folder) => {
    const [few, many] = [1000, quick ? 20_000 : 1_000_000];
    const count = (receipts: number): string => receipts.toLocaleString('en');
    const copyOf = async (receipts: number): Promise<Home> => {
      const path = join(folder, String(receipts));
      cpSync(await bigLog(receipts), path, { recursive: true });
      return openHome({ path, databaseUrl: '' });
    };
    const [small, large] = [await copyOf(few), await copyOf(many)];
    const payer = async (home: Home): Promise<() => Promise<unknown>> => {
      const session = (await openGuard({ mandate: 'payouts', home })).session();
      return () => pay(session);
    };
    const proofs = await timeTogether({ small: await prover(small), large: await prover(large) }, 2000);
    const calls = await timeTogether({ small: await payer(small), large: await payer(large) }, 400);
    await Promise.all([small.close(), large.close()]);
    const { megabytes: callerPeak } = await start(large.path, ['--input-type=module', '-e', caller]).usage;
    return [
      withMemory(
        within(1.2, `A call at ${count(many)} receipts`, calls.large, `at ${count(few)}`, calls.small),
        callerPeak,
      ),
      within(2.5, `One proof at ${count(many)} receipts`, proofs.large, `at ${count(few)}`, proofs.small),
    ];
  });

export default suite;
