import { mandateOf } from '../../core/index.js';
import { Failure, InputError } from '../../core/operation/index.js';
import { type Did, newStatement, type Signer, signStatement, timestamp } from '../../core/pure.js';
import { defaultMaxAge, digestEvidence, type Presentation, presentationType } from '../../verify/presentation.js';
import { checkedLifetime, evidenceOf } from '../guardians/observe.js';
import type { Home } from '../home/open.js';
import { agentKeyName } from '../issuing/agents.js';

export interface PresentOptions {
  /** The counterparty, by the name or origin that it gave. Nobody else accepts the presentation. */
  readonly audience: string;
  /** The counterparty's fresh random value. */
  readonly challenge?: string;
  /** In milliseconds. Default: five minutes. */
  readonly lifetime?: number;
  /** The agent's key, when the home does not hold it. */
  readonly agent?: Signer;
}

export async function agentSigner(home: Home, name: string, agent: Did, given?: Signer): Promise<Signer> {
  const signer = given ?? (await home.keys.signerFor(agent, agentKeyName(name)));
  if (signer?.did !== agent) throw new Failure('key_unavailable', `This needs the agent's key, ${agent}.`);
  return signer;
}

/** Shows a mandate to a counterparty. A mandate that has stopped is shown as it is, and verifies red. */
export async function present(home: Home, name: string, options: PresentOptions): Promise<Presentation> {
  const { audience, challenge, lifetime = defaultMaxAge } = options;
  if (!audience) throw new InputError('Name the audience: the counterparty that the presentation is for.');
  const evidence = await evidenceOf(home, name, checkedLifetime(lifetime));
  const agent = await agentSigner(home, name, (await mandateOf(home, name)).agent, options.agent);
  const now = home.clock();
  const subject = { issued: timestamp(now), audience, challenge, evidence: digestEvidence(evidence) };
  const proof = await signStatement(
    newStatement('presentation', evidence.status.mandate, subject, now + lifetime),
    agent,
  );
  return { type: presentationType, ...evidence, proof };
}
