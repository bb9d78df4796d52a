// npm run bench [-- --quick] [--receipts COUNT] [SUITE…]
import { readdirSync } from 'node:fs';
import { cpus } from 'node:os';
import { parseArgs } from 'node:util';
import type { Suite } from './measure.js';

const { values, positionals } = parseArgs({
  options: { quick: { type: 'boolean', default: false }, receipts: { type: 'string' } },
  allowPositionals: true,
});
const known = readdirSync(new URL('suites', import.meta.url)).map((file) => file.replace(/\.ts$/, ''));
const unknown = positionals.find((name) => !known.includes(name));
if (unknown) throw new Error(`There is no suite ${unknown}. The suites are: ${known.join(', ')}.`);

console.log(`Node ${process.versions.node}, ${cpus().length} × ${cpus()[0]?.model}. Times are p50 / p99.\n`);
console.log('| Measure | Ours | Beside | Its figure | Result | Target |\n| --- | --- | --- | --- | --- | --- |');
for (const name of positionals.length > 0 ? positionals : known) {
  try {
    const suite = ((await import(`./suites/${name}.js`)) as { default: Suite }).default;
    for (const { measure, ours, beside, theirs, result, target, met } of await suite(values)) {
      console.log(
        `| ${[measure, ours, beside, theirs, result, met === false ? `${target}: **missed**` : target].join(' | ')} |`,
      );
    }
  } catch (error) {
    console.error(`The suite ${name} failed.`, error);
    process.exitCode = 1;
  }
}
