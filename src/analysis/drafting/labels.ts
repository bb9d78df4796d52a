import type { JsonObject } from '../../core/operation/index.js';
import { draftLabel } from '../../defences/provenance/draft.js';
import { destroysByName } from './names.js';
import { comment, flow, section } from './yaml.js';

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

/** The `tools` section of a draft. */
export function labelLines(tools: readonly DraftedTool[]): string[] {
  const lines = tools.map(({ tool, server, definition = {}, paths, seen }) => {
    const label = draftLabel(tool, definition);
    const changes = label.traits.includes('changes');
    const destinations = [
      ...new Set([...(label.destinations ?? []), ...(changes ? [...paths, ...(seen?.destinations ?? [])] : [])]),
    ];
    const files = paths.length === 0 ? {} : changes ? { writes: paths } : { reads: paths };
    const saysWhere = destinations.length > 0 || (seen?.isFixed && label.traits.includes('sends'));
    // With no word from the server, every tool would count as destroying, and the learned job would ask at each call.
    const isHarmless = seen && !definition.annotations && !destroysByName(tool);
    const traits = label.traits.filter((trait) => !(isHarmless && trait === 'destroys'));
    return `- ${flow({ ...label, traits, server, ...(saysWhere && { destinations }), ...files })}`;
  });
  return [
    comment("What each tool does, by its server's own word. Remove the traits that you know it lacks."),
    ...section('tools', lines),
  ];
}
