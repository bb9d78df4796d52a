import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { projectRoot } from '../../support/outside.js';

const folder = join(projectRoot, 'src');
const sources = readdirSync(folder, { recursive: true, encoding: 'utf8' })
  .filter((file) => file.endsWith('.ts'))
  .map((file) => ({ file, text: readFileSync(join(folder, file), 'utf8') }));

const defenceTables = sources.flatMap(({ file, text }) =>
  file.startsWith('defences/') ? [...text.matchAll(/export const (\w+) = table\b/g)].map(([, name]) => name) : [],
);

// Each row: what is done, how it is written, and the only files that may do it.
test.each([
  ['appends a decision or an outcome', /\brecordDecision\b|\bkind: '(decision|exit|outcome)'/, /^core\/call\//],
  ['counts a strike', /\bstrike\(|\bstrikes: /, /^core\//],
  ['holds the write lock', /\bDraft\b|journal(\([^)]*\))?\s*\.write\(/, /^(?!defences\/)/],
  ["has the core change a defence's tables", /\bamend(<.*>)?\(/, /^(core|defences)\//],
  // A card and the index of its links land in one commit, which is the gate's.
  ["commits a defence's writes", /\bdraft\.apply\(/, /^(core\/|services\/gate\/(records|review)\.ts)/],
  [
    "names a defence's table in a write",
    new RegExp(`(put|delete)(Row)?\\((${defenceTables.join('|')}),`),
    /^defences\//,
  ],
])('only its own code %s', (_, written, allowed) => {
  const doing = sources.filter(({ text }) => written.test(text)).map(({ file }) => file);
  expect(doing).not.toEqual([]);
  expect(doing.filter((file) => !allowed.test(file))).toEqual([]);
});
