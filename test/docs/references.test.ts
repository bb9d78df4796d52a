import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { signerFromSeed } from '../../src/core/keys/signer.js';
import { limitNames } from '../../src/core/operation/limits.js';
import { codes } from '../../src/core/operation/verdict.js';
import { parseMandate } from '../../src/services/issuing/parse.js';
import { projectRoot } from '../support/outside.js';
import { commands, exportedNames } from '../support/surface.js';
import { pages } from './pages.js';

const known = commands();
const exported = exportedNames();
const proseOf = (name: string) => pages.find((page) => page.name === name)?.prose ?? '';

/** The commands and flags in a piece of shell that the program does not have. */
function unknownIn(shell: string) {
  const uses = shell.replaceAll('\\\n', ' ').matchAll(/(?:^ *|[|(;&] *|=\S+ )mandate ([a-z][^|;&)#\n]*)/gm);
  return [...uses].flatMap(([, rest = '']) => {
    const words = rest
      .replace(/'[^']*'|"[^"]*"?/g, 'TEXT')
      .split(' -- ')[0]!
      .trim()
      .split(/[\s[\]]+/);
    let name = 'mandate';
    while (known.has(`${name} ${words[0]}`)) name += ` ${words.shift()}`;
    const { options, commands: below, registeredArguments } = known.get(name)!;
    if (below.length > 0 && registeredArguments.length === 0 && /^[a-z]/.test(words[0] ?? ''))
      return [`${name} ${words[0]}`];
    const flags = words.flatMap((word) => /^--[a-z-]+/.exec(word) ?? []);
    return flags
      .filter((flag) => flag !== '--help' && !options.some(({ long }) => long === flag))
      .map((flag) => `${name} ${flag}`);
  });
}

test('the check of commands notices a wrong one, and a wrong flag', () => {
  expect(unknownIn('mandate key new x --json | mandate key mew x\nA=1 mandate log x --wrong -- y --z')).toEqual([
    'mandate key mew',
    'mandate log --wrong',
  ]);
});

describe.each(pages)('$name', ({ name, fences, prose }) => {
  test('names only commands, flags and imports that exist', () => {
    const inline = [...prose.matchAll(/`([^`\n]+)`/g)].map(([, code]) => code!);
    const shell = fences.filter(({ language }) => language === 'sh').map(({ code }) => code);
    const imports = fences.flatMap(({ code }) => [
      ...code.matchAll(/import (?:type )?{([^}]+)} from '(proof-of-mandate[^']*)'/g),
    ]);
    const missing = imports.flatMap(([, names = '', path = '']) =>
      (names.replace(/\btype | as \w+/g, '').match(/\w+/g) ?? []).filter((each) => !exported.get(path)?.includes(each)),
    );
    expect([...[...inline, ...shell].flatMap(unknownIn), ...missing]).toEqual([]);
  });

  test('links only to files and headings that exist', () => {
    const broken = [...prose.matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)/g)].filter(([, path, anchor]) => {
      const target = path ? join(dirname(name), path) : name;
      const headings = [...proseOf(target).matchAll(/^#+ (.+)$/gm)].map(([, heading = '']) =>
        heading
          .toLowerCase()
          .replace(/[^\w -]/g, '')
          .replaceAll(' ', '-'),
      );
      return !existsSync(join(projectRoot, target)) || (anchor !== undefined && !headings.includes(anchor));
    });
    expect(broken.map(([link]) => link)).toEqual([]);
  });

  const mandates = fences.filter(
    ({ language, code }) => language === 'yaml' && /^name:/m.test(code) && /^scope:/m.test(code),
  );
  if (mandates.length === 0) return;
  test('shows only mandates that can be read', () => {
    for (const { code } of mandates) {
      const text = code.replace(/did:key:\w*…/g, () => signerFromSeed().did);
      expect(() =>
        parseMandate(text, name, { now: Date.now(), realPath: (path) => join('/project', path) }),
      ).not.toThrow();
    }
  });
});

test('the reference has every command, code and limit, and the README leads to every page', () => {
  const absent = (page: string, items: readonly string[]) => items.filter((item) => !proseOf(page).includes(item));
  const quoted = (names: readonly string[]) => names.map((each) => `\`${each}\``);
  expect([
    ...absent('docs/cli.md', quoted(known.get('mandate')!.commands.map((command) => command.name()))),
    ...absent('docs/codes.md', quoted([...codes, ...limitNames.filter((limit) => !limit.startsWith('http_'))])),
    ...absent(
      'README.md',
      pages.flatMap(({ name }) => (name === 'README.md' ? [] : [`(${name})`])),
    ),
  ]).toEqual([]);
});

test('every function and value that the package exports is in the docs', async () => {
  const manual = pages.flatMap(({ name, prose, fences }) =>
    name === 'CHANGELOG.md' ? [] : [...(prose.match(/`[^`\n]+`/g) ?? []), ...fences.map(({ code }) => code)],
  );
  const words = new Set(manual.join(' ').match(/\w+/g));
  const { exports } = JSON.parse(readFileSync(join(projectRoot, 'package.json'), 'utf8'));
  const files = Object.values<any>(exports).flatMap((entry) => entry.default ?? []);
  const names = await Promise.all(files.map(async (file) => Object.keys(await import(join(projectRoot, file)))));
  expect(names.flat().filter((name) => !words.has(name))).toEqual([]);
});
