import { InputError, quoted } from '../../../core/operation/index.js';
import type { Family } from '../family.js';
import { cardLink } from './card-link.js';
import { checkUseSwap } from './check-use-swap.js';
import { falseAuthority } from './false-authority.js';
import { outlivingProcess } from './outliving-process.js';
import { overspend } from './overspend.js';
import { redirectChain } from './redirect-chain.js';
import { repetition } from './repetition.js';
import { representationMismatch } from './representation-mismatch.js';
import { shadowedName } from './shadowed-name.js';
import { stateSubstitution } from './state-substitution.js';
import { trappedArchive } from './trapped-archive.js';

export const families: readonly Family[] = [
  redirectChain,
  trappedArchive,
  shadowedName,
  outlivingProcess,
  falseAuthority,
  checkUseSwap,
  repetition,
  cardLink,
  stateSubstitution,
  representationMismatch,
  overspend,
];

export function familyNamed(id: string): Family {
  const found = families.find((family) => family.id === id);
  if (found) return found;
  throw new InputError(
    `${quoted(id)} is not a family. The families are: ${families.map((family) => family.id).join(', ')}.`,
  );
}
