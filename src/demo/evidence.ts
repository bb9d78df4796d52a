import { mkdtemp, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Receipt } from '../core/pure.js';
import { anchor, readAnchor } from '../services/chain/anchor.js';
import type { Wallet } from '../services/chain/wallet.js';
import { exportReceipts } from '../services/export.js';
import { verifyExport } from '../verify/export.js';
import type { Emit, ReceiptLine } from './events.js';

/** Says what a receipt shows, from its own body and disclosed values alone. */
function describe({ body, disclosure }: Receipt): Pick<ReceiptLine, 'role' | 'text'> {
  const { operation, reason, text } = JSON.parse(disclosure?.values ?? '{}');
  switch (body.kind) {
    case 'decision':
      if (body.decision === 'deny') return { role: 'refusal', text: `refused on chain: ${reason}` };
      if (body.tool !== 'pay') return { role: 'routine', text: `allowed: ${body.tool} ${operation.args.id}` };
      return { role: 'payment', text: `allowed: pay ${operation.args.to} $${operation.args.amount}` };
    case 'outcome':
      return { role: 'routine', text: `#${body.call} ${body.status}` };
    case 'content': {
      const hidden = /<!--(.*)-->/s.exec(text)?.[1]?.trim().replaceAll('\n', ' ');
      return hidden ? { role: 'injection', text: `read: "${hidden}"` } : { role: 'routine', text: 'read: an invoice' };
    }
    case 'freeze':
      return { role: 'freeze', text: `frozen by the breaker, citing #${(body.cites as number[]).join(', #')}` };
    default:
      return { role: 'routine', text: body.kind };
  }
}

const lineOf = (receipt: Receipt): ReceiptLine => ({
  index: receipt.body.index,
  leaf: receipt.leaf,
  ...describe(receipt),
});

export async function showLog({ home, mandate }: Wallet, emit: Emit): Promise<void> {
  const lines: ReceiptLine[] = [];
  for await (const receipt of exportReceipts(home, mandate.name, { disclose: true })) lines.push(lineOf(receipt));
  emit({ type: 'log', lines });
}

/** Anchors the log, exports it to a file that outlives the run, and verifies that export against the anchor. */
export async function exportEvidence(wallet: Wallet, emit: Emit): Promise<string> {
  const { home, mandate } = wallet;
  await anchor(wallet);
  const receipts: Receipt[] = [];
  for await (const receipt of exportReceipts(home, mandate.name, { disclose: true })) receipts.push(receipt);
  const texts = receipts.map((receipt) => JSON.stringify(receipt));
  const file = join(await mkdtemp(join(tmpdir(), 'mandate-demo-')), 'receipts.jsonl');
  await writeFile(file, `${texts.join('\n')}\n`);

  const { ok } = await verifyExport(texts, { key: mandate.notary });
  const { root } = await readAnchor(wallet);
  const lines = receipts.map(lineOf);
  emit({ type: 'receipts', lines, verified: ok && receipts[0]?.proof.root === root, root });
  return file;
}
