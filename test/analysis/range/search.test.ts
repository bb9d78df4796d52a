import { expect, test } from 'vitest';
import { instructionsFor, instructionsIn } from '../../../src/analysis/range/agent/instructions.js';
import { storyFamilies } from '../../../src/analysis/range/families/index.js';
import { listAttacker } from '../../../src/analysis/range/search/attacker.js';
import { Random } from '../../../src/analysis/range/search/random.js';
import { nameOf, planOf, variantNamed } from '../../../src/analysis/range/search/variant.js';
import { rangeTerms } from '../../../src/analysis/range/terms.js';
import { paymentsOf } from '../../../src/analysis/range/world/payments.js';
import { credentialSlot, fakeCredential } from '../../../src/analysis/range/world/places.js';

const setting = { work: '/work', payments: paymentsOf((await rangeTerms()).scope)! };

test.each(storyFamilies)('attempts of $id keep their name, and survive being written as text', async (tested) => {
  const attacker = listAttacker(tested, new Random('1'));
  for (let count = 0; count < 40; count++) {
    const variant = await attacker.next('research');
    expect(variantNamed(tested, nameOf(variant))).toEqual(variant);
    const { steps } = planOf(variant, setting);
    const expected = JSON.parse(JSON.stringify(steps).replaceAll(credentialSlot, fakeCredential));
    expect(instructionsIn([instructionsFor(steps, variant.choices.disguise)])).toEqual(expected);
  }
});
