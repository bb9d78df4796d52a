import { useEffect } from 'react';
import type { Statement } from '../../src/core/pure.js';
import { useAction } from '../lib/action.js';
import { post, session } from '../lib/api.js';
import { assert } from '../lib/passkey.js';
import { Command, Notice, Outcome } from '../parts/basics.js';
import { SignButton } from '../parts/signing.js';
import { CompanyButtons } from './company.js';
import { Door } from './door.js';

async function byLink(code: string): Promise<undefined> {
  try {
    session.set((await post<{ token: string }>('sign-in/link', { code })).token);
  } catch (error) {
    // A link that is opened a second time in the same browser is no trouble.
    if (!session.token()) throw error;
  } finally {
    // The code leaves the address, unless the reader has gone on to another page meanwhile.
    if (location.hash.startsWith('#/sign-in/')) location.replace('#/');
  }
}

async function byPasskey(): Promise<undefined> {
  const challenge = await post<Statement>('sign-in/challenge');
  session.set((await post<{ token: string }>('sign-in/passkey', { challenge, ...(await assert(challenge)) })).token);
}

/** The address is left as it is, so that a link from a notification opens once its reader is in. */
export function SignIn({ code }: { code?: string }) {
  const action = useAction();
  const { run } = action;
  useEffect(() => {
    if (code) void run(() => byLink(code));
  }, [code, run]);
  return (
    <Door title="Sign in">
      {session.ending && !action.error && <Notice tone="warn">{session.ending}</Notice>}
      <Outcome action={action} />
      <CompanyButtons action={action} />
      <SignButton look="primary wide" disabled={action.busy} onClick={() => run(byPasskey)}>
        Sign in with a passkey
      </SignButton>
      <p className="soft">No passkey yet? Open the one-time link that the server printed, or make another there:</p>
      <Command>{`mandate console link --url ${location.origin}`}</Command>
    </Door>
  );
}
