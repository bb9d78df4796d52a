// Which form an operation takes. A form is chosen by the operation alone, and draws only what it can draw exactly.
import { isJsonList, isJsonObject, isRequest, type Json, type Operation } from '../../core/operation/index.js';
import { block, type Form, type Leaves, type Line, marked, placesIn, soleText } from './view-blocks.js';
import { fileForm } from './view-files.js';
import { spell, spellLine } from './view-spelling.js';

const sqlStart =
  /^\s*(select\s.*\bfrom|insert\s+into|update\s+\S+\s+set|delete\s+from|merge\s+into|truncate\s+table|(create|alter|drop)\s+(table|index|view|schema|database|role|user|function))\b/is;
const pushWords = new Map([
  ['create', 'Create'],
  ['update', 'Add commits to'],
  ['rewrite', 'Overwrite the history of'],
  ['delete', 'Delete'],
]);

const isTexts = (value: Json | undefined): value is readonly string[] =>
  isJsonList(value) && value.length > 0 && value.every((each) => typeof each === 'string');

const shellWord = (word: string): string =>
  /^[\w@%+:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;

function commandForm({ tool, args, context }: Operation, leaves: Leaves): Form | undefined {
  const isShell = tool === 'Bash' || context.layers?.shell !== undefined;
  if (!isShell || (args.command !== undefined && args.cmd !== undefined)) return undefined;
  const words = isTexts(args.command) ? args.command : undefined;
  const given = soleText(leaves, 'command', 'cmd');
  const text = words ? words.map(shellWord).join(' ') : given?.text;
  if (text === undefined) return undefined;
  const lines = text.split('\n');
  // So that nobody takes the start of a padded command for all of it.
  const size =
    lines.length > 1 ? ` of ${lines.length} lines` : text.length > 300 ? ` of ${text.length} characters` : '';
  const shown = [...marked('$', lines.slice(0, 1)), ...marked('>', lines.slice(1))];
  return {
    kind: 'command',
    title: `Run a ${words ? 'program' : 'command'}${size}`,
    blocks: [block(undefined, shown, text)],
    drawn: words ? placesIn('command', words) : [given?.place ?? ''],
  };
}

/** The broker says where a request goes. */
function hostOf({ context: { facts, server } }: Operation): string {
  const host = typeof facts?.host === 'string' ? facts.host : server;
  return host === undefined ? '' : ` to ${spellLine(host)}`;
}

function requestForm(operation: Operation, leaves: Leaves): Form | undefined {
  const { tool } = operation;
  if (isRequest(tool)) {
    const blocks = [block(undefined, marked('|', [tool]), tool)];
    return { kind: 'request', title: `Send a request${hostOf(operation)}`, blocks, drawn: [] };
  }
  const url = tool === 'WebFetch' ? soleText(leaves, 'url')?.text : undefined;
  if (url === undefined) return undefined;
  return {
    kind: 'request',
    title: 'Fetch a page',
    blocks: [block(undefined, marked('|', [url]), url)],
    drawn: ['url'],
  };
}

function pushForm(operation: Operation): Form | undefined {
  const { repository, ref, change } = operation.args;
  if (operation.tool !== 'git push' || typeof repository !== 'string' || !isTexts(ref) || !isTexts(change))
    return undefined;
  if (ref.length !== change.length || !change.every((each) => pushWords.has(each))) return undefined;
  const { updates } = operation.context.facts ?? {};
  const lines = ref.flatMap((name, at): Line[] => {
    const update = isJsonList(updates) ? updates[at] : undefined;
    const ends = ['from', 'to'].flatMap((end) => {
      const id = isJsonObject(update) && update.ref === name ? update[end] : undefined;
      return typeof id === 'string' ? `${end} ${id.slice(0, 10)}` : [];
    });
    const mark = change[at] === 'rewrite' || change[at] === 'delete' ? '-' : '+';
    return [
      ...marked(mark, [`${pushWords.get(change[at] ?? '')} ${name}`]),
      ...marked('*', ends.length > 0 ? [ends.join(' ')] : []),
    ];
  });
  return {
    kind: 'push',
    title: `Push${hostOf(operation)}`,
    blocks: [block(spellLine(repository), lines, repository, ...ref)],
    drawn: ['repository', ...placesIn('ref', ref), ...placesIn('change', change)],
  };
}

/** SQL in any argument is drawn as SQL, under that argument's name and below whatever else the form has. */
function withSql({ tool }: Operation, leaves: Leaves, form: Form | undefined): Form | undefined {
  const drawn = new Set(form?.drawn);
  const queries = [...leaves].flatMap(([place, value]) => {
    if (typeof value !== 'string' || drawn.has(place)) return [];
    const isNamed = (tool === 'sql' && place === 'text') || /(^|\.)sql$/.test(place);
    return isNamed || sqlStart.test(value.slice(0, 2000)) ? [{ place, value }] : [];
  });
  if (queries.length === 0) return form;
  const blocks = queries.map(({ place, value }) =>
    block(
      tool === 'sql' && place === 'text' ? undefined : `SQL in ${spell(place)}`,
      marked('|', value.split('\n')),
      value,
    ),
  );
  return {
    kind: form?.kind ?? 'sql',
    // A memo can read like SQL, so only the broker's own tool is said to run it.
    title: form?.title ?? (tool === 'sql' ? 'Run SQL' : callTitle(tool)),
    blocks: [...(form?.blocks ?? []), ...blocks],
    drawn: [...drawn, ...queries.map(({ place }) => place)],
  };
}

export const callTitle = (tool: string): string => `Call ${spell(JSON.stringify(tool))}`;

export function formOf(operation: Operation, leaves: Leaves): Form | undefined {
  const form =
    commandForm(operation, leaves) ??
    fileForm(operation, leaves) ??
    requestForm(operation, leaves) ??
    pushForm(operation);
  return withSql(operation, leaves, form);
}
