import {
  chainOf,
  type Draft,
  endAllowances,
  type Motion,
  mandateFiles,
  mandateOf,
  realPath,
  standingOf,
  tally,
} from '../../core/index.js';
import { Failure } from '../../core/operation/index.js';
import { canonical, type Did, logId, type Signer, type VerifiedMandate } from '../../core/pure.js';
import { namesFor } from '../approvals/names.js';
import { type Home, initHome } from '../home/open.js';
import { inheritChannels } from '../notices/shared.js';
import { putUnderObservation } from '../observation/issue.js';
import { activate, type Parties, predecessorOf, refuseUnsoundParties } from './activate.js';
import { agentKeyName } from './agents.js';
import type { ParsedMandate } from './parse.js';
import { redateFutureRows } from './redate.js';
import { type MandateSource, readMandate } from './source.js';

export interface IssueOptions {
  /** Takes this machine's time for true, after a wrong clock carried the log into the future. */
  readonly resetClock?: boolean;
  /** The recovery key that the mandate in force names. It lets a new principal take the lost one's place. */
  readonly recover?: Signer;
  /** Tries the terms on each call, beside those in force, and lets them decide none. */
  readonly observe?: boolean;
  /** Sees the very terms that are about to be signed. */
  readonly preview?: (parsed: ParsedMandate) => Promise<void>;
}

async function refuseWrongRecovery(home: Home, name: string, { did }: Signer): Promise<void> {
  const { recovery } = await mandateOf(home, name);
  if (recovery === did) return;
  const named = recovery ? `Its recovery key is ${recovery}` : 'It names no recovery key';
  throw new Failure('invalid_statement', `That key cannot recover ${name}. ${named}.`);
}

async function principalFor(home: Home, { terms, errorAt }: ParsedMandate, recovering: boolean): Promise<Signer> {
  if (terms.principal === undefined) return recovering ? home.keys.ensure('principal') : home.keys.signer('principal');
  const signer = await home.keys.signerFor(terms.principal);
  if (!signer)
    throw errorAt(
      ['principal'],
      "this home does not hold that key, so it cannot sign. Leave it out to use the home's own.",
    );
  return signer;
}

/** Revocation is final for the key, under whatever name it comes back. */
async function refuseRevokedAgent(home: Home, { terms, errorAt }: ParsedMandate): Promise<void> {
  if (terms.agent === undefined) return;
  for (const log of await home.store.logs()) {
    const revoked = await home.journal(log).read(async (view) => {
      const keepsItsKey = log === terms.name && (await chainOf(view, log))[0].agent === terms.agent;
      return !keepsItsKey && view.state.revokedAgents?.includes(terms.agent as Did);
    });
    if (revoked)
      throw errorAt(['agent'], `that key was revoked under ${log}. Make another with \`mandate key new NAME\`.`);
  }
}

function replacement({ agent, guardians }: Pick<Parties, 'agent' | 'guardians'>): Motion {
  return { action: 'replace', agent, guardians: { quorum: guardians.quorum, members: guardians.members.toSorted() } };
}

/** Otherwise a principal could undo a freeze by naming friendlier guardians. */
async function refuseWithoutConsent(draft: Draft, previous: VerifiedMandate, parties: Parties): Promise<void> {
  const { status } = standingOf(draft, previous.name);
  if (status === 'active' || canonical(replacement(previous)) === canonical(replacement(parties))) return;
  const { met, voters, quorum } = await tally(draft, [previous], replacement(parties), [parties.principal]);
  if (met) return;
  const next = `${voters.length} of ${quorum} have consented; each runs \`mandate consent FILE --as KEY\`.`;
  throw new Failure(
    status,
    `${previous.name} is ${status}, so a new agent or new guardians need the outgoing quorum. ${next}`,
  );
}

async function resetClock(draft: Draft, mandate: string): Promise<void> {
  const was = draft.now;
  const mandates = Object.fromEntries(
    Object.entries(draft.state.mandates).map(([name, standing]) => [
      name,
      { ...standing, lease: undefined, thawed: undefined },
    ]),
  );
  draft.state = { ...draft.state, time: draft.clock, mandates };
  endAllowances(draft);
  await redateFutureRows(draft);
  const receipt = draft.append({ mandate, kind: 'clock_reset', back_by_ms: was - draft.now });
  draft.state = { ...draft.state, clockResets: [...(draft.state.clockResets ?? []), receipt] };
}

/** Signs a mandate with the principal's key and puts it in force. After any error, the one in force is unchanged. */
export async function issueMandate(
  home: Home,
  source: MandateSource,
  options: IssueOptions = {},
): Promise<VerifiedMandate> {
  const parsed = await readMandate(source, home.clock());
  const { terms, errorAt } = parsed;
  const { name } = terms;
  if (terms.extends !== undefined) {
    if (options.observe || options.recover || options.resetClock)
      throw errorAt(['extends'], 'a team cannot use --observe, --recover or --reset-clock.');
    return (await import('./delegate.js')).delegate(home, terms.extends, parsed);
  }
  await initHome(home);
  const { recover } = options;
  if (recover) await refuseWrongRecovery(home, name, recover);
  const issuer = await principalFor(home, parsed, recover !== undefined);
  const principal = issuer.did;
  const notary = (await home.keys.signer('notary')).did;
  await refuseRevokedAgent(home, parsed);
  await options.preview?.(parsed);

  const mandate = await home.journal(name).write(async (draft) => {
    const previous = await predecessorOf(draft, name);
    if (previous && previous.principal !== principal && !(recover && previous.recovery === recover.did))
      throw errorAt(
        ['principal'],
        `${name} was issued by ${previous.principal}, and only that key can issue it again. If it is lost, see --recover.`,
      );
    const agent = terms.agent ?? previous?.agent ?? (await home.keys.ensure(agentKeyName(name))).did;
    const guardians = terms.guardians ?? { quorum: 1, members: [principal] };
    const approvers = terms.approvers ?? [principal];
    const names = await namesFor(home, [...approvers, ...guardians.members], terms.names);
    const parties: Parties = { name, agent, principal, notary, guardians, approvers, names };
    refuseUnsoundParties(parsed, parties);
    if (!previous) draft.state = { ...draft.state, log: logId(principal, name) };
    else if (!options.observe || previous.unenforced) await refuseWithoutConsent(draft, previous, parties);
    if (options.observe) return putUnderObservation(draft, parsed, parties, issuer);
    if (previous && options.resetClock) await resetClock(draft, previous.id);
    if ('file' in source) draft.put(mandateFiles, name, { file: realPath(source.file) });
    return activate(draft, parsed, parties, issuer, ...(recover ? [recover] : []));
  });
  // The mandate is in force, and a notice that cannot be sent says why.
  if (!mandate.predecessor) await inheritChannels(home, name).catch(() => undefined);
  return mandate;
}

/** The motion by which a stopped mandate's guardians agree to the agent and the guardians that a file names. */
export async function replacementIn(home: Home, source: MandateSource): Promise<{ name: string; motion: Motion }> {
  const { terms, errorAt } = await readMandate(source, home.clock());
  if (terms.extends !== undefined) throw errorAt(['extends'], "a team's guardians are its baseline's.");
  const { agent, principal } = await mandateOf(home, terms.name);
  const motion = replacement({
    agent: terms.agent ?? agent,
    guardians: terms.guardians ?? { quorum: 1, members: [principal] },
  });
  return { name: terms.name, motion };
}
