import type { Mandate } from '../mandate/mandate.js';
import { mightName } from './rules.js';

const looks = /^(list|ls|read|get|stat|info|view|show|status|diff|log|exists|describe|count|size|mkdir)$/;
const takes =
  /^(move|mv|rename|remove|rm|rmdir|delete|del|unlink|trash|purge|wipe|clear|copy|cp|archive|zip|tar|replace|search|find|glob|grep|rg|tree|walk|recursive)$/;
const workingFolder = /(^|\.)(cwd|work(ing)?_?(dir|directory|folder))$/i;

/**
 * Whether a tool that is given a folder in this argument might move, copy, remove or search all that is inside. It might,
 * unless its name or the mandate's label says that it only looks.
 */
export function mightTakeFolder({ tools = [] }: Mandate, tool: string, argument: string): boolean {
  if (workingFolder.test(argument)) return false;
  const words = tool.split(/[^a-zA-Z]+|(?<=[a-z])(?=[A-Z])/).map((word) => word.toLowerCase());
  const labels = tools.filter((label) => mightName(label.tool, tool));
  const traits = labels.flatMap((label) => label.traits);
  if (words.some((word) => takes.test(word)) || traits.includes('destroys')) return true;
  if (words.some((word) => looks.test(word)) || /^create_?(dir|directory|folder)$/i.test(tool)) return false;
  return labels.length === 0 || traits.includes('changes') || traits.includes('sends');
}
