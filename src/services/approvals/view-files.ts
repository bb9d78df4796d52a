// Writes, edits and patches, as diffs under their files' names.
import { diffArrays } from 'diff';
import { isJsonList, type Operation } from '../../core/operation/index.js';
import { type Block, block, counted, type Form, type Leaves, type Line, marked, soleText } from './view-blocks.js';
import { spellLine } from './view-spelling.js';

/** Past this many changed lines, all the old text is shown and then all the new, which keeps the time linear. */
const maxEditLength = 400;
const patchHeader = /^\*\*\* (Add|Update|Delete) File: (.+)$/s;

function diffOf(before: string, after: string): Line[] {
  const [old, now] = [before.split('\n'), after.split('\n')];
  const parts = diffArrays(old, now, { maxEditLength });
  if (!parts) return [...marked('-', old), ...marked('+', now)];
  return parts.flatMap(({ added, removed, value }) => marked(added ? '+' : removed ? '-' : '|', value));
}

function tally(blocks: readonly Block[]): string {
  const marks = blocks.flatMap(({ lines }) => lines.map(({ mark }) => mark));
  return `+${marks.filter((mark) => mark === '+').length} -${marks.filter((mark) => mark === '-').length}`;
}

function written(leaves: Leaves, file: string): Omit<Form, 'kind'> | undefined {
  const content = soleText(leaves, 'content')?.text;
  if (content === undefined) return undefined;
  const lines = content.split('\n');
  const isEnded = lines.at(-1) === '';
  const added = marked('+', isEnded ? lines.slice(0, -1) : lines);
  const end: Line[] = isEnded ? [] : [{ mark: '*', text: 'No line break at the end.' }];
  return {
    title: `Write ${counted(added.length, 'line')}, in place of whatever the file holds`,
    blocks: [block(spellLine(file), [...added, ...end], file, content)],
    drawn: ['content'],
  };
}

function edited({ args }: Operation, leaves: Leaves, file: string): Omit<Form, 'kind'> | undefined {
  const prefixes = isJsonList(args.edits) ? args.edits.map((_, at) => `edits[${at}].`) : [''];
  const [blocks, drawn]: [Block[], string[]] = [[], []];
  for (const prefix of prefixes) {
    const before = soleText(leaves, `${prefix}old_string`, `${prefix}oldText`);
    const after = soleText(leaves, `${prefix}new_string`, `${prefix}newText`);
    if (!before || !after) return undefined;
    const lines = diffOf(before.text, after.text);
    drawn.push(before.place, after.place);
    if (leaves.get(`${prefix}replace_all`) === true) {
      lines.unshift({ mark: '*', text: 'Wherever this text occurs:' });
      drawn.push(`${prefix}replace_all`);
    }
    const [heading, texts] = blocks.length === 0 ? [spellLine(file), [file]] : ['Then, in the same file', []];
    blocks.push(block(heading, lines, ...texts, before.text, after.text));
  }
  return blocks.length > 0 ? { title: `Edit a file (${tally(blocks)})`, blocks, drawn } : undefined;
}

/** Codex trims a line before it looks for a header, so a patch with any doubtful line is not taken apart. */
function patchedParts(patch: string): { verb: string; file: string; lines: Line[] }[] | undefined {
  const body = /^\*\*\* Begin Patch\n(.*)\n\*\*\* End Patch\n?$/s.exec(patch)?.[1];
  const parts: { verb: string; file: string; lines: Line[] }[] = [];
  for (const line of body?.split('\n') ?? ['']) {
    const [, verb, file] = patchHeader.exec(line) ?? [];
    const lines = parts.at(-1)?.lines;
    if (verb && file) parts.push({ verb, file, lines: [] });
    else if (!lines) return undefined;
    else if (/^(@@|\*\*\* Move to: |\*\*\* End of File$)/.test(line)) lines.push(...marked('*', [line]));
    else if (/^[+-]/.test(line)) lines.push(...marked(line[0] === '+' ? '+' : '-', [line.slice(1)]));
    else if (line === '') lines.push({ mark: '*', text: '' });
    else if (line[0] === ' ' && !/^[\s\u0085]*\*\*\*/.test(line)) lines.push(...marked('|', [line.slice(1)]));
    else return undefined;
  }
  return parts;
}

function patched(patch: string, leaves: Leaves): Form {
  const parts = patchedParts(patch);
  if (!parts) {
    const blocks = [block(undefined, marked('|', patch.split('\n')), patch)];
    return { kind: 'file', title: 'Apply this patch', blocks, drawn: ['patch'] };
  }
  const blocks = parts.map(({ verb, file, lines }, at) =>
    block(`${verb} ${spellLine(file)}`, lines, file, at === parts.length - 1 ? patch : ''),
  );
  const deeds = ['Delete', 'Add', 'Update'].flatMap((verb) => {
    const { length } = parts.filter((part) => part.verb === verb);
    return length > 0 ? `${verb.toLowerCase()} ${counted(length, 'file')}` : [];
  });
  const named = parts.map((_, at) => `file_path[${at}]`);
  const agrees = parts.every(({ file }, at) => leaves.get(`file_path[${at}]`) === file);
  return {
    kind: 'file',
    title: `Apply a patch: ${deeds.join(', ')} (${tally(blocks)})`,
    blocks,
    drawn: ['patch', ...(agrees ? named : [])],
  };
}

export function fileForm(operation: Operation, leaves: Leaves): Form | undefined {
  const isEdit = /^(Edit|edit_file)$/.test(operation.tool);
  const patch = isEdit ? soleText(leaves, 'patch') : undefined;
  if (patch) return patched(patch.text, leaves);
  const file = soleText(leaves, 'file_path', 'path');
  if (!file?.text) return undefined;
  const isWrite = /^(Write|write_file)$/.test(operation.tool);
  const form = isEdit ? edited(operation, leaves, file.text) : isWrite ? written(leaves, file.text) : undefined;
  return form && { ...form, kind: 'file', drawn: [file.place, ...form.drawn] };
}
