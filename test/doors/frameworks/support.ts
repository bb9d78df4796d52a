import { approve } from '../../../src/services/approvals/sign.js';
import { statusOf } from '../../../src/services/status/status.js';
import { bank, toAlice } from '../../core/approvals/support.js';
import type { AgentSpec, Call, Setup } from './drivers/script.js';

export const call = (id: string, name = id, args: Call['args'] = toAlice): Call => ({ id, name, args });

/** A mandate under which `pay` is charged and needs a person, `tip` is only charged, and the other tools are free. */
export async function office(top: object = {}, scope: object = {}) {
  const charged = { args: { to: 'any', key: 'any' }, spend: { asset: 'USD', arg: 'amount' } };
  const free = ['book', 'helper', 'transfer_to_second', 'deploy', 'code_mode'].map((tool) => ({ tool }));
  const scratch = await bank({
    ...top,
    scope: {
      spend: [{ asset: 'USD', cap: 100, rate_limit: { amount: 100_000, per: '7d' } }],
      allow_calls: [{ tool: 'pay', ...charged, approval: 'required' }, { tool: 'tip', ...charged }, ...free],
      ...scope,
    },
  });
  const { home, principal, pending, guard } = scratch;
  /** Every effect, as the tool saw it. */
  const effects: any[] = [];
  const signAll = async () => {
    for (const { id } of await pending()) await approve(home, id, principal);
  };
  const setUp = (spec: AgentSpec & Partial<Setup>): Setup => ({ session: guard.session({ id: 'task' }), ...spec });
  return {
    ...scratch,
    ...{ effects, signAll, setUp },
    tool: (name: string, more = {}) => ({
      name,
      execute: (args) => effects.push({ name, ...args }) && `${name} done`,
      ...more,
    }),
    names: () => effects.map(({ name }) => name),
    used: async () => (await statusOf(home, 'bank')).budgets[0]?.used,
    logged: async (kind: string) =>
      (await scratch.receipts('bank')).map(({ body }) => body).filter((body) => body.kind === kind),
    /** Runs to the end, with a person who approves at each pause. */
    async finish(driver, spec: AgentSpec & Partial<Setup>) {
      let run = await driver(setUp(spec));
      let pauses = 0;
      for (; run.paused && pauses < 4; pauses += 1) {
        await signAll();
        run = await driver(setUp(spec), run.saved);
      }
      return { ...run, pauses };
    },
  };
}
