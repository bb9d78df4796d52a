import { credit } from '../../../src/services/issuing/credit.js';
import { scratchHome } from '../../support/home.js';

export const usd = { asset: 'USD', arg: 'amount' };
export const [hour, day] = [3_600_000, 86_400_000];

export const refundRule = {
  tool: 'refund',
  after: { tool: 'get_order', as: 'order' },
  args: { order: { same_as: 'order.id' }, customer: { same_as: 'order.customer' }, amount: { at_most: 'order.total' } },
  spend: usd,
};

export const mandateWith = (rule: object, more: object = {}, scope: object = {}) => ({
  name: 'shop',
  ...more,
  scope: {
    valid_until: '400d',
    spend: [{ asset: 'USD', cap: 10_000 }],
    allow_calls: [{ tool: 'get_order', spend: 'none' }, ...[rule].flat()],
    ...scope,
  },
});

/** A guard whose tools answer as they are told. `run` gives "ran" only if the tool was reached, and else the code. */
export async function shop(mandate: object | ((home) => Promise<object>)) {
  const scratch = await scratchHome();
  scratch.clock.stop();
  await scratch.issue(typeof mandate === 'function' ? await mandate(scratch.home) : mandate);
  const guard = await scratch.guard('shop');
  const principal = await scratch.home.keys.signer('principal');
  const last = { verdict: undefined as any };
  async function run(tool: string, args: object, { id = 'task', result = 'ok' as unknown, ...context } = {} as any) {
    let ran = false;
    const answer = () => {
      ran = true;
      if (result instanceof Error) throw result;
      return result;
    };
    await guard
      .session({ id })
      .call({ tool, args, ...context }, answer, { onRelease: (verdict) => (last.verdict = verdict) })
      .catch((error) => (last.verdict = error.verdict ?? last.verdict));
    return ran ? 'ran' : last.verdict.code;
  }
  return {
    ...scratch,
    principal,
    last,
    run,
    read: (result: unknown, id = 'task') => run('get_order', {}, { result, id }),
    credit: (receipt: number) => credit(scratch.home, 'shop', receipt, 'It never arrived.', principal),
  };
}
