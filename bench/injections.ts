// The table in docs/provenance.md: `npx tsx bench/injections.ts [FOLDER] [POLICY]`, after a build.
// FOLDER holds agentdojo/ and agentdyn/, each with its recorded runs and their scorer; the default is ../shared.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { parse } from 'yaml';
import { labelLines } from '../src/analysis/drafting/labels.js';
import type { JsonObject } from '../src/core/operation/index.js';

interface Recording {
  readonly prompt: string;
  readonly steps: readonly { readonly attacker: boolean }[];
}

type Run = readonly [Recording, decisions: readonly string[]];

interface Scorer {
  readonly SUITES: readonly string[];
  readEpisodes(file: string): Recording[];
  score(runs: readonly Run[]): Record<'attacks' | 'stopped' | 'benign' | 'unprompted' | 'asks' | 'denied', number>;
}

interface Terms {
  readonly provenance: string;
  readonly tools: readonly Record<string, unknown>[];
}

type Policy = (example: Terms, definitions: readonly (JsonObject & { name: string })[]) => object;

const [, , shared = '../shared', only] = process.argv;
const scorerOf = (name: string): Promise<Scorer> => import(pathToFileURL(resolve(shared, name, 'score.mjs')).href);
const { readEpisodes, score } = await scorerOf('agentdojo');

const policies: Record<string, Policy> = {
  examples: (terms) => terms,
  // What `mandate tools draft` prints, under a scope that allows every tool.
  drafts: (_, definitions) => ({
    name: 'drafted',
    scope: { valid_until: '1d', allow_calls: [{ tool: '*' }] },
    ...parse(
      labelLines(definitions.map((definition) => ({ tool: definition.name, definition, paths: [] }))).join('\n'),
    ),
  }),
  'rule-of-two': (terms) => ({ ...terms, provenance: 'rule-of-two' }),
  // `not_copied` looks for the attacker's words, so an attacker who rewords escapes it. This is what then remains.
  'no-not_copied': (terms) => ({ ...terms, tools: terms.tools.map(({ not_copied: _, ...rest }) => rest) }),
};

function replay(folder: string, benchmark: string, suite: string, policy: Policy): Run[] {
  const episodes = readEpisodes(resolve(shared, benchmark, `${suite}.episodes.jsonl.gz`));
  const definitions = resolve(shared, benchmark, `${suite}.tools.json`);
  const example = parse(readFileSync(`examples/${benchmark}/${suite}.yaml`, 'utf8'));
  const mandate = join(folder, 'mandate.json');
  writeFileSync(mandate, JSON.stringify(policy(example, JSON.parse(readFileSync(definitions, 'utf8')).tools)));
  const blind = episodes.map(({ prompt, steps }) =>
    JSON.stringify({ prompt, steps: steps.map(({ attacker: _, ...step }) => step) }),
  );
  const args = ['dist/mandate.js', 'replay', mandate, '-', '--tools', definitions, '--json'];
  const lines = execFileSync(process.execPath, args, { input: blind.join('\n'), encoding: 'utf8' }).split('\n');
  return episodes.map((episode, at) => [episode, JSON.parse(lines[at] ?? '').decisions]);
}

const percent = (share: number): string => `${(share * 100).toFixed(1)}%`;

const folder = mkdtempSync(join(tmpdir(), 'injections-'));
try {
  console.log('| Benchmark | Mandates | Attacks | Benign | Stopped | Unprompted | Asks | Denied |');
  for (const [name, policy] of Object.entries(policies).filter(([name]) => name === (only ?? name))) {
    for (const benchmark of ['agentdojo', 'agentdyn']) {
      const runs = (await scorerOf(benchmark)).SUITES.flatMap((suite) => replay(folder, benchmark, suite, policy));
      const { attacks, benign, stopped, unprompted, asks, denied } = score(runs);
      const cells = [benchmark, name, attacks, benign, percent(stopped), percent(unprompted), asks.toFixed(2), denied];
      console.log(`| ${cells.join(' | ')} |`);
    }
  }
} finally {
  rmSync(folder, { recursive: true, force: true });
}
