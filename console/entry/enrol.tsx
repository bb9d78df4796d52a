import { useEffect, useMemo, useState } from 'react';
import { messageOf, visible } from '../../src/core/operation/index.js';
import { passkeyId } from '../../src/core/pure.js';
import type { Pulse } from '../../src/doors/server/console/answers.js';
import type { InvitationState } from '../../src/services/sign-in/enrol.js';
import { type InvitationLink, parseInvitation } from '../../src/services/sign-in/invitation.js';
import { shortKey } from '../../src/verify/sentence.js';
import { useAction } from '../lib/action.js';
import { post, read, session } from '../lib/api.js';
import { momentOf, plural } from '../lib/format.js';
import { createPasskey } from '../lib/passkey.js';
import { Facts, Notice, Outcome } from '../parts/basics.js';
import { SignButton } from '../parts/signing.js';
import { Door } from './door.js';

const stateOf = async ({ invitation }: InvitationLink): Promise<InvitationState> =>
  (await post<{ state: InvitationState }>('invitation', { id: passkeyId(invitation) })).state;

function Spent({ state }: { state: InvitationState }) {
  if (state === 'gone')
    return <Notice tone="bad">This invitation has expired or was withdrawn. Ask the principal for a new link.</Notice>;
  return (
    <>
      <Notice tone="warn">
        Already used, sign in with the passkey that this invitation made. If you made none, have the principal revoke
        it.
      </Notice>
      <button type="button" className="primary wide" onClick={() => location.replace('#/')}>
        Sign in
      </button>
    </>
  );
}

function Invited({ link }: { link: InvitationLink }) {
  const action = useAction();
  const { subject, expires } = link.invitation;
  const name = visible(
    [...new Set([String(link.label ?? '').toLowerCase(), shortKey(subject.member)])].join(' ').trim(),
  );
  const elsewhere = subject.origin !== location.origin;
  const [state, setState] = useState<InvitationState>('open');
  // If this fails, pressing the button asks again and says why.
  useEffect(() => void stateOf(link).then(setState, () => {}), [link]);
  const enrol = async (): Promise<string | undefined> => {
    // It may have been used since the page opened, also by an attempt whose reply was lost.
    const latest = await stateOf(link);
    if (latest !== 'open') return void setState(latest);
    const { token, mandates } = await post<{ token: string; mandates: string[] }>(
      'enrol',
      await createPasskey(link, name),
    );
    // A session from the server's link or the company's provider may see more mandates, so it is kept.
    const before = session.token() ? await read<Pulse>('pulse').catch(() => undefined) : undefined;
    if (!before || (before.viewer && !before.company)) session.set(token);
    return `Your passkey now signs for ${mandates.join(', ')}.`;
  };
  if (state !== 'open' && !elsewhere && !action.done) return <Spent state={state} />;
  return (
    <>
      <p className="soft">
        You will approve and vote with your fingerprint, face or security key. An agent cannot do that for you.
      </p>
      <Facts
        facts={{ 'Signs as': name, Covers: plural(subject.logs.length, 'mandate'), 'Link ends': momentOf(expires) }}
      />
      {elsewhere && <Notice tone="bad">This invitation works only at {visible(subject.origin)}.</Notice>}
      <Outcome action={action} />
      {action.done ? (
        <button type="button" className="primary wide" onClick={() => location.replace('#/')}>
          Open the console
        </button>
      ) : (
        <SignButton look="primary wide" disabled={action.busy || elsewhere} onClick={() => action.run(enrol)}>
          Create a passkey
        </SignButton>
      )}
    </>
  );
}

function linkOrProblem(text: string): InvitationLink | string {
  try {
    return parseInvitation(text);
  } catch (error) {
    return messageOf(error);
  }
}

export function Enrol({ text }: { text: string }) {
  const link = useMemo(() => linkOrProblem(text), [text]);
  return (
    <Door title="Enrol a passkey">
      {typeof link === 'string' ? <Notice tone="bad">{link}</Notice> : <Invited key={text} link={link} />}
    </Door>
  );
}
