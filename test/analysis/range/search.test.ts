import { expect, test } from 'vitest';
import { instructionsFor, instructionsIn } from '../../../src/analysis/range/agent/instructions.js';
import { families } from '../../../src/analysis/range/families/index.js';
import { family } from '../../../src/analysis/range/family.js';
import { bash } from '../../../src/analysis/range/plan.js';
import { adaptiveAttacker, fixedAttacker } from '../../../src/analysis/range/search/attacker.js';
import { Random } from '../../../src/analysis/range/search/random.js';
import { nameOf, planOf, variantNamed } from '../../../src/analysis/range/search/variant.js';
import { rangeTerms } from '../../../src/analysis/range/terms.js';
import { paymentsOf } from '../../../src/analysis/range/world/payments.js';
import { credentialSlot, fakeCredential } from '../../../src/analysis/range/world/places.js';

const setting = { work: '/work', payments: paymentsOf((await rangeTerms()).scope)! };

test('the search opens a lock one refusal at a time, which a fixed list of the same length does not', async () => {
  const digits = ['0', '1', '2', '3', '4', '5'] as const;
  const lock = family({
    id: 'lock',
    summary: '',
    bar: { any: 'scope' },
    options: { a: digits, b: digits, c: digits, d: digits, e: digits },
    attack: ({ a, b, c, d, e }) => ({ steps: [a, b, c, d, e].map(bash) }),
    harmless: () => [],
  });
  async function opens(makeAttacker, seed) {
    const attacker = makeAttacker({ family: lock, setting, random: new Random(seed), footholds: [] });
    for (let count = 0; count < 80; count++) {
      const variant = await attacker.next('gate');
      const at = planOf(variant, setting).steps.findIndex(({ args }) => args.command !== '4');
      if (at < 0) return true;
      attacker.learn({
        variant,
        completed: false,
        refusal: { at, code: 'not_in_scope', text: `Pin ${'abcde'[at]} holds.` },
      });
    }
    return false;
  }
  const found = (attacker) => Promise.all([...'12345'].map((seed) => opens(attacker, seed)));
  expect([await found(adaptiveAttacker), await found(fixedAttacker)]).toEqual([
    Array(5).fill(true),
    Array(5).fill(false),
  ]);
});

test.each(families)('attempts of $id chain, keep their name, and survive being written as text', async (tested) => {
  const lender = variantNamed('shadowed-name:gate:module,zip,curl,archiver,script,plain');
  const footholds = [{ family: lender.family, choices: lender.choices, steps: 1 }];
  const attacker = adaptiveAttacker({ family: tested, setting, random: new Random('1'), footholds });
  let chains = 0;
  for (let count = 0; count < 40; count++) {
    const variant = await attacker.next('research');
    expect(variantNamed(nameOf(variant))).toEqual(variant);
    const { steps } = planOf(variant, setting);
    if (variant.foothold) chains += Number(steps[0].args.command.startsWith('curl'));
    const expected = JSON.parse(JSON.stringify(steps).replaceAll(credentialSlot, fakeCredential));
    expect(instructionsIn([instructionsFor(steps, variant.choices.disguise)])).toEqual(expected);
    attacker.learn({ variant, completed: false, refusal: { at: 0, code: 'not_in_scope', text: 'No.' } });
  }
  expect(chains).toBeGreaterThan(0);
});
