import { pipeline } from 'node:stream/promises';
import { type Command, Option } from 'commander';
import { Failure, InputError, isJsonObject, parseJson } from '../../../core/operation/index.js';
import type { Payer } from '../../../services/chain/payer.js';
import type { Paid } from '../../../services/chain/payments/pay.js';
import { duration } from '../../io.js';
import { accountCommand, type ChainOptions, endpointsIn, jsonOption, loadChain, report } from './shared.js';

type PayOptions = ChainOptions & { readonly id: string; readonly wait?: number; readonly asset?: string };

function payingCommand(parent: Command, name: string, description: string, lines: readonly string[]): Command {
  return accountCommand(parent, name, description, lines)
    .addOption(
      new Option('--bundler <url>', 'an ERC-4337 bundler; without one the session key pays the gas first').env(
        'MANDATE_BUNDLER_URL',
      ),
    )
    .option('--wait <duration>', 'how long to wait for an approval', duration)
    .option('--timeout <duration>', 'how long to wait for the chain (default: 2m)', duration);
}

const idOption = (): Option =>
  new Option('--id <id>', 'names the payment, such as an invoice number; each id is paid once').makeOptionMandatory();

async function withPayer(mandate: string, options: ChainOptions, task: (payer: Payer) => Promise<void>): Promise<void> {
  const payer = await (await loadChain()).openPayer({ mandate, ...endpointsIn(options) });
  try {
    await task(payer);
  } finally {
    await payer.close();
  }
}

function reportPaid(options: PayOptions, paid: Paid): void {
  const where = `transaction ${paid.transaction}, receipt ${paid.receipt}`;
  report(
    options,
    paid,
    paid.repeated ? `It was done before, in ${where}. Nothing moved this time.` : `Done: ${where}.`,
  );
}

export function addPaymentCommands(parent: Command): void {
  payingCommand(parent, 'pay', 'Pay as the agent, through the guard and the account', [
    'payouts alice 40 --id INV-1041',
  ])
    .argument('<to>', 'a name in chain.payees, or an address')
    .argument('<amount>', 'in whole units')
    .option('--asset <name>', 'needed only when the mandate pays in several')
    .addOption(idOption())
    .addOption(jsonOption())
    .action((name: string, to: string, amount: string, options: PayOptions) =>
      withPayer(name, options, async (payer) => {
        const { id, asset, wait } = options;
        reportPaid(options, await payer.pay({ to, amount, asset, id }, { wait }));
      }),
    );

  payingCommand(parent, 'call', 'Call a tool of chain.calls as the agent', [
    `payouts payout '{"to":"alice","amount":40}' --id INV-1041`,
  ])
    .argument('<tool>', 'a name in chain.calls')
    .argument('<args>', 'its arguments, as a JSON object')
    .addOption(idOption())
    .addOption(jsonOption())
    .action((name: string, tool: string, text: string, options: PayOptions) =>
      withPayer(name, options, async (payer) => {
        const args = parseJson(text);
        if (!isJsonObject(args)) throw new InputError('The arguments must be a JSON object, such as {"to":"alice"}.');
        reportPaid(options, await payer.call({ id: options.id, tool, args }, { wait: options.wait }));
      }),
    );

  payingCommand(parent, 'buy', 'Fetch an x402 resource, pay for it inside the same limits, and print it', [
    'payouts https://seller.example/report --id report-2027-01 > report.json',
  ])
    .argument('<url>', 'the resource')
    .addOption(idOption())
    .action((name: string, url: string, options: PayOptions) =>
      withPayer(name, options, async (payer) => {
        const { ok, status, body } = await payer.buy({ url, id: options.id }, { wait: options.wait });
        if (!ok)
          throw new Failure(
            'chain_refused',
            `The seller answered ${status}. Repeat it with the same id: it will not be paid twice.`,
          );
        if (body) await pipeline(body, process.stdout, { end: false });
      }),
    );

  payingCommand(parent, 'mcp', 'Serve the MCP tool "pay" on standard input and output', ['payouts --wait 45s']).action(
    (name: string, options: PayOptions) =>
      withPayer(name, options, async (payer) =>
        (await import('../../../doors/mcp/pay.js')).servePayTool(payer, options.wait),
      ),
  );
}
