import { expect, test } from 'vitest';
import { follow, lacksProgram } from './follow.js';
import { pages } from './pages.js';

test.each([
  ['false | cat', false],
  ['true  # exits 1', false],
  ['(exit 2)  # exits 1', false],
  ['echo a | grep b  # exits 1', false],
  ['(echo a; exit 1) | grep b  # exits 1', false],
  ['(echo a; exit 1) | grep a  # exits 1', true],
  ['echo a | (cat; exit 1)  # exits 1: it asks', true],
])('the walk-through `%s` passes: %s', async (script, passes) => {
  expect((await follow(`${script}\ntrue`)).code === 0).toBe(passes);
});

for (const { name, script } of pages) {
  if (script === undefined) continue;
  test.skipIf(lacksProgram(script))(`the commands of ${name} run as written`, { timeout: 300_000 }, async () => {
    expect(script, 'A step that cannot fail shows nothing. End it with "# exits 1".').not.toMatch(/\|\|\s+(echo|true)/);
    const { code, ending } = await follow(script);
    expect(code, ending).toBe(0);
  });
}
