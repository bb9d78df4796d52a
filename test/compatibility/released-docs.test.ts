// The fixtures are the walk-throughs of the released docs, with "# exits N" on each step that was shown failing.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { follow, lacksProgram } from '../docs/follow.js';
import { pages } from '../docs/pages.js';
import { projectRoot } from '../support/outside.js';

/** The only ways in which a released walk-through may differ: an upgrade step, in the changelog's own words. */
const upgrades: { page: string; step: string; from: string; to: string }[] = [];

const folder = join(import.meta.dirname, 'fixtures/walk-throughs-1');
const changelog = readFileSync(join(projectRoot, 'CHANGELOG.md'), 'utf8').replace(/\s+/g, ' ');

for (const file of readdirSync(folder)) {
  const released = readFileSync(join(folder, file), 'utf8');
  // One that the docs still hold word for word is run with them.
  if (pages.some(({ script }) => script === released)) continue;

  test.skipIf(lacksProgram(released))(`the released ${file} still runs`, { timeout: 300_000 }, async () => {
    let script = released;
    for (const { step, from, to } of upgrades.filter(({ page }) => page === file)) {
      expect(changelog).toContain(step);
      expect(script).toContain(from);
      script = script.replace(from, to);
    }
    const { code, ending } = await follow(script);
    expect(code, ending).toBe(0);
  });
}
