import type { Operation } from '../../src/core/operation/operation.js';
import { openGuard } from '../../src/doors/sdk.js';
import { approve } from '../../src/services/approvals/sign.js';
import { viewOperation } from '../../src/services/approvals/view.js';
import { operationText } from '../../src/services/approvals/view-text.js';
import { openHome } from '../../src/services/home/open.js';
import { issueMandate } from '../../src/services/issuing/issue.js';
import { onRealDisk, type Row, type Suite, timeTogether, within } from '../measure.js';

const text = 'name: bench\nscope: { valid_until: 1d, allow_calls: [{ tool: pay, approval: required }, { tool: tip }] }';

async function roundTrip(folder: string, rounds: number): Promise<Row> {
  const home = await openHome({ path: folder });
  try {
    await issueMandate(home, { text, folder });
    const session = (await openGuard({ mandate: 'bench', home })).session();
    const approver = await home.keys.signer('principal');
    const call = (tool: string): Promise<string> => session.call({ tool }, () => 'sent');
    const approved = async (): Promise<string> => {
      const { approval = '' } = await session.check({ tool: 'pay' }, { ask: true });
      await approve(home, approval, approver);
      return call('pay');
    };
    const times = await timeTogether({ approved, allowed: () => call('tip') }, rounds);
    // Four commits against two, and a signature made and checked.
    return within(5, 'Ask, approve and run', times.approved, 'an allowed call', times.allowed);
  } finally {
    await home.close();
  }
}

async function growth(rounds: number): Promise<Row> {
  const show = (size: number): (() => string[]) => {
    const content = ''.padEnd(size, 'const greeting = "Grüße, see https://example.com/a";\n');
    const operation: Operation = { tool: 'write_file', args: { content }, context: {} };
    return () => operationText(viewOperation(operation));
  };
  const times = await timeTogether({ large: show(800_000), small: show(80_000) }, rounds);
  return within(15, 'Show an 800 kB operation', times.large, 'one a tenth the size', times.small);
}

const suite: Suite = async ({ quick }) => [
  await onRealDisk((folder) => roundTrip(folder, quick ? 20 : 300)),
  await growth(quick ? 3 : 20),
];

export default suite;
