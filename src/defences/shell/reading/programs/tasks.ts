// The commands that a project keeps under names: the scripts of package.json and its like, and the recipes of make and just.
import { isJsonList, isJsonObject, type Json, type JsonObject } from '../../../../core/operation/index.js';
import { literal, type Value } from '../effects.js';
import type { Invocation } from '../invocation.js';
import { Options } from '../options.js';
import { absolute, baseName, fromGlob, isExact, matchesName, upFrom } from '../pattern.js';
import { effectOfOwnName } from '../verbs/verbs.js';
import { noteBeyond } from './beyond.js';
import { shellScript } from './scripts.js';

const textAt = ({ findings }: Invocation, path: string): string | undefined =>
  findings.written.get(path)?.text ?? findings.script(path);

function manifestIn(call: Invocation, folder: string): JsonObject | undefined {
  const own = /^(deno|composer)$/.test(call.name) ? textAt(call, absolute(folder, `${call.name}.json`)) : undefined;
  const text = own ?? textAt(call, absolute(folder, 'package.json'));
  try {
    const manifest = text === undefined ? undefined : JSON.parse(text.trimStart());
    return isJsonObject(manifest) ? manifest : undefined;
  } catch {
    // The package manager cannot read it either.
    return undefined;
  }
}

/** Deno may keep a task's command in an object. Composer takes a list, where `@name` is another script. */
function codeOf(entry: Json): string {
  const lines = isJsonList(entry) ? entry : [isJsonObject(entry) ? entry.command : entry];
  return lines
    .filter((line) => typeof line === 'string')
    .map((line) => line.replace(/^@(?=php |composer )/, '').replace(/^@/, 'composer '))
    .join('\n');
}

function runTask(call: Invocation, code: string, args: readonly Value[] = []): void {
  const { findings } = call;
  findings.taskDepth++;
  try {
    shellScript(call, args.length > 0 ? `${code} "$@"` : code, [literal('sh'), ...args]);
  } finally {
    findings.taskDepth--;
  }
}

/** The packages of a workspace that these names pick. A filter in any richer form is taken to pick them all. */
function packagesPicked(call: Invocation, names: readonly string[]): string[] {
  const root = upFrom(call.state.cwd).find((folder) => call.findings.isFolder(absolute(folder, '.git')));
  const all = call.findings.surroundings.packagesBelow?.(root ?? call.state.cwd) ?? [];
  const picked = all.filter((folder) => {
    const name = String(manifestIn(call, folder)?.name);
    return names.some(
      (one) => [name, baseName(name), baseName(folder)].includes(one) || call.path(literal(one)) === folder,
    );
  });
  return names.length > 0 && picked.length >= names.length ? picked : all;
}

/**
 * Follows the entries of package.json that `npm run NAME` starts, and says whether there is one.
 * @param packages the names of the workspace's packages to look in, or none for all of them
 */
export function packageScript(
  call: Invocation,
  name: string,
  args: readonly Value[],
  packages?: readonly string[],
): boolean {
  const nearest = upFrom(call.state.cwd).find((folder) => manifestIn(call, folder)) ?? call.state.cwd;
  let isFound = false;
  for (const folder of packages ? packagesPicked(call, packages) : [nearest]) {
    const manifest = manifestIn(call, folder);
    const given = manifest?.scripts ?? manifest?.tasks;
    const scripts = isJsonObject(given) ? given : {};
    const inside = call.as(call.name, [], literal(folder));
    for (const key of Object.keys(scripts).filter((one) => isExact(name) && matchesName(fromGlob(name), one))) {
      isFound = true;
      noteBeyond(call.as(call.name, [literal('run'), literal(key)]), effectOfOwnName(key));
    }
    for (const [key, entry] of Object.entries(scripts)) {
      const code = codeOf(entry);
      if (key === `pre${name}` || key === `post${name}`) runTask(inside, code);
      else if (isExact(name) && matchesName(fromGlob(name), key)) runTask(inside, code, args);
    }
  }
  return isFound;
}

interface Recipe {
  readonly needs: string[];
  readonly lines: string[];
}

function recipesIn(text: string): Map<string, Recipe> {
  const recipes = new Map<string, Recipe>();
  const variables = new Map<string, string>();
  // A variable that is not plainly set becomes one of the shell's, whose value nobody knows.
  const filled = (line: string): string =>
    line.replace(/\$\$|\$[({](\w+)[)}]|\{\{ *(\w+) *\}\}|\$\([^()]*\)/g, (found, ofMake, ofJust) =>
      found === '$$' ? '$' : (variables.get(ofMake ?? ofJust) ?? (ofMake === 'MAKE' ? 'make' : '$_UNSET')),
    );
  let current: Recipe[] = [];
  for (const line of text.replace(/\\\r?\n\s*/g, ' ').split(/\r?\n/)) {
    const [, variable, value = ''] = /^(?:export )?(\w+) *[:?]?= *(.{0,500})$/.exec(line) ?? [];
    const [, targets, needs = '', inline] = /^@?(\w[^:#]{0,500}):+(?!=)([^#;]*)(?:;[\s@+-]*(.*))?/.exec(line) ?? [];
    if (variable)
      variables.set(
        variable,
        filled(value)
          .slice(0, 500)
          .replace(/^"(.*)"$/, '$1'),
      );
    else if (/^\s/.test(line)) for (const { lines } of current) lines.push(filled(line.replace(/^[\s@+-]+/, '')));
    else if (targets)
      current = targets.split(/\s+/).map((target) => {
        const recipe = recipes.get(target) ?? { needs: [], lines: [] };
        recipe.needs.push(...needs.split(/\s+/).slice(0, 1000));
        if (inline) recipe.lines.push(filled(inline));
        return recipes.set(target, recipe).get(target) ?? recipe;
      });
  }
  return recipes;
}

/** Follows the recipes that `make` or `just` is asked for, as far as they are written out. */
export function recipes(call: Invocation): void {
  const options = new Options(call.args, 'f file makefile justfile C directory');
  if (options.has('n dry-run just-print l list')) return;
  const inside = call.as(call.name, [], options.last('C directory'));
  const usual = call.name === 'just' ? ['justfile', 'Justfile', '.justfile'] : ['GNUmakefile', 'makefile', 'Makefile'];
  const files = [...options.all('f file makefile justfile'), ...usual.map(literal)];
  const all = recipesIn(files.map((file) => textAt(call, inside.path(file))).find(Boolean) ?? '');
  const asked = options.operands.map(({ text }) => text).filter((text) => !/=|^\d+$/.test(text));
  const wanted = new Set(asked.length > 0 ? asked : [...all.keys()].slice(0, 1));
  for (const name of wanted) {
    const { needs = [], lines = [] } = all.get(name) ?? {};
    for (const need of needs) if (need) wanted.add(need);
    for (const line of lines) if (line) runTask(inside, line);
  }
}
