import { literal, type Value } from '../effects.js';
import type { Invocation, Program, Programs } from '../invocation.js';
import { Options } from '../options.js';
import { isExact } from '../pattern.js';
import { joined } from '../words.js';
import { inspectCode } from './code.js';

/** A program that reads its operands, after so many that are not files, and prints something made from them. */
function reader(valued = '', skipped = 0, outputs = ''): Program {
  return (call) => {
    const options = new Options(call.args, `${valued} ${outputs}`);
    for (const file of options.operands.slice(skipped)) call.read(file, call.name === 'diff' && options.has('r'));
    for (const file of options.all('files0-from from-file')) call.read(file);
    for (const file of outputs ? options.all(outputs) : []) call.write(file, 'change');
    for (const command of options.all('compress-program pager')) call.evaluate(command);
    return undefined;
  };
}

/** Picking lines from a listing leaves a listing. Picking lines from known text leaves unknown text. */
export function someLines(call: Invocation, hasFiles: boolean): Value | undefined {
  return hasFiles || isExact(call.stdin.text) ? undefined : call.stdin;
}

function lineFilter(valued: string, outputs = ''): Program {
  return (call) => {
    reader(valued, 0, outputs)(call);
    const options = new Options(call.args, valued);
    return someLines(call, options.operands.length > 0 || options.has('c bytes'));
  };
}

/** Programs whose second operand is where they write. */
function converter(valued: string): Program {
  return (call) => {
    const [input, output] = new Options(call.args, valued).operands;
    if (input) call.read(input);
    if (output) call.write(output, 'change');
    return call.name === 'uniq' && call.args.length === 0 ? someLines(call, false) : undefined;
  };
}

/** The program text and the input files of `sed` and `awk`. */
function scriptAndFiles(call: Invocation, options: Options): { code: Value; files: Value[] } {
  const files = [...options.operands];
  const scripts = options.all('f file').map((file) => literal(call.runFile(file) ?? ''));
  const inline = options.has('e expression source f file') ? options.all('e expression source') : files.splice(0, 1);
  const code = joined([...inline, ...scripts].map((part) => ({ ...part, text: `${part.text}\n` })));
  if (code.from.length > 0) call.add({ kind: 'run', from: code.from });
  return { code, files };
}

function sed(call: Invocation): undefined {
  // In `-i.bak`, and in `-i ''` on macOS, the suffix is neither more options nor the script.
  const args = call.args.filter(({ text }) => text !== '').map((arg) => (/^-i./.test(arg.text) ? literal('-i') : arg));
  const options = new Options(args, 'e expression f file l');
  const { code, files } = scriptAndFiles(call, options);
  const substitution = /s([^\w\s\\])(?:\\.|(?!\1)[^\\\n]){0,2000}\1(?:\\.|(?!\1)[^\\\n]){0,2000}\1/g;
  const bare = code.text
    .replace(substitution, ';')
    .replace(/\/(?:\\.|[^/\\\n]){0,2000}\//g, ' ')
    .replace(/(^|[;\n\d$ ])[aic][\\ ].*/g, ';');
  if (/(^|[;{\n])[\s\d,$!gpiImM]*(e($|[\s;gp])|[wWrR]\s)/.test(bare)) {
    call.unclear('the sed script runs a command or opens a file of its own');
  }
  for (const file of files) {
    const content = call.read(file, false, options.has('i in-place') ? { patterns: [] } : undefined);
    if (options.has('i in-place')) call.write(file, 'change', joined([content, code]));
  }
}

function awk(call: Invocation): undefined {
  const options = new Options(call.args, 'F v f e i file source include assign field-separator');
  const { code, files } = scriptAndFiles(call, options);
  const bare = code.text.replace(/"(?:\\.|[^"\\\n]){0,2000}"/g, '""');
  if (/\bsystem\s*\(|\bgetline\b|\bprintf?\b[^;{}\n]*(>|[^|]\|[^|])|@load/.test(bare)) {
    call.unclear('the awk program runs a command or opens a file of its own');
  }
  if (/\bin\s+ENVIRON\b/.test(bare)) call.reveal();
  inspectCode(call, code.text);
  for (const file of files.filter(({ text }) => !/^\w+=/.test(text))) {
    const content = call.read(file);
    if (options.has('i include')) call.write(file, 'change', content);
  }
}

function jq(call: Invocation): undefined {
  const pairs = /^--(arg|argjson|slurpfile|rawfile)$/;
  const args = call.args.filter((arg, at) => {
    if (/^--\w+file$/.test(call.args[at - 2]?.text ?? '')) call.read(arg);
    return !pairs.test(call.args[at - 1]?.text ?? '') && !pairs.test(call.args[at - 2]?.text ?? '');
  });
  const options = new Options(args, 'indent o');
  if (/(^|[\s|(])(env|\$ENV)\b(?!\s*[.(:])/.test(options.operands[0]?.text ?? '')) call.reveal();
  const hasFilter = !options.has('f from-file');
  const skipped = (hasFilter ? 1 : 0) + (/^(e|eval)$/.test(options.operands[0]?.text ?? '') ? 1 : 0);
  for (const file of options.operands.slice(skipped)) {
    const content = call.read(file);
    if (call.name === 'yq' && options.has('i inplace')) call.write(file, 'change', content);
  }
}

export const textPrograms: Programs = {
  cat: (call) => {
    const { operands } = new Options(call.args);
    const content = operands.length > 0 ? joined(operands.map((file) => call.read(file))) : call.print(call.stdin);
    return operands.length === call.args.length ? content : undefined;
  },
  'head tail': lineFilter('n c lines bytes'),
  sort: lineFilter('k t S T key field-separator', 'o output'),
  'wc tac rev less more bat strings hexdump od file diff cmp comm join column fold fmt expand cksum md5 md5sum shasum sha1sum sha256sum sha512sum nm readelf objdump zcat bzcat xzcat zipinfo':
    reader(),
  'cut paste nl': reader('d f c b s w delimiter fields'),
  'base64 base32 basenc iconv shuf': reader('w f t n', 0, 'o output'),
  'uniq xxd pdftotext': converter('f s w l c g'),
  tr: () => undefined,
  'sed gsed': sed,
  'awk gawk mawk nawk': awk,
  'jq yq': jq,
};
