import { z } from 'zod';
import { ExactNumber, InputError } from '../../core/operation/index.js';
import type { Payer } from '../../services/chain/payer.js';
import { serveTools } from './tool-server.js';

const payment = z.strictObject({
  to: z.string().describe("The payee's name in the mandate, or an address."),
  amount: z.union([z.string(), z.number()]).describe('In whole units, such as 40 or "0.25".'),
  asset: z.string().optional().describe('Needed only when the mandate pays in several.'),
  id: z.string().describe('The invoice number, or another name for this payment. Keep it the same in a retry.'),
});

/** Serves the tool `pay`. It asks the guard itself, so it needs no gateway in front of it. */
export function servePayTool(payer: Payer, wait?: number): Promise<void> {
  return serveTools({
    name: 'proof-of-mandate',
    tools: [
      {
        name: 'pay',
        description: 'Pays from the account of the mandate, inside its limits. Each id is paid at most once.',
        inputSchema: z.toJSONSchema(payment),
        annotations: { idempotentHint: true, destructiveHint: true },
        call(args, { signal }) {
          const amount = args.amount instanceof ExactNumber ? args.amount.text : args.amount;
          const parsed = payment.safeParse({ ...args, amount });
          if (!parsed.success) throw new InputError(z.prettifyError(parsed.error));
          return payer.pay(parsed.data, { signal, wait });
        },
      },
    ],
  });
}
