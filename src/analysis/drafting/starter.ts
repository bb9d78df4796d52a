import { statSync } from 'node:fs';
import { basename, isAbsolute } from 'node:path';
import { realPath } from '../../core/index.js';
import { InputError, isJsonList, isJsonObject, type Json, quoted } from '../../core/operation/index.js';
import { argumentSchemas } from '../../defences/provenance/draft.js';
import { namesDestination } from '../../defences/provenance/names.js';
import type { Definition } from '../../doors/mcp/catalog.js';
import { methodPrefix } from '../../doors/mcp/methods.js';
import { openTarget, serverUrl, type TargetOptions } from '../../doors/mcp/target.js';
import { guessLabel } from './guess.js';
import { type DraftedTool, labelLines } from './labels.js';
import { amountRemark, isAddressable, isNameable, namesAmount, namesCommand, namesPath } from './names.js';
import { checkName } from './recording.js';
import { listServerTools } from './tool-list.js';
import { comment, counted, entry, indented, listItem, section } from './yaml.js';

export interface StarterOptions extends TargetOptions {
  readonly name?: string;
  readonly server?: string;
}

const longestSummary = 100;

function isFolder(path: string): boolean {
  try {
    return statSync(path).isDirectory();
  } catch {
    return false;
  }
}

/** The folders that the server is started on. */
function foldersIn(command: readonly string[]): string[] {
  const words = command.slice(1).map((word) => word.replace(/^--[\w-]+=/, ''));
  return [
    ...new Set(
      words.filter((word) => (isAbsolute(word) || !word.includes('@')) && isFolder(word)).map((word) => realPath(word)),
    ),
  ];
}

function nameFor({ name, server, url, command }: StarterOptions): string {
  const named = command.map((word) => /(?:server|mcp)-(?!server)([a-z\d][\w-]*)/i.exec(word)?.[1]).findLast(Boolean);
  const guess = server ?? (url === undefined ? named : serverUrl(url).hostname) ?? basename(command[0] ?? '');
  return (
    name ??
    (guess
      .replace(/[^\w.-]+/g, '-')
      .replace(/^[^a-z\d]+/i, '')
      .slice(0, 64) ||
      'tools')
  );
}

const holdsText = (schema: Json | undefined): boolean =>
  isJsonObject(schema) && (schema.type === 'string' || (schema.type === 'array' && holdsText(schema.items)));

function advice(argument: string): string | undefined {
  if (namesAmount(argument)) return amountRemark;
  if (/ur[il]s?$/i.test(argument)) return 'CHECK: limit it with { host: [example.com] }';
  if (namesPath(argument)) return 'CHECK: if it is a file here, limit it with { under: ./folder }';
  if (namesCommand(argument) || namesDestination(argument)) return 'CHECK: limit it with { in: [one, another] }';
  return undefined;
}

function starterRule(
  definition: Definition,
  server: string | undefined,
  folders: readonly string[],
): DraftedTool & { lines: string[] } {
  const { name: tool, description, inputSchema } = definition;
  const schemas = argumentSchemas(definition);
  const names = Object.keys(schemas).filter(isAddressable);
  const required = isJsonObject(inputSchema) && isJsonList(inputSchema.required) ? inputSchema.required : [];
  const paths = names.filter((name) => folders.length > 0 && namesPath(name) && holdsText(schemas[name]));
  const args = names.map((name) =>
    paths.includes(name)
      ? entry(name, { under: folders, optional: required.includes(name) ? undefined : true })
      : entry(name, 'any', advice(name)),
  );
  const [summary = ''] = typeof description === 'string' ? description.trim().split(/(?<=\.)\s|\n/) : [];
  const rule = [
    entry('tool', tool),
    ...(server === undefined ? [] : [entry('server', server)]),
    ...section('args', args, '{}'),
    ...(guessLabel(tool, definition).traits.includes('changes') ? [entry('approval', 'required')] : []),
  ];
  const lines = [
    ...(summary ? [comment(`The server says: ${quoted(summary, longestSummary)}`)] : []),
    ...listItem(rule),
  ];
  return { tool, server, definition, paths, lines };
}

/** A first mandate for a server's tools: reading runs, and whatever may change something asks. */
export async function draftMandate(homePath: string, options: StarterOptions): Promise<string> {
  const upstream = await openTarget(options, { homePath, mandate: '', secrets: new Set() });
  const name = checkName(nameFor(options));
  const definitions = await listServerTools(upstream);
  if (definitions.length === 0) throw new InputError('The server lists no tools, so there is nothing to draft.');
  const isUsable = (tool: Definition): boolean => isNameable(tool.name) && !tool.name.startsWith(methodPrefix);
  const folders = foldersIn(options.command);
  const rules = definitions.filter(isUsable).map((definition) => starterRule(definition, options.server, folders));
  const heading = [
    `A DRAFT, from the server's list of ${counted(definitions.length, 'tool')}. It enforces nothing until you issue it.`,
    "Tools that only read, by the server's annotations or names, run freely, and the others ask. That is its own word: check it.",
    'Delete the tools that the job does not need. Once a rule is narrow enough, delete its `approval`.',
    ...definitions
      .filter((tool) => !isUsable(tool))
      .map((tool) => `Left out: ${quoted(tool.name)}, whose name would stand for more than one tool.`),
  ];
  return [
    ...heading.map(comment),
    entry('name', name),
    entry('provenance', 'values'),
    '',
    'scope:',
    ...indented([
      entry('valid_until', '30d'),
      entry('otherwise', 'deny'),
      ...section(
        'allow_calls',
        rules.flatMap(({ lines }) => lines),
      ),
    ]),
    '',
    ...labelLines(rules),
    '',
  ].join('\n');
}
