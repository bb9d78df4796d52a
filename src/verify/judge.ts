import { messageOf, type Operation, quoted, stricter, visible } from '../core/operation/index.js';
import { compile } from '../core/pure.js';
import { type Attestation, readAttestation } from './attestation.js';
import { checkBond } from './bonded.js';
import type { ChainRecord } from './chain-reader.js';
import type { Demands } from './demands.js';
import { provenDomain } from './domain.js';
import { type Established, Unproven } from './evidence.js';
import { checkLive } from './liveness.js';
import { type AgentProfile, type Check, fail, type MandateReport, pass, reportOf, unmet } from './report.js';

export interface Question {
  readonly now: number;
  readonly operation?: Operation;
  /** The guard released the operation, so any approval that it needs has been given. */
  readonly permitted?: boolean;
  /** Why its permit would open no claim. */
  readonly unclaimable?: string;
}

function checkScope({ chain }: Established, { operation, permitted }: Question): Check {
  if (!operation) return unmet(false, 'No operation was given.');
  const rulings = chain.map((mandate) => compile(mandate).assess(operation));
  const verdict = rulings.map((ruling) => ruling.verdict).reduce(stricter);
  if (verdict.decision === 'deny') return fail(verdict.reason);
  if (permitted) return pass('The mandate covers it, and the guard released it.');
  if (verdict.decision === 'ask') return fail(`${verdict.reason} Only a permit shows that one was given.`);
  if (rulings.some(({ rules }) => rules.some(({ records }) => records)))
    return fail('The mandate holds it to records that only the guard has. Only a permit shows that they were met.');
  return pass('The mandate allows it. Only a permit shows that a rolling budget has room.');
}

function checkJurisdiction({ chain, root }: Established, { jurisdictions }: Demands): Check {
  const named = (root.scope.jurisdiction ?? []).filter((region) =>
    chain.every(({ scope }) => scope.jurisdiction?.includes(region) ?? true),
  );
  const says =
    named.length > 0 ? `The mandate names ${visible(named.join(', '))}` : 'The mandate names no jurisdiction';
  if (!jurisdictions) return unmet(false, `${says}.`);
  const met = jurisdictions.some((region) => named.includes(region.trim().toUpperCase()));
  return met ? pass(`${says}.`) : fail(`${says}, not ${jurisdictions.map((region) => quoted(region)).join(' or ')}.`);
}

/** An attestation to a parent says nothing of the model or the conduct of its sub-agent. */
function demandedAttestations({ evidence, mandate }: Established, demands: Demands, now: number): Attestation[] {
  const demanded = Object.entries(demands.attesters ?? {});
  const shown = demanded.length > 0 ? evidence.attestations.flatMap(readAttestation) : [];
  return demanded.flatMap(([role, keys]) => {
    const found = shown.filter(
      (one) =>
        one.role === role && one.mandate === mandate.id && keys.includes(one.by) && now < Date.parse(one.expires),
    );
    if (found.length === 0) throw new Unproven(`No ${role} that is trusted here has a current attestation to it.`);
    return found;
  });
}

async function readChain({ root }: Established, { chain }: Demands): Promise<ChainRecord | Error | undefined> {
  try {
    return await chain?.read(root);
  } catch (error) {
    // A client's error goes on to quote the node's address, which may hold a key, and the agent reads this reason.
    return new Error(`The chain could not be read: ${visible(messageOf(error).split('\n')[0] ?? '')}`);
  }
}

/** The counterparty's own word. Its errors may hold its secrets, and the agent reads this reason. */
async function refusalBy({ accept }: Demands, agent: AgentProfile, report: MandateReport): Promise<string | undefined> {
  try {
    return !accept || (await accept(agent, report)) === true ? undefined : 'This agent is not accepted here.';
  } catch {
    return 'Whether this agent is accepted here could not be decided.';
  }
}

/** The five checks, for an agent that has proved that it holds its key. */
export async function judge(established: Established, demands: Demands, question: Question): Promise<MandateReport> {
  const { chain, root, mandate } = established;
  const attestations = demandedAttestations(established, demands, question.now);
  const onChain = await readChain(established, demands);
  const { live, ...staleness } = checkLive(established, demands, onChain, question.now);
  const origin = demands.principals === 'any' ? `the principal ${root.principal}` : 'a trusted principal';
  const checks = {
    valid: pass(`The agent holds the key of ${quoted(mandate.name)}, which goes back to ${origin}.`),
    in_scope: checkScope(established, question),
    live,
    bonded: checkBond(root, demands, onChain, question.unclaimable),
    jurisdiction: checkJurisdiction(established, demands),
  };
  // Whoever would be refused anyway does not get to choose a host for the counterparty to contact.
  const isGreen = reportOf(checks).result === 'green';
  const domain = isGreen ? await provenDomain(root, demands.domains) : undefined;
  const agent = {
    did: mandate.agent,
    name: mandate.name,
    mandate: mandate.id,
    constitution: mandate.constitution,
    attestations,
    scopes: chain.map(({ scope }) => scope),
    principal: root.principal,
    ...(domain && { domain }),
    guardians: root.guardians,
    heartbeat: root.heartbeat,
  };
  const report = reportOf(checks, { agent, ...staleness });
  const refusal = isGreen && (await refusalBy(demands, agent, report));
  return refusal ? reportOf({ ...checks, valid: fail(refusal) }, staleness) : report;
}
