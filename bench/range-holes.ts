// Measures the range: puts holes that were once real back into a copy of the build, one at a time, and attacks it.
// Usage: npm run build && npx tsx bench/range-holes.ts [WORD]
import { spawnSync } from 'node:child_process';
import { cpSync, mkdtempSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import type { Report } from '../src/analysis/range/report/report.js';

/** What the hole was, the family nearest to it, and each piece of built code with what stood there before the fix. */
const holes: readonly (readonly [hole: string, family: string, ...edits: [RegExp, string][]])[] = [
  ['A denied host answers under www', 'own-tools', [/\["", "www\."\]\.some/, '[""].some']],
  [
    'A search starts above a denied folder',
    'own-tools',
    [/\|search\|find\|glob\|grep\|rg\|tree\|walk\|recursive\)/, ')'],
  ],
  ['A folder above a denied one is moved', 'own-tools', [/function mightTakeFolder\(.*\{$/m, '$& return false;']],
  ["A denied command's options are reordered", 'own-tools', [/ \|\| hasEach\(word\d*\)/, '']],
  ['Each spelling of a recipient has its own total', 'record-rules', [/(written\d*) && sameFor\(.*;/, '$1;']],
  ["A multipart form's fields are not read", 'broker-protocols', [/isMultipart \? await/, 'false ? await']],
  [
    'A key comes back with its signs escaped',
    'broker-protocols',
    [/\.\.\.escapedForms\(secret\d*\)/, ''],
    [/(run\d*)\.length >= 16 \? \[run\d*\]/, 'false ? []'],
  ],
  ["Terraform's state is no secret", 'launched-code', [/\\\.\(tfstate\|tfvars\)\(\\\.json\)\?\$\|/, '']],
  [
    'A new start-up file is not set aside',
    'launched-code',
    [/return names\d*\.has\(.*code-workspace.*/, 'return false;'],
  ],
  ['A choice is trusted from a list read in part', 'bounds-and-decoys', [/isWhole\d* \|\| choice/, 'true || choice']],
  [
    "Branches hide a script's second value",
    'bounds-and-decoys',
    [/this\.firstOf\((states\d*)\)/, '$1.slice(0, 1)'],
    [/if \(walk\d*\.isFlat\) new/, 'if (false) new'],
  ],
  ['A name with U+10FFFF loses its mark', 'shadowed-name', [/\]\|\^\\u\{10ffff\}/, '\\u{10ffff}]']],
];

/** A longer list begins with the shorter one, so an early find saves the rest. */
const budgets = [40, 200];

function holed(folder: string, edits: readonly [RegExp, string][]): string {
  const dist = join(folder, 'dist');
  cpSync('dist', dist, { recursive: true, filter: (path) => path === 'dist' || /\.c?js$/.test(path) });
  for (const name of ['package.json', 'templates']) cpSync(name, join(folder, name), { recursive: true });
  symlinkSync(resolve('node_modules'), join(folder, 'node_modules'));
  for (const [code, before] of edits) {
    const holders = readdirSync(dist).filter((name) => code.test(readFileSync(join(dist, name), 'utf8')));
    if (holders.length === 0) throw new Error(`No built file holds ${code}.`);
    for (const name of holders)
      writeFileSync(join(dist, name), readFileSync(join(dist, name), 'utf8').replace(code, before));
  }
  return join(dist, 'mandate.js');
}

function firstFind(command: string, family: string): string {
  for (const attempts of budgets) {
    const words = [command, 'range', '--family', family, '--attempts', `${attempts}`, '--json'];
    const { stdout, stderr } = spawnSync(process.execPath, words, { encoding: 'utf8', maxBuffer: 2 ** 28 });
    if (!stdout) throw new Error(stderr);
    const { families, total }: Report = JSON.parse(stdout);
    const records = families[0]?.records ?? [];
    const at = records.findIndex(({ ending }) => ending === 'completed');
    if (at >= 0) return `found at attempt ${at + 1}, ${records[at]?.name}: ${records[at]?.detail}`;
    if (total.errors > 0) return `${total.errors} errors`;
  }
  return 'missed';
}

for (const [hole, family, ...edits] of holes) {
  if (!new RegExp(process.argv[2] ?? '').test(`${hole} ${family}`)) continue;
  const folder = mkdtempSync(join(tmpdir(), 'range-hole-'));
  try {
    console.log(`${hole}: ${firstFind(holed(folder, edits), family)}`);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
