import { timestamp } from '../core/keys/statement.js';
import { assetKey } from '../core/mandate/mandate.js';
import { decimal } from '../core/operation/decimal.js';
import { messageOf } from '../core/operation/errors.js';
import type { Operation } from '../core/operation/operation.js';
import { quoted, visible } from '../core/operation/text.js';
import { stricter } from '../core/operation/verdict.js';
import { compile } from '../core/policy/decide.js';
import { type Attestation, readAttestation } from './attestation.js';
import type { ChainRecord } from './chain-reader.js';
import type { Demands } from './demands.js';
import { type Established, Unproven } from './evidence.js';
import { checkLive } from './liveness.js';
import { type Check, fail, type MandateReport, pass, reportOf, unmet } from './report.js';

export interface Question {
  readonly now: number;
  readonly operation?: Operation;
  /** The guard released the operation, so any approval that it needs has been given. */
  readonly permitted?: boolean;
}

function checkScope({ chain }: Established, { operation, permitted }: Question): Check {
  if (!operation) return unmet(false, 'No operation was given.');
  const verdict = chain.map((mandate) => compile(mandate).assess(operation).verdict).reduce(stricter);
  if (verdict.decision === 'deny') return fail(verdict.reason);
  if (permitted) return pass('The mandate covers it, and the guard released it.');
  if (verdict.decision === 'ask') return fail(`${verdict.reason} Only a permit shows that one was given.`);
  return pass('The mandate allows it. Only a permit shows that a rolling budget has room.');
}

function checkBond({ root }: Established, demands: Demands, onChain: ChainRecord | Error | undefined): Check {
  const claimed = root.bond && `${root.bond.amount} ${visible(root.bond.asset)}`;
  const lacking = (reason: string): Check => unmet(demands.bond, reason);
  if (!root.bond) return lacking('The mandate has no bond.');
  if (!demands.chain) return lacking(`A bond of ${claimed} is only claimed: no chain was read.`);
  if (onChain instanceof Error) return lacking(onChain.message);
  const held = onChain?.bond;
  if (!held) return lacking(`A bond of ${claimed} is only claimed: the chain holds none.`);
  const holds = `At ${timestamp(onChain.time)} the chain held ${held.amount} ${visible(held.asset)}`;
  const short = [root.bond, demands.bond ?? root.bond].find(
    ({ asset, amount }) => assetKey(asset) !== assetKey(held.asset) || decimal(held.amount).lt(String(amount)),
  );
  if (!short) return pass(`${holds}.`);
  return lacking(
    `${holds}, not the ${short.amount} ${visible(short.asset)} ${short === root.bond ? 'claimed' : 'required'}.`,
  );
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

/** The five checks, for an agent that has proved that it holds its key. */
export async function judge(established: Established, demands: Demands, question: Question): Promise<MandateReport> {
  const { chain, root, mandate } = established;
  const attestations = demandedAttestations(established, demands, question.now);
  const onChain = await readChain(established, demands);
  const { live, ...staleness } = checkLive(established, demands, onChain, question.now);
  const checks = {
    valid: pass(`The agent holds the key of ${quoted(mandate.name)}, which goes back to a trusted principal.`),
    in_scope: checkScope(established, question),
    live,
    bonded: checkBond(established, demands, onChain),
    jurisdiction: checkJurisdiction(established, demands),
  };
  const agent = {
    did: mandate.agent,
    name: mandate.name,
    mandate: mandate.id,
    constitution: mandate.constitution,
    attestations,
    scopes: chain.map(({ scope }) => scope),
    principal: root.principal,
    guardians: root.guardians,
    heartbeat: root.heartbeat,
  };
  return reportOf(checks, { agent, ...staleness });
}
