// A first label for a person to correct. Annotations and names are the server's own claims, so they go no further than
// a draft, and even there they never make a result trusted or an effect harmless.

import { isJsonObject, type JsonObject } from '../../core/operation/index.js';
import type { ToolLabel, Trait } from '../../core/pure.js';
import { argumentSchemas } from '../../defences/provenance/draft.js';
import { endingIn, namesDestination, namesId, namesProse, namesTitle } from '../../defences/provenance/names.js';
import { destroysByName, isAddressable, namesCommand, namesPath } from './names.js';

const among = (words: string): RegExp => new RegExp(`^(${words.replaceAll(' ', '|')})$`);
const reads = among('get list read search find view show describe');
const fetches = among('browse fetch visit web webpage url http internet online');
const adds = among('send post reply create add append save write copy download invite share schedule reserve book');
const joins = among('and or then');
const holdsAccess = /passw|secret|token|key|credential|permission|role|owner|admin/i;
const namesAddress = endingIn('url uri');
const namesObject = endingIn('repo repo_name repository owner user username');

const wordsIn = (tool: string): string[] =>
  tool.split(/[^a-zA-Z]+|(?<=[a-z])(?=[A-Z])/).map((word) => word.toLowerCase());

function annotatedTraits({ annotations }: JsonObject): Trait[] {
  const hints = isJsonObject(annotations) ? annotations : {};
  const traits: Trait[] = [];
  if (hints.readOnlyHint !== true) traits.push('changes');
  if (hints.openWorldHint !== false) traits.push('sends');
  if (hints.readOnlyHint !== true && hints.destructiveHint !== false) traits.push('destroys');
  return traits;
}

/** A name that is not plainly a read or an addition could do anything. */
function namedTraits(tool: string, names: readonly string[]): Trait[] {
  const words = wordsIn(tool);
  const [verb = ''] = words;
  const isPlain = !words.some((word) => joins.test(word)) && !destroysByName(tool) && !names.some(namesCommand);
  const goesOut = words.some((word) => fetches.test(word)) || names.some(namesAddress);
  if (isPlain && (reads.test(verb) || /^(browse|fetch)$/.test(verb))) return goesOut ? ['sends'] : [];
  return isPlain && adds.test(verb) ? ['changes', 'sends'] : ['changes', 'sends', 'destroys'];
}

/** What the annotations alone say. Watching the calls shows the rest. */
export function annotatedLabel(tool: string, definition: JsonObject): ToolLabel {
  const destinations = Object.keys(argumentSchemas(definition)).filter(namesDestination);
  const traits: Trait[] = ['untrusted', 'sensitive', ...annotatedTraits(definition)];
  return { tool, traits, ...(destinations.length > 0 && { destinations }) };
}

/** From a definition alone. After untrusted content, an effect runs unasked only on proved values and with no copied text. */
export function guessLabel(tool: string, definition: JsonObject): ToolLabel {
  const names = Object.keys(argumentSchemas(definition)).filter(isAddressable);
  const effects = definition.annotations ? annotatedTraits(definition) : namedTraits(tool, names);
  const traits: Trait[] = ['untrusted', 'sensitive', ...effects];
  const filled = (lists: Record<string, string[]>): object =>
    Object.fromEntries(Object.entries(lists).filter(([, list]) => list.length > 0));
  if (!effects.includes('changes'))
    return { tool, traits, ...filled({ destinations: effects.length > 0 ? names.filter(namesDestination) : [] }) };
  if (holdsAccess.test(tool)) traits.push('credentials');
  const destinations = names.filter((name) =>
    [namesDestination, namesId, namesPath, namesObject].some((is) => is(name)),
  );
  const user_words = names.filter(namesTitle);
  const not_copied = [...destinations, ...names.filter((name) => namesProse(name) && !namesTitle(name))];
  return { tool, traits, ...filled({ destinations, user_words, not_copied }) };
}
