import { literal, type Value } from '../effects.js';
import type { Invocation, Program, Programs } from '../invocation.js';
import { Options } from '../options.js';
import { patchedFiles } from '../patch.js';
import { absolute, baseName, folded, isExact, parentOf, UNKNOWN } from '../pattern.js';

const nothing = literal('');

/** Where each source lands: inside the last operand when that is a folder, else on it. */
function placements(call: Invocation, options: Options): { source: Value; target: Value }[] {
  const folder = call.name === 'rsync' ? undefined : options.last('t target-directory');
  const sources = [...options.operands];
  const last = folder ?? (sources.length > 1 ? sources.pop() : undefined) ?? literal('.');
  const isFolder =
    folder !== undefined ||
    sources.length > 1 ||
    last.text.endsWith('/') ||
    (call.findings.isFolder(call.path(last)) && !options.has('T no-target-directory'));
  return sources.map((source) => {
    const isContents = call.name === 'rsync' && source.text.endsWith('/');
    const inside = (isFolder || !isExact(source.text)) && !isContents;
    return { source, target: inside ? { ...last, text: `${last.text}/${baseName(source.text)}` } : last };
  });
}

export function copy(call: Invocation, options: Options): Value {
  const deep = call.name === 'mv' || options.has('r R a recursive archive');
  for (const { source, target } of placements(call, options)) {
    const content = call.read(source, deep);
    call.write(target, 'copy', content, deep);
    if (call.name === 'mv' || options.has('remove-source-files')) call.write(source, 'remove', nothing, true);
    if (call.name === 'cp' && options.has('l s link symbolic-link')) call.write(source, 'change', nothing, deep);
    if (options.has('delete')) call.write(target, 'change', nothing, true);
  }
  return nothing;
}

function link(call: Invocation): Value {
  const options = new Options(call.args, 't S target-directory suffix');
  for (const { source, target } of placements(call, options)) {
    const place = call.path(target);
    const isSymbolic = options.has('s symbolic');
    const original =
      isSymbolic && !options.has('r relative') ? absolute(parentOf(place), source.text) : call.path(source);
    call.write(target, 'copy', call.read(literal(original)), true);
    // A hard link is the same file under a name that no later check can trace back.
    if (!isSymbolic) call.write(source, 'change', nothing);
    call.findings.links.set(place, original);
  }
  return nothing;
}

/** A program that changes each of its operands, after so many that are not files. */
function changes(valued: string, skipped = 0): Program {
  return (call) => {
    // In `chmod -x file`, the mode looks like an option.
    const args = call.args.map((arg) => (call.name === 'chmod' && /^-[rwx]+$/.test(arg.text) ? literal('mode') : arg));
    const options = new Options(args, valued);
    for (const file of options.operands.slice(options.has('reference') ? 0 : skipped)) {
      call.write(file, 'change', nothing, options.has('R recursive'));
      if (call.name === 'truncate') call.discard(file);
    }
    return nothing;
  };
}

export const filePrograms: Programs = {
  'cp mv ditto': (call) => copy(call, new Options(call.args, 't S target-directory suffix')),
  install: (call) => {
    const options = new Options(call.args, 't S m o g target-directory suffix mode owner group');
    if (!options.has('d directory')) return copy(call, options);
    for (const folder of options.operands) call.write(folder, 'folder', nothing);
    return nothing;
  },
  'ln link': link,
  'rm rmdir unlink shred trash rimraf': (call) => {
    const options = new Options(call.args);
    const deep = options.has('r R recursive') || /^(trash|rimraf)$/.test(call.name);
    for (const file of options.operands) call.write(file, 'remove', nothing, deep);
    return nothing;
  },
  mkdir: (call) => {
    for (const folder of new Options(call.args, 'm mode').operands) {
      call.write(folder, 'folder', nothing);
      call.findings.made.add(folded(parentOf(call.path(folder))));
    }
    return nothing;
  },
  'touch mkfifo': changes('d r t m date'),
  truncate: changes('s r size'),
  'chmod chown chgrp chattr chflags': changes('', 1),
  tee: (call) => {
    const options = new Options(call.args);
    for (const file of options.operands) {
      if (options.has('a append')) call.write(file, 'change', call.stdin);
      else call.replace(file, call.stdin);
    }
    return call.stdin;
  },
  sponge: (call) => call.replace(new Options(call.args).operands[0] ?? literal('/dev/stdout'), call.stdin),
  dd: (call) => {
    const named = (key: string): Value[] =>
      call.args.filter(({ text }) => text.startsWith(key)).map((arg) => ({ ...arg, text: arg.text.slice(3) }));
    for (const file of named('if=')) call.read(file);
    for (const file of named('of=')) call.write(file, 'change') ?? call.discard(file);
    return call.args.some(({ text }) => text.startsWith(UNKNOWN)) ? call.unclear('dd has unknown operands') : undefined;
  },
  'split csplit': (call) => {
    const [file] = new Options(call.args, 'a b C l n f').operands;
    if (file) call.read(file);
    return call.write(literal('.'), 'change');
  },
  patch: (call) => {
    const options = new Options(call.args, 'i input d directory p o output');
    const [file, diff = options.last('i input')] = options.operands;
    const target = call.as('patch', [], options.last('d directory'));
    return applyPatch(target, diff ? call.read(diff) : call.stdin, options.last('o output') ?? file);
  },
  'apply_patch applypatch': (call) => applyPatch(call, call.args[0] ?? call.stdin),
};

export function applyPatch(call: Invocation, patch: Value, file?: Value): undefined {
  const saved = patch.from.length === 1 ? call.findings.script(patch.from[0] ?? '') : undefined;
  const named = file ? [file] : patchedFiles(isExact(patch.text) ? patch.text : (saved ?? '')).map(literal);
  for (const target of named.length > 0 ? named : [literal('.')]) call.write(target, 'change', patch);
}
