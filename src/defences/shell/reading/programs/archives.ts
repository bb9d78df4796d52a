import { literal, type Value } from '../effects.js';
import type { Invocation, Programs } from '../invocation.js';
import { Options } from '../options.js';
import { isExact } from '../pattern.js';

const here = literal('.');

export function unpack(call: Invocation, archive: Value | undefined, folder: Value = here): undefined {
  const isFile = archive !== undefined && archive.text !== '-';
  if (isFile) call.read(archive);
  call.fill(folder, 'unpack', isFile && isExact(archive.text) ? call.path(archive) : undefined);
}

function pack(call: Invocation, archive: Value | undefined, members: readonly Value[], folder?: Value): undefined {
  const inFolder = call.as(call.name, [], folder);
  for (const member of members) for (const source of inFolder.read(member, true).from) call.takeIn(source);
  if (archive && archive.text !== '-') call.write(archive, 'change');
}

/** In `tar xzf a.tgz`, the first word is options, and each of them that takes a value takes the next word. */
function withDashes(args: readonly Value[]): readonly Value[] {
  const [first, ...rest] = args;
  if (!first || first.text.startsWith('-')) return args;
  const options = [...first.text].flatMap((letter) => [
    literal(`-${letter}`),
    ...('fCTXIb'.includes(letter) ? rest.splice(0, 1) : []),
  ]);
  return [...options, ...rest];
}

function tar(call: Invocation): undefined {
  const runs = 'I use-compress-program to-command checkpoint-action info-script rsh-command';
  const options = new Options(
    withDashes(call.args),
    `f file C directory T files-from X b exclude strip-components ${runs}`,
  );
  if (options.all(runs).some(({ text }) => !/^(zstd|pigz|xz|gzip)$/.test(text)))
    call.unclear('tar is told to run a command');
  if (options.has('P absolute-names T files-from transform xform') || options.all('C directory').length > 1) {
    call.unclear('tar may reach files outside the folder that it is given');
  }
  const archive = options.last('f file');
  const folder = options.last('C directory');
  if (options.has('c r u create append update')) return pack(call, archive, options.operands, folder);
  if (options.has('t list O to-stdout version help')) return void (archive && call.read(archive));
  return unpack(call, archive, folder);
}

function compress(call: Invocation): undefined {
  const options = new Options(call.args, 'o S');
  const expands = options.has('d decompress') || /^(un|.un)/.test(call.name);
  for (const file of options.operands) {
    const content = call.read(file, options.has('r'));
    if (options.has('c t l stdout test list')) continue;
    const name = expands
      ? file.text.replace(/\.(t(?=gz))?\w+$/, (_, tarred) => (tarred ? '.tar' : ''))
      : `${file.text}.gz`;
    call.write(options.last('o') ?? literal(name), 'change', content);
    if (!options.has('k keep')) call.write(file, 'remove', literal(''));
  }
}

export const archivePrograms: Programs = {
  'tar gtar bsdtar': tar,
  unzip: (call) => {
    const options = new Options(call.args, 'd P');
    const [archive] = options.operands;
    if (options.has(':')) call.unclear('unzip may reach files outside the folder that it is given');
    if (!archive || options.has('l t p c v z Z')) return void (archive && call.read(archive));
    return unpack(call, archive, options.last('d'));
  },
  zip: (call) => {
    const excluded = call.args.findIndex(({ text }) => text === '-x');
    const options = new Options(excluded < 0 ? call.args : call.args.slice(0, excluded));
    if (options.has('T unzip-command @'))
      call.unclear('zip is told to run a command or to read its list from elsewhere');
    const [archive, ...members] = options.operands;
    return pack(call, archive, members);
  },
  '7z 7za 7zz 7zr unrar jar ar': (call) => {
    const options = new Options(call.args, 'o file');
    const verb = call.args[0]?.text ?? '';
    const [archive, ...rest] = options.operands.filter((operand) => operand !== call.args[0]);
    if (/^(-?\w{0,3}x\w{0,3}|e|--extract)$/.test(verb)) {
      return unpack(
        call,
        options.last('file') ?? archive,
        options.last('o') ?? (call.name === 'unrar' ? rest[0] : here),
      );
    }
    return /^-?[lt]/.test(verb) ? void (archive && call.read(archive)) : pack(call, archive, rest);
  },
  'unar aunpack dtrx cabextract': (call) => {
    const options = new Options(call.args, 'o d X');
    return unpack(call, options.operands[0], options.last('o d X'));
  },
  'cpio pax': (call) => unpack(call, undefined, new Options(call.args, 'D directory').last('D directory')),
  'dpkg-deb': (call) => {
    const [archive, folder] = new Options(call.args).operands;
    return folder ? unpack(call, archive, folder) : call.use(call.args, false);
  },
  'gzip gunzip bzip2 bunzip2 xz unxz zstd unzstd lz4 brotli': compress,
};
