// Puts each request that comes up while a command runs to the user, whichever door it came through.
import { setTimeout as sleep } from 'node:timers/promises';
import { findApproval } from '../../../core/index.js';
import { messageOf } from '../../../core/operation/index.js';
import { listWaiting, viewOf } from '../../approvals/inbox.js';
import { lastingOffer } from '../../approvals/offer.js';
import { answerRequest } from '../../approvals/sign.js';
import { requestText, wrap } from '../../approvals/view-text.js';
import type { Home } from '../../home/open.js';
import { prompt } from './prompt.js';
import type { Terminal } from './terminal.js';

const pollInterval = 250;

export async function waitingUnder(home: Home, mandates: readonly string[]): Promise<string[]> {
  const ids: string[] = [];
  for (const name of mandates) ids.push(...(await listWaiting(home, name)).map(({ id }) => id));
  return [...new Set(ids)];
}

export interface Asking {
  readonly home: Home;
  readonly mandates: readonly string[];
  /** Those that were waiting before the command began. */
  readonly earlier: readonly string[];
  readonly terminal: Terminal | undefined;
  readonly ended: AbortSignal;
  tell(message: string): void;
  /** The screen is free again. `answered` is the request, if it got an answer. */
  onReturn(answered?: string): void;
}

async function ask({ home, mandates, ended, tell }: Asking, terminal: Terminal, id: string): Promise<boolean> {
  const request = await findApproval(home, id);
  const [view, offer] = [await viewOf(home, request), lastingOffer(request)];
  const canSign = home.keys.has('principal');
  if (!canSign || request.status !== 'pending') return false;
  const gone = new AbortController();
  const withdrawn = AbortSignal.any([ended, gone.signal]);
  const watching = (async () => {
    while ((await waitingUnder(home, mandates)).includes(id))
      await sleep(pollInterval, undefined, { signal: withdrawn });
  })()
    .catch(() => undefined)
    .finally(() => gone.abort());
  const note = request.needsReason ? ['', 'It needs a reason. In another terminal:', `  mandate approve ${id}`] : [];
  const answer = await terminal.cover((screen) =>
    prompt(screen, {
      lines: (columns) => [...requestText(view, columns), ...note],
      always:
        offer &&
        ((columns) => [
          ...wrap('Always allow the agent to ', `${offer.words}?`, columns),
          '',
          'To withdraw it later:',
          `  mandate reject ${id}`,
        ]),
      canAllow: !request.needsReason,
      withdrawn,
    }),
  );
  gone.abort();
  await watching;
  if (!answer) return false;
  const signed = await answerRequest(home, request, answer, await home.keys.signer('principal'));
  if (signed.request.status === 'pending') tell(signed.says);
  return signed.request.status !== 'pending';
}

/** With a terminal, requests from before are put too: the command may be about to make the same call again. */
export async function putQuestions(asking: Asking): Promise<void> {
  const { home, mandates, terminal, ended, tell } = asking;
  const seen = new Set(terminal ? [] : asking.earlier);
  while (!ended.aborted) {
    // A store that cannot be read ends the sandbox, which says so.
    const waiting = await waitingUnder(home, mandates).catch(() => []);
    const id = waiting.find((one) => !seen.has(one));
    if (id === undefined) {
      await sleep(pollInterval, undefined, { signal: ended }).catch(() => undefined);
      continue;
    }
    seen.add(id);
    const isAnswered = terminal && (await ask(asking, terminal, id).catch((error) => tell(messageOf(error))));
    asking.onReturn(isAnswered ? id : undefined);
    if (!terminal) tell(`A request waits for you. Review it: mandate approve ${id}`);
  }
}
