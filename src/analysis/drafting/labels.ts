import { type JsonObject, quoted } from '../../core/operation/index.js';
import type { ToolLabel } from '../../core/pure.js';
import { annotatedLabel, guessLabel } from './guess.js';
import { destroysByName } from './names.js';
import { comment, counted, flow, section } from './yaml.js';

export interface DraftedTool {
  readonly tool: string;
  readonly server?: string;
  readonly definition?: JsonObject;
  /** Its arguments that name files on this machine. */
  readonly paths: readonly string[];
  /** What watching its calls showed. */
  readonly seen?: {
    /** The arguments that said where a call goes. */
    readonly destinations: readonly string[];
    /** Whether its rule leaves no argument free, so that a call can carry nothing new. */
    readonly isFixed: boolean;
  };
}

const mostNamed = 6;

/** What only the user knows. */
function questionsAbout(labels: readonly ToolLabel[]): string[] {
  const spared = labels.filter(({ traits }) => !traits.includes('destroys') && !traits.includes('credentials'));
  const questions: [ToolLabel[], string][] = [
    [
      spared.filter(({ destinations }) => destinations?.length),
      'Which people, accounts, sites and folders do you already use? List them in `trusted_values`, or in a rule with `trusted: true`.',
    ],
    [
      spared.filter(
        ({ traits, destinations, harmless }) => traits.includes('changes') && !destinations?.length && !harmless,
      ),
      'Which of these reach nobody and are easily undone? Remove their `sends`, and give your reason as `harmless`.',
    ],
    [
      labels.filter(
        ({ tool, traits }) => traits.includes('destroys') && !traits.includes('credentials') && !destroysByName(tool),
      ),
      'Which of these destroy nothing? Remove their `destroys`.',
    ],
    [
      spared.filter(({ traits }) => !traits.includes('changes') && !traits.includes('sends')),
      'Which of these return only what you wrote, such as an address book? Put `trusted_result: true` in place of `untrusted`, and name their `trusted_fields`.',
    ],
  ];
  const lines = questions
    .filter(([some]) => some.length > 0)
    .flatMap(([some, question], at) => {
      const named = some.slice(0, mostNamed).map(({ tool }) => quoted(tool));
      const rest = some.length > mostNamed ? ` and ${counted(some.length - mostNamed, 'other')}` : '';
      return [`${at + 1}. ${question}`, `   For ${named.join(', ')}${rest}.`];
    });
  return lines.length > 0 ? ['These answers would remove most questions:', ...lines] : [];
}

/** The `tools` section of a draft. */
export function labelLines(tools: readonly DraftedTool[]): string[] {
  const labels = tools.map(({ tool, server, definition = {}, paths, seen }): ToolLabel => {
    const label = (seen ? annotatedLabel : guessLabel)(tool, definition);
    const changes = label.traits.includes('changes');
    const destinations = [
      ...new Set([...(label.destinations ?? []), ...(changes ? [...paths, ...(seen?.destinations ?? [])] : [])]),
    ];
    const files = paths.length === 0 ? {} : changes ? { writes: paths } : { reads: paths };
    const saysWhere = destinations.length > 0 || (seen?.isFixed && label.traits.includes('sends'));
    // With no word from the server, every tool would count as destroying, and the learned job would ask at each call.
    const isHarmless = seen && !definition.annotations && !destroysByName(tool);
    const traits = label.traits.filter((trait) => !(isHarmless && trait === 'destroys'));
    const isBound =
      seen?.isFixed && destinations.length === 0 && !traits.includes('destroys') && (changes || saysWhere);
    const reason = isBound && { harmless: 'Its rule leaves no argument free.' };
    return { ...label, traits, server, ...(saysWhere && { destinations }), ...files, ...reason };
  });
  return [
    comment("What each tool does, by its server's own word. Every result counts as untrusted."),
    ...questionsAbout(labels).map(comment),
    ...section(
      'tools',
      labels.map((label) => `- ${flow(label)}`),
    ),
  ];
}
