import { Failure, InputError, parseJson, quoted } from '../../../core/operation/index.js';
import { type Did, rootName, type VerifiedMandate } from '../../../core/pure.js';
import type { Home } from '../../../services/home/open.js';
import { readText } from '../../io.js';

export interface CopyOptions {
  readonly copy?: string;
  readonly principal?: readonly Did[];
}

async function ownPrincipal({ keys }: Home): Promise<Did[]> {
  return keys.has('principal') ? [(await keys.signer('principal')).did] : [];
}

/** The mandate in `--copy`, if that is given. */
export async function readCopy(
  home: Home,
  name: string,
  { copy, principal }: CopyOptions,
): Promise<VerifiedMandate | undefined> {
  if (copy === undefined) {
    if (principal) throw new InputError('--principal says who signed a copy. Give --copy too.');
    return undefined;
  }
  const { verifySignedMandate } = await import('../../../core/pure.js');
  const check = verifySignedMandate(parseJson(await readText(copy)));
  if (!check.ok) throw new InputError(`${check.reason} --copy takes what \`mandate chain copy\` printed.`);
  const { mandate } = check;
  // Anyone can sign looser terms that lead to the same account, and `deploy` would put them in force.
  if (!(principal ?? (await ownPrincipal(home))).includes(mandate.principal)) {
    const advice = 'Give --principal the key that you know the principal by, and never one from the copy itself.';
    throw new Failure('invalid_statement', `The copy is not signed by a principal that is trusted here. ${advice}`);
  }
  if (mandate.name !== rootName(name)) {
    throw new InputError(`The copy is of ${quoted(mandate.name)}, not of ${quoted(name)}.`);
  }
  return mandate;
}
