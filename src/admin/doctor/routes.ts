// Every way by which outside content reaches an agent, and the mechanism, if any, that keeps it from instructing.

import { compile, type Mandate } from '../../core/pure.js';
import { isLabelled, labelsFor } from '../../defences/provenance/call.js';
import type { Home } from '../../services/home/open.js';
import type { Finding } from './finding.js';
import type { ServerAnswer } from './probe-server.js';

const mostNamed = 4;

const checkedValues = 'provenance';
const ruleOfTwo = 'the rule of two';

function route(subject: string, what: string, mechanism: string | null, level: Finding['level'] = 'note'): Finding {
  const message = mechanism === null ? `Not guarded: ${what}.` : `Guarded: ${what} (${mechanism}).`;
  return { topic: 'route', level: mechanism === null ? level : 'ok', subject, message, mechanism };
}

/** A note and no warning, since the door has one already. */
export const unguardedRoute = (subject: string, what: string): Finding => route(subject, what, null);

function listed(tools: readonly string[]): string {
  const more = tools.length - mostNamed;
  return tools.slice(0, mostNamed).join(', ') + (more > 0 ? ` and ${more} more` : '');
}

function provenanceOf({ provenance }: Mandate): string | null {
  return provenance === 'values' ? checkedValues : provenance === 'rule-of-two' ? ruleOfTwo : null;
}

function toolRoutes(subject: string, mandate: Mandate, tools: readonly string[], server?: string): Finding[] {
  const labels = (tool: string) => labelsFor(mandate, { tool, args: {}, context: { server } });
  const inScope = tools.filter((tool) => compile(mandate).inScope(tool, server));
  const mechanism = provenanceOf(mandate);
  if (mechanism === null) {
    const what = `results of ${listed(inScope)}, as the mandate has no \`provenance: values\``;
    return inScope.length > 0 ? [route(subject, what, null, 'warn')] : [];
  }
  const untrusted = inScope.filter(
    (tool) => !isLabelled(labels(tool)) || labels(tool).some(({ traits }) => traits.includes('untrusted')),
  );
  const readers = inScope.filter(
    (tool) =>
      !untrusted.includes(tool) && labels(tool).some(({ traits, reads }) => reads || traits.includes('sensitive')),
  );
  return [
    ...(untrusted.length > 0 ? [route(subject, `results of ${listed(untrusted)}`, mechanism)] : []),
    ...(readers.length > 0
      ? [route(subject, `what is read by ${listed(readers)}, which the mandate trusts`, null)]
      : []),
  ];
}

export function serverRoutes(
  subject: string,
  mandate: Mandate,
  { tools, capabilities, server, hasReader }: ServerAnswer & { server?: string; hasReader: boolean },
): Finding[] {
  const sources = [
    ...tools,
    ...(capabilities.resources ? ['mcp:resources/read'] : []),
    ...(capabilities.prompts ? ['mcp:prompts/get'] : []),
  ];
  return [
    ...toolRoutes(subject, mandate, sources, server),
    ...(hasReader ? [route(subject, 'untrusted text', 'only the quarantined reader sees it')] : []),
    route('Each guarded server', 'a later change to a tool', 'it is withheld until you accept it'),
    route('Each guarded server', 'its instructions, first tool descriptions, lists and sampling requests', null),
  ].map((finding) => ({ ...finding, mandate: mandate.name }));
}

export function hookRoutes(subject: string, mandate: Mandate): Finding[] {
  const { coding, layers_off: off = [] } = mandate;
  const marks = coding && !off.includes('transformation') ? 'they are marked, and running them asks' : null;
  const hasShell = compile(mandate).inScope('Bash', undefined);
  return [
    ...toolRoutes(subject, mandate, ['WebFetch', 'WebSearch', 'Read', 'Grep']),
    ...(hasShell
      ? [
          route(subject, 'files that a command downloads or unpacks', marks, 'warn'),
          route(subject, 'what a program fetches or prints on its own, such as a test or an install script', null),
        ]
      : []),
    route(subject, 'instruction files, skills and text that you paste', null),
  ].map((finding) => ({ ...finding, mandate: mandate.name }));
}

export async function gateRoutes(home: Home): Promise<Finding[]> {
  const { listHouses } = await import('../../services/gate/house.js');
  const mechanism = 'only cards that a person promoted reach the catalog';
  return (await listHouses(home)).map(({ name }) => route(`The gate, ${name}`, 'feeds and pages', mechanism));
}
