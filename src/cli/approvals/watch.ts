import { setTimeout as sleep } from 'node:timers/promises';
import { findApproval } from '../../core/index.js';
import { Failure, InputError, visible } from '../../core/operation/index.js';
import type { ApprovalRequest } from '../../core/pure.js';
import { listApprovals, listWaiting } from '../../services/approvals/inbox.js';
import { lastingOffer } from '../../services/approvals/offer.js';
import { stateOf } from '../../services/approvals/state.js';
import type { Home } from '../../services/home/open.js';
import { print, signerNamed } from '../io.js';
import { type DecisionOptions, isYes, questionFor, signWithReason, termsOf } from './decide.js';
import { printRequest } from './show.js';
import { hasTerminal, type Terminal, withTerminal } from './terminal.js';

const pollInterval = 300;

const pause = (signal?: AbortSignal): Promise<void> => sleep(pollInterval, undefined, { signal }).catch(() => {});

/** Each pending request once, oldest first. With `goesOn`, also those that come, until `stop` aborts. */
export async function* requestsInTurn(
  home: Home,
  name: string | undefined,
  goesOn: boolean,
  stop?: AbortSignal,
): AsyncGenerator<ApprovalRequest> {
  let seen = new Set<string>();
  while (!stop?.aborted) {
    const waiting = await listWaiting(home, name);
    for (const { id, name } of waiting.filter(({ id }) => !seen.has(id))) {
      // Deciding the one before may have taken minutes.
      const request = await findApproval(home, id, name);
      if (request.status === 'pending' && !stop?.aborted) yield request;
    }
    if (!goesOn) return;
    seen = new Set(waiting.map(({ id }) => id));
    await pause(stop);
  }
}

/** The person's choice, or undefined when the request is decided elsewhere or expires first. */
async function askChoice(home: Home, terminal: Terminal, request: ApprovalRequest): Promise<string | undefined> {
  const { id, name, needed } = request;
  const lasting = `${lastingOffer(request) ? '  [a] always' : ''}${needed === 1 ? '  [g] grant for an hour' : ''}`;
  const over = new AbortController();
  const choice = terminal.askOnceRead(`[y] approve once  [n] reject${lasting}  [Enter] later: `, over.signal);
  const end = (): void => over.abort();
  choice.then(end, end);
  try {
    while (!over.signal.aborted) {
      if (!(await listWaiting(home, name)).some((one) => one.id === id)) {
        end();
        print(`Request ${id} is now ${(await findApproval(home, id, name)).status}.`);
        return undefined;
      }
      await pause(over.signal);
    }
    return await choice;
  } finally {
    end();
  }
}

async function review(home: Home, terminal: Terminal, request: ApprovalRequest, given: DecisionOptions): Promise<void> {
  await printRequest(home, request);
  const choice = await askChoice(home, terminal, request);
  if (choice === undefined) return;
  const isSigned = async (): Promise<boolean> => {
    if (choice === 'n' || choice === 'no') return signWithReason(home, terminal, request, undefined, given);
    if (isYes(choice))
      return signWithReason(home, terminal, request, await termsOf(home, 'approve', request, given), given);
    if (choice !== 'a' && choice !== 'g') return false;
    const names =
      choice === 'g' ? await terminal.ask('Arguments that may differ, with commas between (optional): ') : '';
    const vary = names?.split(',').flatMap((name) => name.trim() || []);
    const terms = await termsOf(home, 'grant', request, { ...given, vary, always: choice === 'a' });
    const answer = await terminal.ask(questionFor(terms));
    return isYes(answer?.toLowerCase()) && signWithReason(home, terminal, request, terms, given);
  };
  if (!(await isSigned())) print(`Left waiting. To come back to it: mandate approve ${request.id}`);
}

/** More than a person can hold in mind are decided one by one. */
const mostTogether = 10;

/** Shows the calls that wait for one agent, and asks once. Each signature is still for one call, as it was shown. */
async function reviewTogether(home: Home, terminal: Terminal, options: DecisionOptions): Promise<void> {
  const waiting = await listWaiting(home);
  if (waiting.length < 2 || waiting.length > mostTogether) return;
  const all = await listApprovals(home);
  const isAlike = ({ name, requester, needsReason, approvals }: ApprovalRequest): boolean =>
    name === all[0]?.name && requester === all[0].requester && !needsReason && approvals.length === 0;
  if (!all.every(isAlike)) return;
  for (const request of all) await printRequest(home, request);
  const question = `[all] approve these ${all.length} calls, each exactly once  [Enter] decide one by one: `;
  if ((await terminal.askOnceRead(question)) !== 'all') return;
  for (const request of all) {
    const terms = await termsOf(home, 'approve', request, options);
    await signWithReason(home, terminal, request, terms, options).catch(unsigned(request));
  }
}

const unsigned =
  ({ id }: ApprovalRequest) =>
  (error: unknown): void => {
    if (!(error instanceof Failure || error instanceof InputError)) throw error;
    print(`Nothing was signed for ${id}. ${visible(error.message)}`);
  };

export async function decideInTurn(
  home: Home,
  name: string | undefined,
  options: DecisionOptions,
  goesOn: boolean,
): Promise<void> {
  const { did } = await signerNamed(home, options.as);
  await withTerminal(async (terminal) => {
    if (goesOn) print(`Watching ${name ?? 'all mandates'} as ${options.as}. Ctrl-C ends it.`);
    else await reviewTogether(home, terminal, options);
    for await (const request of requestsInTurn(home, name, goesOn, terminal.left)) {
      const { signed, says } = await stateOf(home, request, 0);
      if (signed.some(({ member }) => member === did)) {
        print(`Request ${request.id}: ${says}`);
        continue;
      }
      if (goesOn) print('\u0007');
      await review(home, terminal, request, options).catch(unsigned(request));
    }
  });
}

/** A bare `mandate approve`: it shows each request that waits, and asks. */
export async function decideWaiting(home: Home, { as, reason, ...others }: DecisionOptions): Promise<void> {
  const [other] = Object.keys(others);
  if (other) throw new InputError(`--${other} needs the id of a request. \`mandate approvals\` lists them.`);
  if ((await listWaiting(home)).length === 0) return print('Nothing waits for approval.');
  if (!hasTerminal())
    throw new InputError('Without a terminal, approve needs an id and --digest. `mandate approvals` shows both.');
  return decideInTurn(home, undefined, { as, reason }, false);
}
