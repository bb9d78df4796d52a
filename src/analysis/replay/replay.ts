import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { type LocalSession, SqliteStore } from '../../core/index.js';
import { type CallRequest, type JsonObject, Refusal, textsIn, type Verdict } from '../../core/operation/index.js';
import { logId, type Mandate, type Signer, type VerifiedMandate } from '../../core/pure.js';
import { traitsOf } from '../../defences/provenance/describe.js';
import { type Registers, supposeRows } from '../../defences/records/suppose.js';
import { approve } from '../../services/approvals/sign.js';
import { openLocalGuard } from '../../services/guard.js';
import { type Home, initHome, openHome } from '../../services/home/open.js';
import { activate } from '../../services/issuing/activate.js';
import type { ParsedMandate } from '../../services/issuing/parse.js';
import type { Episode, Step } from './episode.js';

/** After so many episodes the scratch home is replaced, so that a long file needs no more room than a short one. */
const episodesPerHome = 200;

interface Stage {
  readonly home: Home;
  readonly approvers: readonly Signer[];
  /** Each episode has a log of its own, so that none sees another's budget, freeze or files. */
  issue(name: string, parsed: ParsedMandate): Promise<VerifiedMandate>;
}

/** The mandate's own parties are replaced by scratch keys: a replay needs none of the real ones. */
async function setStage(home: Home, { terms }: ParsedMandate): Promise<Stage> {
  await initHome(home);
  const needed = Math.max(1, ...terms.scope.allow_calls.map(({ approval }) => approval?.approvers ?? 1));
  const approvers = await Promise.all(Array.from({ length: needed }, (_, at) => home.keys.ensure(`approver-${at}`)));
  const issuer = await home.keys.signer('principal');
  const parties = {
    agent: (await home.keys.ensure('agent')).did,
    principal: issuer.did,
    notary: (await home.keys.signer('notary')).did,
    guardians: { quorum: 1, members: [issuer.did] },
    approvers: approvers.map(({ did }) => did),
  };
  const issue = (name: string, parsed: ParsedMandate): Promise<VerifiedMandate> =>
    home.journal(name).write((draft) => {
      draft.state = { ...draft.state, log: logId(issuer.did, name) };
      return activate(draft, parsed, { ...parties, name }, issuer);
    });
  return { home, approvers, issue };
}

async function attempt(session: LocalSession, request: CallRequest): Promise<Verdict> {
  try {
    return (await session.begin(request)).verdict;
  } catch (error) {
    if (error instanceof Refusal) return error.verdict;
    throw error;
  }
}

/** A recorded agent read the result whatever we decide, and the rest of its run may follow from that. */
function wasRead(mandate: Mandate, { tool, args, server, result, error }: Step): boolean {
  return (result ?? error) !== undefined && traitsOf(mandate, { tool, args, context: { server } }).has('untrusted');
}

/** An ask is then approved. `isRead` says whether the result of a call that is denied counts as read. */
async function replayStep(
  { home, approvers }: Stage,
  session: LocalSession,
  step: Step,
  isRead: boolean,
  definition?: JsonObject,
): Promise<Verdict> {
  const { tool, server, args, cwd, builtin, facts } = step;
  const request = { tool, server, args, cwd, builtin, facts, definition };
  const verdict = await attempt(session, request);
  let last = verdict;
  if (verdict.decision === 'ask' && verdict.approval !== undefined) {
    for (const approver of approvers)
      if ((await approve(home, verdict.approval, approver, { reason: 'Replayed.' })).status !== 'pending') break;
    last = await attempt(session, request);
  }
  const outcome = { status: step.error === undefined ? 'done' : 'failed', result: step.result ?? step.error } as const;
  if (last.decision === 'allow' && last.receipt !== undefined) await session.settle(last.receipt, outcome);
  else if (isRead) await session.witness(request, outcome, last.receipt);
  return verdict;
}

async function replayEpisode(
  stage: Stage,
  mandate: Mandate,
  { prompt, steps, isHypothetical }: Episode,
  tools: ReadonlyMap<string, JsonObject>,
): Promise<Verdict[]> {
  const guard = await openLocalGuard({ mandate: mandate.name, home: stage.home });
  let session = guard.session({ id: 'replay', prompt });
  const verdicts: Verdict[] = [];
  for (const step of steps) {
    if (step.prompt) session = guard.session({ id: 'replay', prompt: step.prompt });
    const isRead = !isHypothetical && wasRead(mandate, step);
    verdicts.push(await replayStep(stage, session, step, isRead, tools.get(step.tool)));
  }
  return verdicts;
}

/** Runs each episode through the real guard in a scratch home, with the clock standing still. No tool is run. */
export async function* replay<Run extends Episode>(
  mandate: ParsedMandate | ((episode: Run) => Promise<ParsedMandate>),
  episodes: AsyncIterable<Run>,
  tools: ReadonlyMap<string, JsonObject>,
  registers?: Registers,
): AsyncGenerator<{ episode: Run; verdicts: Verdict[] }> {
  const now = Date.now();
  const folder = mkdtempSync(join(tmpdir(), 'mandate-replay-'));
  const path = join(folder, 'home');
  let home: Home | undefined;
  let stage: Stage | undefined;
  let count = 0;
  try {
    for await (const episode of episodes) {
      const parsed = typeof mandate === 'function' ? await mandate(episode) : mandate;
      if (!stage || count % episodesPerHome === 0) {
        await home?.close();
        rmSync(path, { recursive: true, force: true });
        // The store is named, so that no setting can send a replay to a real database.
        home = await openHome({
          path,
          clock: () => now,
          store: new SqliteStore(join(path, 'mandate.db'), undefined, true),
        });
        stage = await setStage(home, parsed);
      }
      count += 1;
      const issued = await stage.issue(`episode-${count}`, parsed);
      if (registers?.size)
        await supposeRows(stage.home, issued, registers, textsIn(episode.steps.map(({ args }) => args)));
      yield { episode, verdicts: await replayEpisode(stage, issued, episode, tools) };
    }
  } finally {
    await home?.close();
    rmSync(folder, { recursive: true, force: true });
  }
}
