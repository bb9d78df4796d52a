import { useEffect, useState } from 'react';
import type { CompanyAnswer } from '../../src/doors/server/console/answers.js';
import { type Action, useAction } from '../lib/action.js';
import { post, session } from '../lib/api.js';
import { Outcome } from '../parts/basics.js';
import { Door } from './door.js';

const startedKey = 'proof-of-mandate/company';

/** Only the tab that left for the provider holds the secret, so nobody can sign a visitor in with a link. */
async function leave(enrol: boolean): Promise<undefined> {
  const { url, secret } = await post<{ url: string; secret: string }>('sign-in/company');
  sessionStorage.setItem(startedKey, JSON.stringify({ secret, enrol, page: location.hash }));
  location.assign(url);
}

async function comeBack(query: string): Promise<undefined> {
  const started = sessionStorage.getItem(startedKey);
  sessionStorage.removeItem(startedKey);
  history.replaceState(null, '', '/');
  if (!started) throw new Error('This sign-in did not begin in this tab. Sign in again.');
  const { page, ...kept } = JSON.parse(started) as { page: string; secret: string; enrol: boolean };
  const { token, invitation, problem } = await post<CompanyAnswer>('sign-in/returned', { query, ...kept });
  session.set(token);
  if (problem) throw new Error(`You are signed in, and cannot enrol a passkey. ${problem}`);
  location.replace(invitation ?? (page.startsWith('#/') && !page.startsWith('#/sign-in') ? page : '#/'));
}

/** The page that the provider sends the browser back to. */
export function Returned({ query, onDone }: { query: string; onDone(): void }) {
  const action = useAction();
  const { run } = action;
  useEffect(() => void run(async () => void (await comeBack(query).then(onDone))), [query, run, onDone]);
  return (
    <Door title="Signing in">
      <Outcome action={action} />
      {action.error && (
        <button type="button" className="primary wide" onClick={onDone}>
          Continue
        </button>
      )}
    </Door>
  );
}

export function CompanyButtons({ action }: { action: Action }) {
  const [offered, setOffered] = useState(false);
  // If this fails, the other ways in say why when they are tried.
  useEffect(
    () =>
      void post<{ company: boolean }>('sign-in/ways').then(
        ({ company }) => setOffered(company),
        () => {},
      ),
    [],
  );
  if (!offered) return null;
  return (
    <>
      <button
        type="button"
        className="primary wide"
        disabled={action.busy}
        onClick={() => action.run(() => leave(false))}
      >
        Sign in with your company account
      </button>
      <button type="button" className="wide" disabled={action.busy} onClick={() => action.run(() => leave(true))}>
        Sign in and add this device
      </button>
    </>
  );
}
