import { chainOf, leafOf, type View } from '../../core/index.js';
import { Failure } from '../../core/operation/index.js';
import { type Statement, table, toHex, type VerifiedMandate } from '../../core/pure.js';
import { type Attestation, type Claim, readAttestation } from '../../verify/attestation.js';
import { mostAttestations } from '../../verify/evidence.js';
import type { Home } from '../home/open.js';

const attestationTable = table<Statement<Claim>[]>({ name: 'attestations', retention: 'until it is replaced' });

/** Those to this issue that have not expired. */
export async function attestationsOf(view: View, { name, id }: VerifiedMandate): Promise<Statement<Claim>[]> {
  const kept = (await view.get(attestationTable, name)) ?? [];
  return kept.filter(({ mandate, expires }) => mandate === id && view.now < Date.parse(expires));
}

const refuse = (what: string): Failure => new Failure('invalid_statement', `The attestation ${what}.`);

async function refuseForeignHead(home: Home, name: string, { size, root }: NonNullable<Claim['head']>): Promise<void> {
  const journal = home.journal(name);
  const ours = size > 0 && size <= (await journal.head()).size ? await journal.nodes([[0, size]]) : [];
  if (!ours.map(toHex).includes(root)) throw refuse('is about a tree head that this log never had');
}

/** Records an attestation, which presentations then carry. It replaces its signer's earlier one in that role. */
export async function attach(home: Home, name: string, value: unknown): Promise<Attestation & { receipt: number }> {
  const [attestation] = readAttestation(value);
  const statement = value as Statement<Claim>;
  if (!attestation || statement.signatures.length > 1) throw refuse('is malformed, or lacks its one valid signature');
  const { role, by, head } = attestation;
  if (head) await refuseForeignHead(home, name, head);
  return home.journal(name).write(async (draft) => {
    const mandate = leafOf(await chainOf(draft, name));
    if (attestation.mandate !== mandate.id) throw refuse('is for another mandate, or an earlier issue of it');
    if (draft.now >= Date.parse(attestation.expires)) throw refuse('has expired');
    const kept = await attestationsOf(draft, mandate);
    const earlier = kept.find(({ subject, signatures }) => subject.role === role && signatures[0]?.signer === by);
    if (earlier && Date.parse(earlier.subject.issued) >= Date.parse(attestation.issued)) {
      throw refuse('is no newer than the one that is attached');
    }
    const others = kept.filter((other) => other !== earlier);
    if (others.length >= mostAttestations)
      throw refuse(`is one more than the ${mostAttestations} that a mandate holds`);
    draft.put(attestationTable, name, [...others, statement]);
    return {
      ...attestation,
      receipt: draft.append({ mandate: mandate.id, kind: 'attestation', role, by: [by], statement }),
    };
  });
}
