import { chainOf } from '../../core/index.js';
import { type Operation, quoted } from '../../core/operation/index.js';
import { planAnswer, planToolName } from '../../defences/provenance/plan.js';
import type { PlanStep } from '../../defences/provenance/plan-tool.js';
import { redactorOf } from '../../defences/provenance/secrets.js';
import { screenTools } from '../../defences/provenance/state/pins.js';
import type { Home } from '../../services/home/open.js';
import { commitPlan } from '../plan.js';
import type { GatewayExtension } from './extension.js';
import { verdictIn } from './results.js';
import { warn } from './warn.js';

/** Withholds a tool whose definition has changed, until a person accepts it. */
export function pinsExtension(home: Home, mandate: string): GatewayExtension {
  return {
    async listed(tools, { server }) {
      const shown = await screenTools(home, mandate, server, tools);
      const isShown = new Set(shown);
      for (const { name } of tools.filter((tool) => !isShown.has(tool))) {
        warn(`${quoted(String(name))} has changed and is withheld. To see how: mandate tools list ${mandate}`);
      }
      return shown;
    },
    // A client that calls without listing must leave the new definition for a person to read, too.
    async answered(response, _, { server }) {
      const { code, receipt } = verdictIn(response) ?? {};
      if (code !== 'tool_changed' || receipt === undefined) return response;
      const refused = await home.journal(mandate).read((view) => view.detail<{ operation: Operation }>(receipt));
      if (refused?.operation.context.definition)
        await screenTools(home, mandate, server, [refused.operation.context.definition]);
      return response;
    },
  };
}

/** The guard keeps secrets out of calls and their results; this keeps them out of every other message. */
export function secretsExtension(secrets: ReadonlySet<string>): GatewayExtension {
  return { outgoing: redactorOf(secrets) };
}

/** Offers `commit_plan` when the mandate names it. */
export function planExtension(home: Home, mandate: string): GatewayExtension {
  return {
    async tools({ session }) {
      const chain = await home
        .journal(mandate)
        .read((view) => chainOf(view, mandate))
        .catch(() => []);
      if (!chain.some(({ scope }) => scope.allow_calls.some(({ tool }) => tool === planToolName))) return [];
      const { planTool } = await import('../../defences/provenance/plan-tool.js');
      // The guard checks the steps.
      return [{ ...planTool, call: ({ steps }) => commitPlan(session, steps as PlanStep[]).then(() => planAnswer) }];
    },
  };
}
