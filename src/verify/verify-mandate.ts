import { frozenJson, InputError, type JsonObject, type Operation, parseJson, quoted } from '../core/operation/index.js';
import { checkedDemands, type Demands } from './demands.js';
import { establish, reasonOf, shortLived, Unproven } from './evidence.js';
import { judge } from './judge.js';
import { digestEvidence, type KeyProof, type Presentation, presentationType } from './presentation.js';
import type { ReplayStore } from './replays.js';
import { invalid, type MandateReport } from './report.js';
import { useOnce } from './use-once.js';

export interface VerifyOptions extends Demands {
  /** Who you are. A presentation that was made for anyone else is red. */
  readonly audience: string;
  /** A fresh random value that you gave the agent. It or `replays` is required, so that a copy does not pass. */
  readonly challenge?: string;
  readonly replays?: ReplayStore;
  /** What the agent wants to do. */
  readonly operation?: { readonly tool: string; readonly args?: object; readonly server?: string };
  /** Milliseconds since 1970. */
  readonly now?: number;
}

function operationOf({ operation }: VerifyOptions): Operation | undefined {
  if (!operation) return undefined;
  const { tool, args = {}, server } = operation;
  if (typeof tool !== 'string') throw new InputError('An operation needs a "tool".');
  return { tool, args: frozenJson(args) as JsonObject, context: { server } };
}

/**
 * Checks a presentation, given as an object or as JSON text. It needs no network unless it is handed a chain reader.
 * Whatever is wrong with the presentation is red, with a reason; only a mistake in `options` throws.
 */
export async function verifyMandate(presentation: unknown, options: VerifyOptions): Promise<MandateReport> {
  const { audience, challenge, replays, now = Date.now(), ...demands } = checkedDemands(options);
  if (!audience) throw new InputError('Name the audience: the name or origin by which the agent knows you.');
  if (!challenge && !replays) {
    throw new InputError(
      'A copy of this presentation would pass too. Give the challenge that you sent the agent, or a store of replays.',
    );
  }
  const operation = operationOf(options);
  try {
    const shown = (typeof presentation === 'string' ? parseJson(presentation.trim()) : presentation) as Presentation;
    if (shown.type !== presentationType) throw new Unproven('It is not a presentation.');
    const established = establish(shown, demands.principals, now);
    const { id, agent } = established.mandate;
    const proof = shortLived<KeyProof>(shown.proof, { type: 'presentation', mandate: id, signers: [agent], now }, now);
    const { subject } = proof;
    if (subject.evidence !== digestEvidence(shown)) throw new Unproven('It was changed after the agent signed it.');
    if (subject.audience !== audience) throw new Unproven(`It was made for ${quoted(subject.audience)}, not for you.`);
    if (challenge !== undefined && subject.challenge !== challenge) {
      throw new Unproven('It does not answer your challenge, so it may be a replay.');
    }
    if (replays) await useOnce(proof, replays, now);
    return await judge(established, demands, { now, operation });
  } catch (error) {
    return invalid(reasonOf(error));
  }
}
