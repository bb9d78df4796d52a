import { quoted } from '../../core/operation/index.js';
import { type CallRule, type Mandate, matchesPattern, type ToolLabel } from '../../core/pure.js';
import { planToolName } from '../../defences/provenance/plan.js';

function unlabelledTools({ provenance, tools = [], scope }: Mandate): string[] {
  if (provenance !== 'values' && provenance !== 'rule-of-two') return [];
  const isLabelled = ({ tool }: CallRule): boolean =>
    tool === planToolName ||
    tools.some((label) => matchesPattern(label.tool, tool) || matchesPattern(tool, label.tool));
  const unattended = scope.allow_calls.filter(({ approval }) => !approval || approval.above !== undefined);
  return [...new Set(unattended.filter((rule) => !isLabelled(rule)).map(({ tool }) => quoted(tool)))];
}

const listed = (labels: readonly ToolLabel[]): string => {
  const tools = [...new Set(labels.map(({ tool }) => quoted(tool)))];
  return tools.slice(0, 8).join(', ') + (tools.length > 8 ? ' and others' : '');
};

/** The questions that come of what the labels leave unsaid, each with the label that would remove it. */
function defaultsIn({ provenance, tools = [], services = {}, coding }: Mandate): string[] {
  if (provenance !== 'values') return [];
  const own = tools.filter(({ server = '', when }) => !when && !services[server]?.ready);
  const aimless = own.filter(
    ({ traits, destinations, harmless }) =>
      traits.includes('changes') &&
      !destinations &&
      !harmless &&
      !traits.some((one) => /^(sends|destroys|credentials)$/.test(one)),
  );
  // A result is usually untrusted. Where the file did not say so, a host's own tool or a source of trust is worth a look.
  const unvouched = own.filter(
    ({ trusted_result, trusted_fields, reads }) => trusted_result === false && (coding || trusted_fields || reads),
  );
  return [
    aimless.length > 0 &&
      `${listed(aimless)} will ask after untrusted content, having no destination to check. If a hijacked agent could do no harm with one, label it \`harmless: YOUR REASON\`.`,
    unvouched.length > 0 &&
      `The results of ${listed(unvouched)} count as untrusted. If no outsider can write any part of one, label it \`trusted_result: true\`.`,
  ].flatMap((line) => line || []);
}

/** What a valid mandate will do that its writer hardly meant. */
export function surprisesIn(mandate: Mandate): string[] {
  const unlabelled = unlabelledTools(mandate);
  const hooked = mandate.coding && mandate.services;
  const beside =
    'Hooks do not see requests. `services` holds only for programs under `mandate run` or behind `mandate broker`.';
  const others = [...(hooked ? [beside] : []), ...defaultsIn(mandate)];
  if (unlabelled.length === 0) return others;
  return [
    ...others,
    `Provenance is on, and \`tools\` gives no traits for ${unlabelled.slice(0, 8).join(', ')}. Such a tool is taken to do everything, so most of its calls will ask.`,
  ];
}
