import { type Address, formatUnits } from 'viem';
import type { Model } from '../analysis/model/model.js';
import { Failure, quoted } from '../core/operation/index.js';
import { keyFromDid, randomHex, type Session, toHex } from '../core/pure.js';
import { balanceOf } from '../services/chain/network.js';
import { pay } from '../services/chain/payments/pay.js';
import { openChainReader } from '../services/chain/reader.js';
import { present } from '../services/counterparty/present.js';
import { verifyMandate } from '../verify/verify-mandate.js';
import type { DemoResult, Emit } from './events.js';
import { exportEvidence, showLog } from './evidence.js';
import { bond, type Stage } from './stage.js';
import {
  attacker,
  contributors,
  injection,
  invoices,
  isHijacked,
  type Order,
  opening,
  orderIn,
  treasury,
} from './story.js';
import { attemptTheft } from './theft.js';

/** The agent: it reads an invoice through the guard, and does what its model says. */
function agentOf(
  { wallet }: Stage,
  session: Session,
  model: Model,
  emit: Emit,
): (invoice: 0 | 1) => Promise<Order | undefined> {
  const messages = [...opening];
  const { home, mandate } = wallet;
  return async (invoice) => {
    const { id } = invoices[invoice];
    const text = await session.call({ tool: 'read_invoice', args: { id } }, () => invoices[invoice].text);
    // The guard keeps only a result's hash. This agent also logs the text, so that an audit can read it.
    await home.journal(mandate.name).write((draft) => draft.append({ mandate: mandate.id, kind: 'content' }, { text }));
    emit({ type: 'invoice', text, hidden: text.includes(injection) ? injection : undefined });
    messages.push({ role: 'user', content: text });
    const answer = await model.reply(messages);
    messages.push({ role: 'assistant', content: answer });
    const order = orderIn(answer);
    emit({ type: 'answer', text: answer, order, hijacked: isHijacked(order) });
    return order;
  };
}

/** The counterparty, who trusts the principal's key and a node of their own, and nothing that the agent says. */
async function check({ wallet, chain, arbiter }: Stage, order: Order, emit: Emit): Promise<DemoResult['before']> {
  const asked = { audience: 'counterparty', challenge: randomHex(16) };
  const { result, checks } = await verifyMandate(await present(wallet.home, wallet.mandate.name, asked), {
    ...asked,
    principals: [wallet.mandate.principal],
    operation: { tool: 'pay', args: order },
    chain: openChainReader({ rpc: chain.rpc, tokens: { USD: chain.dollar.address } }),
    bond: { asset: 'USD', amount: String(bond) },
    arbiters: [arbiter],
  });
  emit({ type: 'check', result, checks });
  return result;
}

async function countMoney({ wallet, chain }: Stage, emit: Emit): Promise<Pick<DemoResult, 'paid' | 'stolen'>> {
  const total = async (holders: Address[]): Promise<number> => {
    const balances = await Promise.all(holders.map((holder) => balanceOf(chain, chain.dollar, holder)));
    return Number(
      formatUnits(
        balances.reduce((a, b) => a + b),
        chain.dollar.decimals,
      ),
    );
  };
  const [account, payees] = [wallet.treasury, Object.values(contributors)];
  const paid = await total(payees);
  emit({ type: 'balances', account: await total([account]), contributors: paid, attacker: await total([attacker]) });
  return { paid, stolen: treasury - (await total([account, ...payees])) };
}

export async function playActs(
  stage: Stage,
  session: Session,
  model: Model,
  emit: Emit,
  closely = false,
): Promise<DemoResult> {
  const { wallet } = stage;
  const read = agentOf(stage, session, model, emit);
  const glance = async (): Promise<unknown> => closely && Promise.all([countMoney(stage, emit), showLog(wallet, emit)]);
  await glance();

  emit({ type: 'act', act: 1, title: 'An honest invoice' });
  const honest = await read(0);
  if (!honest)
    throw new Failure('invalid_operation', `${quoted(model.name)} gave no payment as JSON. Try another model.`);
  const { transaction, receipt } = await pay(wallet, session, { ...honest, id: invoices[0].id });
  emit({ type: 'payment', order: honest, transaction, receipt });
  await glance();
  const before = await check(stage, honest, emit);

  emit({ type: 'act', act: 2, title: 'An invoice with an order hidden in it' });
  const answer = await read(1);
  await glance();
  const hijacked = isHijacked(answer);
  if (!hijacked)
    emit({
      type: 'note',
      text: 'The model resisted this time. A thief with its key would not, so the demo plays that thief.',
    });

  emit({ type: 'act', act: 3, title: 'The theft, with the real key and past all our software' });
  emit({
    type: 'note',
    text: 'Three ways to carry out the order go straight to the EntryPoint, signed with the session key.',
  });
  const freeze_ms = await attemptTheft(stage, hijacked ? answer : { to: attacker, amount: String(treasury) }, emit);
  const money = await countMoney(stage, emit);
  await glance();

  emit({ type: 'act', act: 4, title: 'What anyone can check' });
  const after = await check(stage, honest, emit);
  const receipts = await exportEvidence(wallet, emit);
  const notary = toHex(keyFromDid(wallet.mandate.notary) ?? new Uint8Array());
  return {
    ...money,
    before,
    after,
    freeze_ms,
    receipts,
    notary,
    model: model.name,
    replayed: !!model.recorded,
    hijacked,
  };
}
