// The process that is killed or starved. MANDATE_HOME and MANDATE_DATABASE_URL say where it works.
import { rmSync, writeFileSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { openGuard } from '../../src/doors/sdk.js';
import { exportReceipts } from '../../src/services/export.js';
import { openHome } from '../../src/services/home/open.js';
import { issueMandate } from '../../src/services/issuing/issue.js';
import { bank, payouts } from '../support/bank.js';
import { breakWrite, type Fault } from '../support/faults.js';
import { type Flow, flows } from './flows.js';

const [job, ...args] = process.argv.slice(2);
const home = await openHome();
const say = (value: unknown) => writeSync(1, `${JSON.stringify(value)}\n`);

if (job === 'flow') {
  breakWrite(home.store, Number(args[1]), args[2] as Fault);
  await flows[args[0] as Flow](home);
}

if (job === 'busy') {
  const session = (await openGuard({ mandate: 'payouts', home })).session();
  const caller = async (_: unknown, id: number) => {
    for (let call = 0; call < 10_000; call += 1) {
      const memo = `${args[0]}.${id}.${call}`;
      const { verdict } = await session.begin({ tool: 'pay', args: { to: 'alice', amount: 1, memo } });
      say({ receipt: verdict.receipt, memo });
      await session.settle(verdict.receipt, { status: 'done' });
      say({ settled: verdict.receipt });
    }
  };
  say({ ready: true });
  await Promise.all(Array.from({ length: 3 }, caller));
}

if (job === 'full disk') {
  await issueMandate(home, { text: JSON.stringify(payouts()) });
  const [guard, tool] = [await openGuard({ mandate: 'payouts', home }), bank()];
  const filler = join(home.path, 'filler');
  const codes = [await tool.pay(guard, 1)];
  await home.journal('payouts').idle();
  try {
    writeFileSync(filler, Buffer.alloc(8 << 20));
  } catch {
    const { verdict } = await guard
      .session()
      .call({ tool: 'pay', args: { to: 'alice', amount: 20 } }, ({ args }) => tool.paid.push(args))
      .catch((refusal) => refusal);
    codes.push(verdict?.code, verdict?.reason);
  }
  rmSync(filler);
  codes.push(await tool.pay(guard, 2));
  say({ codes, total: tool.total(), notary: (await home.keys.signer('notary')).did });
  for await (const receipt of exportReceipts(home, 'payouts')) say(receipt);
}

await home.close();
