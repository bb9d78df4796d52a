import { literal, type Value } from '../effects.js';
import type { Invocation, Programs } from '../invocation.js';
import { Options } from '../options.js';
import { FOLDERS, fromGlob, isExact, NAME, shown } from '../pattern.js';
import type { Search } from '../search.js';
import { someLines } from './text.js';

const here = [literal('.')];

/** Every path that a search below these folders can print. */
export function listing(folders: readonly Value[], names: readonly string[] = [NAME]): Value[] {
  return folders.flatMap((folder) => names.map((name) => ({ ...folder, text: `${folder.text}/${FOLDERS}/${name}` })));
}

export function asLines(paths: readonly Value[]): Value {
  return { text: paths.map(({ text }) => `${text}\n`).join(''), from: paths.flatMap(({ from }) => from) };
}

function searchOf(call: Invocation, options: Options): Search {
  const texts = (names: string): string[] => options.all(names).map(({ text }) => shown(text));
  const isRipgrep = call.name === 'rg';
  const globs = isRipgrep ? texts('g glob iglob') : [];
  const only = isRipgrep ? globs.filter((glob) => !glob.startsWith('!')) : texts('include');
  const negated = globs.filter((glob) => glob.startsWith('!')).map((glob) => glob.slice(1));
  // Of an option that takes a file in and one that leaves it out, the last holds, and grep may then open any other.
  const except = isRipgrep ? negated : texts('exclude');
  const isMixed = only.length > 0 && except.length > 0;
  const given = options.has('e regexp') ? options.all('e regexp') : options.operands.slice(0, 1);
  const showsAny =
    options.has('v invert-match f file passthru passthrough z null-data') || !/grep$|^rg$/.test(call.name);
  const showsNone = options.has(
    `l c q files files-with-matches files-without-match count quiet${isRipgrep ? '' : ' L'}`,
  );
  const isWide = call.args.some(({ text }) => /^(-[a-z]*u|--no-ignore|--unrestricted)/.test(text));
  return {
    patterns: showsNone ? [] : showsAny ? undefined : given.map(({ text }) => text),
    only: only.length > 0 && (isRipgrep || !isMixed) ? only : undefined,
    except: isMixed ? undefined : except,
    skipsHidden: isRipgrep && !isWide && !options.has('. hidden t type'),
    skipsIgnored: isRipgrep && !isWide,
  };
}

function grep(call: Invocation): Value | undefined {
  const isGrep = call.name.endsWith('grep');
  // An option's value must not be taken for the pattern.
  const shared = 'e f m A B C d regexp file max-count include exclude exclude-dir context after-context before-context';
  const own = isGrep
    ? 'D directories devices label binary-files exclude-from group-separator'
    : `g t T r j M E glob iglob type type-not type-add replace pre sort sortr color colors encoding engine threads
      max-depth max-columns max-filesize ignore-file context-separator path-separator`;
  const options = new Options(call.args, `${shared} ${own}`);
  for (const command of options.all('pre hostname-bin')) call.evaluate(command);
  for (const file of options.all('f file')) call.read(file);
  const paths = options.operands.slice(options.has('e f regexp file files') ? 0 : 1);
  const deep = isGrep ? options.has('r R recursive dereference-recursive d directories') : true;
  const searched = paths.length > 0 || !deep || (!isGrep && call.stdin.text !== '') ? paths : here;
  for (const path of searched) call.read(path, deep, searchOf(call, options));
  if (options.has('l L files files-with-matches files-without-match')) {
    const only = options.all('include').map(({ text }) => fromGlob(text));
    return asLines(deep ? listing(searched, only.length > 0 ? only : undefined) : searched);
  }
  return someLines(call, searched.length > 0 || options.has('o only-matching r replace'));
}

/** The names that `find` can match. Under `-o` or a negation, a `-name` test no longer narrows them down. */
function namesFound(tests: readonly string[]): string[] | undefined {
  const isName = (at: number): boolean => tests[at] === '-name' && !/^(!|-not)$/.test(tests[at - 1] ?? '');
  const names = tests.flatMap((_, at) => (isName(at) ? [fromGlob(tests[at + 1] ?? '*')] : []));
  const isNarrow = tests.every((test, at) => {
    if (/^(!|-not)$/.test(test)) return tests[at + 1] !== '(';
    return !/^(-o|-or|,)$/.test(test) || (isName(at + 1) && isName(at - 2));
  });
  return names.length > 0 && isNarrow ? names : undefined;
}

function find(call: Invocation): Value | undefined {
  const args = call.args.filter(({ text }, at) => at > 1 || !/^-[HLPE]$/.test(text));
  const firstTest = args.findIndex(({ text }) => /^[-(!]/.test(text));
  const roots = firstTest < 0 ? args : args.slice(0, firstTest);
  const rest = args.slice(roots.length);
  const tests = rest.map(({ text }) => text);
  const firstAction = tests.findIndex((test) => /^-(exec|ok|delete|print)/.test(test));
  const found = listing(
    roots.length > 0 ? roots : here,
    tests.slice(Math.max(firstAction, 0)).includes('-o') && firstAction >= 0
      ? undefined
      : namesFound(firstAction < 0 ? tests : tests.slice(0, firstAction)),
  );
  // `-delete` removes a folder only when it is empty.
  const onlyFolders = /^-type d (-empty )?-delete$/.test(tests.join(' '));
  call.use(roots, false);
  for (const [at, test] of tests.entries()) {
    if (test === '-delete') for (const path of found) call.write(path, onlyFolders ? 'folder' : 'remove', literal(''));
    if (/^-(fprint|fls)/.test(test)) call.write(rest[at + 1] ?? literal('.'), 'change');
    if (!/^-(exec|ok)(dir)?$/.test(test)) continue;
    const end = tests.findIndex((text, after) => after > at && (text === ';' || text === '+'));
    for (const path of found) {
      const words = rest.slice(at + 1, end < 0 ? undefined : end);
      const folder = test.endsWith('dir') ? literal(path.text.slice(0, path.text.lastIndexOf('/'))) : undefined;
      const item = folder ? call.path(path) : path.text;
      const filled = words.map((word) => ({ ...word, text: word.text.split('{}').join(item) }));
      for (const source of call.start(filled, call.stateIn(folder)).from) call.takeIn(source);
    }
  }
  return tests.some((test) => /^-(exec|ok|printf|ls)/.test(test)) ? undefined : asLines(found);
}

function fd(call: Invocation): Value | undefined {
  const cut = call.args.findIndex(({ text }) => /^(-[xX]|--exec(-batch)?)$/.test(text));
  const options = new Options(
    cut < 0 ? call.args : call.args.slice(0, cut),
    'e t d E extension type max-depth exclude',
  );
  const roots = options.operands.slice(1);
  const extensions = options.all('e extension').map(({ text }) => `${NAME}.${text}`);
  const found = listing(roots.length > 0 ? roots : here, extensions.length > 0 ? extensions : undefined);
  call.use(roots, false);
  if (cut < 0) return asLines(found);
  call.start([...call.args.slice(cut + 1).filter(({ text }) => text !== '{}'), ...found]);
  return undefined;
}

export const searchPrograms: Programs = {
  'grep egrep fgrep zgrep rg ag ack': grep,
  find,
  'fd fdfind': fd,
  ls: (call) => {
    const options = new Options(call.args);
    call.use(options.operands.length > 0 ? options.operands : here, false);
    if (options.has('l a A R')) return undefined;
    return asLines(
      options.operands.length > 0
        ? options.operands.flatMap((path) => (isExact(path.text) ? [path, literal(NAME)] : [path]))
        : [literal(NAME)],
    );
  },
  'stat du tree cloc tokei': (call) => {
    const options = new Options(call.args, call.name === 'tree' ? 'o I L P' : '');
    for (const file of options.all('o')) call.write(file, 'change');
    return call.use(options.operands, false);
  },
};
