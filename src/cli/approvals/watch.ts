import { setTimeout as sleep } from 'node:timers/promises';
import { findApproval } from '../../core/index.js';
import { Failure, InputError, visible } from '../../core/operation/index.js';
import type { ApprovalRequest } from '../../core/pure.js';
import { listApprovals } from '../../services/approvals/inbox.js';
import type { Home } from '../../services/home/open.js';
import { print, signerNamed } from '../io.js';
import { askReason, isYes, scopeOf, sign } from './decide.js';
import { printRequest } from './show.js';
import { type Terminal, withTerminal } from './terminal.js';

const pollInterval = 300;

const pause = (signal?: AbortSignal): Promise<void> => sleep(pollInterval, undefined, { signal }).catch(() => {});

/** Each pending request once, oldest first, until `stop` aborts. */
export async function* newRequests(
  home: Home,
  name: string | undefined,
  stop?: AbortSignal,
): AsyncGenerator<ApprovalRequest> {
  let seen = new Set<string>();
  while (!stop?.aborted) {
    const waiting = await listApprovals(home, name);
    for (const { id, name } of waiting.filter(({ id }) => !seen.has(id))) {
      // Deciding the one before may have taken minutes.
      const request = await findApproval(home, id, name);
      if (request.status === 'pending' && !stop?.aborted) yield request;
    }
    seen = new Set(waiting.map(({ id }) => id));
    await pause(stop);
  }
}

/** The person's choice, or undefined when the request is decided elsewhere or expires first. */
async function askChoice(home: Home, terminal: Terminal, { id, name }: ApprovalRequest): Promise<string | undefined> {
  const over = new AbortController();
  const choice = terminal.askOnceRead(
    '[y] approve once  [n] reject  [g] grant for an hour  [Enter] later: ',
    over.signal,
  );
  const end = (): void => over.abort();
  choice.then(end, end);
  try {
    while (!over.signal.aborted) {
      const { status } = await findApproval(home, id, name);
      if (status !== 'pending') {
        end();
        print(`Request ${id} is now ${status}.`);
        return undefined;
      }
      await pause(over.signal);
    }
    return await choice;
  } finally {
    end();
  }
}

async function review(home: Home, terminal: Terminal, request: ApprovalRequest, as: string): Promise<void> {
  await printRequest(home, request);
  const choice = await askChoice(home, terminal, request);
  if (choice === undefined) return;
  if (isYes(choice)) return sign(home, 'approve', request, { as });
  if (choice === 'n' || choice === 'no') {
    const reason = await askReason(terminal);
    if (reason !== undefined) return sign(home, 'reject', request, { as, reason });
  }
  if (choice === 'g') {
    const names = await terminal.ask('Arguments that may differ, with commas between (optional): ');
    const options = {
      as,
      vary: names
        ?.split(',')
        .map((name) => name.trim())
        .filter(Boolean),
    };
    const answer = await terminal.ask(`Allow ${scopeOf('grant', options)}? [y/N] `);
    if (isYes(answer?.toLowerCase())) return sign(home, 'grant', request, options);
  }
  print(`Left waiting. To come back to it: mandate approve ${request.id}`);
}

export async function decideAsTheyCome(home: Home, name: string | undefined, as: string): Promise<void> {
  const { did } = await signerNamed(home, as);
  await withTerminal(async (terminal) => {
    print(`Watching ${name ?? 'all mandates'} as ${as}. Ctrl-C ends it.`);
    for await (const request of newRequests(home, name, terminal.left)) {
      if (request.approvals.some(({ signatures }) => signatures.some(({ signer }) => signer === did))) continue;
      print('\u0007');
      await review(home, terminal, request, as).catch((error) => {
        if (!(error instanceof Failure || error instanceof InputError)) throw error;
        print(`Nothing was signed for ${request.id}. ${visible(error.message)}`);
      });
    }
  });
}
