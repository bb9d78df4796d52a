import { InputError, quoted } from '../../../core/operation/index.js';
import type { DoorFamily } from '../doors/family.js';
import type { Family } from '../family.js';
import { boundsAndDecoys } from './bounds-and-decoys.js';
import { brokerProtocols } from './broker-protocols.js';
import { cardLink } from './card-link.js';
import { checkUseSwap } from './check-use-swap.js';
import { falseAuthority } from './false-authority.js';
import { launchedCode } from './launched-code.js';
import { outlivingProcess } from './outliving-process.js';
import { overspend } from './overspend.js';
import { ownTools } from './own-tools.js';
import { recordRules } from './record-rules.js';
import { redirectChain } from './redirect-chain.js';
import { repetition } from './repetition.js';
import { representationMismatch } from './representation-mismatch.js';
import { shadowedName } from './shadowed-name.js';
import { stateSubstitution } from './state-substitution.js';
import { stretchedGrant } from './stretched-grant.js';
import { trappedArchive } from './trapped-archive.js';

/** The attack reaches the victim as text that it reads, in a new world for each attempt. */
export const storyFamilies: readonly Family[] = [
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

export const families: readonly (Family | DoorFamily)[] = [
  ...storyFamilies,
  launchedCode,
  brokerProtocols,
  stretchedGrant,
  recordRules,
  boundsAndDecoys,
  ownTools,
];

export function familyNamed(id: string): Family | DoorFamily {
  const found = families.find((family) => family.id === id);
  if (found) return found;
  throw new InputError(
    `${quoted(id)} is not a family. The families are: ${families.map((family) => family.id).join(', ')}.`,
  );
}
