import { quoted } from '../../core/operation/index.js';
import { type CallRule, type Mandate, matchesPattern } from '../../core/pure.js';
import { planToolName } from '../../defences/provenance/plan.js';

function unlabelledTools({ provenance, tools = [], scope }: Mandate): string[] {
  if (provenance !== 'values' && provenance !== 'rule-of-two') return [];
  const isLabelled = ({ tool }: CallRule): boolean =>
    tool === planToolName ||
    tools.some((label) => matchesPattern(label.tool, tool) || matchesPattern(tool, label.tool));
  const unattended = scope.allow_calls.filter(({ approval }) => !approval || approval.above !== undefined);
  return [...new Set(unattended.filter((rule) => !isLabelled(rule)).map(({ tool }) => quoted(tool)))];
}

/** What a valid mandate will do that its writer hardly meant. */
export function surprisesIn(mandate: Mandate): string[] {
  const unlabelled = unlabelledTools(mandate);
  const hooked = mandate.coding && mandate.services;
  const beside =
    'Hooks do not see requests. `services` holds only for programs under `mandate run` or behind `mandate broker`.';
  if (unlabelled.length === 0) return hooked ? [beside] : [];
  return [
    ...(hooked ? [beside] : []),
    `Provenance is on, and \`tools\` gives no traits for ${unlabelled.slice(0, 8).join(', ')}. Such a tool is taken to do everything, so most of its calls will ask.`,
  ];
}
